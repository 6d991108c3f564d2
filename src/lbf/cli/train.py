"""`lbf train` and `lbf train-detector`."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lbf.cli import console
from lbf.cli.options import (
    Classes,
    Datasets,
    Images,
    ModelArgument,
    Overwrite,
    SkipBad,
    YUp,
    read_all,
)
from lbf.errors import InputError

if TYPE_CHECKING:
    from lbf.training.data.extras import Extras

Output = Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The file to write.")]
Base = Annotated[
    str | None,
    typer.Option(
        "--from",
        metavar="MODEL",
        help="Build on this model of the same kind of object, such as face68. Its landmarks can"
        " differ.",
    ),
]
Seed = Annotated[int, typer.Option(help="The same seed gives the same model.")]
Crops = Annotated[
    list[Path] | None,
    typer.Option("--crops", metavar="CSV", help="More objects for the detector, as boxes."),
]
Scenes = Annotated[
    list[Path] | None,
    typer.Option("--scenes", metavar="CSV", help="Like --crops, with every object boxed."),
]
Backgrounds = Annotated[
    list[Path] | None,
    typer.Option("--backgrounds", metavar="DIR", help="Images that hold no object."),
]
Terms = Annotated[str | None, typer.Option(help="The data's terms of use, to keep in the model.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Change a setting, such as samples=50000."),
]
Threads = Annotated[int | None, typer.Option(min=1, help="By default, one for each core.")]


def train(
    datasets: Datasets,
    output: Output,
    base: Base = None,
    preset: Annotated[
        str, typer.Option(help="auto, quick, fast, accurate, paper or paper-fast.")
    ] = "auto",
    seed: Seed = 0,
    any_rotation: Annotated[
        bool, typer.Option("--any-rotation", help="Objects can lie any way up.")
    ] = False,
    detector: Annotated[
        bool | None,
        typer.Option(
            "--detector/--whole-image",
            help="How the model starts on a new image. By default the data decide.",
            show_default=False,
        ),
    ] = None,
    crops: Crops = None,
    scenes: Scenes = None,
    backgrounds: Backgrounds = None,
    terms: Terms = None,
    settings: Settings = None,
    y_up: YUp = None,
    images: Images = None,
    classes: Classes = None,
    skip_bad: SkipBad = False,
    threads: Threads = None,
    overwrite: Overwrite = False,
) -> None:
    """Train a model. After an interruption, the same command goes on from the last stage."""
    from lbf.formats.atomic import beside, claiming
    from lbf.training.train import train as run

    changes: dict[str, Any] = _parse(settings) | ({"any_rotation": True} if any_rotation else {})
    checkpoint = beside(output, ".checkpoint")
    with claiming(output, inputs=datasets, overwrite=overwrite), _progress() as report:
        model = run(
            read_all(datasets, y_up, images, classes, skip_bad), preset, seed, base=base,
            detector=detector, extras=_extras(crops, scenes, backgrounds), terms=terms or "",
            threads=threads, checkpoint=checkpoint, progress=report, trust_y=y_up is not None,
            **changes,
        )  # fmt: skip
        model.save(output)
        checkpoint.unlink(missing_ok=True)
    console.say(f"Wrote {output} ({output.stat().st_size / 1e6:.1f} MB).")


def train_detector(
    model: ModelArgument,
    datasets: Datasets,
    output: Output,
    seed: Seed = 0,
    crops: Crops = None,
    scenes: Scenes = None,
    backgrounds: Backgrounds = None,
    terms: Terms = None,
    settings: Settings = None,
    y_up: YUp = None,
    images: Images = None,
    classes: Classes = None,
    skip_bad: SkipBad = False,
    threads: Threads = None,
    overwrite: Overwrite = False,
) -> None:
    """Give a model a new detector and score, and keep its landmark stages."""
    from lbf.formats.atomic import claiming
    from lbf.model.loading import load
    from lbf.training.train import train_detector as run

    with claiming(output, inputs=datasets, overwrite=overwrite), _progress() as report:
        run(
            load(model), read_all(datasets, y_up, images, classes, skip_bad), seed,
            extras=_extras(crops, scenes, backgrounds), terms=terms, threads=threads,
            progress=report, **_parse(settings),
        ).save(output)  # fmt: skip
    console.say(f"Wrote {output}.")


@contextmanager
def _progress() -> Iterator[Callable[[float], None]]:
    with console.progress("Training", 1) as update:
        yield lambda done: update(0, completed=done)


def _parse(settings: list[str] | None) -> dict[str, Any]:
    from lbf.training.config import check_names

    parsed = {}
    for setting in settings or ():
        name, _, text = setting.partition("=")
        try:
            parsed[name] = json.loads(text)
        except ValueError:
            parsed[name] = None
        if not isinstance(parsed[name], int | float):
            raise InputError(f"--set {setting}: give a name and a number, such as samples=50000")
    check_names(parsed)
    return parsed


def _extras(
    crops: list[Path] | None, scenes: list[Path] | None, backgrounds: list[Path] | None
) -> "Extras":
    from lbf.formats.boxes import read_boxes
    from lbf.formats.listing import list_images
    from lbf.training.data.extras import Extras

    empty: list[Path] = []
    for folder in backgrounds or ():
        if not (found := list(list_images(folder))):
            raise InputError(f"{folder}: no images")
        empty += found
    some, every = (
        [each for path in paths or () for each in read_boxes(path)] for paths in (crops, scenes)
    )
    return Extras(some, every, empty)

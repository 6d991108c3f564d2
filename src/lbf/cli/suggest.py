"""`lbf suggest`"""

from contextlib import nullcontext
from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lbf.cli import console
from lbf.cli.convert import Label
from lbf.cli.options import Classes, Images, ModelName, SkipBad, YUp, read_all
from lbf.errors import InputError
from lbf.model import bundled

if TYPE_CHECKING:
    from lbf.batch.suggestions import Suggestion
    from lbf.formats.dataset import Sample
    from lbf.geometry.layout import Layout


def suggest(
    photos: Annotated[list[Path], typer.Argument(help="Image files, and folders to search.")],
    model: ModelName = bundled.DEFAULT,
    count: Annotated[int, typer.Option("--count", "-n", min=1, help="How many to suggest.")] = 10,
    labelled: Annotated[
        list[Path] | None,
        typer.Option(metavar="DATASET", help="Leave out this set's images. It can be repeated."),
    ] = None,
    exclude: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", help="Leave out this image, or the images in this folder."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Write their predictions here, to be corrected."),
    ] = None,
    format: Annotated[
        str | None,
        typer.Option(help="As for convert. Default: labelme, or by the output's suffix."),
    ] = None,
    label: Label = "object",
    y_up: YUp = None,
    images: Images = None,
    classes: Classes = None,
    skip_bad: SkipBad = False,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Threads. Default: one for each core.")
    ] = None,
) -> None:
    """List the images that are most worth labelling next."""
    from lbf.batch import suggestions
    from lbf.formats.atomic import claiming
    from lbf.formats.catalogue import WRITABLE, output_format
    from lbf.formats.listing import list_images
    from lbf.model.loading import load

    if format and not output:
        raise InputError(f"--format {format} needs --output")
    if output:
        format = output_format(output, format or (None if output.suffix else "labelme"))
        if output.is_file():
            raise InputError(f"{output} exists, and may hold corrections; choose another output")
    for path in exclude or ():
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
    is_folder = bool(format and not WRITABLE[format].suffix)
    with claiming(output, folder=is_folder) if output else nullcontext():
        loaded = load(model)
        sets = (read_all([path], y_up, images, classes, skip_bad) for path in labelled or ())
        done: list[Sample | Path] = [sample for data in sets for sample in data]
        done += exclude or ()
        if output and is_folder:  # it can hold an earlier round
            done += [path for path in list_images(output) if suggestions.has_labels_beside(path)]
        with console.progress("Looking", None) as update:
            chosen = suggestions.suggest(
                loaded, photos, count, labelled=done, workers=workers,
                progress=update,
            )  # fmt: skip
        for each in chosen:
            error = each.expected_error
            reason = "nothing found" if isnan(error) else f"expected error {error:.1f}%"
            print(console.printable(f"{each.path}\t{reason}"))
        if not chosen:
            console.say("All of the images are labelled.")
        elif output:
            _write(chosen, loaded.layout, output, format, label)
            console.say(f"Wrote {console.counted(len(chosen), 'image')} to correct to {output}.")


def _write(
    chosen: list["Suggestion"], layout: "Layout", output: Path, format: str | None, label: str
) -> None:
    import numpy as np

    from lbf.formats.annotations import write_dataset
    from lbf.formats.dataset import Sample

    samples = [
        Sample(
            each.path, shape.points, extra={"score": round(shape.score, 4)}, visible=shape.visible
        )
        for each in chosen
        for shape in each.shapes
    ]
    samples += [Sample(each.path, np.empty((0, 2))) for each in chosen if not each.shapes]
    write_dataset(samples, output, format, layout=layout, label=label)

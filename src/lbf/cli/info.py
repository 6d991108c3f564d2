"""`lbf info`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lbf.cli import console
from lbf.cli.options import Classes, Images, Overwrite, YUp
from lbf.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from lbf.evaluation.inspection import Inspection
    from lbf.formats.dataset import Dataset

_MOST_PROBLEMS = 40
Facts = dict[str, object]


def info(
    subject: Annotated[
        str,
        typer.Argument(metavar="MODEL_OR_DATASET", help="A model's file or name, or annotations."),
    ],
    sheet: Annotated[
        Path | None,
        typer.Option(
            metavar="PNG",
            help="Where to draw a data set's contact sheet. By default, in a temporary folder.",
        ),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="List every problem.")] = False,
    y_up: YUp = None,
    images: Images = None,
    classes: Classes = None,
    overwrite: Overwrite = False,
) -> None:
    """Describe a model, or check a data set. Data that cannot train gives status 1."""
    from lbf.model.loading import is_model

    if is_model(subject):
        _print(_model_facts(subject))
        return
    from lbf.formats.annotations import read_good

    data = read_good(Path(subject), y_up, images, classes, trainable=True)
    facts: Facts = {"data set": subject, "samples": 0}
    errors, doubts = list(data.skipped), []
    if data:
        found, sheet = _inspect(data, sheet, overwrite)
        facts |= _data_facts(found) | {"contact sheet": sheet}
        errors += [str(problem) for problem in found.problems if problem.fatal]
        doubts += [str(problem) for problem in found.problems if not problem.fatal]
    problems = [f"error: {text}" for text in errors] + [f"check: {text}" for text in doubts]
    _print(facts | {"problems": len(problems)})
    shown = problems if everything else problems[:_MOST_PROBLEMS]
    for problem in shown:
        print(console.printable(f"  {problem}"))
    if len(shown) < len(problems):
        print(f"  and {len(problems) - len(shown):,} more, which --all lists")
    if data and data.skipped:
        print("With --skip-bad, train, eval and convert use the good samples, as counted above.")
    if errors:
        raise typer.Exit(1)


def _print(facts: Facts) -> None:
    for name, value in facts.items():
        print(console.printable(f"{name + ':':16}{value}"))


def _model_facts(name: str) -> Facts:
    from lbf.formats.dataset import is_numbered
    from lbf.model.loading import load, locate
    from lbf.parameters.file import stated_format

    model, path = load(name), locate(name)
    layout, training = model.layout, model.training
    facts: Facts = {
        "model": f"{name} ({path.stat().st_size / 1e6:.1f} MB, format {stated_format(path)})",
        "landmarks": len(layout)
        if is_numbered(layout)
        else f"{len(layout)}: {', '.join(layout.names)}",
        "mirror map": "known" if layout.mirror else "none",
    }
    for number, phase in enumerate(model.views[0].cascade.phases, 1):
        stage, patch = phase.stages[0], phase.patch
        facts[f"phase {number}"] = (
            f"{console.counted(len(phase.stages), 'stage')} of {len(stage.nodes)} trees with"
            f" {stage.tests} tests, rank {stage.scales.size},"
            f" on {patch.width} x {patch.height} pixels"
        )
    found = model.detector
    facts["finds objects"] = (
        f"with a detector of {len(found.nodes)} trees, from {found.min_size:.0f} pixels up"
        if found
        else "by starting from the whole image"
    ) + (", any way up" if model.any_rotation else "")
    facts["training"] = ", ".join(
        f"{key} {training.get(key)}" for key in ("preset", "seed", "samples")
    )
    if isinstance(error := training.get("held_out_error"), float):
        facts["held-out error"] = f"{error:.2f}%"
    return facts | {"terms": model.terms or "not stated"}


def _inspect(data: "Dataset", sheet: Path | None, overwrite: bool) -> tuple["Inspection", Path]:
    """Check the samples and draw their contact sheet, whose place is returned too."""
    from tempfile import mkdtemp

    from lbf.drawing.sheet import contact_sheet
    from lbf.evaluation.inspection import inspect_dataset
    from lbf.formats.atomic import claiming, replacing

    sheet = sheet or Path(mkdtemp(prefix="lbf-")) / "sheet.png"
    with claiming(sheet, inputs=data.inputs, overwrite=overwrite):
        found = inspect_dataset(data)
        with replacing(sheet) as scratch:
            picture = contact_sheet(data, found.flagged)
            try:
                picture.save(scratch)
            except ValueError:  # Pillow goes by the suffix
                raise InputError(f"{sheet}: name the sheet .png or .jpg") from None
    return found, sheet


def _data_facts(found: "Inspection") -> Facts:
    pictures = console.counted(found.images, "image")
    gaps = console.counted(found.missing_points, "point")
    return {
        "samples": f"{found.samples:,} in {pictures}, {found.boxes:,} with a box",
        "landmarks": f"{found.landmarks}, with {gaps} missing",
        "image widths": _spread(found.image_sizes[:, 0]),
        "object sizes": _spread(found.object_sizes),
    }


def _spread(pixels: "np.ndarray") -> str:
    ordered = sorted(pixels.tolist())
    return f"{ordered[0]:.0f} to {ordered[-1]:.0f} pixels, median {ordered[len(ordered) // 2]:.0f}"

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
    from lbf.parameters.detector import Detector
    from lbf.parameters.view import View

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
        first, *rest = str(value).split("\n") if name == "terms" else [value]
        for line in (f"{name + ':':16}{first}", *(f"{'':16}{each}" for each in rest)):
            print(console.printable(line))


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
    for number, view in enumerate(model.views, 1):
        facts |= _view_facts(view, f"view {number}")
    if model.transfer:
        facts["built on"] = f"a model of {len(model.transfer.base)} landmarks, with these views"
    if model.views[0].mirrored:
        facts["hands"] = "fits either hand"
    knows = any(view.cascade.visibility for view in model.views)
    facts["visibility"] = "learned" if knows else "not learned: all in the image counts as seen"
    way_up = ", any way up" if model.any_rotation else ""
    facts["finds objects"] = _way_of_finding(model.detector) + way_up
    facts["training"] = ", ".join(
        f"{key} {training.get(key)}" for key in ("preset", "seed", "samples")
    )
    for title, key in (("held-out error", "held_out"), ("without boxes", "found")):
        error, missed = training.get(f"{key}_error"), training.get(f"{key}_missed")
        figures = [f"{error:.2f}%"] if isinstance(error, float) else []
        if isinstance(missed, int):
            figures.append(f"{missed} of {training.get('held_out')} samples not found")
        if figures:
            facts[title] = ", ".join(figures)
    return facts | {"terms": model.terms or "not stated"}


def _view_facts(view: "View", title: str) -> Facts:
    use = "also used mirrored, for the other side" if view.mirrored else "not mirrored"
    facts: Facts = {title: use}
    for number, phase in enumerate(view.cascade.phases, 1):
        stage, patch = phase.stages[0], phase.patch
        facts[f"{title} phase {number}"] = (
            f"{console.counted(len(phase.stages), 'stage')} of {len(stage.nodes)} trees with"
            f" {stage.tests} tests, rank {stage.scales.size},"
            f" on {patch.width} x {patch.height} pixels"
        )
    if refitted := [part for part in view.parts if part.cascade.phases]:
        facts[f"{title} parts"] = console.counted(len(refitted), "small cascade")
    return facts


def _way_of_finding(detector: "Detector | None") -> str:
    from lbf.parameters.detector import TreeDetector

    if detector is None:
        return "by starting from the whole image"
    if isinstance(detector, TreeDetector):
        kind = f"{len(detector.nodes)} trees"
    else:
        first, second = len(detector.proposer.layers), len(detector.verifier.layers)
        kind = f"two networks, of {first} and {second} layers"
    return f"with a detector of {kind}, from {detector.min_size:.0f} pixels up"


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

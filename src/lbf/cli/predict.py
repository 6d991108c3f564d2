"""`lbf predict`"""

import logging
import os
import sys
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lbf.cli import console
from lbf.cli.convert import Label
from lbf.cli.options import Irises, MinScore, MinSize, ModelName, Openness, Overwrite, Pose
from lbf.errors import InputError
from lbf.formats.catalogue import WRITABLE
from lbf.model import bundled

if TYPE_CHECKING:
    from lbf.batch.photos import Result
    from lbf.geometry.boxes import Box


def predict(
    photos: Annotated[list[Path], typer.Argument(help="Image files, and folders to search.")],
    model: ModelName = bundled.DEFAULT,
    box: Annotated[
        str | None,
        typer.Option(metavar="L,T,R,B", help="Fit in this box instead of searching."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="A .jsonl, .csv, .json (COCO), .xml (dlib or CVAT) or .tps file, or a folder"
            " (.pts, YOLO, LabelMe, CVAT). Default: JSON Lines on standard output.",
        ),
    ] = None,
    format: Annotated[
        str | None,
        typer.Option(help=f"One of jsonl, {', '.join(WRITABLE)}. Default: by the output's suffix."),
    ] = None,
    label: Label = "object",
    draw: Annotated[Path | None, typer.Option(help="Save drawn photos in this folder.")] = None,
    crops: Annotated[Path | None, typer.Option(help="Save aligned crops in this folder.")] = None,
    crop_size: Annotated[
        int | None,
        typer.Option(min=1, help="A crop's side, in pixels. Default: 150, or the framing's."),
    ] = None,
    framing: Annotated[
        str | None,
        typer.Option(metavar="dlib|arcface", help="Frame the crops for this face recogniser."),
    ] = None,
    min_size: MinSize = None,
    max_size: Annotated[
        float | None, typer.Option(min=1, help="The largest object to look for, in pixels.")
    ] = None,
    any_rotation: Annotated[
        bool, typer.Option("--any-rotation", help="Look for objects at every angle.")
    ] = False,
    min_score: MinScore = None,
    limit: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Keep only the N largest objects of a photo."),
    ] = None,
    pose: Pose = False,
    openness: Openness = False,
    irises: Irises = False,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Threads. Default: one for each core.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Find the landmarks in photos.

    If a run with --output is stopped, the same command goes on from where it was.
    """
    from lbf.batch.inputs import Photos
    from lbf.batch.outputs import ResultFile, result_format
    from lbf.batch.photos import Job
    from lbf.batch.records import Records
    from lbf.model.loading import load

    start = None if box is None else _parse_box(box)
    options = {"min_size": min_size, "max_size": max_size, "min_score": min_score, "limit": limit}
    search = {name: value for name, value in options.items() if value is not None}
    search |= {"any_rotation": True} if any_rotation else {}
    if start and search:
        raise InputError(f"--{min(search).replace('_', '-')} is for the search, which --box skips")
    if framing and not crops:
        raise InputError("--framing needs --crops")
    if scheduler:  # Dask would log a traceback beside each error that it raises
        os.environ.setdefault("DASK_LOGGING__DISTRIBUTED", "critical")
        logging.getLogger("distributed.client").disabled = True  # it has a level of its own
    # On a terminal, the numbers would only bury the line that says where the pictures are.
    quiet = not output and not format and bool(draw or crops) and sys.stdout.isatty()
    format = format.lower() if format else None
    if output:
        format = result_format(output, format)
        _check_no_typo(photos, output)
        for folder in filter(None, (draw, crops)) if format != "pts" else ():
            if folder.absolute().is_relative_to(output.absolute()):
                raise InputError(f"{folder}: the pictures need a place outside {output}")
    elif format not in (None, "jsonl"):
        raise InputError(f"--format {format} needs --output")
    for option, wanted in {"--pose": pose, "--openness": openness, "--irises": irises}.items():
        if wanted and format not in (None, "jsonl", "csv"):
            raise InputError(
                f"{option} needs JSON Lines or CSV; the {format} format has no place for it"
            )
    inputs = Photos(photos)
    job = Job(load(model), inputs.root, start, search, draw, crops, crop_size, framing)
    records = Records.of_model(job.model, pose, openness, irises)
    target = ResultFile(output, format, job, records, label) if output and format else None

    tally = _Tally()
    with ExitStack() as stack:
        sources = chain([Path(model)], photos, inputs)
        journal = stack.enter_context(target.journal(sources, overwrite)) if target else None
        if journal and journal.earlier:
            console.say(f"Resuming after {console.counted(journal.earlier, 'photo')}")
        show = sys.stderr.isatty() and (bool(output) or quiet or not sys.stdout.isatty())
        total = sum(1 for _ in inputs) if show else None
        update = stack.enter_context(console.progress("Predicting", total, show=show))
        results = job.run(journal.pending(inputs) if journal else inputs, workers, scheduler)
        for result in stack.enter_context(closing(results)):
            about = {"image": str(result.path)}
            if result.error:
                console.error(result.error.replace("\n", "\\n") + _hint(result.path))
                about["error"] = result.error
            line = records.line(about, result.shapes)
            if journal:
                journal.add(line, failed=bool(result.error))
            elif not quiet:
                sys.stdout.write(line)
            tally.add(result)
            update(0, completed=tally.photos + (journal.reused if journal else 0))
        if target and journal:
            if tally.unreadable == tally.photos and not journal.reused:
                raise InputError(f"{output} was not written, since every photo failed")
            update(0, description="Writing")
            if losses := target.write(journal.records()):
                console.say(f"The {format} format has no place for {', '.join(losses)}.")
    console.say(tally.summary())
    if tally.pictures == 1:
        console.say(f"Wrote {tally.last_picture}")
    elif tally.pictures:
        folders = " and ".join(dict.fromkeys(str(each) for each in (draw, crops) if each))
        console.say(f"Wrote {tally.pictures:,} pictures to {folders}")
    if quiet:
        console.say("For the points, add --output points.csv")
    if tally.unreadable or tally.unsaved:
        raise typer.Exit(1)


def _check_no_typo(photos: list[Path], output: Path) -> None:
    """Results are not replaced by a run that lacks one of its inputs."""
    for path in photos if output.is_file() else ():
        if not os.path.exists(path):  # noqa: PTH110 (never raises)
            raise InputError(f"{path}: no such file or folder, so {output} is left as it is")


def _hint(path: Path) -> str:
    from lbf.formats.images import IMAGE_SUFFIXES

    is_other_kind = path.suffix and path.suffix.lower() not in IMAGE_SUFFIXES
    return ". For a video, use lbf track" if is_other_kind else ""


def _parse_box(text: str) -> "Box":
    from lbf.geometry.boxes import as_box

    try:
        left, top, right, bottom = map(float, text.split(","))
    except ValueError:
        raise InputError(f"--box {text}: expected four numbers, LEFT,TOP,RIGHT,BOTTOM") from None
    return as_box((left, top, right, bottom))


@dataclass
class _Tally:
    photos: int = 0
    shapes: int = 0
    empty: int = 0
    unreadable: int = 0
    unsaved: int = 0  # photos with shapes, of which a picture could not be saved
    pictures: int = 0
    last_picture: Path | None = None

    def add(self, result: "Result") -> None:
        self.photos += 1
        self.shapes += len(result.shapes)
        if result.error and result.shapes:
            self.unsaved += 1
        elif result.error:
            self.unreadable += 1
        elif not result.shapes:
            self.empty += 1
        self.pictures += len(result.pictures)
        self.last_picture = result.pictures[-1] if result.pictures else self.last_picture

    def summary(self) -> str:
        text = f"{console.counted(self.shapes, 'shape')} in {console.counted(self.photos, 'photo')}"
        others = {"with none": self.empty, "unreadable": self.unreadable, "not drawn": self.unsaved}
        return text + "".join(f", {count:,} {phrase}" for phrase, count in others.items() if count)

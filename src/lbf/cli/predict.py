"""`lbf predict`"""

import logging
import os
import sys
from collections import Counter
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lbf.cli import console
from lbf.errors import InputError
from lbf.formats.catalogue import WRITABLE

if TYPE_CHECKING:
    from lbf.geometry.boxes import Box

ModelName = Annotated[
    str, typer.Option("--model", "-m", help="face68, face68-fast, or a model file.")
]
MinSize = Annotated[
    float | None, typer.Option(min=1, help="The smallest object to look for, in pixels.")
]
Pose = Annotated[bool, typer.Option("--pose", help="Add yaw, pitch and roll (68-point faces).")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an existing output file.")]


def predict(
    photos: Annotated[list[Path], typer.Argument(help="Image files, and folders to search.")],
    model: ModelName = "face68",
    box: Annotated[
        str | None,
        typer.Option(metavar="L,T,R,B", help="Fit in this box instead of searching."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="A .jsonl, .csv, .json (COCO), .xml (dlib) or .tps file, or a folder for .pts."
            " Default: JSON Lines on standard output.",
        ),
    ] = None,
    format: Annotated[
        str | None,
        typer.Option(help=f"One of jsonl, {', '.join(WRITABLE)}. Default: by the output's suffix."),
    ] = None,
    draw: Annotated[Path | None, typer.Option(help="Save drawn photos in this folder.")] = None,
    crops: Annotated[Path | None, typer.Option(help="Save aligned crops in this folder.")] = None,
    crop_size: Annotated[int, typer.Option(min=1, help="A crop's side, in pixels.")] = 150,
    min_size: MinSize = None,
    max_size: Annotated[
        float | None, typer.Option(min=1, help="The largest object to look for, in pixels.")
    ] = None,
    any_rotation: Annotated[
        bool, typer.Option("--any-rotation", help="Look for objects at every angle.")
    ] = False,
    min_score: Annotated[
        float | None, typer.Option(min=0, max=1, help="Leave out fits that score lower.")
    ] = None,
    pose: Pose = False,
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
    from lbf.batch.outputs import ResultFile, check_target, result_format
    from lbf.batch.photos import Job
    from lbf.batch.records import Records
    from lbf.model.file import load

    start = None if box is None else _parse_box(box)
    options = {"min_size": min_size, "max_size": max_size, "min_score": min_score}
    search = {name: value for name, value in options.items() if value is not None}
    search |= {"any_rotation": True} if any_rotation else {}
    if start and search:
        raise InputError(f"--{min(search).replace('_', '-')} is for the search, which --box skips")
    if scheduler:  # Dask would log a traceback beside each error that it raises
        os.environ.setdefault("DASK_LOGGING__DISTRIBUTED", "critical")
        logging.getLogger("distributed.client").disabled = True  # it has a level of its own
    inputs = Photos(photos)
    format = format.lower() if format else None
    if output:
        format = result_format(output, format)
        check_target(output, chain([Path(model)], photos, inputs), overwrite)
    elif format not in (None, "jsonl"):
        raise InputError(f"--format {format} needs --output")
    if pose and format not in (None, "jsonl"):
        raise InputError(f"--pose needs JSON Lines; the {format} format has no place for it")
    job = Job(load(model), inputs.root, start, search, draw, crops, crop_size)
    records = Records(job.model.layout, pose)
    target = ResultFile(output, format, job) if output and format else None

    tally: Counter[str] = Counter()
    with ExitStack() as stack:
        journal = stack.enter_context(target.journal(pose, overwrite)) if target else None
        if journal and journal.earlier:
            console.say(f"Resuming after {console.counted(journal.earlier, 'photo')}")
        show = sys.stderr.isatty() and bool(output or not sys.stdout.isatty())
        total = sum(1 for _ in inputs) if show else None
        update = stack.enter_context(console.progress("Predicting", total, show=show))
        results = job.run(journal.pending(inputs) if journal else inputs, workers, scheduler)
        for result in stack.enter_context(closing(results)):
            fields = {"image": str(result.path)}
            if result.error:
                console.error(result.error)
                fields["error"] = result.error
            line = records.line(fields, result.shapes)
            if journal:
                journal.add(line, failed=bool(result.error))
            else:
                sys.stdout.write(line)
            tally["photos"] += 1
            tally["shapes"] += len(result.shapes)
            tally["unreadable" if result.error else "empty"] += not result.shapes
            update(0, completed=tally["photos"] + (journal.reused if journal else 0))
        if output and target and journal:
            update(0, description="Writing")
            check_target(output, [], overwrite)  # it may have appeared during the run
            if losses := target.write(journal.records()):
                console.say(f"The {format} format has no place for {', '.join(losses)}.")
    console.say(_summary(tally))
    if tally["unreadable"]:
        raise typer.Exit(1)


def _parse_box(text: str) -> "Box":
    from lbf.geometry.boxes import as_box

    try:
        left, top, right, bottom = map(float, text.split(","))
    except ValueError:
        raise InputError(f"--box {text}: expected four numbers, LEFT,TOP,RIGHT,BOTTOM") from None
    return as_box((left, top, right, bottom))


def _summary(tally: Counter[str]) -> str:
    text = " in ".join(console.counted(tally[f"{noun}s"], noun) for noun in ("shape", "photo"))
    for kind, phrase in ("empty", "with none"), ("unreadable", "unreadable"):
        text += f", {tally[kind]:,} {phrase}" if tally[kind] else ""
    return text

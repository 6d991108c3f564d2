"""`lbf track`"""

import re
import sys
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from enum import StrEnum
from pathlib import Path
from typing import Annotated, TextIO

import typer

from lbf.cli import console
from lbf.cli.options import Irises, MinScore, MinSize, ModelName, Openness, Overwrite, Pose
from lbf.errors import InputError
from lbf.model import bundled


class Format(StrEnum):
    jsonl = "jsonl"
    csv = "csv"


def track(
    video: Annotated[str, typer.Argument(help="A video file, or a camera's number such as 0.")],
    model: ModelName = bundled.DEFAULT,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A .jsonl or .csv file. Default: standard output."),
    ] = None,
    format: Annotated[
        Format | None, typer.Option(help="Default: by the output's suffix, or jsonl.")
    ] = None,
    draw: Annotated[Path | None, typer.Option(help="Write the drawn video to this .mp4.")] = None,
    smooth: Annotated[bool, typer.Option(help="Steady the points over time.")] = True,
    min_size: MinSize = None,
    min_score: MinScore = None,
    pose: Pose = False,
    openness: Openness = False,
    irises: Irises = False,
    overwrite: Overwrite = False,
) -> None:
    """Follow faces or other objects through a video."""
    from lbf.batch.records import Records
    from lbf.formats.atomic import claiming
    from lbf.formats.video import read_video
    from lbf.model.loading import load
    from lbf.tracking.video import track as follow

    camera = re.fullmatch(r"(?:/dev/video)?([0-9]+)", video) if not Path(video).is_file() else None
    as_csv = format == "csv" if format else bool(output and output.suffix.lower() == ".csv")
    if output and not format and output.suffix.lower() not in ("", ".csv", ".jsonl", ".ndjson"):
        raise InputError(f"{output}: name it .jsonl or .csv, or give --format")
    if draw and draw.suffix.lower() not in (".mp4", ".m4v", ".mov"):
        raise InputError(f"{draw}: the drawn video is an MP4 file; name it .mp4")
    if draw and output and draw.resolve() == output.resolve():
        raise InputError(f"{draw}: given for both --output and --draw")
    # On a terminal, the numbers would only bury the progress and the messages.
    quiet = not output and not format and bool(draw) and sys.stdout.isatty()

    with ExitStack() as stack:
        for target in filter(None, (None if output and _is_stream(output) else output, draw)):
            inputs = Path(video), Path(model)
            stack.enter_context(claiming(target, inputs=inputs, overwrite=overwrite))
        fitter = load(model)
        records = Records.of_model(fitter, pose, openness, irises)
        source = stack.enter_context(read_video(int(camera[1]) if camera else video))
        tracked = follow(
            fitter, source, smooth=smooth, min_size=min_size, min_score=min_score, draw=draw
        )
        stack.enter_context(closing(tracked))
        show = bool(output) or quiet or not sys.stdout.isatty()
        update = stack.enter_context(console.progress("Tracking", source.duration, show=show))
        file, frames, hits = None, 0, 0
        for frame, shapes in tracked:
            if file is None:  # only now, so that an unreadable video leaves old results alone
                file = stack.enter_context(_opened(output, repeatable=Path(video).is_file()))
                file.write(records.header() if as_csv else "")
            if as_csv:
                file.write(records.rows(frame.index, frame.time, shapes))
            elif not quiet:
                file.write(records.line({"frame": frame.index, "time": frame.time}, shapes))
            file.flush()
            frames, hits = frames + 1, hits + bool(shapes)
            update(0, completed=frame.time)
    console.say(f"{console.counted(frames, 'frame')}, {hits:,} with landmarks")
    if draw:
        console.say(f"Wrote {draw}")
    if quiet:
        console.say("For the points, add --output points.csv")


def _is_stream(path: Path) -> bool:
    """A pipe or a device such as /dev/null, which holds nothing that could be lost."""
    return path.is_char_device() or path.is_fifo()


def _opened(output: Path | None, repeatable: bool) -> AbstractContextManager[TextIO]:
    from lbf.formats.atomic import growing

    if output is None:
        return nullcontext(sys.stdout)
    if _is_stream(output):
        return output.open("w", encoding="utf-8")
    return growing(output, repeatable=repeatable)

"""`lbf track`"""

import re
import sys
from contextlib import ExitStack, closing
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from lbf.cli import console
from lbf.cli.predict import MinSize, ModelName, Overwrite, Pose
from lbf.errors import InputError


class Format(StrEnum):
    jsonl = "jsonl"
    csv = "csv"


def track(
    video: Annotated[str, typer.Argument(help="A video file, or a camera's number such as 0.")],
    model: ModelName = "face68",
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
    pose: Pose = False,
    overwrite: Overwrite = False,
) -> None:
    """Follow faces or other objects through a video."""
    from lbf.batch.outputs import check_target
    from lbf.batch.records import Records
    from lbf.formats.video import read_video
    from lbf.model.file import load
    from lbf.tracking import video as job

    camera = re.fullmatch(r"(?:/dev/video)?([0-9]+)", video) if not Path(video).is_file() else None
    as_csv = format == "csv" if format else bool(output and output.suffix.lower() == ".csv")
    if output and not format and output.suffix.lower() not in ("", ".csv", ".jsonl", ".ndjson"):
        raise InputError(f"{output}: name it .jsonl or .csv, or give --format")
    if draw and draw.suffix.lower() not in (".mp4", ".m4v", ".mov"):
        raise InputError(f"{draw}: the drawn video is an MP4 file; name it .mp4")
    if draw and output and draw.resolve() == output.resolve():
        raise InputError(f"{draw}: given for both --output and --draw")
    for target in filter(None, (output, draw)):
        check_target(target, [Path(video), Path(model)], overwrite)
        target.parent.mkdir(parents=True, exist_ok=True)
    fitter = load(model)
    records = Records(fitter.layout, pose)

    with ExitStack() as stack:
        source = stack.enter_context(read_video(int(camera[1]) if camera else video))
        tracked = job.track(fitter, source, smooth=smooth, min_size=min_size, draw=draw)
        stack.enter_context(closing(tracked))
        show = bool(output) or not sys.stdout.isatty()
        update = stack.enter_context(console.progress("Tracking", source.duration, show=show))
        file, frames, hits = None, 0, 0
        for frame, shapes in tracked:
            if file is None:  # only now, so that an unreadable video leaves no output behind
                file = sys.stdout if output is None else output.open("w", encoding="utf-8")
                if output:
                    stack.enter_context(file)
                file.write(records.header() if as_csv else "")
            if as_csv:
                file.write(records.rows(frame.index, frame.time, shapes))
            else:
                file.write(records.line({"frame": frame.index, "time": frame.time}, shapes))
            file.flush()
            frames, hits = frames + 1, hits + bool(shapes)
            update(0, completed=frame.time)
    console.say(f"{console.counted(frames, 'frame')}, {hits:,} with landmarks")

"""A Tracker run over a whole video."""

from collections.abc import Generator, Iterable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from lbf.formats.video import Frame, Video, VideoWriter
from lbf.model.shape import Shape

if TYPE_CHECKING:
    from lbf.model.model import Model

Tracked = tuple[Frame, list[Shape]]


def track(
    model: "Model",
    video: Video,
    *,
    smooth: bool = True,
    min_size: float | None = None,
    min_score: float | None = None,
    draw: Path | None = None,
) -> Generator[Tracked]:
    """Yield each frame of `video` with its shapes, and write the drawn frames to the MP4 `draw`.

    However the run ends, the MP4 is closed so that it plays.
    """
    from lbf.tracking.tracker import Tracker

    tracker = Tracker(model, fps=video.fps, smooth=smooth, min_size=min_size, min_score=min_score)
    tracked = ((frame, tracker.update(frame.grey, time=frame.time)) for frame in video)
    return _drawing(tracked, model, video, draw) if draw else tracked


def _drawing(
    tracked: Iterable[Tracked], model: "Model", video: Video, path: Path
) -> Generator[Tracked]:
    from lbf.drawing.overlay import draw

    with ExitStack() as stack:
        writer = None
        for frame, shapes in tracked:
            if writer is None:
                writer = VideoWriter(path, video.fps, video.pixel_aspect)
                stack.enter_context(closing(writer))
            writer.write(np.asarray(draw(frame.rgb, shapes, model.layout)), frame.time)
            yield frame, shapes

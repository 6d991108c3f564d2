"""The public tracker: it checks what users give, and holds the memory of `runtime.tracking`."""

import math
from collections.abc import Callable, Iterable
from threading import Lock
from typing import Any

import numpy as np

from lbf.compiler.loading import native
from lbf.errors import InputError
from lbf.geometry.boxes import as_boxes
from lbf.kernels.records import ID
from lbf.model.model import Model
from lbf.model.shape import Shape
from lbf.native.images import NO_BOX, describe
from lbf.native.memory import sparse_bytes

_INTEGER = np.dtype(np.int32)
MOST_OBJECTS = 1024  # at once; memory is only touched for those that there are


class Tracker:
    """Tracks the objects in one video. Use one Tracker for each video, from one thread at a time.

    fps: the frame rate, for frames without a time. smooth: whether to filter jitter.
    min_size: the smallest object to look for, in pixels. By default it is 40 for faces, or 7% of
    the frame's shorter side if that is more.
    min_score: no shape below this score is reported. By default a new object needs 0.3, or 0.05 if
    `detector` found it, and a tracked one 0.05.
    detector: a function from a frame to boxes, to use in place of the model's own search.
    thorough: skip nothing where the picture or an object seems not to have changed.
    """

    def __init__(
        self,
        model: Model,
        fps: float = 25,
        *,
        smooth: bool = True,
        min_size: float | None = None,
        min_score: float | None = None,
        detector: Callable[[Any], Iterable[Any]] | None = None,
        thorough: bool = False,
    ) -> None:
        for name, value in (("fps", fps), ("min_size", min_size)):
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"{name} is {value}, but must be a positive number")
        if min_score is not None and not 0 <= min_score <= 1:
            raise InputError(f"min_score is {min_score}, but scores run from 0 to 1")
        self._binding, self._detector = model.binding, detector
        code, least_score = self._binding.code, -1 if min_score is None else min_score
        self._memory = sparse_bytes(native.tracker_size(code, MOST_OBJECTS))
        self._state = native.address_of(self._memory)
        settings = fps, bool(smooth), min_size or 0, least_score, bool(detector), bool(thorough)
        native.tracker_start(code, self._state, MOST_OBJECTS, *settings)
        self._space, self._pixels = self._binding.workspace(), 0
        self._busy = Lock()  # two calls in the same memory could crash the process
        self._resets = False

    def reset(self) -> None:
        """Forget all objects, as after a seek. The next frame is searched whole."""
        self._resets = True  # as the next frame comes, so that a call in progress is not disturbed

    def update(self, frame: Any, time: float | None = None) -> list[Shape]:
        """The shapes in the next frame, by rising id. `time` is the frame's, in seconds."""
        if not self._busy.acquire(False):
            raise InputError("this Tracker is in use, by another thread or by its own detector")
        try:
            return self._update(frame, time)
        finally:
            self._busy.release()

    def _update(self, frame: Any, time: float | None) -> list[Shape]:
        binding, space = self._binding, self._space
        pixels = describe(space.records, 0, space.image, frame, NO_BOX)
        if time is not None and not math.isfinite(time):
            raise InputError(f"the time {time} is not a number of seconds")
        if (area := len(pixels) * pixels.shape[1]) > self._pixels:
            space.make_room(native.scratch_size(binding.code, area, MOST_OBJECTS))
            self._pixels = area
        if self._resets:
            native.tracker_reset(self._state)
            self._resets = False
        given = binding.code, self._state, space.image, space.scratch
        count = native.track(*given, math.nan if time is None else time)
        if count < 0 and self._detector:
            boxes = as_boxes(self._detector(frame))
            count = native.track_boxes(*given, native.address_of(boxes), len(boxes))
        return [Shape(row, row.view(_INTEGER).item(ID)) for row in binding.results(space, count)]

    def __reduce__(self) -> Any:
        raise TypeError("a Tracker cannot be copied or pickled: make a new one")

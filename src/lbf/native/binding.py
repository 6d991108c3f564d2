"""A model in the compiled runtime, with the scratch memory that its calls need."""

from typing import Any

import numpy as np

from lbf.compiler.loading import native
from lbf.compiler.targets import host
from lbf.kernels.records import IMAGE, fit_layout
from lbf.native.images import ImageRefs, describe
from lbf.native.program import program_of
from lbf.parameters.parameters import Parameters

_FLOAT = np.dtype(np.float32)  # made once: `align` is counted in nanoseconds
_FIRST_ROOM, _ROOM_GROWTH = 256, 8  # for found objects: a search that needs more is run again
_MOST_KEPT = 1 << 26  # bytes of scratch that a model keeps for each thread between calls


class Workspace:
    """An image record and scratch memory, for one call at a time. The two fields are addresses."""

    def __init__(self, size: int) -> None:
        self._record = np.empty(1, IMAGE)
        self.image, self.size = native.address_of(self._record), -1
        self.make_room(size)

    def make_room(self, size: int) -> None:
        if size > self.size:
            self._memory = np.empty(size, np.uint8)
            self.scratch, self.size = native.address_of(self._memory), size

    def describe(self, image: Any, box: Any) -> np.ndarray:
        """Check and describe them. The result must be kept while the record is in use."""
        return describe(self._record, 0, self.image, image, box)


class Binding:
    """Any number of threads can call it at once. Results are rows, as `FitRecord` says."""

    def __init__(self, parameters: Parameters) -> None:
        self.program = program_of(parameters, host().is_wide)
        self.code = native.address_of(self.program)
        self._row = fit_layout(len(parameters.layout)).size
        self._to_align = native.scratch_size(self.code, 0, 0)
        self._idle: list[Workspace] = []  # one for each thread at most

    def align(self, image: Any, box: Any) -> np.ndarray:
        try:
            space = self._idle.pop()
        except IndexError:
            space = Workspace(self._to_align)
        pixels, row = space.describe(image, box), np.empty(self._row, _FLOAT)
        native.align_all(self.code, space.image, 1, space.scratch, row)
        self._idle.append(space)
        del pixels
        return row

    def align_many(self, images: ImageRefs, rows: np.ndarray) -> None:
        space, records = self._take(self._to_align), native.address_of(images.records)
        native.align_all(self.code, records, len(images), space.scratch, rows)
        self._give_back(space)

    def align_from(self, image: ImageRefs, start: np.ndarray) -> np.ndarray:
        """`start` (L,) are the views' landmarks, as complex numbers."""
        space, row = self._take(self._to_align), np.empty(self._row, _FLOAT)
        record, points = native.address_of(image.records), start.astype(np.complex64)
        native.align_from(self.code, record, points, space.scratch, row)
        self._give_back(space)
        return row

    def find(self, image: ImageRefs, boxes: np.ndarray | None, *wanted: float) -> np.ndarray:
        """`boxes` (N, 4) float64 replace the search. `wanted` are `runtime.finding.Wanted`."""
        width, height = image.sides
        given = (0, -1) if boxes is None else (native.address_of(boxes), len(boxes))
        record, room = native.address_of(image.records), max(_FIRST_ROOM, given[1])
        while True:
            space = self._take(native.scratch_size(self.code, width * height, room))
            count = native.find(self.code, record, space.scratch, room, *given, *wanted)
            if count >= 0:
                break
            room *= _ROOM_GROWTH
        rows = self.results(space, count)
        self._give_back(space)
        return rows

    def results(self, space: Workspace, count: int) -> np.ndarray:
        """(count, size) what the last call has left in `space`."""
        rows = np.empty((count, self._row), _FLOAT)
        native.copy_results(self.code, space.image, space.scratch, count, rows)
        return rows

    def _take(self, size: int) -> Workspace:
        try:
            space = self._idle.pop()
        except IndexError:
            return Workspace(size)
        space.make_room(size)
        return space

    def _give_back(self, space: Workspace) -> None:
        if space.size <= _MOST_KEPT:
            self._idle.append(space)

"""A model in the compiled runtime, with the scratch memory that its calls need."""

from typing import Any

import numpy as np

from lbf.compiler.loading import native
from lbf.compiler.targets import host
from lbf.kernels.records import IMAGE, fit_layout
from lbf.native.images import ImageRefs, describe
from lbf.native.memory import sparse_bytes
from lbf.native.program import program_of
from lbf.parameters.parameters import Parameters

_FIRST_ROOM, _ROOM_GROWTH = 256, 8  # for found objects: a search that needs more is run again
_MOST_KEPT = 1 << 26  # bytes of scratch that a model keeps for each thread between calls


class Workspace:
    """The memory for one call at a time. `image`, `scratch` and `result` are addresses.

    `image` is that of the one in `records`, and `result` that of `row`.
    """

    def __init__(self, size: int, row: int) -> None:
        self.records, self.row, self.size = np.empty(1, IMAGE), np.empty(row, np.float32), -1
        self.image, self.result = native.address_of(self.records), native.address_of(self.row)
        self.make_room(size)

    def make_room(self, size: int) -> None:
        if size > self.size:
            self._memory = sparse_bytes(size)
            self.scratch, self.size = native.address_of(self._memory), size


class Binding:
    """Any number of threads can call it at once. Results are rows, as `FitRecord` says."""

    def __init__(self, parameters: Parameters) -> None:
        self.program = program_of(parameters, host().is_wide)
        self.code = native.address_of(self.program)
        self._row = fit_layout(len(parameters.layout)).size
        self._idle: list[Workspace] = []  # one for each thread at most

    def align(self, image: Any, box: Any) -> np.ndarray:
        try:  # as `_take`, but this is counted in nanoseconds
            space = self._idle.pop()
        except IndexError:
            space = self.workspace()
        image = describe(space.records, 0, space.image, image, box)  # kept during the call
        native.align_all(self.code, space.image, 1, space.scratch, space.result)
        row = space.row.copy()
        self._idle.append(space)
        return row

    def align_many(self, images: ImageRefs, rows: np.ndarray) -> None:
        space, records = self._take(0), native.address_of(images.records)
        native.align_all(self.code, records, len(images), space.scratch, native.address_of(rows))
        self._give_back(space)

    def align_from(self, image: ImageRefs, start: np.ndarray) -> np.ndarray:
        """`start` (L,) are the views' landmarks, as complex numbers."""
        space, record = self._take(0), native.address_of(image.records)
        points = np.ascontiguousarray(start, np.complex64)
        native.align_from(self.code, record, points, space.scratch, space.result)
        row = space.row.copy()
        self._give_back(space)
        return row

    def find(self, image: ImageRefs, boxes: np.ndarray | None, *wanted: float) -> list[np.ndarray]:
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

    def results(self, space: Workspace, count: int) -> list[np.ndarray]:
        """What the last call has left in `space`."""
        rows = []
        for number in range(count):
            native.copy_result(self.code, space.image, space.scratch, number, space.result)
            rows.append(space.row.copy())
        return rows

    def workspace(self) -> Workspace:
        """A new one, with enough scratch to align."""
        return Workspace(native.scratch_size(self.code, 0, 0), self._row)

    def _take(self, size: int) -> Workspace:
        try:
            space = self._idle.pop()
        except IndexError:
            space = self.workspace()
        space.make_room(size)
        return space

    def _give_back(self, space: Workspace) -> None:
        if space.size <= _MOST_KEPT:
            self._idle.append(space)

"""What a fit returns."""

from collections.abc import Sequence
from typing import overload

import numpy as np

from lbf.geometry.boxes import Box, bounds


class Shape:
    """The landmarks of one object.

    It wraps the kernel's output as it is, since building more would take a tenth of a fit's time.
    `row` is (3 L + 1,) float32: x and y of each point, each point's expected error, the score.
    """

    __slots__ = ("id", "row")

    def __init__(self, row: np.ndarray, id: int | None = None) -> None:
        self.row = row
        self.id = id  # set by a Tracker

    @property
    def points(self) -> np.ndarray:
        """(L, 2) float32: x and y, with (0, 0) the centre of the first pixel."""
        return self.row[: len(self.row) // 3 * 2].reshape(-1, 2)

    @property
    def errors(self) -> np.ndarray:
        """(L,) float32: each point's expected distance from the truth, in pixels."""
        return self.row[len(self.row) // 3 * 2 : -1]

    @property
    def score(self) -> float:
        """From 0 to 1: the chance that this is the object, and well fitted."""
        return float(self.row[-1])

    @property
    def box(self) -> Box:
        """The tight box of the points: left, top, right, bottom."""
        left, top, right, bottom = bounds(self.points).tolist()
        return left, top, right, bottom

    def __repr__(self) -> str:
        box = ", ".join(f"{side:.1f}" for side in self.box)
        tracked = "" if self.id is None else f", id={self.id}"
        return f"Shape({len(self.points)} points, box=({box}), score={self.score:.2f}{tracked})"


class Shapes(Sequence[Shape]):
    """N shapes, as a sequence and as arrays. `rows` is (N, 3 L + 1), as in `Shape`."""

    def __init__(self, rows: np.ndarray) -> None:
        self.rows = rows
        self._count = rows.shape[1] // 3

    @property
    def points(self) -> np.ndarray:
        """(N, L, 2)"""
        return self.rows[:, : 2 * self._count].reshape(len(self), self._count, 2)

    @property
    def errors(self) -> np.ndarray:
        """(N, L)"""
        return self.rows[:, 2 * self._count : -1]

    @property
    def scores(self) -> np.ndarray:
        """(N,)"""
        return self.rows[:, -1]

    @property
    def boxes(self) -> np.ndarray:
        """(N, 4)"""
        return bounds(self.points)

    def __len__(self) -> int:
        return len(self.rows)

    @overload
    def __getitem__(self, index: int) -> Shape: ...
    @overload
    def __getitem__(self, index: slice) -> "Shapes": ...
    def __getitem__(self, index: int | slice) -> "Shape | Shapes":
        return Shapes(self.rows[index]) if isinstance(index, slice) else Shape(self.rows[index])

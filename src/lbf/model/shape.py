"""What a fit returns."""

from collections.abc import Sequence
from typing import Any, overload

import numpy as np

from lbf.geometry.boxes import Box, bounds
from lbf.kernels.records import MIRRORED, POINTS, SCORE, fit_layout, layout_of_size


class _Fitted:
    """The kernel's output for one fit or many. It is wrapped as it is, and read when asked, since
    taking it apart would add a tenth to a fast model's time."""

    __slots__ = ("_block",)
    _block: np.ndarray

    @property
    def points(self) -> np.ndarray:
        """(..., L, 2) float32: x and y, with (0, 0) the centre of the first pixel."""
        end = layout_of_size(self._block.shape[-1]).irises
        return self._block[..., POINTS:end].reshape(*self._block.shape[:-1], (end - POINTS) // 2, 2)

    @property
    def irises(self) -> np.ndarray | None:
        """(..., 2, 2) float32: their centres, in the order of the eyes. None without irises."""
        layout = layout_of_size(self._block.shape[-1])
        centres = self._block[..., layout.irises : layout.errors]
        return None if np.isnan(centres).all() else centres.reshape(*centres.shape[:-1], 2, 2)

    @property
    def mirrored(self) -> Any:
        """Whether the object is the mirror image of the model's, as one wing is of the other."""
        flags = self._block[..., MIRRORED] > 0
        return flags if flags.ndim else bool(flags)

    @property
    def errors(self) -> np.ndarray:
        """(..., L) float32: each point's expected distance from the truth, in pixels."""
        layout = layout_of_size(self._block.shape[-1])
        return self._block[..., layout.errors : layout.visible]

    @property
    def visible(self) -> np.ndarray:
        """(..., L) float32: the chance that each point can be seen."""
        layout = layout_of_size(self._block.shape[-1])
        return self._block[..., layout.visible :]

    @property
    def _scores(self) -> np.ndarray:
        return self._block[..., SCORE]


class Shape(_Fitted):
    """The landmarks of one object. A Tracker sets its `id`."""

    __slots__ = ("id",)

    def __init__(self, fit: np.ndarray, id: int | None = None) -> None:
        self._block = fit
        self.id = id

    @staticmethod
    def of(
        points: Any,
        errors: Any = 0,
        score: float = 1,
        id: int | None = None,
        visible: Any = 1,
        irises: Any = np.nan,
    ) -> "Shape":
        """A shape that no model fitted."""
        layout = fit_layout(len(points))
        shape = Shape(np.zeros(layout.size, np.float32), id)
        shape._block[layout.irises : layout.errors] = np.ravel(irises)
        shape.points[:], shape.errors[:], shape._scores[...] = points, errors, score
        shape.visible[:] = visible
        return shape

    @property
    def score(self) -> float:
        """From 0 to 1: the chance that this is the object, and well fitted."""
        return float(self._scores)

    @property
    def box(self) -> Box:
        """The tight box of the points: left, top, right, bottom."""
        left, top, right, bottom = bounds(self.points).tolist()
        return left, top, right, bottom

    def __repr__(self) -> str:
        box = ", ".join(f"{side:.1f}" for side in self.box)
        tracked = "" if self.id is None else f", id={self.id}"
        return f"Shape({len(self.points)} points, box=({box}), score={self.score:.2f}{tracked})"


class Shapes(_Fitted, Sequence[Shape]):
    """N shapes, as a sequence and as arrays."""

    def __init__(self, fits: np.ndarray) -> None:
        self._block = fits

    @property
    def scores(self) -> np.ndarray:
        """(N,)"""
        return self._scores

    @property
    def boxes(self) -> np.ndarray:
        """(N, 4)"""
        return bounds(self.points)

    def __len__(self) -> int:
        return len(self._block)

    @overload
    def __getitem__(self, index: int) -> Shape: ...
    @overload
    def __getitem__(self, index: slice) -> "Shapes": ...
    def __getitem__(self, index: int | slice) -> "Shape | Shapes":
        chosen = self._block[index]
        return Shapes(chosen) if isinstance(index, slice) else Shape(chosen)

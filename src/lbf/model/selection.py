"""Which of the fits that a search gives are returned."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from lbf.errors import InputError
from lbf.geometry.boxes import area
from lbf.model.shape import Shape
from lbf.stepwise.fits import Fits


def size_of(shape: Shape) -> float:
    return float(area(np.array(shape.box))) ** 0.5


@dataclass(frozen=True)
class Selection:
    """The options of `Model.find` with these names. Making one checks them."""

    min_size: float | None
    max_size: float | None
    min_score: float
    limit: int | None

    def __post_init__(self) -> None:
        least, most, limit = self.min_size, self.max_size, self.limit
        for name, size in (("min_size", least), ("max_size", most)):
            if size is not None and not size > 0:
                raise InputError(f"{name} is {size}, but a size is a positive number of pixels")
        if least and most and least > most:
            raise InputError(f"min_size, {least}, is above max_size, {most}")
        if not 0 <= self.min_score <= 1:
            raise InputError(f"min_score is {self.min_score}, but scores run from 0 to 1")
        if limit is not None and not (isinstance(limit, int | np.integer) and limit > 0):
            raise InputError(f"limit is {limit!r}, but must be a whole number from 1 up")

    def among(self, fits: Iterable[Fits]) -> list[Shape]:
        """The shapes of the single `fits` that meet the limits, best first."""
        shapes = [Shape(fit.block[0]) for fit in fits if fit.score >= self.min_score]
        if self.min_size or self.max_size:
            least, most = self.min_size or 0, self.max_size or np.inf
            shapes = [shape for shape in shapes if least <= size_of(shape) <= most]
        if self.limit:
            shapes = sorted(shapes, key=size_of, reverse=True)[: self.limit]
        return sorted(shapes, key=lambda shape: -shape.score)

"""The options that say which objects are returned."""

from dataclasses import dataclass

import numpy as np

from lbf.errors import InputError

_NO_LIMIT = 1 << 40  # more objects than any image has


@dataclass(frozen=True)
class Selection:
    """The options of `Model.find` with these names. Making one checks them."""

    min_size: float | None
    max_size: float | None
    min_score: float | None
    any_rotation: bool
    limit: int | None

    def __post_init__(self) -> None:
        least, most, limit = self.min_size, self.max_size, self.limit
        for name, size in (("min_size", least), ("max_size", most)):
            if size is not None and not size > 0:
                raise InputError(f"{name} is {size}, but a size is a positive number of pixels")
        if least and most and least > most:
            raise InputError(f"min_size, {least}, is above max_size, {most}")
        if self.min_score is not None and not 0 <= self.min_score <= 1:
            raise InputError(f"min_score is {self.min_score}, but scores run from 0 to 1")
        if limit is not None and not (isinstance(limit, int | np.integer) and limit > 0):
            raise InputError(f"limit is {limit!r}, but must be a whole number from 1 up")

    def for_runtime(self) -> tuple[float, float, float, bool, int]:
        """As `runtime.finding.Wanted`."""
        least_score = -1 if self.min_score is None else self.min_score
        sizes, limit = (self.min_size or 0, self.max_size or 0), min(self.limit or 0, _NO_LIMIT)
        return *sizes, least_score, bool(self.any_rotation), limit

"""How large a sample's pixels are, in millimetres."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lbf.errors import InputError
from lbf.formats.dataset import Sample
from lbf.formats.images import read_header
from lbf.formats.parsing.text import numbers

_MILLIMETRES = {
    "um": 0.001,
    "\N{GREEK SMALL LETTER MU}m": 0.001,
    "mm": 1,
    "cm": 10,
    "m": 1000,
    "in": 25.4,
}


@dataclass(frozen=True)
class Scale:
    """What the user says of the scale, beside what the files do.

    mm_per_pixel: for all images. It overrides the files.
    unit: of the samples' `scale`, a length per pixel. A TPS file's SCALE is in whatever unit its
        maker measured in, and does not say which. So it is never used without this.
    """

    mm_per_pixel: float | None = None
    unit: str | None = None

    def __post_init__(self) -> None:
        if self.mm_per_pixel is not None and not 0 < self.mm_per_pixel < np.inf:
            raise InputError(f"a pixel cannot be {self.mm_per_pixel} mm")
        if self.unit is not None and self.unit.casefold() not in _MILLIMETRES:
            raise InputError(f"the scale's unit is um, mm, cm, m or in, not {self.unit!r}")
        if self.mm_per_pixel and self.unit:
            raise InputError(
                "give the millimetres per pixel or the unit of the file's scale, not both"
            )

    def of(self, sample: Sample) -> tuple[float, float]:
        """The width and height of the sample's pixels. They are NaN if nothing tells them."""
        side = self.mm_per_pixel or _stated(sample, "mm_per_pixel")
        if not side and self.unit:
            side = _stated(sample, "scale") * _MILLIMETRES[self.unit.casefold()]
        if side:
            return side, side
        with suppress(InputError):  # labels can be compared without their images
            if isinstance(sample.source, Path) and (spacing := read_header(sample.source).spacing):
                return spacing
        return np.nan, np.nan


def _stated(sample: Sample, key: str) -> float:
    """A length in the sample's `extra`, or 0. Programs write a blank or 0 where none was set."""
    (value,) = numbers([sample.extra.get(key, "")], f"{sample.origin or 'a sample'}: {key}")
    return float(value) if 0 < value < np.inf else 0

"""Coordinates in an image as it is shown, as its pixels are stored, and with y pointing up."""

from typing import NamedTuple

import numpy as np

# For each EXIF orientation, whether the stored x and the stored y run backwards when shown.
# From 5 on, x and y also change places.
_BACKWARDS = {
    1: (False, False),
    2: (True, False),
    3: (True, True),
    4: (False, True),
    5: (False, False),
    6: (False, True),
    7: (True, True),
    8: (True, False),
}


class Header(NamedTuple):
    """What an image file says of itself.

    orientation: EXIF's number for the way in which the stored pixels are turned to be shown.
    suffix: the usual one for the file's format.
    spacing: a pixel's width and height in millimetres, which only DICOM states.
    """

    stored_size: tuple[int, int]
    orientation: int
    suffix: str
    spacing: tuple[float, float] | None = None

    @property
    def shown_size(self) -> tuple[int, int]:
        return self.stored_size[::-1] if self.orientation > 4 else self.stored_size

    def to_shown(self, points: np.ndarray) -> np.ndarray:
        return self._swapped(self._reversed(points))

    def to_stored(self, points: np.ndarray) -> np.ndarray:
        return self._reversed(self._swapped(points))

    def _reversed(self, points: np.ndarray) -> np.ndarray:
        last = np.subtract(self.stored_size, 1)
        return np.where(_BACKWARDS[self.orientation], last - points, points)

    def _swapped(self, points: np.ndarray) -> np.ndarray:
        return points[:, ::-1] if self.orientation > 4 else points


def flip_y(points: np.ndarray, height: int) -> np.ndarray:
    """Points (..., 2) with y counted from the image's other edge."""
    return points * (1, -1) + (0, height - 1)

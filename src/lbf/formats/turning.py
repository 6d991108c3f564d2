"""Coordinates in a photo as it is shown, and in its pixels as they are stored."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lbf.formats.dataset import Sample
from lbf.formats.images import _opened, _orientation
from lbf.geometry.boxes import bounds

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


@dataclass(frozen=True)
class Storage:
    """The width and height of a photo's stored pixels, and the EXIF orientation that turns them."""

    size: tuple[int, int]
    orientation: int

    @classmethod
    def of(cls, path: Path) -> "Storage":
        with _opened(path) as (image, _):
            return cls(image.size, _orientation(image))

    @property
    def shown_size(self) -> tuple[int, int]:
        return self.size[::-1] if self.orientation > 4 else self.size

    def to_shown(self, points: np.ndarray) -> np.ndarray:
        return self._swapped(self._reversed(points))

    def to_stored(self, points: np.ndarray) -> np.ndarray:
        return self._reversed(self._swapped(points))

    def _reversed(self, points: np.ndarray) -> np.ndarray:
        return np.where(_BACKWARDS[self.orientation], np.subtract(self.size, 1) - points, points)

    def _swapped(self, points: np.ndarray) -> np.ndarray:
        return points[:, ::-1] if self.orientation > 4 else points


def moved(sample: Sample, move: Callable[[np.ndarray], np.ndarray]) -> Sample:
    """The sample after a flip or quarter turn, which `move` applies to points (N, 2)."""
    box = sample.box and tuple(bounds(move(np.reshape(sample.box, (2, 2)))))
    return replace(sample, points=move(sample.points), box=box)

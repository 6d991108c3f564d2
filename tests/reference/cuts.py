"""Noticing a cut, after which new objects can be anywhere."""

import numpy as np

from lbf.kernels.steps import sample_patches
from lbf.native.images import ImageRefs

_SIDE = 16  # pixels of the thumbnail: each is a wait for memory, so few
_LEAST_CHANGE = 0.1  # of the mean level: noise and talking heads stay far below
_SUDDEN = 3  # times the recent change, so that a moving camera is not one long cut
_MEMORY = 0.7  # the share of the recent change that is kept from frame to frame


class CutFinder:
    """For frames of one size. The first counts as a cut."""

    def __init__(self, image: ImageRefs) -> None:
        width, height = image.sides
        shape = _SIDE * (1 + (height > 1.4 * width)), _SIDE * (1 + (width > 1.4 * height))
        self._thumbnail = np.zeros(shape, int)
        self._step = max(width / shape[1], height / shape[0])
        self._recent: float | None = None

    def is_cut(self, image: ImageRefs) -> bool:
        old, new = self._thumbnail, np.empty((1, *self._thumbnail.shape), np.uint8)
        corner = (complex(*image.sides) - self._step * complex(old.shape[1] - 1, len(old) - 1)) / 2
        sample_patches(image.records, np.array([self._step + 0j]), np.array([corner]), 1, 0, new)
        self._thumbnail = new[0].astype(int)
        change = abs(new - old).sum() / ((new + old) // 2 + 1).sum()
        if self._recent is None:
            self._recent = 0
            return True
        sudden = change > max(_LEAST_CHANGE, _SUDDEN * self._recent)
        self._recent += (1 - _MEMORY) * (change - self._recent)
        return sudden

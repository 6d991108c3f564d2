"""A filter that holds a still shape still, and lets a moving one go."""

import math

import numpy as np

from lbf.kernels.smoothing import smooth
from lbf.native.memory import pad
from lbf.stepwise.fits import Fits

_NEAR = 0.1  # object sizes within which points move together: about one eye
_MEMORY = (
    0.42  # seconds over which a still shape is averaged: ten frames leave a third of its noise
)
_INERTIA = 3.0  # seconds over which a pace dies away: longer than a steady sway lasts
# The moves that are half believed, in pixels of the finest patch: a few times a fit's noise.
_RIGID_GATE, _LOCAL_GATE = 1.4, 2.9


def neighbourhoods(mean: np.ndarray) -> np.ndarray:
    """Weights, as `smooth` takes them, that average over each point's neighbours in `mean` (L,)."""
    weights = np.exp(-((abs(mean[:, None] - mean) / _NEAR) ** 2))
    return pad((weights / weights.sum(axis=0)).round(6).astype(np.float32))  # no slow denormals


class Smoother:
    """Follows one object's fits.

    As in the One Euro filter, the share of a new fit that is taken grows with the motion. But
    motion is measured as the fit's distance from the held shape, not as a filtered speed, so that
    the filter opens in the very frame in which a move begins. The shape's pose and each part of it
    are gated apart: a blink moves the eyelids while the rest stays still. The pose keeps its
    pace, as in an alpha-beta filter, so that a slow, steady move is not trailed.
    """

    def __init__(self, first: Fits, neighbours: np.ndarray, patch_pixel: float) -> None:
        """patch_pixel: that of the finest patch, in object sizes. A fit's noise grows with it."""
        self._held, self._pace = first.points[0].astype(complex), np.zeros(2, complex)
        self._neighbours, self._patch_pixel = neighbours, patch_pixel
        self._scratch, self._seen = np.empty(neighbours.shape[1], np.float32), 0

    def jump(self, gap: np.ndarray) -> None:
        """Move the held shape by `gap` (L,), which is no motion of the object."""
        self._held += gap

    def update(self, fit: Fits, size: float, seconds: float) -> Fits:
        """A smoothed copy of `fit`, of an object of `size`, `seconds` after the last."""
        self._seen += 1
        least = max(1 - math.exp(-seconds / _MEMORY), 1 / self._seen)
        self._pace *= math.exp(-seconds / _INERTIA)
        fit, pixel = fit.copy(), self._patch_pixel * size
        smooth(
            fit.points[0],
            self._held,
            self._pace,
            self._neighbours,
            seconds,
            least,
            _RIGID_GATE * pixel,
            _LOCAL_GATE * pixel,
            self._scratch,
        )
        return fit

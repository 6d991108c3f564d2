"""A filter that holds a still shape still, and lets a moving one go."""

import math

import numpy as np

from lbf.kernels.smoothing import smooth
from lbf.model.cascade import pad
from lbf.model.fitter import shapes_of

_NEAR = 0.1  # points within about this many object sizes are taken to move together
_MEMORY = 0.42  # seconds over which a still shape is averaged
_INERTIA = 3.0  # seconds over which a pace dies away
_RIGID_GATE, _LOCAL_GATE = 1.4, 2.9  # moves that are half believed, in grains


def neighbourhoods(mean: np.ndarray) -> np.ndarray:
    """Weights, as `smooth` takes them, that average over each point's neighbours in `mean` (L,)."""
    weights = np.exp(-((abs(mean[:, None] - mean) / _NEAR) ** 2))
    return pad((weights / weights.sum(axis=0)).round(6).astype(np.float32))


class Smoother:
    """Follows one object's result rows.

    As in the One Euro filter, the share of a new fit that is taken grows with the motion. But
    motion is measured as the fit's distance from the held shape, not as a filtered speed, so that
    the filter opens in the very frame in which a move begins. The shape's pose and each part of it
    are gated apart: a blink moves the eyelids while the rest stays still. The pose keeps its
    pace, as in an alpha-beta filter, so that a slow, steady move is not trailed.
    """

    def __init__(self, row: np.ndarray, near: np.ndarray, grain: float) -> None:
        """grain: the finest patch's pixel, in object sizes. A fit's noise grows with it."""
        self._held, self._near, self._grain = shapes_of(row).astype(complex), near, grain
        self._pace, self._fits = np.zeros(2, complex), 0

    def update(self, row: np.ndarray, size: float, seconds: float) -> np.ndarray:
        """A smoothed copy of `row`, a fit of an object of `size`, `seconds` after the last."""
        self._fits += 1
        row, least = row.copy(), max(1 - math.exp(-seconds / _MEMORY), 1 / self._fits)
        grain = self._grain * size
        self._pace *= math.exp(-seconds / _INERTIA)
        gates = _RIGID_GATE * grain, _LOCAL_GATE * grain
        smooth(row, self._held, self._pace, self._near, seconds, least, *gates)
        return row

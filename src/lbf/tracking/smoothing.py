"""A filter that holds a still shape still, and lets a moving one go."""

import numpy as np

_NEAR = 0.1  # points within about this many object sizes are taken to move together
_MEMORY = 0.45  # seconds over which a still shape is averaged
_RIGID_GATE, _LOCAL_GATE = 0.008, 0.012  # moves, in object sizes, that are half believed


def neighbourhoods(mean: np.ndarray) -> np.ndarray:
    """(L, L) weights that average over each point's neighbours in a complex mean shape."""
    weights = np.exp(-((abs(mean[:, None] - mean) / _NEAR) ** 2))
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


class Smoother:
    """Follows one complex shape (L,).

    As in the One Euro filter, the share of a new fit that is taken grows with the motion. But
    motion is measured as the fit's distance from the held shape, not as a filtered speed, so that
    the filter opens in the very frame in which a move begins. The shape's pose and each part of it
    are gated apart: a blink moves the eyelids while the rest stays still.
    """

    def __init__(self, shape: np.ndarray, near: np.ndarray) -> None:
        self._held, self._near = shape.astype(complex), near
        self._speed = 0j

    def update(self, shape: np.ndarray, size: float, seconds: float) -> np.ndarray:
        """The smoothed shape, given a new fit of an object of `size`, `seconds` after the last."""
        least = 1 - np.exp(-seconds / _MEMORY)
        held = self._held
        middle = held.mean()
        arms, moves = held - middle, shape - held
        rigid = moves.mean() + arms * (np.vdot(arms, moves) / (np.vdot(arms, arms) + 1e-12))
        share = _share(np.vdot(rigid, rigid).real / len(rigid) / (_RIGID_GATE * size) ** 2, least)
        local = moves - rigid
        shares = _share(self._near @ (abs(local) ** 2) / (_LOCAL_GATE * size) ** 2, least)
        self._held = held + share * rigid + shares * local
        return self._held


def _share(squared: np.ndarray, least: float) -> np.ndarray:
    return least + (1 - least) * squared / (1 + squared)

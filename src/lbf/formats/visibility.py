"""Whether a point can be seen: as a chance from 0 to 1, and as the flags that files have for it.

The flags are COCO's. Every format that has any is read and written by way of them.
"""

from collections.abc import Iterable

import numpy as np

MISSING, COVERED, SEEN = 0, 1, 2


def unseen(visible: np.ndarray) -> np.ndarray:
    """Which points are more likely not to be seen. NaN, which is no word, counts as seen."""
    return visible < 0.5


def to_flags(points: np.ndarray, visible: np.ndarray | None) -> np.ndarray:
    """The flags (L,) of points (L, 2)."""
    placed = SEEN if visible is None else np.where(unseen(visible), COVERED, SEEN)
    return np.where(np.isnan(points[:, 0]), MISSING, placed)


def from_flags(flags: np.ndarray) -> np.ndarray:
    """`Sample.visible`. A missing point gets no word: it can be hidden, or just not labelled."""
    return np.where(flags == SEEN, 1, np.where(flags == COVERED, 0, np.nan))


def are_telling(flags: Iterable[np.ndarray]) -> bool:
    """Whether a file's flags say what is seen. Many tools give all labelled points the same one."""
    return {COVERED, SEEN} <= {flag for some in flags for flag in some.tolist()}

"""From proposed places to confirmed shapes."""

import numpy as np

from lbf.geometry.similarity import fit_pose
from lbf.kernels.pixels import HEIGHT, WIDTH
from lbf.model.detector import Detector, strongest
from lbf.model.fitter import Fitter, shapes_of

MIN_SCORE = 0.25  # the default for a detector's proposals
_SECOND_LOOK = 0.1  # a first fit with this share of the wanted score is refined
_SAME = 0.5  # shapes within this many sizes of each other are one object


def propose(detector: Detector, fitter: Fitter, job: np.ndarray, tiles: np.ndarray) -> np.ndarray:
    """Starts (N, L) at the detector's best windows in `tiles`."""
    a, t, sums = detector.hits(job[0], tiles)
    inside = (t.real >= 0) & (t.imag >= 0) & (t.real < job[0, WIDTH]) & (t.imag < job[0, HEIGHT])
    kept = np.flatnonzero(inside)[strongest(a[inside], t[inside], sums[inside])]
    return a[kept, None] * fitter.mean + t[kept, None]


def confirm(
    fitter: Fitter, job: np.ndarray, starts: np.ndarray, min_score: float, fits: int = 3
) -> np.ndarray:
    """Result rows for the distinct objects that `starts` lead to, best first."""
    rows = fitter.fit(job, starts)
    rows = rows[rows[:, -1] >= _SECOND_LOOK * min_score]
    if len(rows):
        rows = fitter.refine(job, rows[distinct(fitter, rows, rows[:, -1], _SAME / 3)], fits)
        rows = rows[rows[:, -1] >= min_score]
    return rows[distinct(fitter, rows, rows[:, -1])]


def distinct(
    fitter: Fitter, rows: np.ndarray, ranks: np.ndarray, reach: float = _SAME
) -> list[int]:
    """Of each group of rows that lie on one object, the one of highest rank; highest first."""
    if len(rows) < 2:
        return list(range(len(rows)))
    a, t = fit_pose(fitter.mean, shapes_of(rows))
    return strongest(abs(a[:, 0]) + 1e-9, t[:, 0], ranks, reach)

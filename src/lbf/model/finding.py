"""From proposed places to confirmed shapes."""

from collections.abc import Iterable

import numpy as np

from lbf.geometry.similarity import box_pose
from lbf.kernels.pixels import BOX, HEIGHT, WIDTH
from lbf.model.cascade import Cascade
from lbf.model.detector import GATE_PHASES, Detector, strongest
from lbf.model.fitter import Fitter

MIN_SCORE = 0.15  # the default for a detector's proposals
_SECOND_LOOK = 0.1  # a first fit with this share of the wanted score is refined
SAME = 0.5  # shapes within this many sizes of each other are one object
FAILED = 0.1  # a fit from a box is tried again below this score
_BESIDE = np.array([[0.17], [-0.17], [0.15j], [-0.12j]])
_PLACES = 1000  # objects that would tile an image, from which on a score is discounted
_GATE_SHARE = 0.7  # in a found shape's score


class Finder:
    """A search in three steps, each dearer than the last and taken by fewer places.

    The detector proposes windows, the cascade's coarse phases and the gate sift them, and the whole
    cascade fits the rest.
    """

    def __init__(self, detector: Detector, cascade: Cascade, fitter: Fitter) -> None:
        self.detector, self._fitter = detector, fitter
        self._scout = Fitter(cascade.opening(GATE_PHASES, detector.gate))

    def retry(self, job: np.ndarray, row: np.ndarray) -> None:
        """Replace a failed fit from the job's box, if a start from beside that box does better."""
        size, middle = box_pose(job[0, BOX:].view(float))
        rows = self._scout.fit(job, size * (self._scout.start + _BESIDE) + middle)
        (again,) = self._fitter.refine(job, rows[[rows[:, -1].argmax()]], 1)
        if again[-1] > max(row[-1], FAILED):
            row[:] = again

    def propose(
        self, job: np.ndarray, tiles: np.ndarray, taken: Iterable[tuple[complex, complex]] = ()
    ) -> tuple[np.ndarray, np.ndarray]:
        """The poses a and t, each (N,), of the best windows in `tiles`, but for those `taken`."""
        a, t, sums = self.detector.hits(job[0], tiles)
        if not len(a):
            return a, t
        free = (t.real >= 0) & (t.imag >= 0) & (t.real < job[0, WIDTH]) & (t.imag < job[0, HEIGHT])
        for size, place in taken:
            free &= abs(t - place) > SAME * abs(size)
        kept = np.flatnonzero(free)[strongest(a[free], t[free], sums[free])]
        return a[kept], t[kept]

    def confirm(
        self, job: np.ndarray, a: np.ndarray, t: np.ndarray, min_score: float, fits: int = 3
    ) -> np.ndarray:
        """Result rows for the distinct objects that the poses lead to. Both are best first."""
        scout = self._scout
        rows = scout.fit(job, a[:, None] * scout.mean + t[:, None])
        # The best windows are too likely to be given up after one fit.
        likely = (rows[:, -1] >= _SECOND_LOOK * min_score) | (np.arange(len(a)) < len(a) / 6 - 0.5)
        doubtful = likely & (rows[:, -1] < 0.5)
        if doubtful.any():
            rows[doubtful] = scout.refine(job, rows[doubtful], 1)
        rows = rows[rows[:, -1] >= _SECOND_LOOK * min_score]
        if len(rows):
            rows = scout.refine(job, rows[distinct(scout, rows, rows[:, -1], SAME / 3)], 3)
            rows = rows[rows[:, -1] ** _GATE_SHARE >= min_score]
        if len(rows):
            rough = rows[distinct(scout, rows, rows[:, -1])]
            rows = self._fitter.refine(job, rough, fits)
            scores = rough[:, -1] ** _GATE_SHARE * rows[:, -1] ** (1 - _GATE_SHARE)
            # A large image has so many small places that some look right by chance.
            places = job[0, WIDTH] * job[0, HEIGHT] / abs(scout.poses(rows)[0][:, 0]) ** 2
            rows[:, -1] = scores / (scores + (1 - scores) * np.maximum(places / _PLACES, 1))
            rows = rows[rows[:, -1] >= min_score]
        return rows[distinct(scout, rows, rows[:, -1])]


def distinct(
    fitter: Fitter, rows: np.ndarray, ranks: np.ndarray, reach: float = SAME
) -> np.ndarray:
    """Of each group of rows that lie on one object, the one of highest rank; highest first."""
    if len(rows) < 2:
        return np.arange(len(rows))
    a, t = fitter.poses(rows)
    return strongest(abs(a[:, 0]), t[:, 0], ranks, reach, 1.5 * reach)

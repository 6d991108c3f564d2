"""Fits from given starts, and steadier fits from several."""

import numpy as np

from lbf.geometry.similarity import box_pose, object_boxes, to_complex
from lbf.kernels.cascade import run
from lbf.kernels.enclose import enclose
from lbf.model.cascade import Cascade
from lbf.model.program import build_program

# Small changes of pose, as a and t in the object's frame, that sum to about nothing.
_NUDGES = np.array(
    [
        [1, 0],
        [1.04 + 0.04j, 0.03 + 0.01j],
        [0.96 - 0.04j, -0.03 - 0.01j],
        [1.04 - 0.04j, -0.01 + 0.03j],
        [0.96 + 0.04j, 0.01 - 0.03j],
        [1.07, -0.02 - 0.02j],
        [0.93, 0.02 + 0.02j],
    ]
)


def shapes_of(rows: np.ndarray) -> np.ndarray:
    """The points of result rows (..., 3 L + 1), as a complex view (..., L)."""
    return rows[..., : rows.shape[-1] // 3 * 2].view(np.complex64)


class Fitter:
    """A cascade, ready to run. Shapes here are complex."""

    def __init__(self, cascade: Cascade) -> None:
        self.program = build_program(cascade)
        self.mean = to_complex(cascade.mean.astype(float))
        self.start = to_complex(cascade.start.astype(float))
        self.row_size = 3 * len(self.mean) + 1
        self._arms = self.mean - self.mean.mean()

    def poses(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The a and t, each (N, 1), that put the mean shape in the boxes of result rows.

        Training starts from boxes too. A least-squares pose would be off for a turned head.
        """
        both = np.empty((len(rows), 2), complex)
        enclose(rows, self._arms, both)
        return both[:, :1], both[:, 1:]

    def pose(self, row: np.ndarray) -> tuple[complex, complex]:
        a, t = self.poses(row[None])
        return a.item(), t.item()

    def fit(self, jobs: np.ndarray, starts: np.ndarray | list[np.ndarray]) -> np.ndarray:
        """Result rows for `starts` (N, L), with one job for each or one for all."""
        rows = np.zeros((len(starts), self.row_size), np.float32)
        shapes_of(rows)[:] = starts
        jobs = jobs if len(jobs) == len(rows) else jobs.repeat(len(rows), axis=0)
        run(self.program, jobs, True, rows.ravel())
        return rows

    def refine(self, job: np.ndarray, rows: np.ndarray, fits: int) -> np.ndarray:
        """For each of `rows`, the median of an odd number of new fits from about its pose."""
        a, t = self.poses(rows)
        nudged = _NUDGES[:fits, :1] * self.mean + _NUDGES[:fits, 1:]
        starts = a[:, None] * nudged + t[:, None]
        again = self.fit(job, starts.reshape(-1, len(self.mean)))
        return np.sort(again.reshape(len(rows), fits, self.row_size), axis=1)[:, fits // 2]

    def fit_any_way_up(self, job: np.ndarray, box: np.ndarray, turns: int) -> np.ndarray:
        """The best row (1, 3 L + 1) from starts that fill `box` in each of `turns` directions."""
        turned = np.exp(2j * np.pi * np.arange(turns) / turns)[:, None] * self.mean
        (size, middle), (own, own_middle) = box_pose(box), box_pose(object_boxes(turned))
        rows = self.refine(job, self.fit(job, (turned - own_middle) * size / own + middle), 3)
        return rows[[rows[:, -1].argmax()]]

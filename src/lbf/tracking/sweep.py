"""The search for new objects, spread evenly over frames."""

import numpy as np

from lbf.model.model import Model

PERIOD = 0.44  # seconds in which the whole frame is searched once
ADMIT = 0.3  # the score that a new object needs: above a photo's, as it gets many chances
_WINDOWS = 2  # for each tile: the best ones, which are always tried
_SMALLEST = 0.07  # by default, the least object size as a share of the frame's shorter side


class Sweep:
    """Goes round and round the detector's tiles for frames of one `shape`."""

    def __init__(self, model: Model, shape: tuple[int, ...], min_size: float | None) -> None:
        self._model, self._tiles = model, np.empty((0, 6))
        if detector := model.detector:
            min_size = min_size or max(1.1 * detector.min_size, _SMALLEST * min(shape[:2]))
            self._tiles = detector.tiles(shape, min_size, None, model.any_rotation)
        work = self._tiles[:, 4] * self._tiles[:, 5]
        self._costs = (work / max(work.sum(), 1)).tolist()
        self._next, self._credit = 0, 0.0

    def advance(
        self,
        frame: np.ndarray,
        job: np.ndarray,
        seconds: float,
        held: list[tuple[complex, complex]],
    ) -> list[np.ndarray]:
        """Result rows for what `seconds` worth of search finds, away from the `held` poses."""
        finder = self._model.finder
        if not finder:
            shapes = [] if held else self._model.find(frame, min_score=ADMIT)
            return [shape.row for shape in shapes]
        self._credit += min(seconds / PERIOD, 1)
        due: list[int] = []
        while len(due) < len(self._costs) and self._credit > self._costs[self._next] / 2:
            due.append(self._next)
            self._credit -= self._costs[self._next]
            self._next = (self._next + 1) % len(self._costs)
        if not due:
            return []
        a, t = finder.propose(job, self._tiles[due], held)
        # Objects are mostly among the best windows, and the next sweep gives the rest a new chance.
        rows: list[np.ndarray] = []
        start, end = 0, _WINDOWS * len(due)
        while start < len(a) and len(
            found := finder.confirm(job, a[start:end], t[start:end], ADMIT, 1)
        ):
            rows += list(found)
            start, end = end, 2 * end
        return rows

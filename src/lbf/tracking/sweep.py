"""The search for new objects, spread evenly over frames so that none stalls."""

from lbf.geometry.similarity import Pose
from lbf.model.model import Model
from lbf.runtime import policy
from lbf.runtime.finder import Finder
from lbf.runtime.fits import Fits
from lbf.runtime.images import ImageRefs


class TileSweep:
    """Goes round and round the detector's tiles, for frames of one size."""

    def __init__(
        self, finder: Finder, frame: ImageRefs, min_size: float | None, any_rotation: bool
    ) -> None:
        usual = policy.SWEEP_MIN_SIZE * finder.scanner.detector.min_size
        min_size = min_size or max(usual, policy.SWEEP_SMALLEST * min(frame.sides))
        self._finder = finder
        self._tiles = finder.scanner.tiles(frame, min_size, None, any_rotation)
        areas = self._tiles["width"] * self._tiles["height"]
        self._costs = (areas / max(areas.sum(), 1)).tolist()  # as shares of a round
        self._next, self._credit = 0, 0.0

    def advance(self, frame: ImageRefs, seconds: float, taken: list[Pose]) -> list[Fits]:
        """What `seconds` worth of the search finds, away from the `taken` objects."""
        if not (due := self._due_tiles(seconds)):
            return []
        windows = self._finder.propose(frame, self._tiles.take(due), taken)
        # Objects are mostly among the strongest windows, so more are tried only while some are
        # found. The next round gives the rest a new chance.
        found: list[Fits] = []
        start, end = 0, policy.SWEEP_WINDOWS * len(due)
        while start < len(windows):
            fits = self._finder.confirm(frame, windows[start:end], policy.ADMIT, median_of=1)
            if not len(fits):
                break
            found += fits
            start, end = end, 2 * end
        return found

    def _due_tiles(self, seconds: float) -> list[int]:
        """Time earns credit, and a tile is scanned once that covers half of its cost."""
        self._credit += min(seconds / policy.SWEEP_SECONDS, 1)
        due: list[int] = []
        while len(due) < len(self._costs) and self._credit > self._costs[self._next] / 2:
            due.append(self._next)
            self._credit -= self._costs[self._next]
            self._next = (self._next + 1) % len(self._costs)
        return due


class HomeSweep:
    """For a model without a detector: starts from the whole frame while no object is held."""

    def __init__(self, model: Model) -> None:
        self._aligner, self._any_rotation = model.aligner, model.any_rotation

    def advance(self, frame: ImageRefs, seconds: float, taken: list[Pose]) -> list[Fits]:
        if taken:
            return []
        fit = self._aligner.fit_carefully(frame, self._aligner.home_box(frame), self._any_rotation)
        return [fit] if fit.score >= policy.ADMIT else []

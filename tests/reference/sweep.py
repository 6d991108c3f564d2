"""The search for new objects, spread evenly over frames so that none stalls."""

from collections.abc import Callable, Iterable
from typing import Any, Protocol

import numpy as np

from lbf.geometry.boxes import as_box
from lbf.geometry.similarity import Pose
from lbf.native.images import ImageRefs
from lbf.runtime import policy
from reference.demand import Demand
from reference.finder import Finder
from reference.fits import Fits
from reference.mipmaps import Mipmapped
from reference.model import Model


class Sweep(Protocol):
    def advance(
        self, frame: Any, image: ImageRefs, seconds: float, taken: list[Pose]
    ) -> list[Fits]:
        """What `seconds` worth of the search finds in a frame, away from the `taken` objects."""


class TileSweep:
    """Goes round and round the detector's tiles, for frames of one size."""

    def __init__(
        self,
        finder: Finder,
        image: ImageRefs,
        min_size: float | None,
        min_score: float,
        any_rotation: bool,
    ) -> None:
        usual = policy.SWEEP_MIN_SIZE * finder.min_size
        min_size = min_size or max(usual, policy.SWEEP_SMALLEST * min(image.sides))
        self._finder, self._demand = finder, Demand(min_score, 1, any_rotation)
        self._all_tiles = finder.tiles(image, min_size, None, any_rotation)
        rounds = [self._all_tiles] if any_rotation else _rounds(self._all_tiles)
        self._tiles = np.concatenate(rounds)
        areas = self._tiles["width"] * self._tiles["height"]
        self._costs = (areas * len(rounds) / max(areas.sum(), 1)).tolist()  # as shares of a round
        self._next, self._credit = 0, 0.0

    def advance(
        self, frame: Any, image: ImageRefs, seconds: float, taken: list[Pose]
    ) -> list[Fits]:
        whole = seconds >= policy.SWEEP_SECONDS
        due = self._all_tiles if whole else self._tiles.take(self._due_tiles(seconds))
        if not len(due):
            return []
        image = Mipmapped(image) if whole else image
        windows = self._finder.propose(image, due, taken)
        # Objects are mostly among the strongest windows, so more are tried only while some are
        # found. The next round gives the rest a new chance.
        found: list[Fits] = []
        start, end = 0, policy.SWEEP_WINDOWS * len(due)
        while start < len(windows):
            fits = self._finder.confirm(image, windows[start:end], self._demand)
            if not len(fits):
                break
            found += fits
            start, end = end, 2 * end
        return found

    def _due_tiles(self, seconds: float) -> list[int]:
        """Time earns credit, and a tile is scanned once that covers half of its cost."""
        self._credit += seconds / policy.SWEEP_SECONDS
        due: list[int] = []
        while len(due) < len(self._costs) and self._credit > self._costs[self._next] / 2:
            due.append(self._next)
            self._credit -= self._costs[self._next]
            self._next = (self._next + 1) % len(self._costs)
        return due


def _rounds(tiles: np.ndarray) -> list[np.ndarray]:
    """Turned objects are rare, so a round has the upright tiles and only one other direction."""
    turns = (np.angle(tiles["axis"]).round(3) % (2 * np.pi)).round(2)
    others = np.unique(turns[turns != 0])
    return [tiles[(turns == 0) | (turns == turn)] for turn in others] or [tiles]


class BoxSweep:
    """Fits the boxes of a function: somebody's detector, or the place where a framed object lies.

    A detector cannot be spread over frames, so it is called once in each round. The usual place is
    tried whenever no object is held with a sure score.
    """

    def __init__(
        self,
        model: Model,
        detector: Callable[[Any], Iterable[Any]] | None,
        min_size: float | None,
        min_score: float,
    ) -> None:
        self._aligner, self._any_rotation = model.aligner, model.any_rotation
        self._detector, self._min_size, self._min_score = detector, min_size or 0, min_score
        self._waited = 0.0

    def advance(
        self, frame: Any, image: ImageRefs, seconds: float, taken: list[Pose]
    ) -> list[Fits]:
        aligner, self._waited = self._aligner, self._waited + seconds
        if self._detector is None:
            boxes = [] if taken else [aligner.home_box(image)]
        elif self._waited >= policy.SWEEP_SECONDS:
            boxes, self._waited = [as_box(box) for box in self._detector(frame)], 0
        else:
            return []
        fits = (aligner.fit_carefully(image, box, self._any_rotation) for box in boxes)
        return [
            fit
            for fit in fits
            if fit.score >= self._min_score and aligner.fitter.poses(fit).size >= self._min_size
        ]

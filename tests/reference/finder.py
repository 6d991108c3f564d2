"""Finding objects: a detector proposes windows of a pyramid, and those are confirmed and fitted.

The two kinds of detector do each half in their own way. The numbers are in `policy`.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from lbf.geometry.similarity import Pose
from lbf.kernels.pyramid import Tiling
from lbf.native.images import ImageRefs
from lbf.parameters.detector import NetworkDetector
from lbf.runtime import policy
from lbf.stepwise.network import NetworkRunner, Sightings
from lbf.stepwise.pyramid import SearchRange, pyramid_tiles
from lbf.stepwise.suppression import strongest
from reference import mipmaps
from reference.demand import Demand, all_directions
from reference.fits import Fits
from reference.verifier import Verifier, is_favoured


@dataclass(eq=False)
class Windows(Pose):
    strengths: np.ndarray

    def __getitem__(self, index):
        return Windows(self.axis[index], self.origin[index], self.strengths[index])


class Finder(ABC):
    """min_size: the smallest object that is looked for by default."""

    min_size: float
    tiling: Tiling

    @abstractmethod
    def _directions(self, wanted: SearchRange, image: ImageRefs, any_rotation: bool) -> SearchRange:
        """`wanted`, with the directions to look in."""

    @abstractmethod
    def _scan(self, image: ImageRefs, tiles: np.ndarray) -> tuple[Pose, np.ndarray]:
        """The poses of the objects that passing windows would show, and their strengths."""

    @abstractmethod
    def confirm(self, image: ImageRefs, windows: Pose, demand: Demand) -> Fits:
        """The distinct objects that `windows` lead to. Both are best first."""

    def tiles(
        self, image: ImageRefs, min_size: float | None, max_size: float | None, any_rotation: bool
    ) -> np.ndarray:
        """The pieces of a search through an image of this size. Any of them can be scanned."""
        sizes = SearchRange(min_size or self.min_size, max_size or np.inf)
        return pyramid_tiles(
            *image.sides, self.tiling, self._directions(sizes, image, any_rotation)
        )

    def levels(self, tiles: np.ndarray) -> Iterator[tuple[np.ndarray, float]]:
        """The tiles of each level, coarsest first, with the largest size left to later ones."""
        pixels = abs(tiles["axis"]).astype(np.float32)  # the same for every direction
        for pixel in np.unique(pixels)[::-1].tolist():
            yield tiles[pixels == pixel], pixel * self.tiling.scale / self.tiling.level_step**0.5

    def propose(self, image: ImageRefs, tiles: np.ndarray, taken: Iterable[Pose] = ()) -> Windows:
        """The distinct windows of `tiles`, strongest first, but for those on `taken` objects."""
        windows, strengths = self._scan(image, tiles)
        windows = Windows(windows.axis, windows.origin, strengths)
        free = image.holds(windows.origin)
        for pose in taken:
            free &= abs(windows.origin - pose.origin) > policy.SAME_OBJECT * pose.size
        windows = windows[free]
        return windows[strongest(windows, strengths[free])]


class NetworkFinder(Finder):
    """A tiny network proposes, and a `Verifier` confirms."""

    def __init__(self, detector: NetworkDetector, verifier: Verifier) -> None:
        self._proposer, self._verifier = NetworkRunner(detector.proposer), verifier
        self.min_size, self.tiling = detector.min_size, self._proposer.tiling

    def _directions(self, wanted: SearchRange, image: ImageRefs, any_rotation: bool) -> SearchRange:
        large = max(policy.TURNED_SIZE * self.min_size, policy.TURNED_SHARE * min(image.sides))
        directions = all_directions(policy.NETWORK_TURNS)
        return wanted._replace(directions=directions, smallest_turned=0 if any_rotation else large)

    def _scan(self, image: ImageRefs, tiles: np.ndarray) -> tuple[Pose, np.ndarray]:
        parts = [self._proposer.scan(image, tiles[:0], 0)]
        for level, _ in list(self.levels(tiles))[::-1]:
            if isinstance(image, mipmaps.Mipmapped):
                image.prepare(abs(level["axis"][0]))
            for tile in level[:, None]:
                favoured = is_favoured(image, tile["axis"][0] * self.tiling.scale)
                least = policy.LARGE_LOG_ODDS if favoured else policy.PROPOSED_LOG_ODDS
                parts.append(mipmaps.scan(self._proposer, image, tile, least))
        seen = Sightings.concatenate(parts)
        width, height = image.sides
        most = policy.LEAST_PROPOSALS + width * height // policy.PIXELS_PER_PROPOSAL
        if len(seen) > most:
            seen = seen[np.argsort(-seen.log_odds, kind="stable")[:most]]
        return seen.poses, seen.log_odds

    def confirm(self, image: ImageRefs, windows: Pose, demand: Demand) -> Fits:
        return self._verifier.confirm(image, windows, demand)

"""Running a network over an image pyramid, or on single windows."""

from dataclasses import dataclass

import numpy as np

from lbf.compiler.targets import host
from lbf.geometry.similarity import Pose
from lbf.kernels.batches import look_at_all, propose_with_network, tiling_of
from lbf.native.detectors import place_network
from lbf.native.images import ImageRefs
from lbf.native.memory import Block, aligned_bytes
from lbf.parameters.network import Network
from lbf.stepwise.scanner import scan_tiles
from lbf.stepwise.suppression import as_sightings


@dataclass(frozen=True, eq=False)
class Sightings:
    """What a network says of N windows: the poses and facings of the objects in them."""

    poses: Pose
    log_odds: np.ndarray
    facings: np.ndarray

    @staticmethod
    def concatenate(parts: "list[Sightings]") -> "Sightings":
        log_odds, facings = zip(*((part.log_odds, part.facings) for part in parts), strict=True)
        poses = Pose.concatenate(part.poses for part in parts)
        return Sightings(poses, np.concatenate(log_odds), np.concatenate(facings))

    def __len__(self) -> int:
        return len(self.log_odds)

    def __getitem__(self, chosen: slice | np.ndarray) -> "Sightings":
        return Sightings(self.poses[chosen], self.log_odds[chosen], self.facings[chosen])


class NetworkRunner:
    """A network, ready to run from any number of threads."""

    def __init__(self, network: Network, wide: bool | None = None) -> None:
        """wide: as `program_of` takes it. By default this CPU decides."""
        block, wide = Block(), host().is_wide if wide is None else wide
        _, self._scratch_bytes = place_network(block, network, True, wide)
        self._program = block.join()
        self.tiling = tiling_of(self._program, True)

    def scan(self, image: ImageRefs, tiles: np.ndarray, least: float) -> Sightings:
        """The windows of `tiles` whose log odds reach `least`. They all get the first facing."""
        given, scratch = (self._program, image.records), self._scratch()
        poses, log_odds = scan_tiles(
            tiles,
            lambda tile, room: propose_with_network(*given, tile, float(least), scratch, room),
        )
        return Sightings(poses, log_odds, np.zeros(len(poses), int))

    def look(self, image: ImageRefs, poses: Pose, facings: int = 1, taps: int = 0) -> Sightings:
        """One window on each of the objects that are supposed at `poses` (N,).

        By default, its `taps` go by its size.
        """
        seen = as_sightings(poses)
        look_at_all(self._program, image.records, facings, taps, self._scratch(), seen)
        return Sightings(Pose(seen["axis"], seen["origin"]), seen["strength"], seen["facing"])

    def _scratch(self) -> np.ndarray:
        return aligned_bytes(self._scratch_bytes, clear=False)


def probability(log_odds: np.ndarray) -> np.ndarray:
    """The logistic function, written with tanh, which cannot overflow."""
    return 0.5 + 0.5 * np.tanh(log_odds / 2)

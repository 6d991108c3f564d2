"""Running a detector's first stage over tiles of an image."""

from collections.abc import Callable

import numpy as np

from lbf.geometry.similarity import Pose
from lbf.kernels.batches import propose_with_trees, tiling_of
from lbf.kernels.records import SIGHTING
from lbf.native.detectors import place_trees
from lbf.native.images import ImageRefs
from lbf.native.memory import Block, aligned_bytes
from lbf.parameters.detector import TreeDetector


def scan_tiles(
    tiles: np.ndarray, propose: Callable[[np.ndarray, np.ndarray], int]
) -> tuple[Pose, np.ndarray]:
    """The poses and strengths of the sightings that `propose(tile, room)` writes and counts."""
    room = np.empty((tiles["width"] * tiles["height"]).max(initial=0) // 4, SIGHTING)
    found = b"".join(room[: propose(tiles[i : i + 1], room)].tobytes() for i in range(len(tiles)))
    seen = np.frombuffer(found, SIGHTING)
    return Pose(seen["axis"].copy(), seen["origin"].copy()), seen["strength"].copy()


class Scanner:
    """Boosted trees, ready to run from any number of threads."""

    def __init__(self, detector: TreeDetector) -> None:
        self.detector, block = detector, Block()
        _, self._scratch_bytes = place_trees(block, detector)
        self._program = block.join()
        self.tiling = tiling_of(self._program, False)

    def scan(self, image: ImageRefs, tiles: np.ndarray) -> tuple[Pose, np.ndarray]:
        """The poses of the objects that the passing windows would show, and their sums of votes."""
        program, scratch = self._program, aligned_bytes(self._scratch_bytes, clear=False)
        return scan_tiles(
            tiles,
            lambda tile, room: propose_with_trees(program, image.records, tile, scratch, room),
        )

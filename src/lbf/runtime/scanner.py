"""Running a detector over an image."""

import numpy as np

from lbf.geometry.similarity import Pose
from lbf.kernels.channels import channel_bytes
from lbf.kernels.records import WINDOW
from lbf.kernels.scan import STRIDE, UNPACKED_PAIR, scan_tile
from lbf.kernels.trees import REACH
from lbf.parameters.detector import Detector
from lbf.runtime import policy
from lbf.runtime.images import ImageRefs
from lbf.runtime.memory import aligned_bytes, pad
from lbf.runtime.pyramid import MAX_TILE_HEIGHT, MAX_TILE_WIDTH, pyramid_tiles

TAPS = 2  # along each side of a window pixel: the smallest objects are shrunk about twice
_LARGEST = 1.25  # times the image's shorter side: an object can reach past the edges
_ROWS, _COLUMNS = MAX_TILE_HEIGHT // STRIDE, MAX_TILE_WIDTH // STRIDE  # of windows in a tile
_CHANNEL_BYTES = channel_bytes(MAX_TILE_WIDTH + 2 * REACH, MAX_TILE_HEIGHT + 2 * REACH)


class Scanner:
    """A detector, ready to run from any number of threads."""

    def __init__(self, detector: Detector) -> None:
        self.detector = detector
        # Copies, since Numba would compile again for the read-only arrays of a loaded model.
        self._trees = pad(detector.nodes, 8), detector.votes.copy(), detector.thresholds.copy()

    def tiles(
        self,
        image: ImageRefs,
        min_size: float | None = None,
        max_size: float | None = None,
        any_rotation: bool = False,
    ) -> np.ndarray:
        """The pieces of a search through an image of this size. Any of them can be scanned."""
        (width, height), scale = image.sides, self.detector.scale
        smallest = max(min_size or self.detector.min_size, scale / 2)  # less shows no detail
        largest = min(max_size or np.inf, _LARGEST * min(width, height))
        turns = policy.SEARCH_TURNS if any_rotation else 1
        return pyramid_tiles(width, height, smallest / scale, largest / scale, turns)

    def scan(self, image: ImageRefs, tiles: np.ndarray) -> tuple[Pose, np.ndarray]:
        """The poses of the objects that the passing windows would show, and their sums of votes."""
        scratch = (
            aligned_bytes(_CHANNEL_BYTES, clear=False),
            np.empty((len(self.detector.nodes) // 2, UNPACKED_PAIR), np.int32),
            np.empty((_ROWS + 2, _COLUMNS + 2), np.int16),
        )
        room, found, counts = np.empty(_ROWS * _COLUMNS // 4, WINDOW), bytearray(), []
        for index in range(len(tiles)):
            count = scan_tile(image.records, tiles, index, TAPS, *self._trees, *scratch, room)
            found += room[:count].tobytes()
            counts.append(count)
        windows = np.frombuffer(found, WINDOW)
        pixel, corner = (tiles[name].repeat(counts) for name in ("axis", "origin"))
        centres = corner + pixel * windows["centre"]
        return Pose(pixel * self.detector.scale, centres), windows["votes"]

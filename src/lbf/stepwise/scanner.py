"""Running boosted trees over an image."""

import numpy as np

from lbf.geometry.similarity import Pose
from lbf.kernels.channels import channel_bytes
from lbf.kernels.records import WINDOW
from lbf.kernels.scan import RUN, STRIDE, UNPACKED_PAIR, scan_tile
from lbf.kernels.trees import REACH
from lbf.native.images import ImageRefs
from lbf.native.memory import aligned_bytes, pad
from lbf.parameters.detector import TreeDetector
from lbf.stepwise.pyramid import MAX_TILE_HEIGHT, MAX_TILE_WIDTH, Tiling

TAPS = 2  # at every level, whatever its tiles say: the trees' channels are blurred anyway
LEVEL_STEP = 1.22  # from one searched size to the next: a window bears a tenth either way
_ROWS, _COLUMNS = MAX_TILE_HEIGHT // STRIDE, MAX_TILE_WIDTH // STRIDE  # of windows in a tile
_CHANNEL_BYTES = channel_bytes(MAX_TILE_WIDTH + 2 * REACH, MAX_TILE_HEIGHT + 2 * REACH)


class Scanner:
    """A detector, ready to run from any number of threads."""

    def __init__(self, detector: TreeDetector) -> None:
        self.detector = detector
        self.tiling = Tiling(detector.scale, LEVEL_STEP, REACH - 1, row_step=4, column_step=RUN)
        # Copies, since Numba would compile again for the read-only arrays of a loaded model.
        self._trees = pad(detector.nodes, 8), detector.votes.copy(), detector.thresholds.copy()

    def scan(self, image: ImageRefs, tiles: np.ndarray) -> tuple[Pose, np.ndarray]:
        """The poses of the objects that the passing windows would show, and their sums of votes."""
        scratch = (
            aligned_bytes(_CHANNEL_BYTES, clear=False),
            np.empty((len(self.detector.nodes) // 2, UNPACKED_PAIR), np.int32),
            np.empty((_ROWS + 2, _COLUMNS + 2), np.int16),
        )
        room, found = np.empty(_ROWS * _COLUMNS // 4, WINDOW), bytearray()
        for index in range(len(tiles)):
            count = scan_tile(image.records, tiles, index, TAPS, *self._trees, *scratch, room)
            found += room[:count].tobytes()
        windows = np.frombuffer(found, WINDOW)
        pixel, corner = (tiles[name][windows["tile"]] for name in ("axis", "origin"))
        centres = corner + pixel * windows["centre"]
        return Pose(pixel * self.detector.scale, centres), windows["votes"]

"""Sliding a boosted cascade of trees over a tile, 32 neighbouring windows at a time."""

from numpy import int16, int32, uint8

from lbf.kernels.channels import compute_channels, grey_patch
from lbf.kernels.constants import (
    LANES,
    REACH,
    RUN,
    STRIDE,
    THRESHOLD_STEP,
    TREE_LEVEL_STEP,
    TREE_TAPS,
    UNPACKED_PAIR,
)
from lbf.kernels.frames import compose, frame_of
from lbf.kernels.jit import inline, part
from lbf.kernels.pixels import sample_patch
from lbf.kernels.pointers import Pointer, at, recast
from lbf.kernels.pyramid import Tile, Tiling
from lbf.kernels.records import ImageRecord, SightingRecord, TreesRecord
from lbf.kernels.sightings import set_pose
from lbf.kernels.simd import Vector, bits, load, splat, store, view, where
from lbf.kernels.trees import pixel_offsets

_WINDOWS = RUN // STRIDE  # that are scanned together
_REJECTED = -32768
# The rows of an unpacked pair of trees.
_FIRST, _SECOND, _THRESHOLD = 0, LANES, 2 * LANES


@inline
def _branch(
    window: Pointer[uint8],
    tree: Pointer[int32],
    node: int,
    left: Vector[int16],
    right: Vector[int16],
) -> Vector[int16]:
    """For each window, `right` if it passes the node's test, and else `left`."""
    first = view(load(window, tree[_FIRST + node], RUN), int16) & 255  # every second byte
    second = view(load(window, tree[_SECOND + node], RUN), int16) & 255
    return where(first - second > tree[_THRESHOLD + node], right, left)


@inline
def _leaf(
    window: Pointer[uint8], tree: Pointer[int32], node: int, votes: Pointer[int16]
) -> Vector[int16]:
    """The vote of the leaf that each window reaches from one of the nodes 3 to 6."""
    right = splat(votes[2 * node - 5], int16, _WINDOWS)
    return _branch(window, tree, node, votes[2 * node - 6], right)


@inline
def _vote(window: Pointer[uint8], tree: Pointer[int32], votes: Pointer[int16]) -> Vector[int16]:
    """One tree's vote. All windows take all tests, which beats branching."""
    left = _branch(window, tree, 1, _leaf(window, tree, 3, votes), _leaf(window, tree, 4, votes))
    right = _branch(window, tree, 2, _leaf(window, tree, 5, votes), _leaf(window, tree, 6, votes))
    return _branch(window, tree, 0, left, right)


@inline
def tree_tiling(detector: TreesRecord) -> Tiling:
    return Tiling(detector.scale, TREE_LEVEL_STEP, REACH - 1.0, 4, RUN)


@part
def scan_with_trees(
    code: Pointer[uint8],
    detector: TreesRecord,
    image: ImageRecord,
    tile: Tile,
    scratch: Pointer[uint8],
    found: Pointer[SightingRecord],
) -> int:
    """Fill `found` with a tile's windows that pass and outdo their neighbours, and count them.

    The first window is centred on patch pixel (REACH, REACH), and the patch ends as far past the
    last. `found` has room for a quarter of the windows. `scratch` is the detector's.
    """
    nodes, votes = recast(at(code, detector.nodes_at), int32), at(code, detector.votes_at)
    thresholds = recast(at(code, detector.thresholds_at), int16)
    planes, unpacked = scratch, recast(at(scratch, detector.channel_bytes), int32)
    # Each window's sum of votes, as a table with a border of one.
    sums = recast(at(unpacked, detector.trees // 2 * UNPACKED_PAIR), int16)
    columns, rows = tile.width // STRIDE, tile.height // STRIDE
    width, height, pitch = tile.width + 2 * REACH, tile.height + 2 * REACH, columns + 2
    patch = grey_patch(planes, width, height)
    sample_patch(image, tile.frame, 1.0, width, height, TREE_TAPS, 1, patch)
    compute_channels(planes, width, height)

    anchor = splat(0, int32, LANES)
    for pair in range(detector.trees // 2):
        packed, both = load(nodes, pair * LANES, LANES), at(unpacked, pair * UNPACKED_PAIR)
        store(both, _FIRST, pixel_offsets(anchor, packed, False, width, height))
        store(both, _SECOND, pixel_offsets(anchor, packed, True, width, height))
        store(both, _THRESHOLD, (packed >> 26) * THRESHOLD_STEP)

    for i in range((rows + 2) * pitch):
        sums[i] = _REJECTED
    for y in range(rows):
        for x in range(0, columns, _WINDOWS):
            window, summed = at(planes, STRIDE * (y * width + x)), splat(0, int16, _WINDOWS)
            passing = summed < 1
            for t in range(detector.trees):
                tree = at(unpacked, (t >> 1) * UNPACKED_PAIR + (t & 1) * 8)
                summed += _vote(window, tree, at(recast(votes, int16), 8 * t))
                passing &= summed > thresholds[t]
                if not bits(passing):
                    break
            else:
                store(sums, (y + 1) * pitch + x + 1, where(passing, summed, _REJECTED))

    count = 0
    for y in range(rows):
        above, here, below = (
            at(sums, y * pitch),
            at(sums, (y + 1) * pitch),
            at(sums, (y + 2) * pitch),
        )
        for first in range(0, columns, _WINDOWS):
            if not bits(load(here, first + 1, _WINDOWS) > _REJECTED):
                continue
            for x in range(first, first + _WINDOWS):
                before = max(above[x], above[x + 1], above[x + 2], here[x])
                after = max(below[x], below[x + 1], below[x + 2], here[x + 2])
                if here[x + 1] > before and here[x + 1] >= after:  # of equals, the first wins
                    centre = complex(STRIDE * x + REACH, STRIDE * y + REACH)
                    peak = frame_of(complex(detector.scale), centre)
                    set_pose(found[count], compose(peak, tile.frame))
                    found[count].strength, found[count].facing = here[x + 1], 0
                    count += 1
    return count

"""Sliding a boosted cascade of trees over a tile, 32 neighbouring windows at a time."""

import numpy as np
from numpy import int16, int32, int64, uint8

from lbf.kernels.channels import compute_channels, grey_patch
from lbf.kernels.frames import frame_of
from lbf.kernels.jit import inline, kernel
from lbf.kernels.pixels import sample_patch
from lbf.kernels.simd import (
    LANES,
    Pointer,
    Vector,
    at,
    bits,
    load,
    pointer,
    splat,
    store,
    view,
    where,
)
from lbf.kernels.trees import REACH, THRESHOLD_STEP, pixel_offsets

TESTS = 3  # in each of a detector's trees
STRIDE = 2  # pixels from one window to the next
_WINDOWS = 32  # that are scanned together
RUN = STRIDE * _WINDOWS  # the pixels that those cover
_REJECTED = -32768
# The nodes of two trees are unpacked together, into three rows of 16 numbers.
_FIRST, _SECOND, _THRESHOLD, UNPACKED_PAIR = 0, LANES, 2 * LANES, 3 * LANES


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


@kernel
def scan_tile(
    images: np.ndarray,
    tiles: np.ndarray,
    index: int,
    taps: int,
    nodes: np.ndarray,
    votes: np.ndarray,
    thresholds: np.ndarray,
    channels: np.ndarray,
    unpacked: np.ndarray,
    sums: np.ndarray,
    found: np.ndarray,
) -> int:
    """Fill `found` with the windows that pass and outdo their neighbours, and return their number.

    It scans tile `index` of the first image. The tile's width is a multiple of RUN, and its height
    of 4. Its first window is centred on patch pixel (REACH, REACH), and the patch ends as far past
    the last. `found` has room for a quarter of the windows.
    nodes: (T, 8) int32, the last unused, with T even. votes: (T, 8) int16. A window is rejected
    once its sum is not above `thresholds` (T,).
    The rest is scratch: `channel_bytes` for the patch; (T / 2, UNPACKED_PAIR) int32; and int16 for
    the windows, as a table with a border of one.
    """
    tile, planes = tiles[index], pointer(channels)
    columns, rows = tile.width // STRIDE, tile.height // STRIDE
    width, height = tile.width + 2 * REACH, tile.height + 2 * REACH
    frame, patch = frame_of(tile.axis, tile.origin), grey_patch(planes, width, height)
    sample_patch(images[0], frame, 1.0, width, height, taps, int64(1), patch)
    compute_channels(planes, width, height)

    anchor = splat(0, int32, LANES)
    for pair in range(len(nodes) // 2):
        packed, both = load(pointer(nodes), pair * LANES, LANES), pointer(unpacked[pair])
        store(both, _FIRST, pixel_offsets(anchor, packed, False, width, height))
        store(both, _SECOND, pixel_offsets(anchor, packed, True, width, height))
        store(both, _THRESHOLD, (packed >> 26) * THRESHOLD_STEP)

    for y in range(rows + 2):
        for x in range(columns + 2):
            sums[y, x] = _REJECTED
    for y in range(rows):
        for x in range(0, columns, _WINDOWS):
            window, summed = at(planes, STRIDE * (y * width + x)), splat(0, int16, _WINDOWS)
            passing = summed < 1
            for t in range(len(nodes)):
                tree = at(pointer(unpacked), (t >> 1) * UNPACKED_PAIR + (t & 1) * 8)
                summed += _vote(window, tree, at(pointer(votes), 8 * t))
                passing &= summed > thresholds[t]
                if not bits(passing):
                    break
            else:
                store(pointer(sums[y + 1]), x + 1, where(passing, summed, _REJECTED))

    count = 0
    for y in range(rows):
        above, here, below = sums[y], sums[y + 1], sums[y + 2]
        for first in range(0, columns, _WINDOWS):
            if not bits(load(pointer(here), first + 1, _WINDOWS) > _REJECTED):
                continue
            for x in range(first, first + _WINDOWS):
                before = max(above[x], above[x + 1], above[x + 2], here[x])
                after = max(below[x], below[x + 1], below[x + 2], here[x + 2])
                if here[x + 1] > before and here[x + 1] >= after:  # of equals, the first wins
                    peak = found[count]
                    peak.centre = complex(STRIDE * x + REACH, STRIDE * y + REACH)
                    peak.tile, peak.votes = index, here[x + 1]
                    count += 1
    return count

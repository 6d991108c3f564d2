"""Sliding a boosted cascade of trees over a patch, 32 neighbouring windows at a time."""

from typing import Any

import numpy as np
from numpy import int16, int32, int64

from lbf.kernels.channels import expand, grey_of
from lbf.kernels.jit import inline, kernel, tiny_kernel
from lbf.kernels.pixels import cut
from lbf.kernels.simd import LANES, at, bits, load, pointer, splat, store, view, where
from lbf.kernels.trees import REACH, THRESHOLD_STEP, locate

TESTS = 3  # in each of a detector's trees
STRIDE = 2  # pixels from one window to the next
WINDOWS = 32
RUN = STRIDE * WINDOWS
_DEAD = -32768


@inline
def _choose(window: Any, places: Any, node: int, right: Any, left: Any) -> Any:
    first = view(load(window, places[node], RUN), int16) & 255  # every second byte
    second = view(load(window, places[LANES + node], RUN), int16) & 255
    return where(first - second > places[2 * LANES + node], right, left)


@inline
def _fork(window: Any, places: Any, node: int, votes: Any) -> Any:
    """The votes of the two leaves below one of the nodes 3 to 6."""
    right = splat(votes[2 * node - 5], int16, WINDOWS)
    return _choose(window, places, node, right, votes[2 * node - 6])


@kernel
def scan(
    job: np.ndarray,
    tile: np.ndarray,
    taps: int,
    nodes: np.ndarray,
    votes: np.ndarray,
    floors: np.ndarray,
    planes: np.ndarray,
) -> np.ndarray:
    """The windows (N, 3: x, y, sum of votes) of a tile that pass and outdo their neighbours.

    tile: the frame as `cut` takes it, then the width, a multiple of RUN, and the height, a
    multiple of 4, that the windows' centres cover.
    Window (0, 0) is centred on patch pixel (REACH, REACH), and the patch ends as far past the last.
    nodes: (T, 8) int32, the last unused, with T even. votes: (T, 8) int16. A window is dropped once
    its sum is not above floors (T,).
    """
    columns, rows = int64(tile[4]) // STRIDE, int64(tile[5]) // STRIDE
    width, height = STRIDE * columns + 2 * REACH, STRIDE * rows + 2 * REACH
    room = pointer(planes)
    frame = (tile[0], tile[1], tile[2], tile[3])
    cut(pointer(job), frame, width, height, taps, int64(1), grey_of(room, width, height))
    expand(room, width, height)
    table = np.empty((len(nodes) // 2, 3 * LANES), int32)
    corner = splat(0, int32, LANES)
    for pair in range(len(table)):
        node, line = load(pointer(nodes), pair * LANES, LANES), pointer(table[pair])
        store(line, 0, locate(corner, node, False, width, height))
        store(line, LANES, locate(corner, node, True, width, height))
        store(line, 2 * LANES, (node >> 26) * THRESHOLD_STEP)
    sums = np.full((rows + 2, columns + 2), _DEAD, int16)
    alive = np.empty(rows * columns // WINDOWS, np.int64)
    blocks = 0
    for y in range(rows):
        for x in range(0, columns, WINDOWS):
            window, summed = at(room, STRIDE * (y * width + x)), splat(0, int16, WINDOWS)
            passing = summed < 1
            for t in range(len(nodes)):
                places = at(pointer(table), (t >> 1) * 3 * LANES + (t & 1) * 8)
                leaf = at(pointer(votes), 8 * t)
                left = _choose(
                    window,
                    places,
                    1,
                    _fork(window, places, 4, leaf),
                    _fork(window, places, 3, leaf),
                )
                right = _choose(
                    window,
                    places,
                    2,
                    _fork(window, places, 6, leaf),
                    _fork(window, places, 5, leaf),
                )
                summed += _choose(window, places, 0, right, left)
                passing &= summed > floors[t]
                if not bits(passing):
                    break
            else:
                store(pointer(sums[y + 1]), x + 1, where(passing, summed, _DEAD))
                alive[blocks] = y * columns + x
                blocks += 1
    table[0, 0] = 0  # keeps the array alive up to here
    hits, count = np.empty((blocks * WINDOWS // 2, 3), np.float64), 0
    for block in range(blocks):
        y, first = divmod(alive[block], columns)
        for x in range(first, first + WINDOWS):
            own = sums[y + 1, x + 1]
            before = max(sums[y, x], sums[y, x + 1], sums[y, x + 2], sums[y + 1, x])
            after = max(sums[y + 2, x], sums[y + 2, x + 1], sums[y + 2, x + 2], sums[y + 1, x + 2])
            if own > before and own >= after:
                hits[count, 0], hits[count, 1] = STRIDE * x + REACH, STRIDE * y + REACH
                hits[count, 2] = own
                count += 1
    return hits[:count]


@tiny_kernel
def suppress(
    a: np.ndarray, t: np.ndarray, order: np.ndarray, reach: float, slack: float, kept: np.ndarray
) -> None:
    """Clear `kept` for each pose that is like one before it in `order`. `t` is sorted by x."""
    done = np.empty(len(t), np.bool_)
    for i in order:
        done[i] = False
    for i in order:
        size = abs(a[i])
        for step in (-1, 1):
            j = i + step
            while kept[i] and 0 <= j < len(t) and abs(t[j].real - t[i].real) < reach * size:
                if abs(t[j].imag - t[i].imag) < reach * size and abs(t[j] - t[i]) < reach * size:
                    kept[j] &= done[j] or abs(a[j] - a[i]) >= slack * max(size, abs(a[j]))
                j += step
        done[i] = True

"""Growing one tree over a pool of pixel values."""

from typing import Any

import numpy as np
from numpy import float32, int16, int32

from lbf.kernels.jit import inline, kernel
from lbf.kernels.simd import at, convert, load, pointer, splat, store, where
from lbf.kernels.trees import THRESHOLD_STEP

BLOCK = 32  # candidates that are scored together
_RUN = 256  # samples whose targets, at most 127 in size, int16 can sum


@inline
def _gaps(row: Any, first: int, second: int) -> Any:
    return convert(load(row, first, BLOCK), int16) - convert(load(row, second, BLOCK), int16)


@kernel
def grow_tree(
    pool: np.ndarray,
    targets: np.ndarray,
    members: np.ndarray,
    blocks: np.ndarray,
    draws: np.ndarray,
    most: int,
    damping: float,
    splits: np.ndarray,
) -> None:
    """Choose each node's split for the greatest fall in the variance of its samples' targets.

    pool: (N, P) uint8. targets: (N, 2) int16, at most 127 in size.
    members: the tree's samples in random order; they get reordered. A node looks at `most`.
    blocks: (nodes, B, 2) int32. A block (p, q) offers the 32 pairs (p + i, q + i) of the pool.
    draws: (nodes, B, 32) random uint16, for the sample that gives each candidate its threshold.
    damping: added to each side's count, against splits that set a few samples apart.
    splits: (nodes, 3) int32, filled with the two pool indices and the threshold in steps.
    """
    nodes, offers, width = len(splits), blocks.shape[1], pool.shape[1]
    values, wanted = pointer(pool), pointer(targets)
    spans = np.empty((2 * nodes + 1, 2), np.int64)
    spans[0, 0], spans[0, 1] = 0, len(members)
    limits, sums = np.empty((offers, BLOCK), int16), np.empty((offers, 3, BLOCK), int32)
    spare = np.empty(len(members), members.dtype)
    for node in range(nodes):
        start, end = spans[node, 0], spans[node, 1]
        count = min(end - start, most)
        own = at(pointer(members), start)
        for b in range(offers):
            for i in range(BLOCK):
                row = at(values, own[draws[node, b, i] * count >> 16] * width + i if count else i)
                gap: Any = int32(row[blocks[node, b, 0]]) - int32(row[blocks[node, b, 1]])
                limits[b, i] = min(max(gap // THRESHOLD_STEP, -32), 31) * THRESHOLD_STEP
                sums[b, 0, i] = sums[b, 1, i] = sums[b, 2, i] = 0
        for run in range(0, count, _RUN):
            for b in range(offers):
                first, second = blocks[node, b, 0], blocks[node, b, 1]
                limit = load(pointer(limits), b * BLOCK, BLOCK)
                ns = xs = ys = splat(0, int16, BLOCK)
                for i in range(run, min(run + _RUN, count)):
                    sample = own[i]
                    right = _gaps(at(values, sample * width), first, second) > limit
                    ns = where(right, ns + 1, ns)
                    xs = where(right, xs + wanted[2 * sample], xs)
                    ys = where(right, ys + wanted[2 * sample + 1], ys)
                summed = at(pointer(sums), b * 3 * BLOCK)
                store(summed, 0, load(summed, 0, BLOCK) + convert(ns, int32))
                store(summed, BLOCK, load(summed, BLOCK, BLOCK) + convert(xs, int32))
                store(summed, 2 * BLOCK, load(summed, 2 * BLOCK, BLOCK) + convert(ys, int32))
        mean_x = mean_y = 0.0
        for i in range(count):
            mean_x += wanted[2 * own[i]]
            mean_y += wanted[2 * own[i] + 1]
        mean_x, mean_y = mean_x / max(count, 1), mean_y / max(count, 1)
        best = -1.0
        for b in range(offers):
            for i in range(BLOCK):
                n = sums[b, 0, i]
                x, y = sums[b, 1, i] - n * mean_x, sums[b, 2, i] - n * mean_y
                gain = (x * x + y * y) * (1 / (n + damping) + 1 / (count - n + damping))
                if gain > best:
                    best = gain
                    splits[node, 0] = blocks[node, b, 0] + i
                    splits[node, 1] = blocks[node, b, 1] + i
                    splits[node, 2] = limits[b, i] // THRESHOLD_STEP
        lefts = rights = 0
        for i in range(end - start):  # a stable partition keeps the order random
            sample = own[i]
            own[lefts] = spare[rights] = sample
            went = _goes_right(at(values, sample * width), at(pointer(splits), 3 * node))
            lefts, rights = lefts + 1 - went, rights + went
        for i in range(rights):
            own[lefts + i] = spare[i]
        spans[2 * node + 1, 0], spans[2 * node + 1, 1] = start, start + lefts
        spans[2 * node + 2, 0], spans[2 * node + 2, 1] = start + lefts, end


@inline
def _goes_right(row: Any, split: Any) -> np.int64:
    return np.int64(int32(row[split[0]]) - int32(row[split[1]]) > split[2] * THRESHOLD_STEP)


@kernel
def pool_leaves(pool: np.ndarray, splits: np.ndarray, leaves: np.ndarray) -> None:
    """The leaf (N,) that each row of `pool` reaches in a tree from `grow_tree`."""
    nodes, width = len(splits), pool.shape[1]
    for start in range(0, len(pool), 64):  # a level at a time, so that the loads overlap
        end, reached = min(start + 64, len(pool)), 0
        for n in range(start, end):
            leaves[n] = 0
        while reached < nodes:
            for n in range(start, end):
                split = at(pointer(splits), 3 * (reached + leaves[n]))
                leaves[n] = 2 * leaves[n] + _goes_right(at(pointer(pool), n * width), split)
            reached = 2 * reached + 1


@kernel
def subtract_leaf_means(
    leaves: np.ndarray, count: int, rate: float, damping: float, residuals: np.ndarray
) -> None:
    """Take from `residuals` (N, R padded) what each tree of `leaves` (T, N) explains."""
    rank, left = residuals.shape[1], pointer(residuals)
    sums, counts = np.empty((count, rank), float32), np.empty(count, float32)
    for t in range(len(leaves)):
        for leaf in range(count):
            counts[leaf] = damping
            for r in range(rank):
                sums[leaf, r] = 0
        for n in range(len(residuals)):
            counts[leaves[t, n]] += 1
            row = at(pointer(sums), leaves[t, n] * rank)
            for r in range(0, rank, 16):
                store(row, r, load(row, r, 16) + load(left, n * rank + r, 16))
        for n in range(len(residuals)):
            row, share = at(pointer(sums), leaves[t, n] * rank), rate / counts[leaves[t, n]]
            for r in range(0, rank, 16):
                store(left, n * rank + r, load(left, n * rank + r, 16) - load(row, r, 16) * share)
        sums[0, 0] = 0  # keeps the array alive up to here

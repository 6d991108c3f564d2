"""Growing one tree over the values of a pool of pixels."""

from typing import Any

import numpy as np
from numpy import int16, int32, uint8

from lbf.kernels.constants import LANES, THRESHOLD_STEP
from lbf.kernels.jit import inline, kernel
from lbf.kernels.pointers import Pointer, at, pointer
from lbf.kernels.records import dtype_of
from lbf.kernels.simd import Vector, convert, load, splat, store, where

BLOCK = 32  # candidates that are scored together
_RUN = 256  # samples whose targets, at most 127 in size, int16 can sum
_COUNT, _SUM_X, _SUM_Y = range(3)  # what is summed over the samples that a candidate sends right


class SplitRecord:
    """A node's test."""

    first: int32  # indices into the pool
    second: int32
    threshold: int32  # in steps of THRESHOLD_STEP


SPLIT = dtype_of(SplitRecord)


def grow_scratch(nodes: int, blocks: int, members: int) -> tuple[np.ndarray, ...]:
    """The `spans`, `thresholds`, `sums` and `spare` that `grow_tree` needs."""
    return (
        np.empty((2 * nodes + 1, 2), np.int64),
        np.empty((blocks, BLOCK), int16),
        np.empty((blocks, 3, BLOCK), int32),
        np.empty(members, int32),
    )


@inline
def _differences(row: Pointer[uint8], first: int, second: int) -> Vector[int16]:
    return convert(load(row, first, BLOCK), int16) - convert(load(row, second, BLOCK), int16)


@inline
def _goes_right(row: Pointer[uint8], split: SplitRecord) -> np.int64:
    difference = int32(row[split.first]) - int32(row[split.second])
    return np.int64(difference > split.threshold * THRESHOLD_STEP)


@kernel
def grow_tree(
    values: np.ndarray,
    targets: np.ndarray,
    members: np.ndarray,
    blocks: np.ndarray,
    draws: np.ndarray,
    most: int,
    damping: float,
    spans: np.ndarray,
    thresholds: np.ndarray,
    sums: np.ndarray,
    spare: np.ndarray,
    splits: np.ndarray,
) -> None:
    """Fill `splits` (nodes,), each for the greatest fall in the variance of its samples' targets.

    values: (N, P) uint8. targets: (N, 2) int16, at most 127 in size.
    members: the tree's samples in random order; they get reordered. A node looks at `most`.
    blocks: (nodes, B, 2) int32. A block (p, q) offers the 32 pairs (p + i, q + i) of the pool.
    draws: (nodes, B, 32) random uint16, for the sample that gives each candidate its threshold.
    damping: added to each side's count, against splits that set a few samples apart.
    """
    offers, width = blocks.shape[1], values.shape[1]
    table, wanted = pointer(values), pointer(targets)
    spans[0, 0], spans[0, 1] = 0, len(members)  # each node's samples, as a range of `members`
    for node in range(len(splits)):
        start, end = spans[node, 0], spans[node, 1]
        count, own = min(end - start, most), at(pointer(members), start)

        # A candidate's threshold is its difference in a random sample.
        for b in range(offers):
            for i in range(BLOCK):
                row = at(table, own[draws[node, b, i] * count >> 16] * width + i if count else i)
                difference: Any = int32(row[blocks[node, b, 0]]) - int32(row[blocks[node, b, 1]])
                thresholds[b, i] = min(max(difference // THRESHOLD_STEP, -32), 31) * THRESHOLD_STEP
                sums[b, _COUNT, i] = sums[b, _SUM_X, i] = sums[b, _SUM_Y, i] = 0

        # Sum what each candidate sends right.
        for run in range(0, count, _RUN):
            for b in range(offers):
                first, second = blocks[node, b, 0], blocks[node, b, 1]
                threshold = load(pointer(thresholds), b * BLOCK, BLOCK)
                ns = xs = ys = splat(0, int16, BLOCK)
                for i in range(run, min(run + _RUN, count)):
                    sample = own[i]
                    right = _differences(at(table, sample * width), first, second) > threshold
                    ns = where(right, ns + 1, ns)
                    xs = where(right, xs + wanted[2 * sample], xs)
                    ys = where(right, ys + wanted[2 * sample + 1], ys)
                summed = at(pointer(sums), b * 3 * BLOCK)
                for place, added in ((_COUNT, ns), (_SUM_X, xs), (_SUM_Y, ys)):
                    so_far = load(summed, place * BLOCK, BLOCK)
                    store(summed, place * BLOCK, so_far + convert(added, int32))

        # Take the best.
        mean_x = mean_y = 0.0
        for i in range(count):
            mean_x += wanted[2 * own[i]]
            mean_y += wanted[2 * own[i] + 1]
        mean_x, mean_y = mean_x / max(count, 1), mean_y / max(count, 1)
        best, split = -1.0, splits[node]
        for b in range(offers):
            for i in range(BLOCK):
                n = sums[b, _COUNT, i]
                x, y = sums[b, _SUM_X, i] - n * mean_x, sums[b, _SUM_Y, i] - n * mean_y
                gain = (x * x + y * y) * (1 / (n + damping) + 1 / (count - n + damping))
                if gain > best:
                    best = gain
                    split.first, split.second = blocks[node, b, 0] + i, blocks[node, b, 1] + i
                    split.threshold = thresholds[b, i] // THRESHOLD_STEP

        # Hand the samples on. A stable partition keeps their order random.
        lefts = rights = 0
        for i in range(end - start):
            sample = own[i]
            own[lefts] = spare[rights] = sample
            went = _goes_right(at(table, sample * width), split)
            lefts, rights = lefts + 1 - went, rights + went
        for i in range(rights):
            own[lefts + i] = spare[i]
        spans[2 * node + 1, 0], spans[2 * node + 1, 1] = start, start + lefts
        spans[2 * node + 2, 0], spans[2 * node + 2, 1] = start + lefts, end


@kernel
def pool_leaves(values: np.ndarray, splits: np.ndarray, leaves: np.ndarray) -> None:
    """The leaf (N,) that each row of `values` reaches in a tree from `grow_tree`."""
    width = values.shape[1]
    for start in range(0, len(values), 64):  # a level at a time, so that the loads overlap
        end, level_start = min(start + 64, len(values)), 0
        for n in range(start, end):
            leaves[n] = 0
        while level_start < len(splits):
            for n in range(start, end):
                row, split = at(pointer(values), n * width), splits[level_start + leaves[n]]
                leaves[n] = 2 * leaves[n] + _goes_right(row, split)
            level_start = 2 * level_start + 1


@kernel
def subtract_leaf_means(
    leaves: np.ndarray,
    rate: float,
    damping: float,
    sums: np.ndarray,
    counts: np.ndarray,
    residuals: np.ndarray,
) -> None:
    """Take from `residuals` (N, R padded) the `rate` of what each tree of `leaves` (T, N) explains.

    `sums` (leaves, R padded) and `counts` (leaves,) are float32 scratch.
    """
    rank, left = residuals.shape[1], pointer(residuals)
    for t in range(len(leaves)):
        for leaf in range(len(counts)):
            counts[leaf] = damping
            for r in range(rank):
                sums[leaf, r] = 0
        for n in range(len(residuals)):
            counts[leaves[t, n]] += 1
            summed, own = at(pointer(sums), leaves[t, n] * rank), at(left, n * rank)
            for r in range(0, rank, LANES):
                store(summed, r, load(summed, r, LANES) + load(own, r, LANES))
        for n in range(len(residuals)):
            summed, own = at(pointer(sums), leaves[t, n] * rank), at(left, n * rank)
            share = rate / counts[leaves[t, n]]
            for r in range(0, rank, LANES):
                store(own, r, load(own, r, LANES) - load(summed, r, LANES) * share)

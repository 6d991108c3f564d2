"""Walking pixel-difference trees, packed as `nodes` says, and adding up their leaves' weights."""

from numpy import float32, int8, int16, int32, uint8

from lbf.kernels.constants import CACHE_LINE, LANES, RANK_BLOCK, REACH, THRESHOLD_STEP
from lbf.kernels.jit import inline, part
from lbf.kernels.pointers import Pointer, at, prefetch, recast, stack
from lbf.kernels.simd import (
    Vector,
    convert,
    gather,
    load,
    maximum,
    minimum,
    pair_products,
    pair_splat,
    ramp,
    splat,
    store,
    view,
    where,
)

_FARTHEST_ANCHOR = 16000  # patch pixels: with an offset, it still fits int16
_CHUNK = 256  # trees at a time: their int8 weights cannot overflow int16


@inline
def padded(count: int) -> int:
    return (count + LANES - 1) // LANES * LANES


@inline
def anchor_points(points: Pointer[float32], count: int, anchors: Pointer[int32]) -> None:
    """Round points to anchors: the top left pixel that a test can reach, as a pair of int16.

    Both arrays are padded to a multiple of 16.
    """
    for i in range(0, 2 * count, LANES):
        held = minimum(maximum(load(points, i, LANES) + 0.5, 0), _FARTHEST_ANCHOR)
        store(recast(anchors, int16), i, convert(convert(held, int32) - REACH, int16))


@inline
def pixel_offsets(
    anchors: Vector[int32], nodes: Vector[int32], second: bool, width: int, height: int
) -> Vector[int32]:
    """Where the first or `second` pixels of 16 nodes are in a patch's channels, clamped to it.

    Training reads through this too.
    """
    offsets, channel = (nodes >> 5, nodes << 3) if second else (nodes, nodes << 6)
    moved = view(anchors, int16) + view(offsets & 0x1F001F, int16)
    pairs = minimum(maximum(moved, 0), pair_splat(width - 1, height - 1))
    pairs += view(channel & 0x70000, int16) * height
    return pair_products(pairs, pair_splat(1, width))


@inline
def _of_two(row: Pointer[int32], first: int, path: Vector[int32]) -> Vector[int32]:
    """Of the nodes from `first` on, the one that each path's lowest bits name."""
    return where(
        path << 31 < 0, load(row, (first + 1) * LANES, LANES), load(row, first * LANES, LANES)
    )


@inline
def _of_four(row: Pointer[int32], first: int, path: Vector[int32]) -> Vector[int32]:
    return where(path << 30 < 0, _of_two(row, first + 2, path), _of_two(row, first, path))


@inline
def _of_eight(row: Pointer[int32], first: int, path: Vector[int32]) -> Vector[int32]:
    return where(path << 29 < 0, _of_four(row, first + 4, path), _of_four(row, first, path))


@inline
def _prefetch_leaves(table: Pointer[int8], rank: int, tests: int, paths: Pointer[int32]) -> None:
    """Ask for the weights of the two leaves below each of 16 trees' nodes."""
    for line in range(0, 2 * rank, CACHE_LINE):
        for t in range(LANES):
            prefetch(table, ((t << tests) + 2 * paths[t]) * rank + line)


@part
def walk_trees(
    channels: Pointer[uint8],
    width: int,
    height: int,
    anchors: Pointer[int32],
    landmarks: Pointer[int32],
    nodes: Pointer[int32],
    trees: int,
    tests: int,
    leaves: Pointer[uint8],
    weights: Pointer[int8],
    rank: int,
) -> None:
    """Write the leaf that each tree reaches. `landmarks` (T,) int32 are the trees' own.
    Like `nodes` and `leaves`, they are padded to a multiple of 16 trees.

    All trees go down a level together, without branches. One loop finds their pixels, and the
    next reads them. During the last level, the `weights` (T, leaves, rank) that can still be lit
    are loaded. A `rank` of 0 stands for none.
    """
    own, paths, picked = stack(int32, _CHUNK), stack(int32, _CHUNK), stack(int32, _CHUNK)
    firsts, seconds, slots = stack(int32, _CHUNK), stack(int32, _CHUNK), stack(int32, _CHUNK)
    for start in range(0, trees, _CHUNK):
        count = min(_CHUNK, trees - start)
        for t in range(0, count, LANES):
            store(own, t, gather(anchors, landmarks, start + t, int32))
            store(paths, t, splat(0, int32, LANES))
        for level in range(tests):
            block = at(nodes, padded(trees) * ((1 << level) - 1) + (start << level))
            if level > 4:  # too many nodes to choose among: look each one up
                for t in range(0, count, LANES):
                    store(slots, t, load(paths, t, LANES) * LANES + ramp(int32, LANES))
            for t in range(0, count, LANES):
                row, path = at(block, t << level), load(paths, t, LANES)
                if level == 0:
                    node = load(row, 0, LANES)
                elif level == 1:
                    node = _of_two(row, 0, path)
                elif level == 2:
                    node = _of_four(row, 0, path)
                elif level == 3:
                    node = _of_eight(row, 0, path)
                elif level == 4:
                    node = where(path << 28 < 0, _of_eight(row, 8, path), _of_eight(row, 0, path))
                else:
                    node = gather(row, slots, t, int32)
                anchor = load(own, t, LANES)
                store(picked, t, node)
                store(firsts, t, pixel_offsets(anchor, node, False, width, height))
                store(seconds, t, pixel_offsets(anchor, node, True, width, height))
            for t in range(0, count, LANES):
                if level == tests - 1 and rank:
                    _prefetch_leaves(
                        at(weights, (start + t << tests) * rank), rank, tests, at(paths, t)
                    )
                first, second = (
                    gather(channels, firsts, t, uint8),
                    gather(channels, seconds, t, uint8),
                )
                gap = convert(first, int32) - convert(second, int32)
                right = gap > (load(picked, t, LANES) >> 26) * THRESHOLD_STEP
                store(paths, t, (load(paths, t, LANES) << 1) + convert(right, int32))
        for t in range(0, count, LANES):
            store(leaves, start + t, convert(load(paths, t, LANES), uint8))


@part
def regress(
    leaves: Pointer[uint8],
    trees: int,
    tests: int,
    weights: Pointer[int8],
    rank: int,
    scales: Pointer[float32],
    basis: Pointer[int8],
    outputs: int,
    result: Pointer[float32],
) -> None:
    """Add (the sum of the lit leaves' weights * scales) @ basis to `result`.

    weights (T, leaves, rank) int8; scales (rank,) float32; basis (rank, outputs) int8, where
    outputs is a multiple of 16.
    """
    components = stack(float32, RANK_BLOCK)
    for first in range(0, rank, RANK_BLOCK):
        summed = splat(0, int32, RANK_BLOCK)
        for start in range(0, trees, _CHUNK):
            partial = splat(0, int16, RANK_BLOCK)
            table = at(weights, (start << tests) * rank + first)
            for t in range(start, min(start + _CHUNK, trees), 4):
                for k in range(4):
                    partial += convert(load(table, leaves[t + k] * rank, RANK_BLOCK), int16)
                    table = at(table, rank << tests)
            summed += convert(partial, int32)
        store(components, 0, convert(summed, float32) * load(scales, first, RANK_BLOCK))
        for i in range(0, outputs, LANES):
            even, odd = load(result, i, LANES), splat(0, float32, LANES)
            for r in range(0, min(RANK_BLOCK, rank - first), 2):
                line = at(basis, (first + r) * outputs + i)
                even += convert(load(line, 0, LANES), float32) * components[r]
                odd += convert(load(line, outputs, LANES), float32) * components[r + 1]
            store(result, i, even + odd)

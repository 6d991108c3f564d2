"""Walking pixel-difference trees and adding up their leaves' rows.

A node is one int32. It names two pixels near the tree's landmark, and a sample goes right if the
first exceeds the second by more than the threshold:

    bits  0-4, 16-20, 10-12   the first pixel: x + 16, y + 16, channel
    bits  5-9, 21-25, 13-15   the second pixel
    bits 26-31                the threshold / 4, signed

Node i has children 2 i + 1 and 2 i + 2. Trees are interleaved in sixteens, (T / 16, nodes, 16).
"""

from typing import Any

import numpy as np
from numpy import float32, int16, int32, uint8

from lbf.kernels.jit import inline, part
from lbf.kernels.simd import (
    LANES,
    at,
    convert,
    gather,
    load,
    maximum,
    minimum,
    ramp,
    recast,
    splat,
    stack,
    store,
    view,
    where,
)

REACH = 16  # offsets run from -REACH to REACH - 1
THRESHOLD_STEP = 4
ROW_BLOCK = 32  # rows are read this many bytes at a time, so their array needs as many to spare
_CHUNK = 256  # trees at a time: their int8 rows cannot overflow int16


def pack_pixels(x: np.ndarray, y: np.ndarray, channel: np.ndarray) -> np.ndarray:
    """Pixels, as the first of a node."""
    return ((x + REACH) | (y + REACH) << 16 | channel << 10).astype(int32)


def pack_nodes(first: np.ndarray, second: np.ndarray, threshold: np.ndarray) -> np.ndarray:
    """Nodes from two packed pixels and a threshold in steps."""
    return first | (second & 0x1F001F) << 5 | (second & 0x1C00) << 3 | threshold.astype(int32) << 26


def unpack_nodes(nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """x, y and channel, each (2, ...) for the two pixels, and the threshold in grey levels."""
    x = np.stack([nodes & 31, nodes >> 5 & 31]) - REACH
    y = np.stack([nodes >> 16 & 31, nodes >> 21 & 31]) - REACH
    return x, y, np.stack([nodes >> 10 & 7, nodes >> 13 & 7]), (nodes >> 26) * THRESHOLD_STEP


def interleave(nodes: np.ndarray) -> np.ndarray:
    """(T, nodes) in the order that `walk` reads, filled up to a multiple of 16 trees."""
    nodes = np.pad(nodes, ((0, -len(nodes) % LANES), (0, 0)))
    return np.ascontiguousarray(nodes.reshape(-1, LANES, nodes.shape[1]).transpose(0, 2, 1))


@inline
def snap(points: Any, count: int, corners: Any) -> None:
    """Round float32 points to the int16 pairs that `locate` takes. Both are padded to 16."""
    for i in range(0, 2 * count, LANES):
        held = minimum(maximum(load(points, i, LANES) + 0.5, 0), 16000)
        store(recast(corners, int16), i, convert(convert(held, int32) - REACH, int16))


@inline
def locate(corners: Any, offsets: Any, channels: Any, width: int, height: int) -> Any:
    """Where 16 pixels are in a patch's planes, clamped to it. Training reads through this too."""
    limit = view(splat((width - 1) | (height - 1) << 16, int32, LANES), int16)
    moved = view(corners, int16) + view(offsets & 0x1F001F, int16)
    pairs = view(minimum(maximum(moved, 0), limit), int32)
    return ((channels & 7) * height + (pairs >> 16)) * width + (pairs & 0xFFFF)


@part
def walk(
    planes: Any,
    width: int,
    height: int,
    corners: Any,
    landmarks: Any,
    nodes: Any,
    trees: int,
    tests: int,
    leaves: Any,
) -> None:
    """Write the leaf that each tree reaches. `landmarks` (T,) int32 are the trees' own.
    Like `nodes` and `leaves`, they are padded to a multiple of 16 trees.

    All trees go down a level together, without branches. Vector code finds the pixels; plain loads
    read them, which beats the gather instructions of today's CPUs.
    """
    anchors, limits, paths = stack(int32, _CHUNK), stack(int32, _CHUNK), stack(int32, _CHUNK)
    firsts, seconds, gaps = stack(int32, _CHUNK), stack(int32, _CHUNK), stack(int32, _CHUNK)
    per_tree = (1 << tests) - 1
    for start in range(0, trees, _CHUNK):
        count = min(_CHUNK, trees - start)
        for t in range(0, count, LANES):
            store(anchors, t, gather(corners, load(landmarks, start + t, LANES)))
        for level in range(tests + 1):
            for t in range(0, count, LANES):
                path = splat(0, int32, LANES)
                if level:
                    path = load(paths, t, LANES) << 1
                    path = where(load(gaps, t, LANES) > load(limits, t, LANES), path + 1, path)
                if level == tests:
                    store(leaves, start + t, convert(path, uint8))
                    continue
                row = at(nodes, (start + t) * per_tree + ((1 << level) - 1) * LANES)
                if level > 4:
                    node = gather(row, path * LANES + ramp(int32, LANES))
                else:
                    node = load(row, 0, LANES)
                    for i in range(1, 1 << level):
                        node = where(path < i, node, load(row, i * LANES, LANES))
                corner = load(anchors, t, LANES)
                store(paths, t, path)
                store(limits, t, (node >> 26) * THRESHOLD_STEP)
                store(firsts, t, locate(corner, node, node >> 10, width, height))
                store(seconds, t, locate(corner, node >> 5, node >> 13, width, height))
            if level < tests:
                for t in range(0, count, LANES):
                    for k in range(LANES):
                        i = t + k
                        gaps[i] = int32(planes[firsts[i]]) - int32(planes[seconds[i]])


@part
def regress(
    leaves: Any,
    trees: int,
    tests: int,
    rows: Any,
    rank: int,
    scales: Any,
    basis: Any,
    outputs: int,
    result: Any,
) -> None:
    """Add (the sum of the lit leaves' rows * scales) @ basis to `result`.

    rows (T, leaves, rank) int8; scales (rank,) float32; basis (rank, outputs) int8, where outputs
    is a multiple of 16.
    """
    weights = stack(float32, ROW_BLOCK)
    for first in range(0, rank, ROW_BLOCK):
        summed = splat(0, int32, ROW_BLOCK)
        for start in range(0, trees, _CHUNK):
            partial = splat(0, int16, ROW_BLOCK)
            for t in range(start, min(start + _CHUNK, trees), 4):
                for k in range(4):
                    i = t + k
                    row = load(rows, ((i << tests) + leaves[i]) * rank + first, ROW_BLOCK)
                    partial += convert(row, int16)
            summed += convert(partial, int32)
        store(weights, 0, convert(summed, float32) * load(scales, first, ROW_BLOCK))
        for i in range(0, outputs, LANES):
            even, odd = load(result, i, LANES), splat(0, float32, LANES)
            for r in range(0, min(ROW_BLOCK, rank - first), 2):
                line = at(basis, (first + r) * outputs + i)
                even += convert(load(line, 0, LANES), float32) * weights[r]
                odd += convert(load(line, outputs, LANES), float32) * weights[r + 1]
            store(result, i, even + odd)

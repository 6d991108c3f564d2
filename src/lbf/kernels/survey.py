"""The cascade's steps one at a time, over many patches: for training and for `features`."""

import numpy as np
from numpy import int32, uint8

from lbf.kernels.channels import expand, grey_of
from lbf.kernels.jit import kernel
from lbf.kernels.pixels import JOB_SIZE, cut
from lbf.kernels.simd import LANES, at, gather, load, pointer, prefetch, splat, store
from lbf.kernels.trees import locate, regress, snap, walk


@kernel
def cut_patches(jobs: np.ndarray, frames: np.ndarray, taps: int, patches: np.ndarray) -> None:
    """Fill `patches` (N, H, W) from `jobs` (N, JOB_SIZE) at `frames` (N, 4) float64."""
    count, height, width = patches.shape
    for n in range(count):
        frame = (frames[n, 0], frames[n, 1], frames[n, 2], frames[n, 3])
        patch = at(pointer(patches), n * height * width)
        cut(at(pointer(jobs), n * JOB_SIZE), frame, width, height, taps, np.int64(1), patch)


@kernel
def survey(
    patches: np.ndarray,
    points: np.ndarray,
    chosen: np.ndarray,
    landmarks: np.ndarray,
    words: np.ndarray,
    tests: int,
    planes: np.ndarray,
    first: int,
    result: np.ndarray,
) -> None:
    """Look at the `chosen` of `patches` (N, H, W), whose `points` are (N, 2 L padded).

    With `tests`, `words` are interleaved trees and result[0, first + i] gets sample i's leaves.
    Without, `words` are (K, P) packed pixels about each of K `landmarks`, and
    result[:, first + i] gets their values. `planes` is scratch of `channels.room` bytes.
    """
    height, width = patches.shape[1:]
    size, room = height * width, pointer(planes)
    corners = np.empty(points.shape[1], int32)
    pool = result.shape[2]
    places = np.empty(pool, int32)
    for i in range(len(chosen)):
        patch = at(pointer(patches), chosen[i] * size)
        for j in range(0, size, 64):
            prefetch(patch, size + j)
            store(grey_of(room, width, height), j, load(patch, j, 64))
        expand(room, width, height)
        snap(pointer(points[chosen[i]]), points.shape[1] // 2, pointer(corners))
        if tests:
            leaves, trees = pointer(result[0, first + i]), len(landmarks)
            anchors, nodes = pointer(landmarks), pointer(words)
            walk(room, width, height, pointer(corners), anchors, nodes, trees, tests, leaves)
            continue
        for k in range(len(landmarks)):
            corner = splat(corners[landmarks[k]], int32, LANES)
            values = at(pointer(result), (k * result.shape[1] + first + i) * pool)
            for j in range(0, pool, LANES):
                prefetch(values, pool + j)
                pixels = load(pointer(words), k * pool + j, LANES)
                store(pointer(places), j, locate(corner, pixels, False, width, height))
            for j in range(0, pool, LANES):
                store(values, j, gather(room, pointer(places), j, uint8))
    corners[0] = places[0] = 0  # keeps the arrays alive up to here


@kernel
def add_rows(
    leaves: np.ndarray,
    tests: int,
    rows: np.ndarray,
    scales: np.ndarray,
    basis: np.ndarray,
    result: np.ndarray,
) -> None:
    """`regress` for `leaves` (N, T) into `result` (N, outputs). `rows` and `scales` are padded."""
    (rank, outputs), trees = basis.shape, leaves.shape[1]
    for n in range(len(leaves)):
        lit, sums = pointer(leaves[n]), pointer(result[n])
        regress(
            lit, trees, tests, pointer(rows), rank, pointer(scales), pointer(basis), outputs, sums
        )

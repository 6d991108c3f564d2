"""A cascade's steps one at a time, over many patches: for training and for `Model.features`.

They call the very code that a fit runs, so that training sees what a fit will see.
"""

import numpy as np
from numpy import int8, int32, int64, uint8

from lbf.kernels.channels import compute_channels, grey_patch
from lbf.kernels.constants import CACHE_LINE, LANES
from lbf.kernels.frames import frame_of
from lbf.kernels.jit import inline, kernel
from lbf.kernels.pixels import brighten, sample_patch
from lbf.kernels.pointers import Pointer, at, pointer, prefetch, recast, records
from lbf.kernels.records import IMAGE, ImageRecord
from lbf.kernels.simd import gather, load, splat, store
from lbf.kernels.trees import anchor_points, pixel_offsets, regress, walk_trees


@inline
def image_for(images: np.ndarray, item: int) -> ImageRecord:
    """Of one image for each item, or one for all."""
    return records(pointer(images), IMAGE)[min(item, len(images) - 1)]


@kernel
def sample_patches(
    images: np.ndarray,
    axes: np.ndarray,
    origins: np.ndarray,
    taps: int,
    least_white: int,
    patches: np.ndarray,
) -> None:
    """Fill `patches` (N, H, W) from one image each, or one for all, at complex poses (N,)."""
    count, height, width = patches.shape
    for n in range(count):
        frame = frame_of(axes[n], origins[n])
        image = image_for(images, n)
        sample_patch(image, frame, 1.0, width, height, taps, int64(1), pointer(patches[n]))
        brighten(pointer(patches[n]), height * width, least_white)


@inline
def _load_channels(
    patch: Pointer[uint8], width: int, height: int, channels: Pointer[uint8]
) -> None:
    size = width * height
    for i in range(0, size, CACHE_LINE):
        prefetch(patch, size + i)  # the next patch
        store(grey_patch(channels, width, height), i, load(patch, i, CACHE_LINE))
    compute_channels(channels, width, height)


@kernel
def walk_patches(
    patches: np.ndarray,
    points: np.ndarray,
    landmarks: np.ndarray,
    nodes: np.ndarray,
    tests: int,
    channels: np.ndarray,
    anchors: np.ndarray,
    leaves: np.ndarray,
) -> None:
    """Fill `leaves` (N, T) for `patches` (N, H, W), whose `points` are (N, 2 L padded).

    The trees are as `walk_trees` takes them. `channels` and `anchors` (L padded,) are scratch.
    """
    count, height, width = patches.shape
    planes, own, trees = pointer(channels), pointer(anchors), len(landmarks)
    for n in range(count):
        _load_channels(pointer(patches[n]), width, height, planes)
        anchor_points(pointer(points[n]), points.shape[1] // 2, own)
        owners, lit = pointer(landmarks), pointer(leaves[n])
        walk_trees(
            planes,
            width,
            height,
            own,
            owners,
            pointer(nodes),
            trees,
            tests,
            lit,
            recast(lit, int8),
            0,
        )


@kernel
def read_pixels(
    patches: np.ndarray,
    points: np.ndarray,
    chosen: np.ndarray,
    landmarks: np.ndarray,
    pixels: np.ndarray,
    channels: np.ndarray,
    anchors: np.ndarray,
    offsets: np.ndarray,
    first: int,
    values: np.ndarray,
) -> None:
    """Read packed `pixels` (K, P) about each of K `landmarks`, in the `chosen` of `patches`.

    values[:, first + i] of (K, N, P) gets those of chosen patch i. P is a multiple of 16.
    `channels`, `anchors` (L padded,) and `offsets` (P,) are scratch.
    """
    (height, width), size = patches.shape[1:], pixels.shape[1]
    planes, places = pointer(channels), pointer(offsets)
    for i in range(len(chosen)):
        _load_channels(pointer(patches[chosen[i]]), width, height, planes)
        anchor_points(pointer(points[chosen[i]]), points.shape[1] // 2, pointer(anchors))
        for k in range(len(landmarks)):
            anchor = splat(anchors[landmarks[k]], int32, LANES)
            row = at(pointer(values), (k * values.shape[1] + first + i) * size)
            for j in range(0, size, LANES):
                prefetch(row, size + j)
                packed = load(pointer(pixels), k * size + j, LANES)
                store(places, j, pixel_offsets(anchor, packed, False, width, height))
            for j in range(0, size, LANES):
                store(row, j, gather(planes, places, j, uint8))


@kernel
def regress_leaves(
    leaves: np.ndarray,
    tests: int,
    weights: np.ndarray,
    scales: np.ndarray,
    basis: np.ndarray,
    result: np.ndarray,
) -> None:
    """`regress` for `leaves` (N, T) into `result` (N, outputs). The arrays are padded for it."""
    (rank, outputs), trees = basis.shape, leaves.shape[1]
    table, factors, axes = pointer(weights), pointer(scales), pointer(basis)
    for n in range(len(leaves)):
        lit, sums = pointer(leaves[n]), pointer(result[n])
        regress(lit, trees, tests, table, rank, factors, axes, outputs, sums)

"""A convolution's outputs and gradients, for batches (N, H, W, C) of float32."""

import numpy as np
from numpy import float32, int32

from lbf.kernels.constants import ACTIVATION_BITS, LANES
from lbf.kernels.convolution import ROWS, Extent, Indexed, row_products, write_offsets
from lbf.kernels.jit import kernel, part
from lbf.kernels.network import logarithms
from lbf.kernels.pointers import Pointer, at, pointer
from lbf.kernels.simd import convert, load, maximum, splat, store, where

_CHUNK = 256  # output pixels at a time, whose windows and gradients then stay in the L1 cache


@kernel
def to_inputs(levels: np.ndarray, inputs: np.ndarray) -> None:
    """What a network sees of uint8 `levels`, whose number is a multiple of 16."""
    for i in range(0, levels.size, LANES):
        whole = logarithms(load(pointer(levels), i, LANES))
        store(pointer(inputs), i, convert(whole, float32) * 2.0**-ACTIVATION_BITS)


@kernel
def forward(
    inputs: np.ndarray,
    weights: np.ndarray,
    size: int,
    stride: int,
    floor: float,
    pixels: np.ndarray,
    elements: np.ndarray,
    outputs: np.ndarray,
) -> None:
    """Fill `outputs`, and the int32 offsets `pixels` and `elements`, which gradients need."""
    write_offsets(Extent(*inputs.shape), size, stride, 0, pointer(pixels), pointer(elements))
    windows = Indexed(pointer(inputs), pointer(pixels), pointer(elements))
    rows, depth, channels, zero = (
        len(pixels),
        len(elements),
        weights.shape[1],
        splat(0, float32, LANES),
    )
    for first in range(0, rows, ROWS):
        for channel in range(0, channels, LANES):
            own = at(pointer(weights), channel)
            sums = row_products(windows, first, rows, depth, own, channels, zero)
            for i in range(ROWS):
                value = maximum(sums[i] + load(own, depth * channels, LANES), floor)
                store(pointer(outputs), min(first + i, rows - 1) * channels + channel, value)


@part
def _add_product(
    left: Indexed,
    rows: int,
    depth: int,
    right: Pointer[float32],
    width: int,
    target: Pointer[float32],
    target_rows: Pointer[int32],
) -> None:
    """Add `left` (rows, depth) @ `right` (depth, width) to the rows at `target_rows`."""
    for first in range(0, rows, ROWS):
        for column in range(0, width, LANES):
            sums = row_products(
                left, first, rows, depth, at(right, column), width, splat(0, float32, LANES)
            )
            for i in range(ROWS):
                if first + i < rows:
                    place = target_rows[first + i] + column
                    store(target, place, load(target, place, LANES) + sums[i])


@kernel
def add_weight_gradient(
    inputs: np.ndarray,
    pixels: np.ndarray,
    elements: np.ndarray,
    slopes: np.ndarray,
    row_starts: np.ndarray,
    gradient: np.ndarray,
) -> None:
    """Add to `gradient` (elements + 1, channels), given the loss's `slopes` at the outputs.

    row_starts: int32, 0, channels, 2 channels and so on, for each element at least.
    """
    channels, summed = gradient.shape[1], pointer(gradient)
    for start in range(0, len(pixels), _CHUNK):
        count, own = min(_CHUNK, len(pixels) - start), at(pointer(slopes), start * channels)
        transposed = Indexed(pointer(inputs), pointer(elements), at(pointer(pixels), start))
        _add_product(transposed, len(elements), count, own, channels, summed, pointer(row_starts))
        for channel in range(0, channels, LANES):
            bias = load(summed, len(elements) * channels + channel, LANES)
            for i in range(count):
                bias += load(own, i * channels + channel, LANES)
            store(summed, len(elements) * channels + channel, bias)


@kernel
def input_slopes(
    inputs: np.ndarray,
    pixels: np.ndarray,
    slopes: np.ndarray,
    transposed: np.ndarray,
    row_starts: np.ndarray,
    counting: np.ndarray,
    result: np.ndarray,
) -> None:
    """Add to `result`, all zeros, the loss's slopes before the ReLU that gave `inputs`.

    transposed: (size, output channels, size * input channels), the weights by row of the filter.
    row_starts: as in `add_weight_gradient`, for each pixel. counting: 0, 1, 2 for each channel.
    """
    size, channels, run = transposed.shape
    line, summed = inputs.shape[2] * inputs.shape[3], pointer(result)
    for start in range(0, len(pixels), _CHUNK):
        count, places = min(_CHUNK, len(pixels) - start), at(pointer(pixels), start)
        given = Indexed(pointer(slopes), at(pointer(row_starts), start), pointer(counting))
        for y in range(size):
            weights = pointer(transposed[y])
            _add_product(given, count, channels, weights, run, at(summed, y * line), places)
    zero = splat(0, float32, LANES)
    for i in range(0, result.size, LANES):
        store(summed, i, where(load(pointer(inputs), i, LANES) > 0, load(summed, i, LANES), zero))

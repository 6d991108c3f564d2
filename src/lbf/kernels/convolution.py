"""Convolutions in float32, on arrays (images, rows, columns, channels), without padding.

A convolution is a matrix product whose left matrix is never built. Its entry (m, k) is found by
adding an offset for the output pixel m to one for the element k of its window. Training gets its
gradients from the same product, with other offsets.
"""

from typing import NamedTuple

from numpy import float32, int32

from lbf.kernels.jit import inline, part
from lbf.kernels.simd import LANES, Pointer, Vector, at, load, maximum, splat, store

# Rows that are summed at once: enough to hide an addition's latency, and few enough for AVX2's
# sixteen registers.
ROWS = 6


class Indexed(NamedTuple):
    """A matrix whose element (m, k) is values[rows[m] + columns[k]]."""

    values: Pointer[float32]
    rows: Pointer[int32]
    columns: Pointer[int32]


class Extent(NamedTuple):
    """The sizes of a layer's input or output."""

    images: int
    height: int
    width: int
    channels: int


@inline
def output_extent(given: Extent, size: int, stride: int, channels: int) -> Extent:
    height, width = (given.height - size) // stride + 1, (given.width - size) // stride + 1
    return Extent(given.images, height, width, channels)


@part
def write_offsets(
    given: Extent, size: int, stride: int, pixels: Pointer[int32], elements: Pointer[int32]
) -> None:
    """Write where each output pixel's window starts in the input, and each element within one."""
    made, line, count = output_extent(given, size, stride, 1), given.width * given.channels, 0
    for image in range(given.images):
        for y in range(made.height):
            first = (image * given.height + y * stride) * line
            for x in range(made.width):
                pixels[count + x] = first + x * stride * given.channels
            count += made.width
    run = size * given.channels
    for y in range(size):
        for i in range(run):
            elements[y * run + i] = y * line + i


@inline
def row_products(
    left: Indexed, first: int, rows: int, depth: int, right: Pointer[float32], width: int
) -> tuple[Vector[float32], ...]:
    """16 columns of 6 rows of `left` (rows, depth) @ `right` (depth, width), from `first` on.

    Rows past the last repeat it.
    """
    last = rows - 1
    a = at(left.values, left.rows[first])
    b = at(left.values, left.rows[min(first + 1, last)])
    c = at(left.values, left.rows[min(first + 2, last)])
    d = at(left.values, left.rows[min(first + 3, last)])
    e = at(left.values, left.rows[min(first + 4, last)])
    f = at(left.values, left.rows[min(first + 5, last)])
    sum_a = sum_b = sum_c = sum_d = sum_e = sum_f = splat(0, float32, LANES)
    for k in range(depth):
        weights, column = load(right, k * width, LANES), left.columns[k]
        sum_a += weights * a[column]
        sum_b += weights * b[column]
        sum_c += weights * c[column]
        sum_d += weights * d[column]
        sum_e += weights * e[column]
        sum_f += weights * f[column]
    return sum_a, sum_b, sum_c, sum_d, sum_e, sum_f


@part
def convolve(
    inputs: Indexed,
    pixels: int,
    elements: int,
    weights: Pointer[float32],
    channels: int,
    floor: float,
    outputs: Pointer[float32],
) -> None:
    """Fill `outputs` (pixels, channels), none below `floor`. `channels` is a multiple of 16.

    weights: (elements + 1, channels), where the last row is the bias.
    """
    for first in range(0, pixels, ROWS):
        for channel in range(0, channels, LANES):
            sums = row_products(inputs, first, pixels, elements, at(weights, channel), channels)
            bias = load(weights, elements * channels + channel, LANES)
            for i in range(ROWS):
                place = min(first + i, pixels - 1) * channels + channel
                store(outputs, place, maximum(sums[i] + bias, floor))

"""The core of a convolution without padding, on arrays (images, rows, columns, channels).

A convolution is a matrix product whose left matrix is never built. Its entry (m, k) is found by
adding an offset for the output pixel m to one for the element k of its window. Training gets its
gradients from the same product, with other offsets.

All values are 32-bit words. In training a word is a float. In inference it is two int16 from
neighbouring places, which are multiplied in half the time.
"""

from typing import NamedTuple

from numpy import float32, int32, int64

from lbf.kernels.jit import inline, part
from lbf.kernels.pointers import Pointer, at
from lbf.kernels.simd import Vector, load_like, word_products

# Rows that are summed at once: enough to hide an addition's latency, and few enough for AVX2's
# sixteen registers.
ROWS = 6
Word = float32 | int32 | int64


class Indexed(NamedTuple):
    """A matrix whose element (m, k) is values[rows[m] + columns[k]]."""

    values: Pointer[Word]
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
    given: Extent,
    size: int,
    stride: int,
    shift: int,
    pixels: Pointer[int32],
    elements: Pointer[int32],
) -> None:
    """Write where each output pixel's window starts in the input, and each element within one.

    The offsets count words, of which each holds 2 ** `shift` values.
    """
    made, line, count = output_extent(given, size, stride, 1), given.width * given.channels, 0
    for image in range(given.images):
        for y in range(made.height):
            first = (image * given.height + y * stride) * line
            for x in range(made.width):
                pixels[count + x] = (first + x * stride * given.channels) >> shift
            count += made.width
    run = size * given.channels >> shift
    for y in range(size):
        for i in range(run):
            elements[y * run + i] = (y * line >> shift) + i


@inline
def row_products(
    left: Indexed,
    first: int,
    rows: int,
    depth: int,
    right: Pointer[Word],
    width: int,
    start: Vector[Word],
) -> tuple[Vector[Word], ...]:
    """6 rows of `left` (rows, depth) @ `right` (depth, width), in as many columns as `start` has.

    Those are the rows from `first` on, and any past the last repeat it. Sums begin at `start`.
    """
    last = rows - 1
    a = at(left.values, left.rows[first])
    b = at(left.values, left.rows[min(first + 1, last)])
    c = at(left.values, left.rows[min(first + 2, last)])
    d = at(left.values, left.rows[min(first + 3, last)])
    e = at(left.values, left.rows[min(first + 4, last)])
    f = at(left.values, left.rows[min(first + 5, last)])
    sum_a = sum_b = sum_c = sum_d = sum_e = sum_f = start
    for k in range(depth):
        weights, column = load_like(right, k * width, start), left.columns[k]
        sum_a += word_products(weights, a[column])
        sum_b += word_products(weights, b[column])
        sum_c += word_products(weights, c[column])
        sum_d += word_products(weights, d[column])
        sum_e += word_products(weights, e[column])
        sum_f += word_products(weights, f[column])
    return sum_a, sum_b, sum_c, sum_d, sum_e, sum_f

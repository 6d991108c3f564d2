"""Making pictures for people: crops, and the ink of lines. Only Python calls these."""

import math

from numpy import float32, float64, int32, uint8

from lbf.kernels.constants import WARP_MARGIN
from lbf.kernels.elementary import clamp
from lbf.kernels.jit import inline, part
from lbf.kernels.pointers import Pointer, at
from lbf.kernels.simd import Vector, convert, load, maximum, minimum, splat, store


@inline
def _cubic(
    before: Vector[float32],
    first: Vector[float32],
    second: Vector[float32],
    after: Vector[float32],
    way: float32,
) -> Vector[float32]:
    """The Catmull-Rom spline, a share of the `way` from the `first` value to the `second`."""
    bend = before * 2 - first * 5 + second * 4 - after
    twist = (first - second) * 3 + after - before
    return first + (second - before + (bend + twist * way) * way) * (way / 2)


@inline
def _pixel(row: Pointer[uint8], place: int) -> Vector[float32]:
    return convert(convert(load(row, place, 4), int32), float32)


@inline
def _along(row: Pointer[uint8], colours: int, way: float32) -> Vector[float32]:
    before, first = _pixel(row, 0), _pixel(row, colours)
    return _cubic(before, first, _pixel(row, 2 * colours), _pixel(row, 3 * colours), way)


@part
def warp(
    source: Pointer[uint8],
    width: int,
    height: int,
    colours: int,
    matrix: Pointer[float64],
    size: int,
    target: Pointer[uint8],
) -> None:
    """Fill `target` (size, size, colours) by bicubic interpolation. Beyond the source it is black.

    source: (height, width, colours) with WARP_MARGIN more pixels on each side. It and the target
    have 4 bytes to spare. matrix: (2, 3), from the target to the source, counted from corners.
    """
    pitch = (width + 2 * WARP_MARGIN) * colours
    for v in range(size):
        for u in range(size):
            x = matrix[0] * (u + 0.5) + matrix[1] * (v + 0.5) + matrix[2]
            y = matrix[3] * (u + 0.5) + matrix[4] * (v + 0.5) + matrix[5]
            value = splat(0, float32, 4)
            if 0 <= x < width and 0 <= y < height:
                column, row = int(x + 0.5), int(y + 0.5)
                across, down = float32(x + 0.5 - column), float32(y + 0.5 - row)
                corner = at(source, row * pitch + column * colours)
                value = _cubic(
                    _along(corner, colours, across),
                    _along(at(corner, pitch), colours, across),
                    _along(at(corner, 2 * pitch), colours, across),
                    _along(at(corner, 3 * pitch), colours, across),
                    down,
                )
            level = convert(minimum(maximum(value + 0.5, 0), 255), int32)
            store(target, (v * size + u) * colours, convert(level, uint8))


@part
def ink_segment(
    start: complex,
    end: complex,
    reach: float,
    opacity: float,
    mask: Pointer[uint8],
    width: int,
    height: int,
) -> None:
    """Raise each pixel of `mask` (height, width) by how far it lies within `reach` of a segment."""
    span = end - start
    per_span = 1 / (span.real * span.real + span.imag * span.imag or 1.0)
    left = int(clamp(min(start.real, end.real) - reach, 0.0, width))
    right = int(clamp(max(start.real, end.real) + reach + 1, 0.0, width))
    top = int(clamp(min(start.imag, end.imag) - reach, 0.0, height))
    for row in range(top, int(clamp(max(start.imag, end.imag) + reach + 1, 0.0, height))):
        for column in range(left, right):
            x, y = column - start.real, row - start.imag
            along = clamp((x * span.real + y * span.imag) * per_span, 0.0, 1.0)
            x, y = x - along * span.real, y - along * span.imag
            level = int(255 * opacity * clamp(reach - math.sqrt(x * x + y * y), 0.0, 1.0) + 0.5)
            mask[row * width + column] = max(level, mask[row * width + column])

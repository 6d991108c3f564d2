"""Comparing complex points with a mean shape, which is centred and has squares that sum to 1."""

import math

from numpy import complex64, complex128

from lbf.kernels.constants import THINNEST
from lbf.kernels.elementary import length, square
from lbf.kernels.frames import Frame, frame_of
from lbf.kernels.jit import inline, part
from lbf.kernels.pointers import Pointer


@inline
def _product(unit: Pointer[complex128], points: Pointer[complex64], count: int) -> complex:
    summed = 0j
    for i in range(count):
        summed += unit[i].conjugate() * points[i]
    return summed


@part
def bounds_of(
    points: Pointer[complex64], turn: complex, count: int
) -> tuple[float, float, float, float]:
    """The left, top, right and bottom of the points, in a frame that is turned by `turn`."""
    left = top = math.inf
    right = bottom = -math.inf
    for i in range(count):
        upright = points[i] * turn.conjugate()
        left, right = min(left, upright.real), max(right, upright.real)
        top, bottom = min(top, upright.imag), max(bottom, upright.imag)
    return left, top, right, bottom


@inline
def turned_box(points: Pointer[complex64], turn: complex, count: int) -> Frame:
    """The pose of those bounds, which are widened if they are too thin."""
    left, top, right, bottom = bounds_of(points, turn, count)
    longer = max(right - left, bottom - top, 1e-6)
    shorter = max(min(right - left, bottom - top), THINNEST * longer)
    centre = turn * complex(left + right, top + bottom) * 0.5
    return frame_of(turn * math.sqrt(longer * shorter), centre)


@inline
def enclosing_pose(points: Pointer[complex64], unit: Pointer[complex128], count: int) -> Frame:
    """The pose that puts the mean shape in the points' tight box, which is turned as they are.

    Training starts from boxes too. A least-squares pose would be off for a turned head.
    """
    turn = _product(unit, points, count)
    return turned_box(points, turn * (1 / length(turn)) if length(turn) > 0 else 1 + 0j, count)


@part
def spread_of(points: Pointer[complex64], count: int) -> float:
    """The sum of the points' squared distances from their mean. It is never 0."""
    middle, spread = 0j, 1e-30
    for i in range(count):
        middle += points[i] * (1 / count)
    for i in range(count):
        spread += square(points[i] - middle)
    return spread


@part
def shape_distance(
    points: Pointer[complex64], spread: float, unit: Pointer[complex128], count: int
) -> float:
    """The squared Procrustes distance from the mean shape, of points with this `spread_of`."""
    return 1 - square(_product(unit, points, count)) / spread

"""Similarity transforms inside kernels. Outside them, `geometry.similarity.Pose` does this."""

import math
from typing import NamedTuple

from numpy import float32

from lbf.kernels.jit import inline, part
from lbf.kernels.pointers import Pointer

_SMALLEST_BOX = 1e-6  # pixels; it keeps a box's frame invertible


class Frame(NamedTuple):
    """The map from (u, v) to (x + a u - b v, y + b u + a v).

    An object's pose is the frame of its mean shape, whose unit is the object's size.
    """

    a: float
    b: float
    x: float
    y: float


@inline
def frame_of(axis: complex, origin: complex) -> Frame:
    return Frame(axis.real, axis.imag, origin.real, origin.imag)


@inline
def compose(inner: Frame, outer: Frame) -> Frame:
    """The frame that applies `inner` and then `outer`."""
    (a, b, x, y), (c, d, u, v) = inner, outer
    return Frame(a * c - b * d, a * d + b * c, u + c * x - d * y, v + d * x + c * y)


@inline
def invert(frame: Frame) -> Frame:
    a, b, x, y = frame
    c, d = a / (a * a + b * b), -b / (a * a + b * b)
    return Frame(c, d, d * y - c * x, -d * x - c * y)


@inline
def zoom_of(frame: Frame) -> float:
    return math.sqrt(frame.a**2 + frame.b**2)


@inline
def gap_between(first: Frame, second: Frame) -> float:
    """The distance of their origins."""
    return math.sqrt((first.x - second.x) ** 2 + (first.y - second.y) ** 2)


@inline
def move_between(first: Frame, second: Frame) -> float:
    """About how far a point moves between two objects' poses, in sizes of the first."""
    turn = math.sqrt((first.a - second.a) ** 2 + (first.b - second.b) ** 2)
    return (turn + gap_between(first, second)) / zoom_of(first)


@inline
def shifted(frame: Frame, shift: complex) -> Frame:
    """`frame`, moved by a `shift` in its own units and directions."""
    return compose(Frame(1.0, 0.0, shift.real, shift.imag), frame)


@inline
def box_frame(left: float, top: float, right: float, bottom: float) -> Frame:
    """From a box of size 1 about the origin to this one."""
    size = max(math.sqrt((right - left) * (bottom - top)), _SMALLEST_BOX)
    return Frame(size, 0.0, (left + right) / 2, (top + bottom) / 2)


@part
def map_points(
    source: Pointer[float32], count: int, frame: Frame, target: Pointer[float32]
) -> None:
    """Write `count` points through `frame`. `target` can be `source`."""
    a, b, x, y = float32(frame.a), float32(frame.b), float32(frame.x), float32(frame.y)
    for i in range(count):
        u, v = source[2 * i], source[2 * i + 1]
        target[2 * i], target[2 * i + 1] = x + a * u - b * v, y + b * u + a * v

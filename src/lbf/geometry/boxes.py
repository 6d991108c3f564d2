"""Boxes, as (left, top, right, bottom) in pixels."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from lbf.errors import InputError
from lbf.kernels.constants import MAX_COORDINATE

Box = tuple[float, float, float, float]


def bounds(points: np.ndarray) -> np.ndarray:
    """The tight boxes (..., 4) of shapes (..., L, 2). Missing points are left out."""
    lines = np.ascontiguousarray(np.swapaxes(points, -1, -2))  # reduces many times faster
    return np.concatenate([np.fmin.reduce(lines, axis=-1), np.fmax.reduce(lines, axis=-1)], axis=-1)


def area(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def centre(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def intersection(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The areas (N, M) that boxes (N, 4) share with boxes (M, 4)."""
    low = np.maximum(first[:, None, :2], second[None, :, :2])
    high = np.minimum(first[:, None, 2:], second[None, :, 2:])
    return np.maximum(high - low, 0).prod(axis=-1)


def iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersection over union (N, M) of boxes (N, 4) and (M, 4)."""
    shared = intersection(first, second)
    return shared / np.maximum(area(first)[:, None] + area(second) - shared, 1e-12)


def as_box(value: Any) -> Box:
    """Check four numbers, or a dlib rectangle or detection, and return them as floats."""
    value = getattr(value, "rect", value)
    if callable(getattr(value, "left", None)):
        value = (value.left(), value.top(), value.right(), value.bottom())
    try:
        left, top, right, bottom = (float(+side) for side in value)
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            f"a box is four numbers (left, top, right, bottom), not {value!r}"
        ) from None
    box = left, top, right, bottom
    if not all(abs(side) < MAX_COORDINATE for side in box):
        raise InputError(
            f"the box {box} must be finite, with no side beyond {MAX_COORDINATE:g} pixels"
        )
    if right <= left or bottom <= top:
        raise InputError(f"the box {box} is empty or inverted: it is (left, top, right, bottom)")
    return box


def as_boxes(values: Iterable[Any]) -> np.ndarray:
    """(N, 4) float64, each checked by `as_box`."""
    return np.array([as_box(value) for value in values], float).reshape(-1, 4)

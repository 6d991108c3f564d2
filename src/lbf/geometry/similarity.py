"""Similarity transforms. A point is the complex number x + iy, and a pose maps z to a z + t."""

import numpy as np

from lbf.geometry.boxes import area, bounds, centre

THINNEST = 0.25  # an object's box has at least this ratio of its sides


def to_complex(points: np.ndarray) -> np.ndarray:
    return points[..., 0] + 1j * points[..., 1]


def to_points(shapes: np.ndarray) -> np.ndarray:
    return np.stack([shapes.real, shapes.imag], axis=-1)


def fit_pose(template: np.ndarray, shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The a and t, each (..., 1), that best place `template` (L,) on `shapes` (..., L).

    Points that are NaN in `shapes` are left out.
    """
    known = ~np.isnan(shapes)
    count = known.sum(axis=-1, keepdims=True)
    shapes = np.where(known, shapes, 0)
    middle = (template * known).sum(axis=-1, keepdims=True) / count
    centred = (template - middle) * known
    a = (centred.conj() * shapes).sum(axis=-1, keepdims=True)
    a = a / np.maximum((abs(centred) ** 2).sum(axis=-1, keepdims=True), 1e-30)
    return a, shapes.sum(axis=-1, keepdims=True) / count - a * middle


def normalise(template: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """`shapes` in the frame of `template`."""
    a, t = fit_pose(template, shapes)
    return (shapes - t) / a


def box_pose(boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The a and t, each (..., 1), of boxes (..., 4): their sizes and their centres."""
    return np.sqrt(area(boxes))[..., None], to_complex(centre(boxes))[..., None]


def object_boxes(shapes: np.ndarray) -> np.ndarray:
    """Tight boxes, widened where they are too thin."""
    boxes = bounds(to_points(shapes))
    sides = boxes[..., 2:] - boxes[..., :2]
    half = np.maximum(sides, sides.max(axis=-1, keepdims=True) * THINNEST) / 2
    return np.concatenate([centre(boxes) - half, centre(boxes) + half], axis=-1)


def mean_shape(shapes: np.ndarray) -> np.ndarray:
    """The Procrustes mean (L,) of `shapes` (N, L), which can have NaN.

    It is turned as the shapes are on average. Its object box has size 1 and is centred on 0.
    """
    size, middle = box_pose(object_boxes(shapes))
    unit = (shapes - middle) / size
    fullest = unit[np.isnan(unit).sum(axis=1).argmin()]
    mean = np.where(np.isnan(fullest), np.nanmean(unit, axis=0), fullest)
    for _ in range(5):
        mean = np.nanmean(normalise(mean, unit), axis=0)
        mean = mean * np.exp(1j * np.angle(fit_pose(mean, unit)[0].sum()))
        size, middle = box_pose(object_boxes(mean))
        mean = (mean - middle) / size
    return mean


def projector(template: np.ndarray) -> np.ndarray:
    """`fit_pose` as a matrix (4, L, 2) on points, which gives a.real, a.imag, t.real, t.imag."""
    columns = [template, 1j * template, np.ones_like(template), np.full_like(template, 1j)]
    design = to_points(np.stack(columns)).reshape(4, -1)
    return np.linalg.pinv(design.T).reshape(4, -1, 2)

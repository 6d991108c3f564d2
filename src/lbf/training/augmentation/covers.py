"""Painting in what a layout says often covers its object, such as a mask or sunglasses."""

from collections.abc import Sequence

import numpy as np

from lbf.geometry.layout import Cover
from lbf.training.augmentation.kernels import HULL, HULL_DIRECTIONS, paint_hulls

_SIDE_LIGHT = 0.5  # the spread of a cover's change of brightness over an object size
_MOST_TEXTURE = 0.6  # the share of another image's contrast that shows on it, as folds or a print


def paint_covers(
    images: np.ndarray,
    shapes: np.ndarray,
    scale: float,
    covers: Sequence[Cover],
    rng: np.random.Generator,
    boost: float = 1,
) -> np.ndarray:
    """Paint `covers` over `boost` times their shares of the images, whose objects have `shapes`.

    Returns which points (N, L) were covered.
    """
    covered = np.zeros(shapes.shape, bool)
    for cover in covers:
        chosen = np.flatnonzero(rng.random(len(images)) < boost * cover.share)
        looks = draw_looks(chosen, scale, cover.darkest, cover.brightest, _MOST_TEXTURE, rng)
        margins = cover.margin * scale * rng.uniform(0.3, 1.7, (len(chosen), 1))
        for piece in cover.pieces:
            reaches = paint_about(images, looks, shapes[chosen][:, list(piece)], margins)
            covered[chosen] |= (_along_directions(shapes[chosen]) < reaches[:, None]).all(axis=2)
    return covered


def draw_looks(
    chosen: np.ndarray,
    scale: float,
    darkest: float,
    brightest: float,
    most_texture: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """A `HullRecord` for each of the `chosen` images, without its place."""
    count = len(chosen)
    looks = np.zeros(count, HULL)
    looks["image"], looks["level"] = chosen, rng.uniform(darkest, brightest, count)
    looks["slope_x"], looks["slope_y"] = rng.normal(0, _SIDE_LIGHT / scale, (2, count))
    looks["texture"] = most_texture * rng.random(count) ** 2
    return looks


def paint_about(
    images: np.ndarray, looks: np.ndarray, points: np.ndarray, margins: np.ndarray
) -> np.ndarray:
    """Paint the hulls of complex `points` (M, K), grown by `margins` (M, 1) pixels.

    Returns how far each hull reaches in each of the `HULL_DIRECTIONS`.
    """
    reaches = (_along_directions(points).max(axis=1) + margins).astype(np.float32)
    paint_hulls(looks, reaches, images)
    return reaches


def _along_directions(points: np.ndarray) -> np.ndarray:
    return (points[..., None] * HULL_DIRECTIONS.conj()).real

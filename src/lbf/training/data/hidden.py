"""Telling points that the object itself hides from points that nobody labelled.

A hidden point gets a place from the layout's 3-D mean, which a model learns like any label. An
unlabelled one only gets a guess, so that its shape can be warped, and teaches nothing.
"""

from typing import NamedTuple

import numpy as np

from lbf.geometry.depth import far_side, fit_cameras, place_missing
from lbf.geometry.layout import Layout
from lbf.geometry.similarity import mean_shape, mirror_shapes
from lbf.training.data.imputation import fill_missing

_HIDING_YAW = 12  # degrees from which a missing point on the far side counts as hidden
# Labellers put sliding points on the outline up to about 55 degrees. Only from this yaw on do those
# get their true 3-D places. In between they are interpolated, so that they never jump.
_TRUE_PLACE_YAW = 80
_TURNED_YAW, _LEAST_TURNED = 35, 50  # so many shapes that are turned further get statistics apart


class Completed(NamedTuple):
    """Its fields are those of `Summary`."""

    shapes: np.ndarray
    guessed: np.ndarray
    visible: np.ndarray
    yaws: np.ndarray


def complete_shapes(
    shapes: np.ndarray, visible: np.ndarray, layout: Layout, mean: np.ndarray
) -> Completed:
    """Fill the NaN of complex `shapes` (N, L). `visible` (N, L) is what the data say, or NaN."""
    missing = np.isnan(shapes)
    if layout.mean_3d is None or layout.mirror is None:
        return Completed(fill_missing(shapes, mean), missing, visible, np.zeros(len(shapes)))
    cameras = fit_cameras(layout, shapes)
    yaws = cameras.yaws
    turned_away = far_side(np.array(layout.mean_3d), cameras) & (abs(yaws) > _HIDING_YAW)[:, None]
    hidden = missing & np.where(np.isnan(visible), turned_away, visible == 0)
    if np.isnan(visible).all():  # or visibility would be learned from turned objects alone
        visible = np.where(missing, visible, 1)
    sliding = np.isin(np.arange(len(layout)), layout.sliding)
    placed = hidden & (~sliding | (abs(yaws) > _TRUE_PLACE_YAW)[:, None])
    shapes = np.where(placed, place_missing(layout, cameras, shapes), shapes)

    turned = abs(yaws) > _TURNED_YAW
    if min(turned.sum(), (~turned).sum()) < _LEAST_TURNED:
        shapes = fill_missing(shapes, mean)
    else:
        leftwards = (yaws[turned] < 0)[:, None]

        def facing_right(some: np.ndarray) -> np.ndarray:
            return np.where(leftwards, mirror_shapes(some, layout.mirror), some)

        sideways = facing_right(shapes[turned])
        shapes[turned] = facing_right(fill_missing(sideways, mean_shape(sideways)))
        shapes[~turned] = fill_missing(shapes[~turned], mean)
    return Completed(shapes, missing & ~hidden, np.where(hidden, 0, visible), yaws)

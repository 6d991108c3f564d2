"""Head pose from the 68 points."""

from typing import Any, NamedTuple

import numpy as np

from lbf.errors import InputError
from lbf.geometry.known_layouts import is_layout, known_layout
from lbf.geometry.layout import Layout

_FACE = known_layout("face68")
# The jaw line slides as the head turns, which would make every turn look smaller.
_FIXED = np.setdiff1d(np.arange(len(_FACE)), _FACE.sliding)
_MEAN = np.array(_FACE.mean_3d)[_FIXED]
_CAMERA = np.linalg.pinv(_MEAN - _MEAN.mean(axis=0))


class HeadPose(NamedTuple):
    """Degrees, all 0 for a face that looks into the camera.

    yaw: positive as the nose turns to the image's right. pitch: positive as it turns up.
    roll: positive as the head tilts clockwise in the image. They apply in that order.
    """

    yaw: float
    pitch: float
    roll: float


def has_head_pose(layout: Layout) -> bool:
    """Whether `head_pose` knows the points of this layout."""
    return is_layout(layout, "face68")


def head_pose(shape: Any) -> HeadPose:
    """The pose of a shape or of its points (68, 2), as seen by a distant camera."""
    points = np.asarray(getattr(shape, "points", shape), float)
    if points.shape != (len(_FACE), 2) or not np.isfinite(points).all():
        raise InputError(f"head pose needs 68 finite points, (68, 2), not {points.shape}")
    # The best linear view of the mean face, made rigid, gives the rotation's first two rows.
    u, _, v = np.linalg.svd((_CAMERA @ points[_FIXED]).T, full_matrices=False)
    across, down = u @ v
    away = np.cross(across, down)
    yaw, pitch = np.arctan2(away[0], away[2]), -np.arcsin(away[1].clip(-1, 1))
    roll = np.arctan2(-across[1], down[1])
    return HeadPose(*np.degrees([yaw, pitch, roll]).tolist())

"""Head pose from the 68 points."""

from typing import Any, NamedTuple

import numpy as np

from lbf.compiler.loading import native
from lbf.errors import InputError
from lbf.geometry.known_layouts import is_layout, known_layout
from lbf.geometry.layout import Layout

_FACE = known_layout("face68")
# The jaw line slides as the head turns, which would make every turn look smaller.
_FIXED = np.delete(np.arange(len(_FACE)), _FACE.sliding)
_MEAN = np.array(_FACE.mean_3d)[_FIXED]
CAMERA = np.zeros((3, len(_FACE)))  # from the points to the best linear view of the mean face
CAMERA[:, _FIXED] = np.linalg.pinv(_MEAN - _MEAN.mean(axis=0))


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
    angles = np.empty(3)
    native.head_pose(CAMERA, np.ascontiguousarray(points, np.float32), len(points), angles)
    return HeadPose(*angles.tolist())

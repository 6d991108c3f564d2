"""Similarity transforms and Procrustes analysis.

Inside lbf a point is the complex number x + iy, and a shape is an array (L,) of those.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from lbf.geometry.boxes import area, bounds, centre
from lbf.kernels.constants import THINNEST

_PROCRUSTES_ROUNDS = 5  # the mean has stopped moving by then


def to_complex(points: np.ndarray) -> np.ndarray:
    return points[..., 0] + 1j * points[..., 1]


def to_points(shapes: np.ndarray) -> np.ndarray:
    return np.stack([shapes.real, shapes.imag], axis=-1)


@dataclass(eq=False, slots=True)
class Pose:
    """Where a frame lies in an image: its point z is at `axis * z + origin`.

    The length of `axis` is the frame's unit in pixels, and its angle is the roll. An object's frame
    is that of the mean shape, so its unit is the object's size and its origin the object's centre.
    Both fields are complex numbers or, for many poses, arrays (N,) of them.
    """

    axis: Any
    origin: Any

    @classmethod
    def of_boxes(cls, boxes: np.ndarray) -> "Pose":
        """Upright poses with the sizes and centres of `boxes` (..., 4)."""
        return cls(np.sqrt(area(boxes)), to_complex(centre(boxes)))

    @classmethod
    def concatenate(cls, parts: Iterable["Pose"]) -> "Pose":
        axes, origins = zip(*((part.axis, part.origin) for part in parts), strict=True)
        return cls(np.concatenate(axes), np.concatenate(origins))

    @property
    def size(self) -> Any:
        return abs(self.axis)

    def to_image(self, shapes: np.ndarray) -> np.ndarray:
        """Shapes (..., L) in this frame, as they lie in the image. One shape serves all poses."""
        return np.asarray(self.axis)[..., None] * shapes + np.asarray(self.origin)[..., None]

    def from_image(self, shapes: np.ndarray) -> np.ndarray:
        return (shapes - np.asarray(self.origin)[..., None]) / np.asarray(self.axis)[..., None]

    def then(self, outer: "Pose") -> "Pose":
        """This pose, which is stated in the frame of `outer`, in that one's image."""
        return Pose(self.axis * outer.axis, self.origin * outer.axis + outer.origin)

    def within(self, outer: "Pose") -> "Pose":
        """This pose as it is stated in the frame of `outer`: the inverse of `then`."""
        return Pose(self.axis / outer.axis, (self.origin - outer.origin) / outer.axis)

    def distance(self, other: "Pose") -> Any:
        """About how far a point moves between the two poses, in sizes of this one."""
        return (abs(self.axis - other.axis) + abs(self.origin - other.origin)) / abs(self.axis)

    def item(self) -> "Pose":
        """The only pose of an array, as plain numbers, which are quicker to reckon with."""
        return Pose(self.axis.item(), self.origin.item())

    def __len__(self) -> int:
        return len(self.axis)

    def __getitem__(self, index: Any) -> "Pose":
        return Pose(self.axis[index], self.origin[index])


def fit_pose(template: np.ndarray, shapes: np.ndarray) -> Pose:
    """The poses that best place `template` (L,) on `shapes` (..., L), whose NaN are left out."""
    known = ~np.isnan(shapes)
    count = known.sum(axis=-1)
    shapes = np.where(known, shapes, 0)
    middle = (template * known).sum(axis=-1) / count
    centred = (template - middle[..., None]) * known
    axis = (centred.conj() * shapes).sum(axis=-1)
    axis = axis / np.maximum((abs(centred) ** 2).sum(axis=-1), 1e-30)
    return Pose(axis, shapes.sum(axis=-1) / count - axis * middle)


def projector(template: np.ndarray) -> np.ndarray:
    """`fit_pose`, which is linear, as a matrix (4, 2 L) on interleaved x and y.

    Its rows give the real and imaginary parts of the axis, and then of the origin.
    """
    # As `fit_pose` of the 2 L unit shapes, but in time that grows only as L.
    centred = template - template.mean()
    axis = np.outer(centred.conj(), [1, 1j]).ravel() / (abs(centred) ** 2).sum()
    origin = np.tile([1, 1j], len(template)) / len(template) - axis * template.mean()
    return np.stack([axis.real, axis.imag, origin.real, origin.imag])


def normalise(template: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """`shapes` in the frame of `template`."""
    return fit_pose(template, shapes).from_image(shapes)


def mirror_shapes(shapes: np.ndarray, mirror: Any) -> np.ndarray:
    """`shapes` (..., L) flipped about x = 0, with their landmarks renamed by the `mirror` map."""
    return -shapes[..., list(mirror)].conj()


def object_boxes(shapes: np.ndarray) -> np.ndarray:
    """Tight boxes, widened where they are too thin."""
    boxes = bounds(to_points(shapes))
    sides = boxes[..., 2:] - boxes[..., :2]
    half = np.maximum(sides, sides.max(axis=-1, keepdims=True) * THINNEST) / 2
    return np.concatenate([centre(boxes) - half, centre(boxes) + half], axis=-1)


def box_pose(shapes: np.ndarray) -> Pose:
    """The poses of the shapes' object boxes."""
    return Pose.of_boxes(object_boxes(shapes))


def mean_shape(shapes: np.ndarray) -> np.ndarray:
    """The Procrustes mean (L,) of `shapes` (N, L), which can have NaN.

    It is turned as the shapes are on average. Its object box has size 1 and is centred on 0.
    """
    unit = box_pose(shapes).from_image(shapes)
    fullest = unit[np.isnan(unit).sum(axis=1).argmin()]
    mean = np.where(np.isnan(fullest), np.nanmean(unit, axis=0), fullest)
    for _ in range(_PROCRUSTES_ROUNDS):
        mean = np.nanmean(normalise(mean, unit), axis=0)
        mean = mean * np.exp(1j * np.angle(fit_pose(mean, unit).axis.sum()))
        mean = box_pose(mean).from_image(mean)
    return mean

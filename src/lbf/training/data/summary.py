"""What a data set says before any training: its layout, its mean shape and where objects lie."""

from dataclasses import dataclass, replace

import numpy as np

from lbf.formats.dataset import Dataset, by_image, is_numbered
from lbf.geometry.boxes import Box, area, as_box
from lbf.geometry.hands import as_one_hand, find_mirrored
from lbf.geometry.known_layouts import recognise
from lbf.geometry.layout import Layout
from lbf.geometry.similarity import (
    Pose,
    fit_pose,
    mean_shape,
    mirror_shapes,
    normalise,
    object_boxes,
    to_complex,
)
from lbf.geometry.symmetry import find_mirror
from lbf.training.data.checks import check_likeness
from lbf.training.data.hidden import complete_shapes
from lbf.training.data.sides import check_sides

_MOST = 0.9  # the share of objects that must be upright, or near their usual place
_UPRIGHT = np.radians(60)  # about the most roll that a cascade undoes from an upright start
_NEAR_HOME = 0.35  # object sizes: about the most that it undoes of a shift
_WHOLE_SHAPES = 100  # enough for a mean that is good to a hundredth
_ALONE = 0.95  # images for each object, below which images hold several
_TINY = 0.015  # the share of its image below which an object cannot be said to be framed
_SYMMETRIC = 0.08  # object sizes: the mean gap to the mirrored mean shape that still is symmetry


@dataclass(frozen=True, eq=False)
class Summary:
    """shapes: (N, L) complex, in the images, with missing points filled in.

    guessed, visible: (N, L), as in `TrainingSet`. yaws: (N,) degrees, 0 without a 3-D mean.
    boxes: (N, 4), as the model will get them. mean: (L,). size: the median object's, in pixels.
    home: as in `Parameters`, or None where a detector is needed; `reason` says why.
    scatter: how far objects lie from `home`, in object sizes.
    any_rotation: whether they lie any way up.
    two_hands: whether the model is to fit the mirror image too. mirrored: (N,) the objects that are
    the mirror image of `mean`.
    """

    data: Dataset
    layout: Layout
    shapes: np.ndarray
    guessed: np.ndarray
    visible: np.ndarray
    yaws: np.ndarray
    boxes: np.ndarray
    mean: np.ndarray
    size: float
    home: Box | None
    reason: str
    scatter: float
    any_rotation: bool
    two_hands: bool
    mirrored: np.ndarray


def summarise(
    data: Dataset, any_rotation: bool, detector: bool | None, mirrored: np.ndarray | None = None
) -> Summary:
    """`detector` says whether to train one, or is None to let the data decide.

    `mirrored` (N,) gives the objects' hands, where a model of two has settled which is which.
    """
    shapes = to_complex(data.points.astype(float))
    settled = mirrored is not None
    mirrored = find_mirrored(shapes) if mirrored is None else mirrored
    shapes, two_hands = as_one_hand(shapes, mirrored), settled or bool(mirrored.any())
    # Where many shapes are whole, the others may be turned so far that they would skew the mean.
    whole = ~np.isnan(shapes).any(axis=1)
    mean = mean_shape(shapes[whole] if whole.sum() >= _WHOLE_SHAPES else shapes)
    check_likeness(data, shapes, mean_shape(shapes))
    layout = _complete_layout(data.layout, mean)
    layout = replace(layout, mirror=None) if two_hands else layout
    shapes, guessed, visible, yaws = complete_shapes(shapes, data.visible, layout, mean)
    poses = fit_pose(mean, shapes)
    any_rotation |= bool(np.quantile(abs(np.angle(poses.axis)), _MOST) > _UPRIGHT)
    if two_hands and not settled:
        check_sides(data, shapes, mirrored, mean, any_rotation)
    if layout.mirror and not any_rotation:
        mean = mean_shape(np.concatenate([shapes, mirror_shapes(shapes, layout.mirror)]))

    shapes = as_one_hand(shapes, mirrored)  # back into their images
    tight = object_boxes(shapes)
    sides = np.tile([sample.image_size for sample in data], 2)
    home = (tight / sides).mean(axis=0)
    own, usual = Pose.of_boxes(tight), Pose.of_boxes(home * sides)
    away = np.hypot(abs(own.origin - usual.origin) / own.size, np.log(own.size / usual.size))
    scatter = float(np.quantile(away, _MOST))
    images = len(by_image(sample.source for sample in data))
    image_share = np.median(area(tight) / sides[:, :2].prod(axis=1))
    needs = {
        "it was asked for, or given data": detector,
        "some images have several objects": images < _ALONE * len(data),
        "the objects are small in their images": image_share < _TINY,
        "the objects' places or sizes vary": scatter > _NEAR_HOME,
        "objects of this kind are usually searched for": layout.other_detectors,
    }
    reasons = [] if detector is False else [reason for reason, holds in needs.items() if holds]
    return Summary(
        data,
        layout,
        shapes,
        guessed,
        visible,
        yaws,
        boxes=_given_boxes(data, tight) if reasons else home * sides,
        mean=mean,
        size=float(np.median(poses.size)),
        home=None if reasons else as_box(home),
        reason=reasons[0] if reasons else "each image frames one object",
        scatter=0 if reasons else scatter,
        any_rotation=any_rotation,
        two_hands=two_hands,
        mirrored=mirrored,
    )


def _complete_layout(given: Layout, mean: np.ndarray) -> Layout:
    """The data's layout, with what its mean shape adds to it."""
    if known := recognise(mean):
        names = known.names if is_numbered(given) else given.names
        mean_3d, covers = given.mean_3d or known.mean_3d, given.covers or known.covers
        return replace(known, names=names, mean_3d=mean_3d, covers=covers)
    if given.mean_3d:  # the shapes' own mean is lopsided if most of them are turned one way
        mean = to_complex(np.array(given.mean_3d))
    # Files carry a mirror map even for objects that are not symmetric.
    if given.mirror and given.has_sound_mirror:
        gaps = abs(normalise(mean, mirror_shapes(mean, given.mirror)) - mean)
        if gaps.mean() <= _SYMMETRIC:
            return given
    return replace(given, mirror=find_mirror(mean))


def _given_boxes(data: Dataset, tight: np.ndarray) -> np.ndarray:
    """The samples' own boxes, or `tight` ones where they have none that lies on their points."""
    boxes = np.array([sample.box or own for sample, own in zip(data, tight, strict=True)])
    given, own = Pose.of_boxes(boxes), Pose.of_boxes(tight)
    # No detector's box is off by more than a factor of 2.5, or by half of its size.
    near = (given.size > own.size / 2.5) & (given.size < 2.5 * own.size)
    near &= abs(given.origin - own.origin) < given.size / 2
    return np.where(near[:, None], boxes, tight)

"""What a data set says before any training: its layout, its mean shape and where objects lie."""

from dataclasses import dataclass, replace

import numpy as np

from lbf.formats.dataset import Dataset, by_image, is_numbered
from lbf.geometry.boxes import Box, area, as_box
from lbf.geometry.face68 import FACE68, SOLID, is_face68, looks_like_face68
from lbf.geometry.layout import Layout
from lbf.geometry.similarity import (
    box_pose,
    fit_pose,
    mean_shape,
    normalise,
    object_boxes,
    to_complex,
    to_points,
)
from lbf.geometry.symmetry import find_mirror
from lbf.training.corpus import Corpus
from lbf.training.crops import cut_crops
from lbf.training.imputation import fill_missing

_CROP_BYTES = 9e8


@dataclass(frozen=True, eq=False)
class Study:
    """shapes: (N, L) complex, in the images, with missing points filled in.

    boxes: (N, 4), as the model will get them. mean: (L,). size: the median object's, in pixels.
    home: as in `Model`, or None where a detector is needed; `reason` says why.
    scatter: how far objects lie from `home`, in object sizes. turned: whether they lie any way up.
    """

    data: Dataset
    layout: Layout
    shapes: np.ndarray
    boxes: np.ndarray
    mean: np.ndarray
    size: float
    home: Box | None
    reason: str
    scatter: float
    turned: bool

    def corpus(self, size: float, threads: int | None) -> Corpus:
        """The objects, cut out of their images at up to `size` pixels."""
        sources = [sample.source for sample in self.data]
        crops = cut_crops(sources, object_boxes(self.shapes), size, _CROP_BYTES, threads)
        corners = (to_complex(self.boxes.reshape(-1, 2, 2)) - crops.origin) * crops.zoom
        return Corpus(
            crops,
            (self.shapes - crops.origin) * crops.zoom,
            np.isnan(self.data.points[..., 0]),
            to_points(corners).reshape(-1, 4),
            self.mean,
            np.array(self.layout.mirror) if self.layout.mirror else None,
            SOLID if is_face68(self.layout) else None,
        )


def study(data: Dataset, any_rotation: bool, detector: bool | None) -> Study:
    """`detector` says whether to train one, or is None to let the data decide."""
    shapes = to_complex(data.points.astype(float))
    mean = mean_shape(shapes)
    shapes = fill_missing(shapes, mean)
    a = fit_pose(mean, shapes)[0]
    turned = any_rotation or bool(np.quantile(abs(np.angle(a)), 0.9) > np.radians(60))
    layout = _layout(data.layout, mean)
    if layout.mirror and not turned:
        mean = mean_shape(np.concatenate([shapes, -shapes[:, list(layout.mirror)].conj()]))

    tight = object_boxes(shapes)
    frames = np.tile([sample.image_size for sample in data], 2)
    home = (tight / frames).mean(axis=0)
    (size, middle), (home_size, home_middle) = box_pose(tight), box_pose(home * frames)
    away = np.hypot(abs(middle - home_middle) / size, np.log(size / home_size))
    scatter, share = (
        float(np.quantile(away, 0.9)),
        np.median(area(tight) / frames[:, :2].prod(axis=1)),
    )
    needs = {
        "it was asked for, or given data": detector,
        "some images have several objects": len(by_image(each.source for each in data))
        < 0.95 * len(data),
        "the objects are small in their images": share < 0.015,
        "the objects' places or sizes vary": scatter > 0.35,
        "the faces have boxes, or little of their images": is_face68(layout),
    }
    reasons = [] if detector is False else [reason for reason, holds in needs.items() if holds]
    boxes = tight.copy() if reasons else home * frames
    for box, own, sample in zip(boxes, tight, data, strict=True):
        if sample.box and reasons and _is_near(np.array(sample.box), own):
            box[:] = sample.box
    return Study(
        data, layout, shapes, boxes, mean, float(np.median(abs(a))),
        None if reasons else as_box(home),
        reasons[0] if reasons else "each image frames one object",
        0 if reasons else scatter, turned,
    )  # fmt: skip


def _layout(given: Layout, mean: np.ndarray) -> Layout:
    """The data's layout, with what its mean shape adds to it."""
    if looks_like_face68(mean):
        return FACE68 if is_numbered(given) else replace(FACE68, names=given.names)
    mirror = given.mirror
    # Files carry a mirror map even for objects that are not symmetric.
    if not mirror or abs(normalise(mean, -mean[list(mirror)].conj()) - mean).mean() > 0.08:
        mirror = find_mirror(mean)
    return replace(given, mirror=mirror)


def _is_near(box: np.ndarray, tight: np.ndarray) -> bool:
    (size, middle), (own, own_middle) = box_pose(box), box_pose(tight)
    return bool(0.4 * own < size < 2.5 * own and abs(middle - own_middle) < 0.5 * size)

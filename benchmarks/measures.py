"""The measures, as functions of a finder and samples, so that any faces can be scored.

A finder is a function from an image to shapes, such as `model.find` or `tracker.update`. A shape
has a `box` and `points`. A sample is an `lbf.Sample` or a `PosedFace`. NaN stands for what cannot
be measured, such as the error of a face that was not found.

This file does its own geometry, so that a fault in lbf's cannot flatter the figures.
"""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

import lbf

Finder = Callable[[np.ndarray], Sequence[Any]]

# The IoU over which a face counts as found. It is low because detectors frame a face differently.
OVERLAP = 0.3
FAILED = 25  # an inter-pupil error, in percent, over which the points are of no use
HIDDEN, COVERED, SEEN = 0, 1, 2  # AFLW's flags: hidden by the head, or covered by something else
YAW_LIMITS = (30, 60)  # degrees, between frontal faces, half profiles and profiles
SAME_PERSON = 0.6  # the distance between descriptors that dlib's recogniser is trained for
NO_POINTS = np.full((68, 2), np.nan)


def mean(values: Any) -> float:
    """The mean of the values that are not NaN."""
    values = np.asarray(values, float)
    known = values[~np.isnan(values)]
    return float(known.mean()) if known.size else np.nan


def auc(high: np.ndarray, low: np.ndarray) -> float:
    """The chance that a random one of `high` exceeds a random one of `low`. A tie counts half."""
    low = np.sort(low)
    below = (np.searchsorted(low, high, "left") + np.searchsorted(low, high, "right")) / 2
    return mean(below) / len(low) if len(low) else np.nan


# Finding


def overlaps(box: Any, boxes: Any) -> np.ndarray:
    """The intersection over union (N,) of one box with N others."""
    box, boxes = np.asarray(box, float), np.reshape(boxes, (-1, 4))
    sides = np.minimum(box[2:], boxes[:, 2:]) - np.maximum(box[:2], boxes[:, :2])
    shared = sides.clip(0).prod(axis=1)
    return shared / ((box[2:] - box[:2]).prod() + (boxes[:, 2:] - boxes[:, :2]).prod(1) - shared)


def tight_box(points: np.ndarray) -> np.ndarray:
    return np.concatenate([np.nanmin(points, axis=0), np.nanmax(points, axis=0)])


def shape_at(box: Any, shapes: Sequence[Any]) -> Any:
    """The shape that overlaps `box` most, or None if none counts as found."""
    each = overlaps(box, [shape.box for shape in shapes])
    return shapes[each.argmax()] if each.max(initial=0) > OVERLAP else None


def shape_of(sample: Any, shapes: Sequence[Any]) -> Any:
    """`shape_at` the box of a sample's points or, if it lacks some, at its given box."""
    partial = np.isnan(sample.points).any() and sample.box is not None
    return shape_at(sample.box if partial else tight_box(sample.points), shapes)


def found(find: Finder, samples: Iterable[Any]) -> list[Any]:
    """Each sample's shape, or None."""
    return [shape_of(sample, find(sample.image)) for sample in samples]


def tally(truth: Sequence[Any], boxes: Iterable[Sequence[Any]]) -> tuple[int, int]:
    """Faces found, and false alarms: a second box on a face is one, an ignored face is not.

    `truth` is what `lbf.read_boxes` gives, and `boxes` holds those found in each of its photos.
    """
    hits = false = 0
    for photo, own in zip(truth, boxes, strict=True):
        free = np.ones(len(photo.boxes), bool)
        for box in own:
            each = overlaps(box, photo.boxes) * free
            if each.max(initial=0) > OVERLAP:
                free[each.argmax()] = False
                hits += 1
            elif overlaps(box, photo.ignored).max(initial=0) <= OVERLAP:
                false += 1
    return hits, false


def found_and_false(find: Finder, truth: Sequence[Any]) -> tuple[int, int]:
    """The `tally` of a finder."""
    photos = (lbf.read_image(photo.source) for photo in truth)
    return tally(truth, ([shape.box for shape in find(photo)] for photo in photos))


# The error on 300-W


def points_of(shapes: Iterable[Any]) -> np.ndarray:
    """(N, 68, 2), with NaN for None."""
    return np.array([NO_POINTS if shape is None else shape.points for shape in shapes], float)


def pupil_distance(points: np.ndarray) -> np.ndarray:
    between = points[..., 36:42, :].mean(axis=-2) - points[..., 42:48, :].mean(axis=-2)
    return np.linalg.norm(between, axis=-1)


def pupil_errors(points: Any, truth: np.ndarray) -> np.ndarray:
    """The points' mean distance from the truth, in percent of the inter-pupil distance."""
    return 100 * np.linalg.norm(points - truth, axis=-1).mean(axis=-1) / pupil_distance(truth)


class Found(NamedTuple):
    """count: the faces found. error: their mean. failed: those with an error over `FAILED`."""

    count: int
    error: float
    failed: int


def found_and_error(find: Finder, samples: Iterable[lbf.Sample]) -> Found:
    shapes, truth = [], []
    for sample in samples:
        shapes.append(shape_of(sample, find(sample.image)))
        truth.append(sample.points)
    errors = pupil_errors(points_of(shapes), np.array(truth))
    return Found(len(shapes) - shapes.count(None), mean(errors), int((errors > FAILED).sum()))


def dimmed(samples: Iterable[lbf.Sample], brightness: float = 0.06) -> Iterator[lbf.Sample]:
    """The samples with their pixels scaled and rounded: at 6%, 16 grey levels are left."""
    levels = np.round(brightness * np.arange(256)).astype(np.uint8)
    return (lbf.Sample(levels[sample.image], sample.points) for sample in samples)


def turned(samples: Iterable[lbf.Sample], seed: int = 0) -> Iterator[lbf.Sample]:
    """The samples turned by any angle, on a black ground that holds the whole photo."""
    rng = np.random.default_rng(seed)
    for sample in samples:
        degrees, photo = rng.uniform(0, 360), Image.fromarray(sample.image)
        result = photo.rotate(degrees, Image.Resampling.BILINEAR, expand=True)
        old_middle, new_middle = ((np.array(each.size) - 1) / 2 for each in (photo, result))
        anticlockwise = _turn(degrees, 0, 1)[:2, :2]
        points = (sample.points - old_middle) @ anticlockwise.T + new_middle
        yield lbf.Sample(np.asarray(result), points)


# Faces in all poses


@dataclass(frozen=True, eq=False)
class PosedFace:
    """A face of AFLW. Its hidden points are NaN, and so are angles that were not measured."""

    source: Path
    points: np.ndarray
    flags: np.ndarray
    box: Sequence[float]
    pose: lbf.HeadPose

    @property
    def image(self) -> np.ndarray:
        return lbf.read_image(self.source)


def read_posed_faces(path: Path) -> list[PosedFace]:
    """aflw/test.json; or train.json, which has only a rough yaw, and no boxes but the points'."""
    coco, faces = json.loads(path.read_text()), []
    sources = {image["id"]: path.parent / image["file_name"] for image in coco["images"]}
    for face in coco["annotations"]:
        places, flags = np.hsplit(np.reshape(face["keypoints"], (-1, 3)), [2])
        points = np.where(flags == HIDDEN, np.nan, places)
        if "bbox" in face:
            left, top, width, height = face["bbox"]
            box = left, top, left + width, top + height
            pose = lbf.HeadPose(face["yaw"], face["pitch"], face["roll"])
        else:
            box, pose = tuple(tight_box(points)), lbf.HeadPose(face["rough_yaw"], np.nan, np.nan)
        faces.append(PosedFace(sources[face["image_id"]], points, flags.ravel(), box, pose))
    return faces


def box_errors(points: np.ndarray, faces: Sequence[PosedFace]) -> np.ndarray:
    """The labelled points' mean distance from the truth, in percent of the size of their box."""
    return np.array(
        [
            100
            * mean(np.linalg.norm(own - face.points, axis=-1))
            / np.sqrt(np.ptp(face.points[face.flags != HIDDEN], axis=0).prod())
            for own, face in zip(points, faces, strict=True)
        ]
    )


def pose_error(shapes: Sequence[Any], faces: Sequence[PosedFace]) -> float:
    """The mean angle, in degrees, between the found and the true rotations of the heads.

    The found one is `lbf.head_pose`, unless a peer's shape has a `rotation` of its own.
    One constant turn of the head's own frame is taken out, since "straight ahead" is a convention.
    """
    gaps = [
        _found_rotation(shape).T @ _rotation(face.pose)
        for shape, face in zip(shapes, faces, strict=True)
        if shape is not None and np.isfinite(shape.points).all() and np.isfinite(face.pose).all()
    ]
    if not gaps:
        return np.nan
    traces = np.einsum("nij,ij->n", gaps, nearest_rotation(np.mean(gaps, axis=0)))
    return mean(np.degrees(np.arccos(((traces - 1) / 2).clip(-1, 1))))


def nearest_rotation(matrix: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd(matrix)
    return left @ right


def _found_rotation(shape: Any) -> np.ndarray:
    own = getattr(shape, "rotation", None)
    return _rotation(lbf.head_pose(shape)) if own is None else own


def _rotation(pose: lbf.HeadPose) -> np.ndarray:
    """From the head's frame to the camera's, with x to the right, y down and z away."""
    return _turn(pose.roll, 1, 0) @ _turn(pose.pitch, 1, 2) @ _turn(pose.yaw, 2, 0)


def _turn(degrees: float, towards: int, away_from: int) -> np.ndarray:
    """The 3-D rotation that turns one axis towards another."""
    cos, sin, matrix = np.cos(np.radians(degrees)), np.sin(np.radians(degrees)), np.eye(3)
    matrix[np.ix_([towards, away_from], [towards, away_from])] = [[cos, sin], [-sin, cos]]
    return matrix


def visibility_aucs(shapes: Sequence[Any], faces: Sequence[PosedFace]) -> tuple[float, float]:
    """How well `shape.visible` ranks seen points above hidden ones, and above covered ones."""
    rated = [i for i, shape in enumerate(shapes) if getattr(shape, "visible", None) is not None]
    chances = np.array([shapes[i].visible for i in rated])
    flags = np.array([faces[i].flags for i in rated])
    seen = chances[flags == SEEN]
    return auc(seen, chances[flags == HIDDEN]), auc(seen, chances[flags == COVERED])


class InAllPoses(NamedTuple):
    """found (shares) and errors: for each band of yaw. All but `found` are of the faces found."""

    found: list[float]
    errors: list[float]
    pose_error: float
    hidden_auc: float
    covered_auc: float


def in_all_poses(find: Finder, faces: Sequence[PosedFace]) -> InAllPoses:
    shapes = found(find, faces)
    hits, errors = np.array([s is not None for s in shapes]), box_errors(points_of(shapes), faces)
    band_of = np.digitize([abs(face.pose.yaw) for face in faces], YAW_LIMITS)
    bands = [band_of == band for band in range(len(YAW_LIMITS) + 1)]
    return InAllPoses(
        [mean(hits[band]) for band in bands],
        [mean(errors[band]) for band in bands],
        pose_error(shapes, faces),
        *visibility_aucs(shapes, faces),
    )


# Skin tone


class Portrait(NamedTuple):
    source: Path
    box: Sequence[float]
    tone: float


def skin_tone(image: np.ndarray, box: Sequence[float]) -> float:
    """The median luma across the cheeks and nose, which hair, eyes and beards leave free."""
    left, top, right, bottom = box
    x1, x2 = left + (right - left) * np.array([0.2, 0.8])
    y1, y2 = top + (bottom - top) * np.array([0.45, 0.65])
    return float(np.median(Image.fromarray(image).convert("L").crop((x1, y1, x2, y2))))


def recall_by_tone(find: Finder, portraits: Sequence[Portrait], groups: int = 10) -> list[float]:
    """The share found in each of equal groups of portraits, the darkest first."""
    hits = [
        shape_at(portrait.box, find(lbf.read_image(portrait.source))) is not None
        for portrait in sorted(portraits, key=lambda portrait: portrait.tone)
    ]
    return [mean(group) for group in np.array_split(hits, groups)]


# Video


def first_points(frames: Iterable[Sequence[Any]]) -> np.ndarray:
    """(N, 68, 2): the points of the first shape in each frame."""
    return points_of(shapes[0] if shapes else None for shapes in frames)


def jitter(points: np.ndarray) -> float:
    """The median length of the points' second difference in time, in percent of pupil distance."""
    bends = np.linalg.norm(np.diff(points, 2, axis=0), axis=-1).mean(axis=-1)
    return float(100 * np.nanmedian(bends / pupil_distance(points[1:-1])))


def held(update: Finder, frames: Iterable[np.ndarray]) -> tuple[float, float]:
    """The shares of frames with a shape, and with the commonest id (NaN if shapes have none)."""
    tracked = [update(frame) for frame in frames]
    ids = Counter(shape.id for shapes in tracked for shape in shapes)
    one_id = np.nan if None in ids else max(ids.values(), default=0) / len(tracked)
    return mean([bool(shapes) for shapes in tracked]), one_id


# Recognition


def accepts(descriptors: np.ndarray, people: Sequence[Any]) -> tuple[float, float]:
    """Of all pairs of different people, and of the same person, the shares taken for the same."""
    first, second = np.triu_indices(len(people), 1)
    accepted = np.linalg.norm(descriptors[first] - descriptors[second], axis=1) < SAME_PERSON
    same = np.asarray(people)[first] == np.asarray(people)[second]
    return mean(accepted[~same]), mean(accepted[same])

"""What the base makes of the new samples, and whether that is enough to build on."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from lbf.cores import parallel_map
from lbf.formats.dataset import Dataset, Sample, by_image
from lbf.formats.images import read_grey
from lbf.geometry.hands import as_one_hand
from lbf.geometry.similarity import Pose, box_pose, fit_pose, object_boxes, to_complex, to_points
from lbf.model.model import Model
from lbf.model.shape import Shape
from lbf.runtime import policy
from lbf.stepwise.fitter import Fitter

log = logging.getLogger("lbf")
_ENOUGH = 0.7  # the share of the samples that a base must cope with
_LEAST = 3  # and so many at least
# Object sizes by which a fit's labels may lie, on average, from where most fits have theirs. A
# profile is within this of a frontal face; a neighbour or a fit head to tail is not.
_ASTRAY = 0.3
# From a model and its own fits, by their samples' numbers, to that model with a detector for them.
NewDetector = Callable[[Model, dict[int, Sample]], Model]


@dataclass(frozen=True, eq=False)
class BaseFits:
    """The fits of K of the samples by `model`, which has no transfer.

    rows: (K,) their numbers in the data. first_view: (K,) whether that view fitted each.
    scores: (K,) as the model gave them.
    fitted: (K, L) and labels: (K, M) are complex, in the frame of the model's mean shape, and
    flipped where the object is `mirrored` (K,). poses: of that frame in the images, flipped alike.
    """

    model: Model
    rows: np.ndarray
    fitted: np.ndarray
    labels: np.ndarray
    mirrored: np.ndarray
    poses: Pose
    first_view: np.ndarray
    scores: np.ndarray


def fit_base(
    base: Model,
    data: Dataset,
    new_detector: NewDetector,
    needs_detector: bool,
    threads: int | None,
) -> BaseFits | None:
    """The base's fits as `find` gives them, or None if it cannot fit such objects.

    If it fits them but does not find them, or `needs_detector`, it gets a `new_detector`.
    """
    record = {"config": base.training.get("base_config", base.training.get("config"))}
    model = replace(base, layout=base.fitted_layout, transfer=None, training=record)
    enough = max(_ENOUGH * len(data), _LEAST)
    shapes = _search(model, data, threads)
    found = _sound(model, data, shapes)
    log.info("The base finds %d of the %d samples.", len(found.rows), len(data))
    if len(found.rows) >= enough and not needs_detector:
        return found

    boxes = object_boxes(to_complex(data.points))
    for i in np.setdiff1d(np.arange(len(data)), found.rows).tolist():
        shape = model.align(read_grey(data[i].source), data[i].box or boxes[i])
        shapes[i] = shape if shape.score >= policy.MIN_SCORE else None
    placed = _sound(model, data, shapes).rows.tolist()
    if len(placed) < enough:
        return None
    if not needs_detector:
        log.warning(
            "The base finds only %d of the %d samples, so the model gets a detector of its own."
            " That one knows only images like these.",
            len(found.rows),
            len(data),
        )
    fits = {i: Sample(data[i].source, shape.points) for i in placed if (shape := shapes[i])}
    model = new_detector(model, fits)
    found = _sound(model, data, _search(model, data, threads))
    return found if len(found.rows) >= _LEAST else None


def _search(model: Model, data: Dataset, threads: int | None) -> list[Shape | None]:
    """For each sample the found shape that is nearest. Its labels can be on any part of that."""
    own = box_pose(to_complex(data.points))
    shapes: list[Shape | None] = [None] * len(data)

    def search(indices: list[int]) -> None:
        if found := model.find(read_grey(data[indices[0]].source)):
            poses = box_pose(to_complex(np.array([shape.points for shape in found])))
            for i in indices:
                gaps = abs(poses.origin - own.origin[i]) / np.maximum(poses.size, own.size[i])
                unlike = gaps + abs(np.log(poses.size / own.size[i])) / 2
                shapes[i] = found[unlike.argmin()] if gaps[unlike.argmin()] < 1 else None

    parallel_map(search, by_image(sample.source for sample in data), threads)
    return shapes


def _sound(model: Model, data: Dataset, shapes: list[Shape | None]) -> BaseFits:
    """The `shapes` that lie to their labels as most do."""
    fitter, present = Fitter(model.views, model.layout.mirror), [each for each in shapes if each]
    rows = np.flatnonzero([shape is not None for shape in shapes])
    points = np.reshape([shape.points for shape in present], (len(rows), len(model.layout), 2))
    fitted, mirrored = (
        to_complex(points.astype(float)),
        np.array([s.mirrored for s in present], bool),
    )
    first_view = fitter.facings_of(fitted) <= model.views[0].mirrored
    fitted, labels = (
        as_one_hand(each, mirrored)
        for each in (fitted, to_complex(data.points[rows].astype(float)))
    )
    poses = fit_pose(fitter.means[0], fitted)
    fitted, labels = poses.from_image(fitted), poses.from_image(labels)
    near = np.zeros(len(rows), bool)
    if len(rows):
        known = np.ma.masked_invalid(to_points(labels))
        gaps = np.ma.sqrt(((known - np.ma.median(known, axis=0)) ** 2).sum(axis=2))
        near = gaps.mean(axis=1).filled(np.inf) < _ASTRAY
    scores = np.array([shape.score for shape in present])
    kept: tuple = rows, fitted, labels, mirrored, poses, first_view, scores
    return BaseFits(model, *(each[near] for each in kept))

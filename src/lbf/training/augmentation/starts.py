"""Starting shapes, spread as detectors' boxes are."""

import numpy as np

from lbf.geometry.similarity import Pose, box_pose, fit_pose, normalise
from lbf.training.augmentation.shapes import normal_points, other_shapes
from lbf.training.config import Config
from lbf.training.data.training_set import TrainingSet

_HEADROOMS = (
    0.1,
    1.2,
)  # shares of `Config.headroom`, from the tightest other detector's to the loosest
_ON_FEATURES = (
    0.75  # the share of other detectors' boxes that centre on the points, not their bounds
)
# Roll has long tails: a quarter of the starts get a wide spread, in units of `Config.roll`.
_WIDE_SHARE, _WIDE_ROLL, _NARROW_ROLL = 0.25, 1.8, 0.7
_BOXES_AVERAGED = 4000  # at least, which pins the start down to a thousandth of its size


def start_shape(labelled: TrainingSet, config: Config) -> np.ndarray:
    """The mean shape (L,) as it lies on average in a box of size 1 about 0."""
    indices = np.arange(max(len(labelled), _BOXES_AVERAGED)) % len(labelled)
    shapes, rng = labelled.shapes[indices], np.random.default_rng(0)
    shapes = normalise(labelled.mean, shapes) if config.any_rotation else shapes
    boxes = _draw_boxes(labelled, indices, shapes, np.zeros(len(indices), bool), config, rng)
    in_box = fit_pose(labelled.mean, boxes.from_image(shapes))
    shift = 1j * in_box.origin.imag.mean() if labelled.layout.mirror else in_box.origin.mean()
    return in_box.size.mean() * labelled.mean + shift


def draw_starts(
    labelled: TrainingSet,
    indices: np.ndarray,
    shapes: np.ndarray,
    upright: np.ndarray,
    flipped: np.ndarray,
    start: np.ndarray,
    config: Config,
    rng: np.random.Generator,
) -> np.ndarray:
    """A start for each of `shapes` (N, L), which are augmented from the objects at `indices`.

    `upright` and `flipped` are as in `Augmented`, and `start` is the `start_shape`.
    """
    count = len(indices)
    if config.any_rotation:  # fits then start from every direction, and one of them is near
        upright = np.exp(1j * np.angle(fit_pose(labelled.mean, shapes).axis))
    spread = np.where(rng.random(count) < _WIDE_SHARE, _WIDE_ROLL, _NARROW_ROLL)
    roll = np.radians(config.roll) * spread * rng.standard_normal(count)
    turn = (upright * np.exp(1j * roll))[:, None]
    boxes = _draw_boxes(labelled, indices, shapes / turn, flipped, config, rng)
    borrowed = rng.random((count, 1)) < config.other_shapes
    others = fit_pose(labelled.mean, start).to_image(other_shapes(labelled, count, rng))
    return boxes.to_image(np.where(borrowed, others, start)) * turn


def _draw_boxes(
    labelled: TrainingSet,
    indices: np.ndarray,
    shapes: np.ndarray,
    flipped: np.ndarray,
    config: Config,
    rng: np.random.Generator,
) -> Pose:
    """The poses of plausible boxes for `shapes`, which are versions of the objects at `indices`."""
    count, tight = len(indices), box_pose(shapes)
    # Some detectors' boxes take in more above the points, as a face detector's take the forehead.
    foreign = rng.random(count) < config.foreign_boxes
    headroom = foreign * rng.uniform(*_HEADROOMS, count) * config.headroom
    inward = (shapes.mean(axis=1) - tight.origin).real * (rng.random(count) < _ON_FEATURES)

    # Of the other boxes, half lie as the data's own do, and half part of the way from tight ones.
    given = Pose.of_boxes(labelled.boxes[indices]).within(box_pose(labelled.shapes[indices]))
    offset = np.where(flipped, -given.origin.conj(), given.origin)
    way = ~foreign * (rng.random(count) * 2).clip(0, 0 if config.any_rotation else 1)

    centre = tight.origin + (way * offset - 1j * headroom) * tight.size + foreign * inward
    size = tight.size * given.size**way
    size = size * (1 + headroom) * np.exp(config.zoom * rng.standard_normal(count))
    return Pose(size, centre + config.shift * size * normal_points(rng, count))

"""Whole objects in their images: what a detector and a judge learn to accept."""

from dataclasses import dataclass

import numpy as np

from lbf.geometry.similarity import Pose, box_pose, mirror_shapes, to_complex, to_points
from lbf.native.images import ImageRefs
from lbf.stepwise.fitter import Fitter
from lbf.training.data.crops import cut_crops
from lbf.training.data.extras import Extras
from lbf.training.data.training_set import TrainingSet

_BOXED_BYTES = 3e8
_BOXED_DETAIL = 1.5  # crop pixels to one of the finest patch, so that turning them blurs little
_SOUND = 0.2  # object sizes from a box's usual pose, past which a fit has failed
_FACING_SOFTNESS = 0.025  # of squared Procrustes distance: for a head, about 3 degrees of yaw


@dataclass(frozen=True, eq=False)
class Objects:
    """N objects, each in its own image, with complex `shapes` (N, L) and their `poses`.

    facing_shares: (N, F) how far each belongs to each facing; a row sums to 1.
    exact: (N,) whether its shape is a label, and not only a fit in its box.
    """

    images: ImageRefs
    shapes: np.ndarray
    poses: Pose
    facing_shares: np.ndarray
    exact: np.ndarray

    def __len__(self) -> int:
        return len(self.images)

    def select(self, chosen: np.ndarray) -> "Objects":
        return Objects(*(each[chosen] for each in vars(self).values()))

    def draw(self, count: int, rng: np.random.Generator) -> "Objects":
        return self.select(rng.integers(len(self), size=count))


def gather_objects(
    labelled: TrainingSet, extras: Extras, fitter: Fitter, threads: int | None
) -> Objects:
    """The labelled objects, the extras' boxed ones, and the mirror images that are objects too."""
    images, shapes = labelled.crops.references(), labelled.shapes
    if any(len(each.boxes) for each in (*extras.crops, *extras.scenes)):
        more_images, more_shapes = _fit_boxed(extras, fitter, threads)
        images = ImageRefs.concatenate([images, more_images])
        shapes = np.concatenate([shapes, more_shapes])
    exact = np.arange(len(shapes)) < len(labelled)
    if labelled.layout.mirror or labelled.two_hands:
        mirror = labelled.layout.mirror or range(len(labelled.layout))
        flipped = images.widths[:, None] - 1 + mirror_shapes(shapes, mirror)
        images = ImageRefs.concatenate([images, images.mirrored()])
        shapes, exact = np.concatenate([shapes, flipped]), np.tile(exact, 2)

    distances = fitter.facing_distances(fitter.unfitted(shapes))
    nearness = np.exp((distances.min(axis=1, keepdims=True) - distances) / _FACING_SOFTNESS)
    poses = fitter.poses(fitter.unfitted(shapes, distances.argmin(axis=1)))
    return Objects(images, shapes, poses, nearness / nearness.sum(axis=1, keepdims=True), exact)


def _fit_boxed(extras: Extras, fitter: Fitter, threads: int | None) -> tuple[ImageRefs, np.ndarray]:
    """The images and shapes of objects that have only boxes.

    Of the facings' fits, the one that changes least when it is fitted again counts, since there is
    no judge yet. The fits also show how these boxes usually lie, which places those that fail.
    """
    marked = (*extras.crops, *extras.scenes)
    sources = [each.source for each in marked for _ in each.boxes]
    boxes = np.concatenate([each.boxes for each in marked])
    size = _BOXED_DETAIL * fitter.views[0].cascade.phases[-1].patch.scale
    crops = cut_crops(sources, boxes, size, _BOXED_BYTES, threads)
    images, in_crops = crops.references(), Pose.of_boxes(boxes).within(crops.poses)
    tried, changes = [], []
    for facing, (start, mean) in enumerate(zip(fitter.starts, fitter.means, strict=True)):
        first = fitter.fit(images, in_crops.to_image(start), facing)
        tried.append(fitter.fit(images, fitter.poses(first).to_image(mean), facing).points)
        changes.append(abs(tried[-1] - first.points).mean(axis=1))
    shapes = in_crops.from_image(np.array(tried)[np.argmin(changes, axis=0), np.arange(len(boxes))])

    own = box_pose(shapes)
    usual = Pose(np.median(own.size), to_complex(np.median(to_points(own.origin), axis=0)))
    sound = (abs(np.log(own.size / usual.size)) < _SOUND) & (
        abs(own.origin - usual.origin) < _SOUND
    )
    return images, in_crops.to_image(
        np.where(sound[:, None], shapes, usual.to_image(fitter.means[0]))
    )

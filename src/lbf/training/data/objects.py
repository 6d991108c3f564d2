"""Objects of which only the pose is needed: what a detector and a judge learn to accept."""

from dataclasses import dataclass

import numpy as np

from lbf.geometry.similarity import Pose, fit_pose, to_complex, to_points
from lbf.parameters.cascade import Cascade
from lbf.runtime.fitter import Fitter
from lbf.runtime.images import ImageRefs
from lbf.training.data.crops import cut_crops
from lbf.training.data.extras import Extras
from lbf.training.data.training_set import TrainingSet

_BOXED_BYTES = 3e8
_BOXED_DETAIL = 1.5  # crop pixels to one of the finest patch, so that turning them blurs little
_SOUND = 0.2  # object sizes from a box's usual pose, past which a fit has failed


@dataclass(frozen=True, eq=False)
class Objects:
    """N objects, each in its own image."""

    images: ImageRefs
    poses: Pose

    def __len__(self) -> int:
        return len(self.images)

    def __add__(self, other: "Objects") -> "Objects":
        images = ImageRefs.concatenate([self.images, other.images])
        return Objects(images, Pose.concatenate([self.poses, other.poses]))

    def mirrored(self) -> "Objects":
        origins = self.images.widths - 1 - self.poses.origin.conj()
        return Objects(self.images.mirrored(), Pose(self.poses.axis.conj(), origins))


def gather_objects(
    labelled: TrainingSet, extras: Extras, cascade: Cascade, threads: int | None
) -> Objects:
    """The labelled objects, the extras' boxed ones and, with a mirror map, all those mirrored."""
    objects = Objects(labelled.crops.references(), fit_pose(labelled.mean, labelled.shapes))
    if any(len(each.boxes) for each in (*extras.crops, *extras.scenes)):
        objects += _boxed_objects(extras, cascade, threads)
    return objects + objects.mirrored() if labelled.layout.mirror else objects


def _boxed_objects(extras: Extras, cascade: Cascade, threads: int | None) -> Objects:
    """Objects that have only boxes, posed by the cascade.

    Its fits also show how these boxes usually lie, which poses the objects that it fits badly.
    """
    marked = (*extras.crops, *extras.scenes)
    sources = [each.source for each in marked for _ in each.boxes]
    boxes = np.concatenate([each.boxes for each in marked])
    size = _BOXED_DETAIL * cascade.phases[-1].patch.scale
    crops = cut_crops(sources, boxes, size, _BOXED_BYTES, threads)
    images, fitter = crops.references(), Fitter(cascade)
    in_crops = Pose.of_boxes(boxes).within(crops.poses)
    fitted = fitter.fit(images, in_crops.to_image(fitter.start)).points

    in_box = fit_pose(fitter.mean, in_crops.from_image(fitted))
    size, centre = np.median(in_box.size), to_complex(np.median(to_points(in_box.origin), axis=0))
    sound = (abs(np.log(in_box.size / size)) < _SOUND) & (abs(in_box.origin - centre) < _SOUND)
    in_box = Pose(np.where(sound, in_box.axis, size), np.where(sound, in_box.origin, centre))
    return Objects(images, in_box.then(in_crops))

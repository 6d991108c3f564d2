"""The public model: it checks what users give, and hands the work to the runtime."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from lbf.cached import cached_property
from lbf.cores import parallel_map, tapering_slices
from lbf.errors import InputError
from lbf.geometry.boxes import as_boxes
from lbf.geometry.similarity import box_pose, fit_pose, to_complex
from lbf.kernels.constants import MAX_COORDINATE
from lbf.kernels.records import fit_layout
from lbf.model.selection import Selection
from lbf.model.shape import Shape, Shapes
from lbf.native.binding import Binding
from lbf.native.images import ImageRefs
from lbf.native.program import facing_shapes, facings_of
from lbf.parameters import file
from lbf.parameters.parameters import Parameters


@dataclass(frozen=True, eq=False, repr=False)
class Model(Parameters):
    """A trained model. It never changes, so threads and forked processes can share it."""

    @cached_property
    def binding(self) -> Binding:
        return Binding(self)

    def align(self, image: Any, box: Any = None, *, start: Any = None) -> Shape:
        """Fit the object in `box`, (left, top, right, bottom) or a dlib rectangle.

        `image` is (H, W) or (H, W, RGB or RGBA), or a PIL image. In place of a box, `start` gives
        points (L, 2) or a shape to start from.
        """
        if start is None:
            return Shape(self.binding.align(image, box))
        if box is not None:
            raise InputError("give a box or start points, not both")
        return Shape(self.binding.align_from(ImageRefs.of(image), self._as_fitted(start)))

    def align_many(
        self, images: Iterable[Any], boxes: Any, *, threads: int | None = None
    ) -> Shapes:
        """`align` for each image and its box, on all cores unless `threads` says otherwise."""
        images = list(images)
        boxes = boxes.tolist() if isinstance(boxes, np.ndarray) else list(boxes)
        if len(images) != len(boxes):
            raise InputError(f"there are {len(images)} images but {len(boxes)} boxes")
        binding = self.binding
        block = np.zeros((len(images), fit_layout(len(self.layout)).size), np.float32)

        def align(part: slice) -> None:
            references = ImageRefs.of_many(images[part], boxes[part], part.start)
            binding.align_many(references, block[part])

        parallel_map(align, tapering_slices(len(images), threads), threads)
        return Shapes(block)

    def find(
        self,
        image: Any,
        *,
        min_size: float | None = None,
        max_size: float | None = None,
        any_rotation: bool = False,
        min_score: float | None = None,
        detector: Callable[[Any], Iterable[Any]] | None = None,
        limit: int | None = None,
    ) -> list[Shape]:
        """Find the objects in `image` and fit them. The best comes first.

        min_size, max_size: the sizes to return, in pixels; a size is the root of a box's area.
        any_rotation: look in all directions at every size. Otherwise that is done only by
        networks, for large objects.
        min_score: leave out shapes below this score. By default that is 0.15 for what the model's
        own detector proposes, and 0 otherwise.
        detector: a function from the image to boxes, to use in place of the model's own.
        limit: return only so many, the largest, and stop the search once it has them.
        """
        wanted = Selection(min_size, max_size, min_score, any_rotation, limit).for_runtime()
        reference, boxes = ImageRefs.of(image), as_boxes(detector(image)) if detector else None
        return [Shape(row) for row in self.binding.find(reference, boxes, *wanted)]

    def features(self, image: Any, points: Any, stage: int) -> np.ndarray:
        """The binary features of `points` (L, 2) at a stage of the first view.

        They are the lit leaf (T,) of each tree.
        """
        from lbf.stepwise.patches import find_leaves, flatten, patches_about

        stages = self.views[0].cascade.stages
        if not -len(stages) <= stage < len(stages):
            raise InputError(f"there is no stage {stage}: they run from 0 to {len(stages) - 1}")
        (patch, forest), shape = stages[stage], self._as_fitted(points)[None]
        patches, pose = patches_about(ImageRefs.of(image), shape, self._fitted_means[0], patch)
        in_patch = flatten(pose.from_image(shape))
        return find_leaves(patches, in_patch, forest.landmarks, forest.nodes)[0].astype(np.int32)

    def crop(
        self,
        image: Any,
        shape: Any,
        size: int | None = None,
        padding: float | None = None,
        *,
        framing: str | None = None,
    ) -> np.ndarray:
        """The object, upright in a square uint8 image of `size` pixels, by default 150.

        By default it is centred, with `padding`, 0.25 of its longer side, on each side.
        framing: "dlib" or "arcface", to frame a face as those recognisers were trained on it. The
        size and padding are then theirs by default.
        """
        from lbf.model.crop import aligned_crop, choose_framing

        points = self._shape(shape)
        mean = self._means[self._facing_of(points)]
        return aligned_crop(
            image, points, choose_framing(framing, self.layout, mean), size, padding
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model. A failure leaves an earlier file as it was."""
        file.write(self, path)

    @cached_property
    def fingerprint(self) -> str:
        """A checksum of all that a file would hold."""
        return file.checksum(*file.pack(self))

    def __reduce__(self) -> tuple[type, tuple]:
        return Model, tuple(getattr(self, each.name) for each in fields(self))

    def __repr__(self) -> str:
        stages = [stage for view in self.views for _, stage in view.cascade.stages]
        trees = sum(len(stage.nodes) for stage in stages)
        return f"Model({len(self.layout)} landmarks, {len(stages)} stages, {trees} trees)"

    def _shape(self, given: Any) -> np.ndarray:
        """Checked points, as a complex shape (L,)."""
        points = np.asarray(getattr(given, "points", given), float)
        if points.shape != (len(self.layout), 2):
            raise InputError(f"the points have shape {points.shape}, not ({len(self.layout)}, 2)")
        if not (abs(points) < MAX_COORDINATE).all() or np.ptp(points, axis=0).max() < 1e-3:
            raise InputError("the points must be finite, and not all in one place")
        return to_complex(points)

    @cached_property
    def _fitted_means(self) -> np.ndarray:
        """(F, L) complex: each facing's mean shape, in the views' landmarks."""
        layout = self.fitted_layout
        return facing_shapes(self.views, layout.mirror or range(len(layout)), "mean")

    @cached_property
    def _means(self) -> np.ndarray:
        """The same in the model's own landmarks, with their boxes centred on 0."""
        if not self.transfer:
            return self._fitted_means
        means = self._fitted_means @ self.transfer.start_weights.T
        return box_pose(means).from_image(means)

    def _facing_of(self, shape: np.ndarray) -> int:
        """The facing that a complex shape of the model's own landmarks belongs to."""
        centred = self._means - self._means.mean(axis=1, keepdims=True)
        shared = abs(centred.conj() @ shape) ** 2 / (abs(centred) ** 2).sum(axis=1)
        handicaps = [view.handicap for view, _ in facings_of(self.views)]
        return int(np.argmin(handicaps - shared / (len(shape) * shape.var())))

    def _as_fitted(self, given: Any) -> np.ndarray:
        """Checked points, as a complex shape of the views' landmarks."""
        shape = self._shape(given)
        if not self.transfer:
            return shape
        mean = self._fitted_means[self._facing_of(shape)]
        return fit_pose(self.transfer.start_weights @ mean, shape).to_image(mean)

"""The public model: it checks what users give, and hands the work to the runtime."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from lbf.cores import parallel_map, tapering_slices
from lbf.errors import InputError
from lbf.geometry.boxes import area, as_box
from lbf.geometry.similarity import to_complex
from lbf.kernels.records import MAX_COORDINATE
from lbf.model.shape import Shape, Shapes
from lbf.parameters import file
from lbf.parameters.parameters import Parameters
from lbf.runtime import policy
from lbf.runtime.aligner import Aligner
from lbf.runtime.finder import Finder
from lbf.runtime.fits import Fits
from lbf.runtime.images import ImageRefs
from lbf.runtime.scanner import Scanner


@dataclass(frozen=True, eq=False, repr=False)
class Model(Parameters):
    """A trained model. It never changes, so threads and forked processes can share it."""

    @cached_property
    def aligner(self) -> Aligner:
        return Aligner(self)

    @cached_property
    def finder(self) -> Finder | None:
        return Finder(Scanner(self.detector), self.aligner) if self.detector else None

    def align(self, image: Any, box: Any = None, *, start: Any = None) -> Shape:
        """Fit the object in `box`, (left, top, right, bottom) or a dlib rectangle.

        `image` is (H, W) or (H, W, RGB or RGBA), or a PIL image. In place of a box, `start` gives
        points (L, 2) or a shape to start from.
        """
        aligner = self.aligner
        if start is not None:
            if box is not None:
                raise InputError("give a box or start points, not both")
            return Shape(aligner.fitter.fit(ImageRefs.of(image), self._shape(start)).block[0])
        if aligner.fits_once:
            return Shape(aligner.fitter.fit_box(ImageRefs.of(image, box)))
        return Shape(aligner.align(ImageRefs.of(image, box)).block[0])

    def align_many(
        self, images: Iterable[Any], boxes: Any, *, threads: int | None = None
    ) -> Shapes:
        """`align` for each image and its box, on all cores unless `threads` says otherwise."""
        images = list(images)
        boxes = boxes.tolist() if isinstance(boxes, np.ndarray) else list(boxes)
        if len(images) != len(boxes):
            raise InputError(f"there are {len(images)} images but {len(boxes)} boxes")
        aligner = self.aligner
        fits = aligner.fitter.blank(len(images))

        def align(part: slice) -> None:
            fits[part] = aligner.align(ImageRefs.of_many(images[part], boxes[part], part.start))

        parallel_map(align, tapering_slices(len(images), threads), threads)
        return Shapes(fits.block)

    def find(
        self,
        image: Any,
        *,
        min_size: float | None = None,
        max_size: float | None = None,
        any_rotation: bool = False,
        min_score: float | None = None,
        detector: Callable[[Any], Iterable[Any]] | None = None,
    ) -> list[Shape]:
        """Find the objects in `image` and fit them. The best comes first.

        min_size, max_size: the sizes to return, in pixels; a size is the root of a box's area.
        any_rotation: look in all directions, not only within 30 degrees of upright.
        min_score: leave out shapes below this score. By default that is 0.15 for what the model's
        own detector proposes, and 0 otherwise.
        detector: a function from the image to boxes, to use in place of the model's own.
        """
        _check_search(min_size, max_size, min_score)
        reference, any_rotation = ImageRefs.of(image), any_rotation or self.any_rotation
        found: Iterable[Fits]
        if (finder := self.finder) and not detector:
            tiles = finder.scanner.tiles(reference, min_size, max_size, any_rotation)
            min_score = policy.MIN_SCORE if min_score is None else min_score
            windows = finder.propose(reference, tiles)
            found = finder.confirm(reference, windows, min_score, policy.STEADY_FITS)
        else:
            boxes = map(as_box, detector(image)) if detector else [self.aligner.home_box(reference)]
            found = [self.aligner.fit_carefully(reference, box, any_rotation) for box in boxes]
        shapes = [Shape(fit.block[0]) for fit in found if fit.score >= (min_score or 0)]
        if min_size or max_size:
            least, most = min_size or 0, max_size or np.inf
            shapes = [each for each in shapes if least <= area(np.array(each.box)) ** 0.5 <= most]
        return sorted(shapes, key=lambda shape: -shape.score)

    def features(self, image: Any, points: Any, stage: int) -> np.ndarray:
        """The binary features of `points` (L, 2) at a stage: the lit leaf (T,) of each tree."""
        from lbf.runtime.patches import find_leaves, flatten, patches_about

        stages = self.views[0].cascade.stages
        if not -len(stages) <= stage < len(stages):
            raise InputError(f"there is no stage {stage}: they run from 0 to {len(stages) - 1}")
        (patch, forest), shape = stages[stage], self._shape(points)
        patches, pose = patches_about(ImageRefs.of(image), shape, self.aligner.fitter.mean, patch)
        in_patch = flatten(pose.from_image(shape))
        return find_leaves(patches, in_patch, forest.landmarks, forest.nodes)[0].astype(np.int32)

    def crop(self, image: Any, shape: Any, size: int = 150, padding: float = 0.25) -> np.ndarray:
        """The object, upright and centred in a square uint8 image of `size` pixels.

        `padding` is the room on each side of the mean shape, as a share of its longer side.
        """
        from lbf.model.crop import aligned_crop

        return aligned_crop(image, self._shape(shape)[0], self.aligner.fitter.mean, size, padding)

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
        """Checked points, as a complex shape (1, L)."""
        points = np.asarray(getattr(given, "points", given), float)
        if points.shape != (len(self.layout), 2):
            raise InputError(f"the points have shape {points.shape}, not ({len(self.layout)}, 2)")
        if not (abs(points) < MAX_COORDINATE).all() or np.ptp(points, axis=0).max() < 1e-3:
            raise InputError("the points must be finite, and not all in one place")
        return to_complex(points)[None]


def _check_search(min_size: float | None, max_size: float | None, min_score: float | None) -> None:
    for name, size in (("min_size", min_size), ("max_size", max_size)):
        if size is not None and not size > 0:
            raise InputError(f"{name} is {size}, but a size is a positive number of pixels")
    if min_size and max_size and min_size > max_size:
        raise InputError(f"min_size, {min_size}, is above max_size, {max_size}")
    if min_score is not None and not 0 <= min_score <= 1:
        raise InputError(f"min_score is {min_score}, but scores run from 0 to 1")

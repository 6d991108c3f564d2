"""The public model: it checks what users give, and hands the work to the runtime."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from lbf.cached import cached_property
from lbf.cores import parallel_map, tapering_slices
from lbf.errors import InputError
from lbf.geometry.boxes import as_box
from lbf.geometry.similarity import to_complex
from lbf.kernels.records import MAX_COORDINATE, fit_layout
from lbf.model.selection import Selection, size_of
from lbf.model.shape import Shape, Shapes
from lbf.native.images import ImageRefs
from lbf.parameters import file
from lbf.parameters.detector import NetworkDetector, TreeDetector
from lbf.parameters.parameters import Parameters
from lbf.runtime import policy
from lbf.stepwise.aligner import Aligner
from lbf.stepwise.demand import Demand
from lbf.stepwise.finder import Finder, NetworkFinder
from lbf.stepwise.fits import Fits
from lbf.stepwise.parts import Finisher
from lbf.stepwise.suppression import distinct
from lbf.stepwise.tree_finder import TreeFinder


@dataclass(frozen=True, eq=False, repr=False)
class Model(Parameters):
    """A trained model. It never changes, so threads and forked processes can share it."""

    @cached_property
    def aligner(self) -> Aligner:
        return Aligner(self)

    @cached_property
    def finisher(self) -> Finisher:
        return Finisher(self)

    @cached_property
    def finder(self) -> Finder | None:
        detector, aligner = self.detector, self.aligner
        if isinstance(detector, NetworkDetector) and aligner.verifier:
            return NetworkFinder(detector, aligner.verifier)
        if isinstance(detector, TreeDetector) and aligner.rough:
            return TreeFinder(detector, aligner.rough, aligner.fitter)
        return None

    def align(self, image: Any, box: Any = None, *, start: Any = None) -> Shape:
        """Fit the object in `box`, (left, top, right, bottom) or a dlib rectangle.

        `image` is (H, W) or (H, W, RGB or RGBA), or a PIL image. In place of a box, `start` gives
        points (L, 2) or a shape to start from.
        """
        aligner = self.aligner
        fitter = aligner.fitter
        if start is not None:
            if box is not None:
                raise InputError("give a box or start points, not both")
            shape = self._shape(start)
            reference = ImageRefs.of(image)
            fit = fitter.fit(reference, shape, fitter.facings_of(shape))
        else:
            reference = ImageRefs.of(image, box)
            fit = aligner.align(reference)
        return Shape(self.finisher.finish(reference, fit).block[0])

    def align_many(
        self, images: Iterable[Any], boxes: Any, *, threads: int | None = None
    ) -> Shapes:
        """`align` for each image and its box, on all cores unless `threads` says otherwise."""
        images = list(images)
        boxes = boxes.tolist() if isinstance(boxes, np.ndarray) else list(boxes)
        if len(images) != len(boxes):
            raise InputError(f"there are {len(images)} images but {len(boxes)} boxes")
        aligner = self.aligner
        block = np.zeros((len(images), fit_layout(len(self.layout)).size), np.float32)

        def align(part: slice) -> None:
            references = ImageRefs.of_many(images[part], boxes[part], part.start)
            block[part] = self.finisher.finish(references, aligner.align(references)).block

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
        finder, aligner = None if detector else self.finder, self.aligner
        if min_score is None:
            min_score = policy.MIN_SCORE if finder else 0
        wanted = Selection(min_size, max_size, min_score, limit)
        reference, any_rotation = ImageRefs.of(image), any_rotation or self.any_rotation

        def among(fits: Iterable[Fits]) -> list[Shape]:
            return wanted.among(self.finisher.finish(reference, fit) for fit in fits)

        if not finder:
            boxes = map(as_box, detector(image)) if detector else [aligner.home_box(reference)]
            return among(aligner.fit_carefully(reference, box, any_rotation) for box in boxes)
        tiles = finder.tiles(reference, min_size, max_size, any_rotation)
        demand = Demand(min_score, any_rotation=any_rotation)
        if not limit:
            return among(finder.confirm(reference, finder.propose(reference, tiles), demand))
        # From large to small, until nothing that is left can be among the largest.
        fits, shapes = aligner.fitter.blank(0), []
        for level, largest_left in finder.levels(tiles):
            if len(windows := finder.propose(reference, level)):
                fits = Fits.concatenate([fits, finder.confirm(reference, windows, demand)])
                shapes = among(fits[distinct(aligner.fitter, fits)])
            if len(shapes) == limit and min(map(size_of, shapes)) >= largest_left:
                break
        return shapes

    def features(self, image: Any, points: Any, stage: int) -> np.ndarray:
        """The binary features of `points` (L, 2) at a stage of the first view.

        They are the lit leaf (T,) of each tree.
        """
        from lbf.stepwise.patches import find_leaves, flatten, patches_about

        stages = self.views[0].cascade.stages
        if not -len(stages) <= stage < len(stages):
            raise InputError(f"there is no stage {stage}: they run from 0 to {len(stages) - 1}")
        (patch, forest), shape = stages[stage], self._shape(points)
        patches, pose = patches_about(
            ImageRefs.of(image), shape, self.aligner.fitter.means[0], patch
        )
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

        points, fitter = self._shape(shape), self.aligner.fitter
        mean = fitter.means[fitter.facings_of(points)[0]]
        return aligned_crop(
            image, points[0], choose_framing(framing, self.layout, mean), size, padding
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
        """Checked points, as a complex shape (1, L)."""
        points = np.asarray(getattr(given, "points", given), float)
        if points.shape != (len(self.layout), 2):
            raise InputError(f"the points have shape {points.shape}, not ({len(self.layout)}, 2)")
        if not (abs(points) < MAX_COORDINATE).all() or np.ptp(points, axis=0).max() < 1e-3:
            raise InputError("the points must be finite, and not all in one place")
        return to_complex(points)[None]

"""The public model."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np

from lbf.cores import spread, tapering_slices
from lbf.errors import InputError
from lbf.geometry.boxes import FARTHEST, Box, as_box
from lbf.geometry.layout import Layout
from lbf.geometry.similarity import box_pose, to_complex
from lbf.kernels.cascade import run
from lbf.kernels.pixels import BOX, JOB_SIZE
from lbf.model.cascade import Cascade, require
from lbf.model.detector import GATE_PHASES, TURNS, Detector
from lbf.model.finding import FAILED, MIN_SCORE, Finder
from lbf.model.fitter import Fitter
from lbf.model.jobs import fill_job, new_jobs
from lbf.model.shape import Shape, Shapes

# Ready for `align`, whose few lines of Python take a sixth of a fast fit.
_ONE_JOB, _INT, _FLOAT = (1, JOB_SIZE), np.dtype(np.int64), np.dtype(np.float32)


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A trained model. It never changes, so threads and forked processes can share it.

    To start on a new image it has a `detector`, or else a `home`: where the object's box usually
    lies in an image that frames it, as shares of the width and height.
    any_rotation: the object can lie any way up. training: how it was made. terms: its data's terms.
    """

    cascade: Cascade
    layout: Layout
    detector: Detector | None = None
    home: Box | None = None
    any_rotation: bool = False
    training: Mapping[str, Any] = field(default_factory=dict)
    terms: str = ""

    def __post_init__(self) -> None:
        require(len(self.layout) == len(self.cascade.mean), "the layout does not fit the shape")
        if self.detector:
            require(self.detector.gate, "the detector has no gate")
            self.cascade.opening(GATE_PHASES, self.detector.gate)  # which checks it

    @cached_property
    def fitter(self) -> Fitter:
        return Fitter(self.cascade)

    @cached_property
    def finder(self) -> Finder | None:
        return Finder(self.detector, self.cascade, self.fitter) if self.detector else None

    @cached_property
    def _retry(self) -> Callable[[np.ndarray, np.ndarray], None] | None:
        """A second try is cheap only where the finder's rough fits are."""
        return self.finder.retry if self.finder and len(self.cascade.phases) > GATE_PHASES else None

    def align(self, image: Any, box: Any = None, *, start: Any = None) -> Shape:
        """Fit the object in `box`, (left, top, right, bottom) or a dlib rectangle.

        `image` is (H, W) or (H, W, RGB or RGBA), or a PIL image. In place of a box, `start` gives
        points (L, 2) or a shape to start from.
        """
        fitter, job = self.fitter, np.empty(_ONE_JOB, _INT)
        if start is not None:
            if box is not None:
                raise InputError("give a box or start points, not both")
            image = fill_job(job, 0, image)
            return Shape(fitter.fit(job, self._shape(start))[0])
        image = fill_job(job, 0, image, box)
        row = np.empty(fitter.row_size, _FLOAT)
        if self.home or self.any_rotation:
            self._align_jobs(job, [image], row[None])
        else:
            run(fitter.program, job, False, row)
            if self._retry and row[-1] < FAILED:
                self._retry(job, row)
        return Shape(row)

    def align_many(
        self, images: Iterable[Any], boxes: Any, *, threads: int | None = None
    ) -> Shapes:
        """`align` for each image and its box, on all cores unless `threads` says otherwise."""
        images = list(images)
        boxes = boxes.tolist() if isinstance(boxes, np.ndarray) else list(boxes)
        if len(images) != len(boxes):
            raise InputError(f"there are {len(images)} images but {len(boxes)} boxes")
        jobs = new_jobs(len(images))
        rows = np.empty((len(images), self.fitter.row_size), np.float32)

        def work(part: slice) -> None:
            held = []
            for i in range(part.start, part.stop):
                try:
                    held.append(fill_job(jobs, i, images[i], boxes[i]))
                except InputError as error:
                    raise InputError(f"item {i}: {error}") from None
            self._align_jobs(jobs[part], held, rows[part])

        spread(work, tapering_slices(len(images), threads), threads)
        return Shapes(rows)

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

        min_size, max_size: the sizes to look for, in pixels; a size is the root of a box's area.
        any_rotation: look in all directions, not only within 30 degrees of upright.
        min_score: leave out shapes below this score. By default that is 0.15 for what the model's
        own detector proposes, and 0 otherwise.
        detector: a function from the image to boxes, to use in place of the model's own.
        """
        _check_search(min_size, max_size, min_score)
        finder, job, any_rotation = self.finder, new_jobs(1), any_rotation or self.any_rotation
        pixels = fill_job(job, 0, image)
        if finder and not detector:
            tiles = finder.detector.tiles(pixels.shape, min_size, max_size, any_rotation)
            least = MIN_SCORE if min_score is None else min_score
            return [Shape(row) for row in finder.confirm(job, *finder.propose(job, tiles), least)]
        boxes = map(as_box, detector(image)) if detector else [self._home_in(pixels)]
        shapes = [Shape(self._fit_box(job, np.array(box), any_rotation)) for box in boxes]
        shapes = [shape for shape in shapes if shape.score >= (min_score or 0)]
        return sorted(shapes, key=lambda shape: -shape.score)

    def features(self, image: Any, points: Any, stage: int) -> np.ndarray:
        """The binary features of `points` (L, 2) at a stage: the lit leaf (T,) of each tree."""
        from lbf.model.patches import cut_about, find_leaves, flatten

        stages = self.cascade.stages
        if not -len(stages) <= stage < len(stages):
            raise InputError(f"there is no stage {stage}: they run from 0 to {len(stages) - 1}")
        (patch, forest), shape, job = stages[stage], self._shape(points), new_jobs(1)
        image = fill_job(job, 0, image)
        patches, a, t = cut_about(job, shape, self.fitter.mean, patch)
        leaves = find_leaves(patches, flatten((shape - t) / a), forest.landmarks, forest.nodes)
        return leaves[0].astype(np.int32)

    def crop(self, image: Any, shape: Any, size: int = 150, padding: float = 0.25) -> np.ndarray:
        """The object, upright and centred in a square uint8 image of `size` pixels.

        `padding` is the room on each side of the mean shape, as a share of its longer side.
        """
        from lbf.model.crop import aligned_crop

        return aligned_crop(image, self._shape(shape)[0], self.fitter.mean, size, padding)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model. A failure leaves an earlier file as it was."""
        from lbf.model.file import save

        save(self, path)

    @cached_property
    def fingerprint(self) -> str:
        """A checksum of all that a file would hold."""
        from lbf.model.file import checksum, pack

        return checksum(*pack(self))

    def __reduce__(self) -> tuple[type, tuple]:
        return Model, tuple(getattr(self, each.name) for each in fields(self))

    def __repr__(self) -> str:
        stages = self.cascade.stages
        trees = sum(len(stage.nodes) for _, stage in stages)
        return f"Model({len(self.layout)} landmarks, {len(stages)} stages, {trees} trees)"

    def _align_jobs(self, jobs: np.ndarray, images: list[np.ndarray], rows: np.ndarray) -> None:
        if not (self.home or self.any_rotation):
            run(self.fitter.program, jobs, False, rows.ravel())
            if self._retry:
                for i in np.flatnonzero(rows[:, -1] < FAILED).tolist():
                    self._retry(jobs[i : i + 1], rows[i])
            return
        for i, (box, image) in enumerate(zip(jobs[:, BOX:].view(float), images, strict=True)):
            # A framed object's box can be given as the whole image.
            whole = self.home and (box[2:] - box[:2] >= 0.95 * np.array(image.shape[1::-1])).all()
            box = np.array(self._home_in(image)) if whole else box
            rows[i] = self._fit_box(jobs[i : i + 1], box, self.any_rotation)

    def _fit_box(self, job: np.ndarray, box: np.ndarray, any_rotation: bool) -> np.ndarray:
        """One careful row, for where a search or an image's decoding costs more than a few fits."""
        fitter, (size, middle) = self.fitter, box_pose(box)
        if any_rotation:
            rows = fitter.fit_any_way_up(job, box, 2 * TURNS)
        else:
            rows = fitter.fit(job, size * fitter.start[None] + middle)
        return fitter.refine(job, rows, 7)[0]

    def _home_in(self, image: np.ndarray) -> Box:
        height, width = image.shape[:2]
        return as_box(np.multiply(self.home or (0, 0, 1, 1), (width, height, width, height)))

    def _shape(self, given: Any) -> np.ndarray:
        """Checked points, as a complex shape (1, L)."""
        points = np.asarray(getattr(given, "points", given), float)
        if points.shape != (len(self.layout), 2):
            raise InputError(f"the points have shape {points.shape}, not ({len(self.layout)}, 2)")
        if not (abs(points) < FARTHEST).all() or np.ptp(points, axis=0).max() < 1e-3:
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

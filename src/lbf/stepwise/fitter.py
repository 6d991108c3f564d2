"""One run of a cascade for each start."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lbf.geometry.similarity import Pose
from lbf.kernels.batches import FROM_POINTS, compare_all, fit_all, measure_scratch
from lbf.kernels.records import fit_layout
from lbf.native.images import ImageRefs
from lbf.native.memory import aligned_bytes
from lbf.native.program import facing_shapes, facings_of, program_of_views
from lbf.parameters.cascade import Cascade
from lbf.parameters.view import View
from lbf.stepwise.fits import Fits


class Fitter:
    """The cascades of some views, ready to run from any number of threads.

    `means` and `starts` (F, L) are those of each facing: of each view, and of its mirror image if
    it is used so. Without a `mirror` map, a landmark keeps its name in the mirror.
    """

    def __init__(self, views: Sequence[View], mirror: Sequence[int] | None = None) -> None:
        mirror = mirror or range(len(views[0].cascade.mean))
        self.views = [view for view, _ in facings_of(views)]
        self.means, self.starts = (facing_shapes(views, mirror, name) for name in ("mean", "start"))
        self.fit_layout = fit_layout(len(mirror))
        self._program = program_of_views(views, mirror)

    @staticmethod
    def of(cascade: Cascade) -> "Fitter":
        return Fitter([View(cascade)])

    def fit(
        self, images: ImageRefs, starts: np.ndarray | list[np.ndarray], facings: Any = 0
    ) -> Fits:
        """A fit from each of the shapes `starts` (N, L), in its own image or all in the same.

        `facings` are numbers below F: one for each start, or one for all.
        """
        fits = self.unfitted(starts, facings)
        self._run(images, FROM_POINTS, fits)
        return fits

    def fit_boxes(self, images: ImageRefs, facing: int = 0) -> Fits:
        """A fit in each image, from its box."""
        fits = self.blank(len(images))
        self._run(images, facing, fits)
        return fits

    def blank(self, count: int) -> Fits:
        return Fits(np.zeros((count, self.fit_layout.size), np.float32), self.fit_layout)

    def unfitted(self, shapes: np.ndarray | list[np.ndarray], facings: Any = 0) -> Fits:
        """Complex `shapes` (N, L) in the form of fits."""
        fits = self.blank(len(shapes))
        fits.points[:], fits.facings[:] = shapes, facings
        return fits

    def poses(self, fits: Fits) -> Pose:
        """The poses that put the mean shapes in the fits' boxes, which are turned as the fits are.

        Training starts from boxes too. A least-squares pose would be off for a turned head.
        """
        return self._compare(fits)[0]

    def facing_distances(self, fits: Fits) -> np.ndarray:
        """(N, F) how unlike each facing's mean shape the fits are. A shape belongs to the least."""
        return self._compare(fits)[1]

    def facings_of(self, shapes: np.ndarray) -> np.ndarray:
        """(N,) the facing that each of the complex `shapes` (N, L) belongs to."""
        return self.facing_distances(self.unfitted(shapes)).argmin(axis=1)

    def _compare(self, fits: Fits) -> tuple[Pose, np.ndarray]:
        poses, distances = np.empty((2, len(fits)), complex), np.empty((len(fits), len(self.means)))
        compare_all(self._program, np.ascontiguousarray(fits.block), poses, distances)
        return Pose(poses[0], poses[1]), distances

    def _run(self, images: ImageRefs, box_facing: int, fits: Fits) -> None:
        scratch = aligned_bytes(measure_scratch(self._program), clear=False)
        fit_all(self._program, images.records, box_facing, fits.block, scratch)

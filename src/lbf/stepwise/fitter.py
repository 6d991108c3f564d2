"""One run of a cascade for each start. `aligner` decides which starts to try."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lbf.geometry.similarity import THINNEST, Pose, mirror_shapes, to_complex
from lbf.kernels.cascade import FROM_POINTS, run_cascade
from lbf.kernels.poses import compare_shapes, enclose
from lbf.kernels.records import fit_layout
from lbf.native.images import ImageRefs
from lbf.native.program import build_program
from lbf.parameters.cascade import Cascade
from lbf.parameters.view import View
from lbf.runtime import policy
from lbf.stepwise.fits import Fits

_FLOAT, _BYTE = np.dtype(np.float32), np.dtype(np.uint8)  # made once: `fit_box` is counted in ns


class Fitter:
    """The cascades of some views, ready to run from any number of threads.

    `means` and `starts` (F, L) are those of each facing: of each view, and of its mirror image if
    it is used so. Without a `mirror` map, a landmark keeps its name in the mirror.
    """

    def __init__(self, views: Sequence[View], mirror: Sequence[int] | None = None) -> None:
        mirror = mirror or range(len(views[0].cascade.mean))
        facings = [(view, flip) for view in views for flip in (False, True)[: 1 + view.mirrored]]

        def shapes(name: str) -> np.ndarray:
            own = [to_complex(getattr(view.cascade, name).astype(float)) for view, _ in facings]
            flips = np.array([[flip] for _, flip in facings])
            return np.where(flips, mirror_shapes(np.array(own), mirror), own)

        self.views = [view for view, _ in facings]
        self.means, self.starts = shapes("mean"), shapes("start")
        self.fit_layout = fit_layout(len(mirror))
        self._code, self._scratch_bytes = build_program(views, mirror)
        self._size, self._centred = (
            self.fit_layout.size,
            self.means - self.means.mean(axis=1)[:, None],
        )
        self._units = self._centred / np.linalg.norm(self._centred, axis=1, keepdims=True)
        self._idle: list[tuple[ImageRefs, np.ndarray]] = []  # one for each thread at most
        self._handicaps = np.array([[view.handicap for view in self.views]], float)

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

    def fit_box(self, image: Any, box: Any) -> np.ndarray:
        """`fit_boxes(ImageRefs.of(image, box)).block[0]`, for a fast model.

        Making a reference and scratch would add a twentieth to its time, so calls hand those on.
        """
        try:
            tools = self._idle.pop()
        except IndexError:
            tools = ImageRefs.of(np.zeros((1, 1), _BYTE)), np.empty(self._scratch_bytes, _BYTE)
        reference, scratch = tools
        reference.refer_to(image, box)
        fit = np.empty(self._size, _FLOAT)
        run_cascade(self._code, reference.records, 0, fit, scratch)
        reference.release()
        self._idle.append(tools)
        return fit

    def fit_medians(self, image: ImageRefs, poses: Pose, facings: np.ndarray, count: int) -> Fits:
        """For each of `poses` (N,), the median of an odd `count` of fits from about there."""
        facings, nudges = facings.astype(int), policy.NUDGES[:count]
        nudged = nudges.to_image(self.means[facings, None])
        nudged = nudged.reshape(len(poses), count * self.means.shape[1])
        starts = poses.to_image(nudged).reshape(-1, self.means.shape[1])
        return self.fit(image, starts, facings.repeat(count)).medians(count)

    def refit(self, image: ImageRefs, fits: Fits, count: int = 1) -> Fits:
        """`fit_medians` from where `fits` have ended."""
        return self.fit_medians(image, self.poses(fits), fits.facings, count)

    def blank(self, count: int) -> Fits:
        return Fits(np.zeros((count, self._size), _FLOAT), self.fit_layout)

    def unfitted(self, shapes: np.ndarray | list[np.ndarray], facings: Any = 0) -> Fits:
        """Complex `shapes` (N, L) in the form of fits."""
        fits = self.blank(len(shapes))
        fits.points[:], fits.facings[:] = shapes, facings
        return fits

    def poses(self, fits: Fits) -> Pose:
        """The poses that put the mean shapes in the fits' boxes, which are turned as the fits are.

        Training starts from boxes too. A least-squares pose would be off for a turned head.
        """
        both: Any = np.empty((2, len(fits)), complex)
        enclose(fits.block, self._centred, THINNEST, both)
        return Pose(both[0], both[1])

    def facing_distances(self, fits: Fits) -> np.ndarray:
        """(N, F) how unlike each facing's mean shape the fits are. A shape belongs to the least."""
        distances = self._handicaps.repeat(len(fits), axis=0)
        compare_shapes(fits.block, self._units, distances)
        return distances

    def facings_of(self, shapes: np.ndarray) -> np.ndarray:
        """(N,) the facing that each of the complex `shapes` (N, L) belongs to."""
        return self.facing_distances(self.unfitted(shapes)).argmin(axis=1)

    def _run(self, images: ImageRefs, box_facing: int, fits: Fits) -> None:
        scratch = np.empty(self._scratch_bytes, _BYTE)
        run_cascade(self._code, images.records, box_facing, fits.block.ravel(), scratch)

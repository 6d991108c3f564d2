"""One run of a cascade for each start. `aligner` decides which starts to try."""

from typing import Any

import numpy as np

from lbf.geometry.similarity import THINNEST, Pose, to_complex
from lbf.kernels.cascade import run_cascade
from lbf.kernels.poses import enclose
from lbf.kernels.records import fit_layout
from lbf.parameters.cascade import Cascade
from lbf.runtime.fits import Fits
from lbf.runtime.images import ImageRefs
from lbf.runtime.program import build_program

_FLOAT, _BYTE = np.dtype(np.float32), np.dtype(np.uint8)  # made once: `fit_box` is counted in ns


class Fitter:
    """A cascade, ready to run from any number of threads. `mean` and `start` (L,) are its own."""

    def __init__(self, cascade: Cascade) -> None:
        self.mean = to_complex(cascade.mean.astype(float))
        self.start = to_complex(cascade.start.astype(float))
        self.layout = fit_layout(len(self.mean))
        self._code, self._scratch_bytes = build_program(cascade)
        self._size, self._centred = self.layout.size, self.mean - self.mean.mean()

    def fit(self, images: ImageRefs, starts: np.ndarray | list[np.ndarray]) -> Fits:
        """A fit from each of the shapes `starts` (N, L), in its own image or all in the same."""
        fits = self.blank(len(starts))
        fits.points[:] = starts
        self._run(images, False, fits)
        return fits

    def fit_boxes(self, images: ImageRefs) -> Fits:
        """A fit in each image, from its box."""
        fits = self.blank(len(images))
        self._run(images, True, fits)
        return fits

    def fit_box(self, image: ImageRefs) -> np.ndarray:
        """`fit_boxes(image).block[0]`. That would add a twentieth to a fast model's time."""
        fit, scratch = np.empty(self._size, _FLOAT), np.empty(self._scratch_bytes, _BYTE)
        run_cascade(self._code, image.records, True, fit, scratch)
        return fit

    def blank(self, count: int) -> Fits:
        return Fits(np.zeros((count, self._size), _FLOAT), self.layout)

    def poses(self, fits: Fits) -> Pose:
        """The poses that put the mean shape in the fits' boxes, which are turned as the fits are.

        Training starts from boxes too. A least-squares pose would be off for a turned head.
        """
        both: Any = np.empty((2, len(fits)), complex)
        enclose(fits.block, self._centred, THINNEST, both)
        return Pose(both[0], both[1])

    def _run(self, images: ImageRefs, from_boxes: bool, fits: Fits) -> None:
        scratch = np.empty(self._scratch_bytes, _BYTE)
        run_cascade(self._code, images.records, from_boxes, fits.block.ravel(), scratch)

"""Finding objects, in three steps. Each is dearer than the last, and is taken by fewer places.

1. The detector proposes windows.
2. The cascade's coarse phases fit each window roughly, and the gate sifts those fits. Once aligned,
   an object is far easier to tell from background.
3. The whole cascade fits what is left.

The numbers are in `policy`.
"""

from collections.abc import Iterable

import numpy as np

from lbf.geometry.similarity import Pose
from lbf.runtime import policy
from lbf.runtime.aligner import Aligner, refit
from lbf.runtime.fits import Fits
from lbf.runtime.images import ImageRefs
from lbf.runtime.scanner import Scanner
from lbf.runtime.suppression import distinct, strongest


class Finder:
    def __init__(self, scanner: Scanner, aligner: Aligner) -> None:
        self.scanner = scanner
        self._rough, self._fitter = aligner.rough, aligner.fitter

    def propose(self, image: ImageRefs, tiles: np.ndarray, taken: Iterable[Pose] = ()) -> Pose:
        """The distinct windows of `tiles`, strongest first, but for those on `taken` objects."""
        windows, votes = self.scanner.scan(image, tiles)
        if not len(windows):
            return windows
        (width, height), x, y = image.sides, windows.origin.real, windows.origin.imag
        free = (x >= 0) & (y >= 0) & (x < width) & (y < height)
        for pose in taken:
            free &= abs(windows.origin - pose.origin) > policy.SAME_OBJECT * pose.size
        windows = windows[free]
        return windows[strongest(windows, votes[free])]

    def confirm(self, image: ImageRefs, windows: Pose, min_score: float, median_of: int) -> Fits:
        """The distinct objects that `windows` lead to. Both are best first."""
        rough = self._sift(image, windows, min_score)
        if not len(rough):
            return rough
        fits = refit(self._fitter, image, rough, median_of)
        scores = rough.scores**policy.GATE_WEIGHT * fits.scores ** (1 - policy.GATE_WEIGHT)
        # A large image has so many small places that some look right by chance.
        width, height = image.sides
        places = width * height / self._fitter.poses(fits).size ** 2
        against = np.maximum(places / policy.CHANCE_PLACES, 1)
        fits.scores[:] = scores / (scores + (1 - scores) * against)
        fits = fits[fits.scores >= min_score]
        return fits[distinct(self._fitter, fits)]

    def _sift(self, image: ImageRefs, windows: Pose, min_score: float) -> Fits:
        """One rough fit for each object that can still reach `min_score`."""
        rough, hopeful = self._rough, policy.HOPEFUL * min_score
        fits = rough.fit(image, windows.to_image(rough.mean))

        second_look = fits.scores >= hopeful
        second_look[: (len(fits) + policy.FAVOURED // 3) // policy.FAVOURED] = True  # about rounded
        second_look &= fits.scores < policy.DOUBTFUL
        if second_look.any():
            fits[second_look] = refit(rough, image, fits[second_look])
        fits = fits[fits.scores >= hopeful]
        if not len(fits):
            return fits

        fits = fits[distinct(rough, fits, policy.SAME_FIT)]
        fits = refit(rough, image, fits, policy.STEADY_FITS)
        fits = fits[fits.scores**policy.GATE_WEIGHT >= min_score]  # even if the judge says 1
        return fits[distinct(rough, fits)]

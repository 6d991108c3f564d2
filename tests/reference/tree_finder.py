"""Finding objects with boosted trees. Each step is dearer than the last, and fewer places take it.

1. The trees propose windows.
2. The cascade's coarse phases fit each window roughly, and the gate sifts those fits. Once aligned,
   an object is far easier to tell from background.
3. The whole cascade fits what is left.

The numbers are in `policy`.
"""

import math

import numpy as np

from lbf.geometry.similarity import Pose
from lbf.native.images import ImageRefs
from lbf.parameters.detector import TreeDetector
from lbf.runtime import policy
from lbf.stepwise.pyramid import SearchRange
from lbf.stepwise.scanner import Scanner
from reference.demand import Demand, all_directions, odds_against
from reference.finder import Finder
from reference.fits import Fits
from reference.fitter import Fitter
from reference.suppression import distinct


class TreeFinder(Finder):
    def __init__(self, detector: TreeDetector, rough: Fitter, fitter: Fitter) -> None:
        self._scanner, self._rough, self._fitter = Scanner(detector), rough, fitter
        self.min_size, self.tiling = detector.min_size, self._scanner.tiling

    def _directions(self, wanted: SearchRange, image: ImageRefs, any_rotation: bool) -> SearchRange:
        return wanted._replace(directions=all_directions(policy.TREE_TURNS if any_rotation else 1))

    def _scan(self, image: ImageRefs, tiles: np.ndarray) -> tuple[Pose, np.ndarray]:
        return self._scanner.scan(image, tiles)

    def confirm(self, image: ImageRefs, windows: Pose, demand: Demand) -> Fits:
        rough = self._sift(image, windows, demand.min_score)
        if not len(rough):
            return rough
        fits = self._fitter.refit(image, rough, demand.median_of)
        scores = rough.scores**policy.GATE_WEIGHT * fits.scores ** (1 - policy.GATE_WEIGHT)
        against = odds_against(image, self._fitter.poses(fits).size)
        fits.scores[:] = scores / (scores + (1 - scores) * against)
        fits = fits[fits.scores >= demand.min_score]
        return fits[distinct(self._fitter, fits)]

    def _sift(self, image: ImageRefs, windows: Pose, min_score: float) -> Fits:
        """One rough fit for each object that can still reach `min_score`."""
        rough, hopeful = self._rough, policy.HOPEFUL * min_score
        hands = len(rough.means)  # the trees know both, so each window is fitted as either
        starts = np.stack([windows.to_image(mean) for mean in rough.means], axis=1)
        facings = np.tile(np.arange(hands), len(windows))
        fits = rough.fit(image, starts.reshape(-1, rough.means.shape[1]), facings)

        second_look = fits.scores >= hopeful
        favoured = math.ceil(len(windows) / policy.FAVOURED - 0.5)  # rounded, with a half down
        second_look[: hands * favoured] = True
        second_look &= fits.scores < policy.DOUBTFUL
        if second_look.any():
            fits[second_look] = rough.refit(image, fits[second_look])
        fits = fits[fits.scores >= hopeful]
        if not len(fits):
            return fits

        fits = fits[distinct(rough, fits, policy.SAME_FIT)]
        fits = rough.refit(image, fits, policy.STEADY_FITS)
        fits = fits[fits.scores**policy.GATE_WEIGHT >= min_score]  # even if the judge says 1
        return fits[distinct(rough, fits)]

"""From places that may show an object to scored fits, by the larger network.

It looks at each place, and again where it thinks that the object really is. It also says which way
the object faces, so only that view's cascade runs. The numbers are in `policy`.
"""

import numpy as np

from lbf.geometry.similarity import Pose
from lbf.parameters.network import Network
from lbf.runtime import policy
from lbf.runtime.fits import Fits
from lbf.runtime.fitter import Fitter
from lbf.runtime.images import ImageRefs
from lbf.runtime.network import NetworkRunner, Sightings
from lbf.runtime.suppression import distinct, strongest


class Verifier:
    def __init__(self, network: Network, fitter: Fitter) -> None:
        self._runner, self._fitter = NetworkRunner(network), fitter

    def confirm(self, image: ImageRefs, places: Pose, min_score: float, median_of: int) -> Fits:
        """The distinct objects at `places` that reach `min_score`, best first."""
        seen = self.sight(image, places, float(_log_odds(min_score)))
        if not len(seen):
            return self._fitter.blank(0)
        facings = seen.facings[:, : len(self._fitter.means)].argmax(axis=1)
        fits = self._fitter.fit_medians(image, seen.poses, facings, median_of)
        evidence = policy.JUDGE_WEIGHT * _log_odds(fits.scores).clip(*policy.JUDGE_LOG_ODDS)
        fits.scores[:] = 0.5 + 0.5 * np.tanh((seen.log_odds + evidence) / 2)
        fits = fits[fits.scores >= min_score]
        return fits[distinct(self._fitter, fits)]

    def sight(self, image: ImageRefs, places: Pose, wanted: float) -> Sightings:
        """One sighting of each object whose log odds can still reach `wanted`."""
        least = wanted - policy.JUDGE_WEIGHT * policy.JUDGE_LOG_ODDS[1]
        first = self._runner.look(image, places)
        first = first[first.log_odds >= least - policy.FIRST_LOOK_SLACK]
        if not len(first):
            return first
        first = first[strongest(first.poses, first.log_odds)]
        second = self._runner.look(image, first.poses)
        # The mean of two looks is fooled less often than either.
        second.log_odds[:] += policy.FIRST_LOOK_WEIGHT * (first.log_odds - second.log_odds)
        second = second[(second.log_odds >= least) & image.holds(second.poses.origin)]
        upright = Pose(second.poses.size, second.poses.origin)
        slack = policy.AXIS_SLACK * policy.SAME_OBJECT
        return second[strongest(upright, second.log_odds, policy.SAME_OBJECT, slack)]


def _log_odds(chances: np.ndarray | float) -> np.ndarray:
    held = np.clip(chances, 1e-6, 1 - 1e-6)
    return np.log(held / (1 - held))

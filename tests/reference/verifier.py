"""From places that may show an object to scored fits, by the larger network.

It looks at each place, and again where it thinks that the object really is. It also says which way
the object faces, so only that view's cascade runs. The numbers are in `policy`.
"""

import numpy as np

from lbf.geometry.similarity import Pose
from lbf.native.images import ImageRefs
from lbf.parameters.detector import NetworkDetector
from lbf.runtime import policy
from lbf.stepwise.network import NetworkRunner, Sightings, probability
from lbf.stepwise.suppression import strongest
from reference import mipmaps
from reference.demand import Demand, odds_against
from reference.fits import Fits
from reference.fitter import Fitter
from reference.suppression import distinct


class Verifier:
    def __init__(self, detector: NetworkDetector, fitter: Fitter) -> None:
        self._runner, self._fitter = NetworkRunner(detector.verifier), fitter
        self._proposer = NetworkRunner(detector.proposer)

    def confirm(self, image: ImageRefs, places: Pose, demand: Demand) -> Fits:
        """The distinct objects at `places` that meet the `demand`, best first."""
        seen = self._sight(image, places, demand)
        if not len(seen):
            return self._fitter.blank(0)
        fits = self._fitter.fit_medians(image, seen.poses, seen.facings, demand.median_of)
        evidence = policy.JUDGE_WEIGHT * _log_odds(fits.scores).clip(
            -policy.JUDGE_LOG_ODDS, policy.JUDGE_LOG_ODDS
        )
        fits.scores[:] = probability(seen.log_odds + evidence)
        fits = fits[fits.scores >= demand.min_score]
        return fits[distinct(self._fitter, fits)]

    def _sight(self, image: ImageRefs, places: Pose, demand: Demand) -> Sightings:
        """One sighting of each object that the judge can still bring up to the wanted score."""
        least = _log_odds(demand.min_score) - policy.JUDGE_WEIGHT * policy.JUDGE_LOG_ODDS
        first = self._runner.look(image, Pose(np.empty(0), np.empty(0)))
        for i in range(len(places)):
            if demand.expected or self._is_worth(image, places[i : i + 1], first, demand):
                seen = self._look(image, places[i : i + 1], demand)
                hopeful = seen.log_odds >= least - policy.FIRST_LOOK_SLACK
                first = Sightings.concatenate([first, seen[hopeful]])
        if not len(first):
            return first
        first = first[strongest(first.poses, first.log_odds)]
        second = self._look(image, first.poses, demand)
        second.log_odds[:] += policy.FIRST_LOOK_WEIGHT * (first.log_odds - second.log_odds)
        second = second[(second.log_odds >= least) & image.holds(second.poses.origin)]
        upright = Pose(second.poses.size, second.poses.origin)
        slack = policy.AXIS_SLACK * policy.SAME_OBJECT
        return second[strongest(upright, second.log_odds, policy.SAME_OBJECT, slack)]

    def _look(self, image: ImageRefs, places: Pose, demand: Demand) -> Sightings:
        """What the network says, with the odds weighed by how rare such an object is here."""
        each, facings = (places[i : i + 1] for i in range(len(places))), len(self._fitter.means)
        seen = Sightings.concatenate([mipmaps.look(self._runner, image, p, facings) for p in each])
        if demand.expected:
            seen.log_odds[:] -= policy.EXPECTED_RARITY
            return seen
        against = odds_against(image, seen.poses.size, policy.LEAST_ODDS_AGAINST)
        seen.log_odds[:] -= policy.RARITY + np.log(against)
        if not demand.any_rotation:
            seen.log_odds[abs(np.angle(seen.poses.axis)) > policy.UPRIGHT] -= policy.TURNED_RARITY
        return seen

    def _is_worth(self, image: ImageRefs, window: Pose, seen: Sightings, demand: Demand) -> bool:
        latest = seen[-policy.SURE_COMPARED :]
        sure = latest.poses[latest.log_odds >= policy.SURE_LOG_ODDS]
        near = abs(window.origin - sure.origin) < policy.SURE_REACH * sure.size
        if (near & (abs(np.log2(window.size / sure.size)) < 1)).any():
            return False
        rare = abs(np.angle(window.axis[0])) > policy.UPRIGHT and not demand.any_rotation
        least = policy.SECONDED_TURNED_LOG_ODDS if rare else policy.SECONDED_LOG_ODDS
        least = policy.LARGE_LOG_ODDS if is_favoured(image, window.axis[0]) else least
        return (
            window.strengths + mipmaps.look(self._proposer, image, window, 1).log_odds
        ) / 2 >= least


def is_favoured(image: ImageRefs, axis: complex) -> bool:
    places = np.prod(image.sides) / abs(axis) ** 2
    return places < policy.LARGE_PLACES and abs(np.angle(axis)) <= policy.UPRIGHT


def _log_odds(chances: np.ndarray | float) -> np.ndarray:
    held = np.clip(chances, 1e-6, 1 - 1e-6)
    return np.log(held / (1 - held))

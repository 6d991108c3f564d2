"""Fitting one object whose place is roughly known: which views, starts and medians that takes.

The numbers are in `policy`.
"""

from dataclasses import replace

import numpy as np

from lbf.geometry.boxes import Box, as_box
from lbf.geometry.similarity import Pose, box_pose
from lbf.native.images import ImageRefs
from lbf.parameters.detector import NetworkDetector
from lbf.parameters.parameters import Parameters
from lbf.parameters.view import COARSE_PHASES
from lbf.runtime import policy
from lbf.stepwise.demand import Demand
from lbf.stepwise.fits import Fits
from lbf.stepwise.fitter import Fitter
from lbf.stepwise.pyramid import all_directions
from lbf.stepwise.verifier import Verifier


class Aligner:
    """fitter: the whole cascades.

    rough: their coarse phases and the gate, in a model whose detector is boosted trees.
    verifier: the larger network, in one whose detector is networks.
    second_try: the score below which a fit from a box is not the last word.
    """

    def __init__(self, parameters: Parameters) -> None:
        views, detector, first = parameters.views, parameters.detector, parameters.views[0]
        self.fitter = Fitter(views, parameters.fitted_layout.mirror)
        self.rough = Fitter([replace(first, cascade=first.coarse())]) if first.gate else None
        self.verifier = (
            Verifier(detector.verifier, self.fitter)
            if isinstance(detector, NetworkDetector)
            else None
        )
        self._home, self._any_rotation = parameters.home, parameters.any_rotation
        self.careful = bool(self._home or self._any_rotation)
        self._facings = np.arange(len(self.fitter.means))
        # Searching beside the box would take a short cascade many times as long as its fit.
        self._retries = bool(detector) and len(first.cascade.phases) > COARSE_PHASES
        self.second_try = max(
            policy.WRONG_VIEW * (len(self._facings) > 1),
            policy.FAILED * self._retries,
        )

    def align(self, images: ImageRefs) -> Fits:
        """A fit in each image's box."""
        if self.careful:
            singles = (images[i : i + 1] for i in range(len(images)))
            return Fits.concatenate([self._align_carefully(image) for image in singles])
        fits = self.fitter.fit_boxes(images)
        for i in (fits.scores < self.second_try).nonzero()[0].tolist():
            fits[i : i + 1] = self.try_again(images[i : i + 1], fits[i : i + 1])
        return fits

    def try_again(self, image: ImageRefs, poor: Fits) -> Fits:
        """What more fits make of the first view's poor one: the worse it is, the more are tried."""
        best = poor
        for facing in self._other_facings(poor) if poor.score < policy.WRONG_VIEW else ():
            other = self.fitter.fit_boxes(image, facing)
            best = other if other.score > max(best.score, policy.FAILED) else best
            if best.score >= policy.RIGHT_VIEW:
                break
        if best.score >= policy.FAILED or not self._retries:
            return best
        box = Pose.of_boxes(image.box[None])
        if self.rough:
            starts = box.to_image(self.rough.starts[0] + policy.RETRY_SHIFTS[:, None])
            again = self.fitter.refit(image, self.rough.fit(image, starts).best())
        else:
            assert self.verifier
            again = self.verifier.confirm(image, box, Demand(policy.FAILED, expected=True))
        return again if len(again) and again.score > policy.FAILED else best

    def fit_carefully(self, image: ImageRefs, box: Box | np.ndarray, any_rotation: bool) -> Fits:
        """The best fit in `box` that a few more runs can buy."""
        fitter, pose = self.fitter, Pose.of_boxes(np.asarray(box))
        if any_rotation:
            turns = np.array(all_directions(policy.ANY_WAY_UP_STARTS))
            turned = (turns[:, None] * fitter.means[:, None]).reshape(-1, fitter.means.shape[1])
            starts = pose.to_image(box_pose(turned).from_image(turned))
            fits = fitter.fit(image, starts, self._facings.repeat(len(turns)))
            first = fitter.refit(image, fits, policy.STEADY_FITS).best()
        else:
            fits = fitter.fit(image, pose.to_image(fitter.starts), self._facings)
            first = fits[:1] if fits.score >= policy.WRONG_VIEW else fits.best()
        return fitter.refit(image, first, policy.CAREFUL_FITS)

    def home_box(self, image: ImageRefs) -> Box:
        """Where an object that the image frames usually lies."""
        return as_box(np.multiply(self._home or (0, 0, 1, 1), 2 * image.sides))

    def follow(self, image: ImageRefs, poses: list[Pose], facings: list[int]) -> Fits:
        """A fit at each pose. It starts from a mean shape, so that errors cannot build up."""
        means, pairs = self.fitter.means, zip(poses, facings, strict=True)
        starts = [pose.axis * means[facing] + pose.origin for pose, facing in pairs]
        return self.fitter.fit(image, starts, facings)

    def hand_over(self, image: ImageRefs, fit: Fits, pose: Pose) -> Fits | None:
        """Another view's fit at `pose`, if `fit` has turned well into that view's range."""
        if len(self._facings) == 1:
            return None
        (distances,) = self.fitter.facing_distances(fit).tolist()
        if distances[fit.facing] - min(distances) < policy.HAND_OVER:
            return None
        other = self.follow(image, [pose], [distances.index(min(distances))])
        return other if other.score > policy.HAND_OVER_SCORE * fit.score else None

    def steady(self, image: ImageRefs, fit: Fits) -> Fits:
        """A fit with less noise, for an object that moves too fast for smoothing to help."""
        return fit.blend(self.fitter.refit(image, fit, policy.STEADY_FITS), policy.STEADY_FITS)

    def recover(self, image: ImageRefs, before: Pose, facing: int, doubtful: Pose) -> Fits:
        """The best fit around a tracked object's last pose, or where a doubtful fit ended.

        There is none if the verifier sees no object there.
        """
        shifted = Pose(np.ones(len(policy.RECOVERY_SHIFTS)), policy.RECOVERY_SHIFTS).then(before)
        places = Pose(
            np.append(doubtful.axis, shifted.axis), np.append(doubtful.origin, shifted.origin)
        )
        if self.verifier:
            demand = Demand(policy.KEEP, expected=True)
            found = self.verifier.confirm(image, places[:1], demand)  # this is mostly enough
            return found if len(found) else self.verifier.confirm(image, places[1:], demand)[:1]
        fits = self.fitter.fit(image, places.to_image(self.fitter.means[facing]), facing)
        return self.fitter.refit(image, fits.best(), policy.STEADY_FITS)

    def _other_facings(self, fit: Fits) -> list[int]:
        """All but the first facing, with the one that `fit` leans to in front."""
        (distances,) = self.fitter.facing_distances(fit).tolist()
        return sorted(range(1, len(distances)), key=distances.__getitem__)

    def _align_carefully(self, image: ImageRefs) -> Fits:
        box = image.box
        whole = (box[2:] - box[:2] >= policy.WHOLE_IMAGE * np.array(image.sides)).all()
        start = self.home_box(image) if self._home and whole else box
        return self.fit_carefully(image, start, self._any_rotation)

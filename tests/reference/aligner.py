"""Fitting one object whose place is roughly known: which views, starts and medians that takes.

The numbers are in `policy`.
"""

from dataclasses import replace

import numpy as np

from lbf.geometry.boxes import Box, area, as_box, bounds, intersection
from lbf.geometry.similarity import Pose, box_pose, to_points
from lbf.native.images import ImageRefs
from lbf.parameters.detector import NetworkDetector
from lbf.parameters.parameters import Parameters
from lbf.parameters.view import COARSE_PHASES
from lbf.runtime import policy
from reference.demand import Demand, all_directions
from reference.fits import Fits
from reference.fitter import Fitter
from reference.verifier import Verifier

HAND_TILTS = np.exp(1j * np.array(policy.HAND_TILTS))


class Aligner:
    """fitter: the whole cascades.

    rough: their coarse phases and the gate, in a model whose detector is boosted trees.
    verifier: the larger network, in one whose detector is networks.
    second_try: the score below which a fit from a box is not the last word.
    """

    def __init__(self, parameters: Parameters) -> None:
        views, detector, first = parameters.views, parameters.detector, parameters.views[0]
        mirror = parameters.fitted_layout.mirror
        self.fitter = Fitter(views, mirror, shares=isinstance(detector, NetworkDetector))
        self.rough = (
            Fitter([replace(first, cascade=first.coarse())], mirror) if first.gate else None
        )
        self.verifier = (
            Verifier(detector, self.fitter) if isinstance(detector, NetworkDetector) else None
        )
        self._home, self._any_rotation = parameters.home, parameters.any_rotation
        self._two_hands = first.mirrored
        self.careful = bool(self._home or self._any_rotation or self._two_hands)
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
            starts = box.to_image(self.rough.starts[0] + np.array(policy.RETRY_SHIFTS)[:, None])
            again = self.fitter.refit(image, self.rough.fit(image, starts).best())
        else:
            assert self.verifier
            again = self.verifier.confirm(image, box, Demand(policy.FAILED, expected=True))
        return again if len(again) and again.score > policy.FAILED else best

    def fit_carefully(self, image: ImageRefs, box: Box | np.ndarray, any_rotation: bool) -> Fits:
        """The best fit in `box` that a few more runs can buy."""
        fitter, pose = self.fitter, Pose.of_boxes(np.asarray(box))
        any_way_up = np.array(all_directions(policy.ANY_WAY_UP_STARTS))
        if self._two_hands:
            first = self._choose_hand(image, box, any_way_up if any_rotation else HAND_TILTS)
        elif any_rotation:
            first = self._fit_turned(image, pose, any_way_up).best()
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

    def recover(
        self, image: ImageRefs, before: Pose, facing: int, doubtful: Pose, least: float
    ) -> Fits:
        """The best fit around a tracked object's last pose, or where a doubtful fit ended.

        There is none if the verifier sees no object there.
        """
        shifted = Pose(np.ones(len(policy.RECOVERY_SHIFTS)), np.array(policy.RECOVERY_SHIFTS)).then(
            before
        )
        places = Pose(
            np.append(doubtful.axis, shifted.axis), np.append(doubtful.origin, shifted.origin)
        )
        if self.verifier:
            demand = Demand(least, expected=True)
            found = self.verifier.confirm(image, places[:1], demand)  # this is mostly enough
            return found if len(found) else self.verifier.confirm(image, places[1:], demand)[:1]
        facings = self._facings if self._two_hands else np.array([facing])  # it can turn round
        starts = np.concatenate([places.to_image(mean) for mean in self.fitter.means[facings]])
        fits = self.fitter.fit(image, starts, facings.repeat(len(places)))
        return self.fitter.refit(image, fits.best(), policy.STEADY_FITS)

    def _fit_turned(self, image: ImageRefs, box: Pose, turns: np.ndarray) -> Fits:
        """A steady fit of each facing from each of the directions `turns`, in one `box`."""
        fitter = self.fitter
        turned = (turns[:, None] * fitter.means[:, None]).reshape(-1, fitter.means.shape[1])
        starts = box.to_image(box_pose(turned).from_image(turned))
        fits = fitter.fit(image, starts, self._facings.repeat(len(turns)))
        return fitter.refit(image, fits, policy.STEADY_FITS)

    def _choose_hand(self, image: ImageRefs, box: Box | np.ndarray, turns: np.ndarray) -> Fits:
        """The best fit of either hand. The gate has its say, since it sees more of the outline."""

        def best_in(pose: Pose) -> Fits:
            fits = self._fit_turned(image, pose, turns)
            if self.rough:
                gated = self.rough.refit(image, fits, policy.STEADY_FITS).scores
                fits.scores[:] = gated**policy.GATE_WEIGHT * fits.scores ** (1 - policy.GATE_WEIGHT)
                given = np.array([box], float)
                spanned = intersection(given, bounds(to_points(fits.points)))[0] / area(given)
                fits.scores[:] *= spanned**policy.COVER_POWER
            return fits.best()

        pose = Pose.of_boxes(np.asarray(box))
        best = best_in(pose)
        if not self.rough or best.score >= policy.PART_SCORE:
            return best
        width, height = box[2] - box[0], box[3] - box[1]
        along = width if width > height else 1j * height
        larger = (
            Pose(zoom * pose.axis, pose.origin + along * shift)
            for zoom, shift in zip(policy.PART_ZOOMS, policy.PART_SHIFTS, strict=True)
        )
        return Fits.concatenate([best, *map(best_in, larger)]).best()

    def _other_facings(self, fit: Fits) -> list[int]:
        """All but the first facing, with the one that `fit` leans to in front."""
        (distances,) = self.fitter.facing_distances(fit).tolist()
        return sorted(range(1, len(distances)), key=distances.__getitem__)

    def _align_carefully(self, image: ImageRefs) -> Fits:
        box = image.box
        whole = (box[2:] - box[:2] >= policy.WHOLE_IMAGE * np.array(image.sides)).all()
        start = self.home_box(image) if self._home and whole else box
        return self.fit_carefully(image, start, self._any_rotation)

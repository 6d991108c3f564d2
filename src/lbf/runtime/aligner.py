"""Fitting one object whose place is roughly known: which starts, retries and medians that takes.

The numbers are in `policy`.
"""

import numpy as np

from lbf.geometry.boxes import Box, as_box
from lbf.geometry.similarity import Pose, box_pose
from lbf.parameters.parameters import Parameters
from lbf.parameters.view import COARSE_PHASES
from lbf.runtime import policy
from lbf.runtime.fits import Fits
from lbf.runtime.fitter import Fitter
from lbf.runtime.images import ImageRefs


def refit(fitter: Fitter, image: ImageRefs, fits: Fits, count: int = 1) -> Fits:
    """For each of `fits`, the median of an odd `count` of new fits from about its pose."""
    nudged = policy.NUDGES[:count].to_image(fitter.mean)
    starts = fitter.poses(fits).to_image(nudged.ravel())
    return fitter.fit(image, starts.reshape(-1, len(fitter.mean))).medians(count)


class Aligner:
    """fitter: the whole cascade. rough: its coarse phases and the gate, if it has a detector."""

    def __init__(self, parameters: Parameters) -> None:
        (view,) = parameters.views  # with more, they would compete here for each start
        self.fitter = Fitter(view.cascade)
        self.rough = Fitter(view.coarse()) if parameters.detector else self.fitter
        self._home, self._any_rotation = parameters.home, parameters.any_rotation
        self._careful = bool(self._home or self._any_rotation)
        # A second try is cheap only where rough fits are.
        self._retries = bool(parameters.detector) and len(view.cascade.phases) > COARSE_PHASES
        self.fits_once = not (self._careful or self._retries)

    def align(self, images: ImageRefs) -> Fits:
        """A fit in each image's box."""
        if self._careful:
            singles = (images[i : i + 1] for i in range(len(images)))
            return Fits.concatenate([self._align_carefully(image) for image in singles])
        fits = self.fitter.fit_boxes(images)
        if self._retries:
            for i in (fits.scores < policy.FAILED).nonzero()[0].tolist():
                fits[i : i + 1] = self._retry(images[i : i + 1], fits[i : i + 1])
        return fits

    def fit_carefully(self, image: ImageRefs, box: Box | np.ndarray, any_rotation: bool) -> Fits:
        """The best fit in `box` that a few more runs can buy."""
        fitter, pose = self.fitter, Pose.of_boxes(np.asarray(box))
        if any_rotation:
            turns = np.exp(
                2j * np.pi * np.arange(policy.ANY_WAY_UP_STARTS) / policy.ANY_WAY_UP_STARTS
            )
            turned = turns[:, None] * fitter.mean
            fits = fitter.fit(image, pose.to_image(box_pose(turned).from_image(turned)))
            first = refit(fitter, image, fits, policy.STEADY_FITS).best()
        else:
            first = fitter.fit(image, pose.to_image(fitter.start[None]))
        return refit(fitter, image, first, policy.CAREFUL_FITS)

    def home_box(self, image: ImageRefs) -> Box:
        """Where an object that the image frames usually lies."""
        return as_box(np.multiply(self._home or (0, 0, 1, 1), 2 * image.sides))

    def follow(self, image: ImageRefs, poses: list[Pose]) -> Fits:
        """A fit at each pose. It starts from the mean shape, so that errors cannot build up."""
        mean = self.fitter.mean
        return self.fitter.fit(image, [pose.axis * mean + pose.origin for pose in poses])

    def steady(self, image: ImageRefs, fit: Fits) -> Fits:
        """A fit with less noise, for an object that moves too fast for smoothing to help."""
        return fit.blend(refit(self.fitter, image, fit, policy.STEADY_FITS), policy.STEADY_FITS)

    def recover(self, image: ImageRefs, before: Pose, doubtful: Pose) -> Fits:
        """The best fit around a tracked object's last pose, or where a doubtful fit ended."""
        fitter = self.fitter
        around = before.to_image(fitter.mean + policy.RECOVERY_SHIFTS[:, None])
        fits = fitter.fit(image, [doubtful.to_image(fitter.mean), *around])
        return refit(fitter, image, fits.best(), policy.STEADY_FITS)

    def _align_carefully(self, image: ImageRefs) -> Fits:
        box = image.box
        whole = (
            self._home and (box[2:] - box[:2] >= policy.WHOLE_IMAGE * np.array(image.sides)).all()
        )
        return self.fit_carefully(image, self.home_box(image) if whole else box, self._any_rotation)

    def _retry(self, image: ImageRefs, failed: Fits) -> Fits:
        """A fit from beside the image's box, if one does better than the `failed` one."""
        starts = Pose.of_boxes(image.box).to_image(self.rough.start + policy.RETRY_SHIFTS[:, None])
        again = refit(self.fitter, image, self.rough.fit(image, starts).best())
        return again if again.score > max(failed.score, policy.FAILED) else failed

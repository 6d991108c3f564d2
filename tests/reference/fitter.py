"""Medians of fits."""

from copy import copy

import numpy as np

from lbf.geometry.similarity import Pose
from lbf.kernels.records import FACING, PROGRAM
from lbf.runtime import policy
from lbf.stepwise import fitter
from reference.fits import Fits

NUDGES = Pose(np.array(policy.NUDGE_AXES), np.array(policy.NUDGE_SHIFTS))


class Fitter(fitter.Fitter):
    def __init__(self, views, mirror=None, shares=False):
        super().__init__(views, mirror)
        self._shares, self.lone_size = shares, policy.SMALL_PIXELS
        self._early, self._late = _half(self, "early_at"), _half(self, "late_at")

    def blank(self, count):
        return Fits(super().blank(count).block, self.fit_layout)

    def fit_medians(self, image, poses, facings, count):
        """For each of `poses` (N,), the median of an odd `count` of fits from about there."""
        each = (self._median(image, poses[i : i + 1], int(f), count) for i, f in enumerate(facings))
        return Fits.concatenate([self.blank(0), *each])

    def refit(self, image, fits, count=1):
        """`fit_medians` from where `fits` have ended."""
        return self.fit_medians(image, self.poses(fits), fits.facings, count)

    def _median(self, image, pose, facing, count):
        nudged = NUDGES[:count].then(pose)
        fits = self.fit(image, nudged.to_image(self.means[facing]), facing)
        if count == policy.STEADY_FITS and self._shares and fits.score >= policy.SETTLED:
            if pose.size < self.lone_size:
                return fits[:1]
            early = self._early.fit(image, pose.to_image(self.means[facing]), facing)
            fits = self._late.fit(image, nudged.to_image(pose.from_image(early.points)), facing)
        return fits.medians(count)


def _half(whole, field):
    """A fitter that runs one half of each cascade."""
    half, program = copy(whole), whole._program.copy()
    head = program[: PROGRAM.itemsize].view(PROGRAM)[0]
    facings = program[head["facings_at"] :][: head["facings"] * FACING.itemsize].view(FACING)
    facings["whole_at"], half._program = facings[field], program
    return half

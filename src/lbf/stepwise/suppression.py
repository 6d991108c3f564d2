"""Non-maximum suppression: of several results for one object, the best stays."""

import numpy as np

from lbf.geometry.similarity import Pose
from lbf.kernels.poses import suppress
from lbf.runtime import policy
from lbf.stepwise.fits import Fits
from lbf.stepwise.fitter import Fitter


def strongest(
    poses: Pose,
    strengths: np.ndarray,
    reach: float = policy.LIKE_WINDOWS,
    slack: float = policy.LIKE_WINDOWS,
) -> np.ndarray:
    """The indices, best first, of the poses that have no stronger one like them.

    Poses are alike within `reach` of each other's origin and `slack` of its axis, in sizes.
    """
    by_x = np.argsort(poses.origin.real, kind="stable")
    order = np.argsort(-strengths[by_x], kind="stable")
    visited, kept = np.zeros(len(poses), bool), np.ones(len(poses), bool)
    axes, origins = poses.axis[by_x].astype(complex), poses.origin[by_x]
    suppress(axes, origins, order, reach, slack, visited, kept)
    return by_x[order[kept[order]]]


def distinct(
    fitter: Fitter, fits: Fits, reach: float = policy.SAME_OBJECT, ranks: np.ndarray | None = None
) -> np.ndarray:
    """The indices, best first, of the best fit on each object, by score or else by `ranks`."""
    if len(fits) < 2:
        return np.arange(len(fits))
    poses = fitter.poses(fits)
    upright = Pose(poses.size, poses.origin)  # fits that disagree on the roll are still one object
    ranks = fits.scores if ranks is None else ranks
    return strongest(upright, ranks, reach, policy.AXIS_SLACK * reach)

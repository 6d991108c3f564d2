import numpy as np

from lbf.geometry.similarity import Pose
from lbf.runtime import policy
from lbf.stepwise.suppression import strongest


def distinct(fitter, fits, reach=policy.SAME_OBJECT, ranks=None):
    """The indices, best first, of the best fit on each object, by score or else by `ranks`."""
    poses = fitter.poses(fits)
    upright = Pose(poses.size, poses.origin)  # fits that disagree on the roll are still one object
    ranks = fits.scores if ranks is None else ranks
    return np.array(strongest(upright, ranks, reach, policy.AXIS_SLACK * reach))

"""Non-maximum suppression: of several results for one object, the best stays."""

import numpy as np

from lbf.geometry.similarity import Pose
from lbf.kernels.batches import suppress_all
from lbf.kernels.records import SIGHTING
from lbf.kernels.sightings import SCRATCH_PER_SIGHTING
from lbf.runtime import policy


def as_sightings(poses: Pose) -> np.ndarray:
    seen = np.zeros(len(poses), SIGHTING)
    seen["axis"], seen["origin"], seen["row"] = poses.axis, poses.origin, np.arange(len(poses))
    return seen


def strongest(
    poses: Pose,
    strengths: np.ndarray,
    reach: float = policy.LIKE_WINDOWS,
    slack: float = policy.LIKE_WINDOWS,
) -> np.ndarray:
    """The indices, best first, of the poses that have no stronger one like them.

    Poses are alike within `reach` of each other's origin and `slack` of its axis, in sizes.
    """
    seen, scratch = as_sightings(poses), np.empty(len(poses) * SCRATCH_PER_SIGHTING, np.uint8)
    seen["strength"] = strengths
    return seen["row"][: suppress_all(seen, reach, slack, scratch)]

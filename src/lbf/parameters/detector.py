"""The two kinds of detector.

Trees learn from a dozen objects in seconds, and find one view of them. Networks need thousands of
objects and minutes, and find them in any pose and light.
"""

from dataclasses import dataclass

import numpy as np

from lbf.kernels.constants import REACH, TESTS
from lbf.parameters.checks import require, require_array, require_trees
from lbf.parameters.network import Network


@dataclass(frozen=True, eq=False)
class TreeDetector:
    """A soft cascade of boosted trees, which look around a window's centre.

    It proposes windows generously, and leaves the verdict to the cascade's judges.
    nodes: (T, 7) int32, T even. votes: (T, 8) int16, one for each leaf.
    thresholds: (T,) int16, the sum of votes that a window must exceed after each tree.
    scale: the object's size in window pixels.
    min_size: the smallest size in image pixels that is looked for by default.
    """

    nodes: np.ndarray
    votes: np.ndarray
    thresholds: np.ndarray
    scale: float
    min_size: float

    def __post_init__(self) -> None:
        trees = len(self.nodes)
        require(require_trees(self.nodes) == TESTS, f"the detector's trees need {TESTS} tests")
        require(trees % 2 == 0, "the detector has an odd number of trees")
        require_array(self.votes, "the detector's votes", np.int16, trees, 2**TESTS)
        require_array(self.thresholds, "the detector's thresholds", np.int16, trees)
        require(4 <= self.scale <= 2 * REACH, "the detector's scale is out of range")
        require(self.scale <= self.min_size < 1e6, "the detector's smallest size is out of range")


@dataclass(frozen=True, eq=False)
class NetworkDetector:
    """A tiny network that slides over the image, and a larger one for the windows that it proposes.

    min_size: the smallest size in image pixels that is looked for by default.
    """

    proposer: Network
    verifier: Network
    min_size: float

    def __post_init__(self) -> None:
        require(self.proposer.stride == 4, "the proposer's windows are not 4 pixels apart")
        require(
            self.proposer.scale <= self.min_size < 1e6,
            "the detector's smallest size is out of range",
        )


Detector = TreeDetector | NetworkDetector

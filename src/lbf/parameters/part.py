"""Cascades that go on from a finished fit: for a part of the object, or for other landmarks."""

from dataclasses import dataclass

import numpy as np

from lbf.geometry.layout import Layout
from lbf.parameters.cascade import Cascade
from lbf.parameters.checks import require, require_array

UNUSED = -1  # the target of a point that only steadies the part's patch
IRISES = 2


@dataclass(frozen=True, eq=False)
class Part:
    """A small cascade of K points that fits one part of an object again, at its own resolution.

    start_weights: (K, L) float32. Each point starts at this weighted sum of the fit's points. A row
    sums to 1, so the start follows any affine map of the object. Without phases, that is all.
    targets: (K,) int32, the landmark that each point replaces: L and L + 1 stand for the irises,
    and UNUSED for none.
    mirrored: whether it also serves for its mirror image, as one eye does for the other.
    least_visible: its points stay at their starts where those are on average less visible.
    """

    cascade: Cascade
    start_weights: np.ndarray
    targets: np.ndarray
    mirrored: bool = False
    least_visible: float = 0

    def check(self, landmarks: int) -> None:
        points = len(self.cascade.mean)
        require_array(self.start_weights, "a part's start", np.float32, points, landmarks)
        require_array(self.targets, "a part's targets", np.int32, points)
        known = (self.targets >= UNUSED) & (self.targets < landmarks + IRISES)
        require(known.all(), "a part replaces a landmark that does not exist")
        require(0 <= self.least_visible <= 1, "a part's least visibility is out of range")

    def reflected(self, mirror: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The start weights and the targets of the part's mirror image, by a mirror map (L,)."""
        count = len(mirror)
        renamed = np.array([*mirror, count + 1, count, UNUSED], np.int32)
        return self.start_weights[:, mirror], renamed[self.targets]


@dataclass(frozen=True, eq=False)
class Transfer:
    """How a model gets its own M landmarks from those of the model that it was built on.

    The views and the detector are then that model's, with its `base` layout of L points.
    start_weights: (M, L) float32, as a part's. cascade: goes on from there, but only for the
    first view, since it would spoil a profile. Its judge, if it has one, gives the points' errors.
    The score is the base fit's, and a point is as visible as the one that weighs most in its start.
    most_score: where the base's score is higher, the cascade is left out. One that has learned only
    images on which the base is lost would spoil those that the base knows.
    """

    base: Layout
    start_weights: np.ndarray
    cascade: Cascade
    most_score: float = 1

    def __post_init__(self) -> None:
        shape = len(self.cascade.mean), len(self.base)
        require_array(self.start_weights, "the transfer's start", np.float32, *shape)
        require(0 <= self.most_score <= 1, "the transfer's highest score is out of range")

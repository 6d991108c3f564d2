"""A trained cascade, as flat arrays. Making one checks all that the kernels rely on."""

from dataclasses import dataclass

import numpy as np

from lbf.geometry.similarity import Pose
from lbf.kernels.constants import LANES, MAX_PATCH_WIDTH, STRIP
from lbf.parameters.checks import require, require_array, require_trees

MAX_POINTS = 4096
MAX_PATCH_SIDE = MAX_PATCH_WIDTH
MAX_TAPS = 4


@dataclass(frozen=True)
class Patch:
    """The piece of image that a phase looks at: upright on the current shape, and centred on it.

    scale: the mean shape's size in patch pixels. taps: image pixels along each side of one.
    least_white: a patch whose brightest pixel is under this grey level is brightened up to it.
    """

    width: int
    height: int
    scale: int
    taps: int
    least_white: int = 0

    def __post_init__(self) -> None:
        require(all(type(value) is int for value in vars(self).values()), "a patch is not whole")
        sides = (self.width, self.height, self.scale)
        require(all(LANES <= side <= MAX_PATCH_SIDE for side in sides), "a patch has a bad size")
        whole = self.width % LANES == self.height % 4 == 0
        require(whole and self.width >= STRIP, "a patch has a bad size")
        require(1 <= self.taps <= MAX_TAPS, "a patch has a bad number of taps")
        require(0 <= self.least_white <= 255, "a patch has a bad white level")

    def pose(self, of_object: Pose) -> Pose:
        """Where the patch's pixels lie in the image, for an object with the given pose."""
        pixel = of_object.axis / self.scale
        return Pose(pixel, of_object.origin - pixel * complex(self.width - 1, self.height - 1) / 2)


@dataclass(frozen=True, eq=False)
class Stage:
    """T trees, and the regression from their leaves to O outputs, at rank R.

    landmarks: (T,) int32, the landmark that each tree looks around. T is a multiple of 4.
    nodes: (T, 2 ** tests - 1) int32, packed as `kernels.trees` says.
    The outputs are bias (O,) + (sum of the lit `weights` * scales (R,)) @ basis (R, O), where
    weights (T, 2 ** tests, R) and basis are int8, and R is even.
    """

    landmarks: np.ndarray
    nodes: np.ndarray
    weights: np.ndarray
    scales: np.ndarray
    basis: np.ndarray
    bias: np.ndarray

    @property
    def tests(self) -> int:
        return self.nodes.shape[1].bit_length()

    def check(self, points: int, outputs: int) -> None:
        tests, trees, rank = require_trees(self.nodes), len(self.nodes), self.scales.size
        require(trees % 4 == 0, "the number of trees is not a multiple of 4")
        require(rank > 0 and rank % 2 == 0, "the rank is not even")
        require_array(self.landmarks, "landmarks", np.int32, trees)
        known = (self.landmarks >= 0) & (self.landmarks < points)
        require(known.all(), "a tree belongs to a landmark that does not exist")
        require_array(self.weights, "weights", np.int8, trees, 2**tests, rank)
        require_array(self.scales, "scales", np.float32, rank)
        require_array(self.basis, "basis", np.int8, rank, outputs)
        require_array(self.bias, "bias", np.float32, outputs)


@dataclass(frozen=True, eq=False)
class Phase:
    """Stages that share one patch. Their outputs are moves in its pixels, x and y by turns."""

    patch: Patch
    stages: tuple[Stage, ...]


@dataclass(frozen=True, eq=False)
class Cascade:
    """mean: (L, 2) float32, of size 1. start: (L, 2), the first shape in a box of size 1 about 0.

    judge: looks at the last patch. Its outputs are the fourth root of each point's error in patch
    pixels, then the log odds that this is the object, and that the fit is good. Only a cascade in
    training has none.
    visibility: looks at the last patch too, and gives the chance that each point can be seen.
    """

    mean: np.ndarray
    start: np.ndarray
    phases: tuple[Phase, ...] = ()
    judge: Stage | None = None
    visibility: Stage | None = None

    def __post_init__(self) -> None:
        count = self.mean.size // 2
        require(2 <= count <= MAX_POINTS, f"a shape has from 2 to {MAX_POINTS} points")
        require_array(self.mean, "the mean shape", np.float32, count, 2)
        require_array(self.start, "the start shape", np.float32, count, 2)
        require(np.ptp(self.mean, axis=0).max() > 0, "the mean shape is a single point")
        for phase in self.phases:
            require(phase.stages, "a phase has no stages")
            for stage in phase.stages:
                stage.check(count, 2 * count)
        for last, outputs in ((self.judge, count + 2), (self.visibility, count)):
            if last:
                require(self.phases, "there are no stages")
                last.check(count, outputs)

    def first_phases(self, end: int, judge: Stage | None = None) -> "Cascade":
        """The cascade of `phases[:end]`, with another judge or none."""
        return Cascade(self.mean, self.start, self.phases[:end], judge)

    @property
    def stages(self) -> list[tuple[Patch, Stage]]:
        return [(phase.patch, stage) for phase in self.phases for stage in phase.stages]

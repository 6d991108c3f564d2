"""What a training run can be told. docs/training.md describes each setting."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace

import numpy as np

from lbf.errors import InputError
from lbf.geometry.similarity import to_points
from lbf.kernels.constants import STRIP
from lbf.parameters.cascade import MAX_PATCH_SIDE, MAX_TAPS, Patch
from lbf.parameters.checks import MAX_TESTS
from lbf.training.trees.split_kernels import BLOCK

_LEAST_WHITE = 128  # darker patches are brightened: few in a well-lit photo, so it costs no time
_POOLED_LANDMARKS = 68  # the presets' numbers of samples fill memory at so many landmarks


def forest_samples_for(samples: int, landmarks: int) -> int:
    """Each landmark has a pool of every sample's pixels, so many landmarks allow fewer samples."""
    return samples * _POOLED_LANDMARKS // max(landmarks, _POOLED_LANDMARKS)


def _check(owner: object, low: float, high: float, *names: str, step: int = 0) -> None:
    for name in names:
        value = getattr(owner, name)
        whole = not step or (isinstance(value, int) and value % step == 0)
        if not (whole and all(low <= each <= high for each in np.ravel(value))):
            kind = ("a number", "a whole number", f"a multiple of {step}")[min(step, 2)]
            raise InputError(f"{name} is {value}, but must be {kind} from {low} to {high}")


@dataclass(frozen=True)
class PhasePlan:
    """Stages that share a patch. Lengths are in object sizes, unless they are called pixels."""

    scale: int  # the object's size in patch pixels
    margin: float  # the patch's reach beyond the mean shape
    stages: int
    trees: int  # in each stage, over all landmarks
    tests: int  # from a tree's root to a leaf
    rank: int  # the weights that a leaf has
    radius: tuple[float, float]  # of the first and the last stage's pixels; at most 15 pixels
    taps: int = 1  # image pixels that are averaged along each side of a patch pixel
    shake: float = 0.0  # noise that is added to the training shapes before this phase
    distortion: float = 1.0  # multiplies the turns in depth, the blurs and the covers of its images

    def __post_init__(self) -> None:
        _check(self, 16, MAX_PATCH_SIDE, "scale", step=1)
        _check(self, 1, 100, "stages", step=1)
        _check(self, 4, 100_000, "trees", step=4)
        _check(self, 1, MAX_TESTS, "tests", step=1)
        _check(self, 2, 1024, "rank", step=2)
        _check(self, 1, MAX_TAPS, "taps", step=1)
        _check(self, 0.001, 2, "radius")
        _check(self, 0, 2, "margin", "shake")
        _check(self, 0, 1, "distortion")

    @property
    def cost(self) -> float:
        """About how long one of its stages trains, in no unit: for a progress bar."""
        return (self.trees + 100) * self.scale**0.5

    def patch(self, mean: np.ndarray) -> Patch:
        """The patch for a complex mean shape."""
        sides = (np.ptp(to_points(mean), axis=0) + 2 * self.margin) * self.scale
        width, height = sides.clip((STRIP, 16), MAX_PATCH_SIDE).tolist()
        return Patch(
            round(width / 16) * 16, round(height / 4) * 4, self.scale, self.taps, _LEAST_WHITE
        )


@dataclass(frozen=True)
class Config:
    """All settings of a training run. Lengths are in object sizes, and angles in degrees."""

    phases: tuple[PhasePlan, ...]

    # Samples, drawn anew for each phase
    samples: int = 160_000  # or as many as fit in memory
    starts: int = 2  # samples that share an augmented image
    memory: float = 2.6  # gigabytes for those and the crops; training needs about a third more
    sharpness: float = 0.0  # an object smaller than a patch is drawn as this power of their ratio

    # Forests
    forest_samples: int = 32_000  # the samples that a stage's trees grow on
    bag: float = 0.9  # the share of those that one tree sees
    node_samples: int = 16_000  # the most that a node looks at
    candidates: int = 512  # at each node, rounded up to a multiple of 32
    pool: int = 48  # the pixels of each channel that a landmark's candidates are made of
    boosting: float = 0.5  # how much of what earlier trees explain is hidden from later ones

    # Regression
    penalty: float = 0.03  # the ridge penalty for each sample, at 128 trees
    epochs: int = 3
    rate: float = 1.0  # the share of its regressed move that a stage makes
    robust: float = 0.5  # samples weigh as their residual's length to the minus this power

    # Starts, as standard deviations about the box
    shift: float = 0.06
    zoom: float = 0.07
    roll: float = 11.0
    foreign_boxes: float = 0.0  # the share of boxes that lie as other detectors put them
    headroom: float = 0.19  # about the most by which such a box is higher and larger
    other_shapes: float = 0.3  # the share of starts that are another object's shape, not the mean
    any_rotation: bool = False

    # Views, for layouts with a 3-D mean
    side_yaw: float = 0.0  # from which a second view, used for both sides, takes over; 0 for none
    side_phases: tuple[PhasePlan, ...] = ()  # that view's, if they differ

    # Augmented images
    turn: float = 11.0  # yaw and pitch, for layouts with a 3-D mean
    nod: float = 6.0
    morph: float = 0.0  # the most of the difference from another object's shape that is added
    splice: float = 0.0  # the share of images that are made of bands of two objects
    stretch: float = 0.02
    light: float = 0.15
    shadow: float = 0.3  # the shares of images with a shadow, a blur and something in front
    blur: float = 0.3
    cover: float = 0.4
    dim: float = 0.0  # the share that is nearly black
    clutter: float = 0.0  # the share with other things painted behind the object
    hard_light: float = 0.0  # the share with sharp cast shadows
    known_covers: float = 0.0  # multiplies the shares of the layout's own covers, such as masks
    noise: float = 3.0  # the most, in grey levels

    # The judge, which gives the score, and the detector with its gate
    judge_samples: int = 60_000
    judge_trees: int = 144
    visibility_trees: int = 272  # if the data say which points can be seen
    network_windows: int = 0  # that each of two networks learns from; 0 for boosted trees instead
    gate_samples: int = 70_000
    gate_trees: int = 1024
    detector_samples: int = 24_000
    detector_trees: int = 256
    proposals: float = 14.0  # the most false ones in an average background image
    min_size: float = 0.0  # pixels; 0 stands for 0.6 of the smallest training objects' size

    def __post_init__(self) -> None:
        plans = self.phases if isinstance(self.phases, tuple | list) else ()
        if not plans or not all(isinstance(plan, PhasePlan) for plan in plans):
            raise InputError("phases must be one or more `lbf.PhasePlan`, given in Python")
        counts = ("samples", "forest_samples", "node_samples", "judge_samples", "detector_samples")
        _check(self, 100, 100_000_000, *counts, "gate_samples", step=1)
        _check(self, 1, 100_000, "starts", "candidates", step=1)
        _check(self, 2, 100, "epochs", step=1)
        _check(self, BLOCK + 16, 1024, "pool", step=16)
        _check(
            self,
            16,
            4096,
            "judge_trees",
            "visibility_trees",
            "gate_trees",
            "detector_trees",
            step=16,
        )
        _check(self, 1e-6, 1000, "penalty", "proposals")
        _check(self, 0.01, 1, "bag", "rate")
        _check(self, 0, 1, "boosting", "robust", "shift", "zoom", "other_shapes")
        _check(self, 0, 1, "foreign_boxes", "headroom")
        _check(self, 0, 1, "morph", "splice", "stretch", "light", "shadow", "blur", "cover")
        _check(self, 0, 180, "roll", "turn", "nod", "noise")
        _check(self, 0, 100_000, "min_size")
        _check(self, 0, 1, "dim", "clutter", "hard_light")
        _check(self, 0, 10, "sharpness", "known_covers")
        _check(self, 1, 1000, "memory")
        _check(self, 0, 80, "side_yaw")
        _check(self, 0, 1_000_000_000, "network_windows", step=1)


def for_phase(config: Config, plan: PhasePlan) -> Config:
    """`config` with the phase's distortion. A fine phase gains from images with their detail."""
    names = ("turn", "nod", "blur", "cover", "known_covers")
    return replace(config, **{name: getattr(config, name) * plan.distortion for name in names})


def check_names(names: Iterable[str]) -> None:
    known = [each.name for each in fields(Config)]
    for name in sorted(set(names) - set(known)):
        raise InputError(f"there is no setting {name!r}: the settings are {', '.join(known)}")

"""Ready configurations, and how they are fitted to a data set."""

from dataclasses import replace
from math import ceil

import numpy as np

from lbf.errors import InputError
from lbf.training.config import Config, PhasePlan, forest_samples_for
from lbf.training.data.summary import Summary
from lbf.training.landmarks.cut_off import has_gaps

FEW = 500  # below this many samples, "auto" builds its own plan
_TUNED_ON = 2000  # objects: the presets' values were chosen on 300-W, with 503 faces held out
_SAMPLES_PER_OBJECT = 4, 300  # fewer would waste labels, and more add nothing new
_PENALTY_GROWTH = 0.3  # the power by which the penalty rises as objects get fewer
# One cascade follows a head to about 50 degrees. A second is worth having from 200 profiles on, and
# only networks find both.
_SIDE_YAW, _PROFILE_YAW, _LEAST_PROFILES = 40, 60, 200
_WINDOWS_PER_SAMPLE = 100  # for the networks, to each of the preset's windows for trees
_LEAST_FOREST_SAMPLES = 100  # beside what memory allows, so that there are enough at any size
_MOST_SHIFT = 0.15  # of starts, in object sizes: what scatters more gets a detector


def _paper(trees: int, tests: int) -> Config:
    """The paper's sizes: independent trees, full leaf rows, and a new frame for every stage."""
    steps = ((36, 0.4), (48, 0.3), (64, 0.2), (80, 0.15), (96, 0.12))
    phases = tuple(PhasePlan(scale, 0.25, 1, trees, tests, 136, (r, r)) for scale, r in steps)
    return Config(phases, 100_000, bag=0.6, candidates=500, boosting=0)


# A phase: scale, margin, stages, trees, tests, rank, radius.
_FAST = (
    PhasePlan(24, 0.2, 4, 128, 4, 16, (0.45, 0.25), distortion=0.8),
    PhasePlan(56, 0.06, 7, 96, 4, 32, (0.22, 0.1), distortion=0.4),
)
PRESETS = {
    "quick": Config(
        _FAST,
        samples=40_000,
        forest_samples=10_000,
        node_samples=3000,
        penalty=0.06,
        robust=0.9,
        judge_samples=15_000,
        gate_samples=20_000,
        gate_trees=256,
        detector_samples=10_000,
        detector_trees=128,
    ),
    "fast": Config(_FAST, candidates=1024, pool=64, robust=0.9, splice=0.5),
    "accurate": Config(
        (
            PhasePlan(28, 0.35, 7, 208, 4, 16, (0.5, 0.25)),
            PhasePlan(54, 0.22, 8, 272, 4, 32, (0.26, 0.13), shake=0.1, distortion=0.7),
            PhasePlan(84, 0.12, 6, 336, 4, 32, (0.15, 0.09), shake=0.12, distortion=0.3),
            PhasePlan(120, 0.09, 5, 336, 4, 64, (0.11, 0.05), shake=0.12, distortion=0.2),
        ),
        samples=240_000,
        candidates=1024,
        pool=64,
        penalty=0.08,
        rate=0.7,
        robust=0.9,
        splice=0.7,
        light=0.2,
        cover=0.5,
        judge_trees=272,
        gate_samples=150_000,
        gate_trees=2048,
        proposals=24,
    ),
    "paper": _paper(1200, 6),
    "paper-fast": _paper(300, 4),
}


def configure(preset: str, summary: Summary, tuning: bool = False) -> Config:
    """A preset, or "auto", fitted to the data's number of samples, landmarks and pixels.

    tuning: whether it is for a cascade that goes on from a base's fit.
    """
    if preset != "auto" and preset not in PRESETS:
        raise InputError(f"there is no preset {preset!r}: choose auto, {', '.join(PRESETS)}")
    count, points = summary.shapes.shape
    if preset == "auto" and count < FEW:
        config = _for_few(count, points, summary.size)
        config = _for_tuning(config) if tuning else config
    else:
        config = PRESETS["accurate" if preset == "auto" else preset]
        least, most = (each * count for each in _SAMPLES_PER_OBJECT)
        samples = min(max(config.samples, least), most)
        config = replace(
            config,
            samples=samples,
            penalty=config.penalty * max(_TUNED_ON / count, 1) ** _PENALTY_GROWTH,
            judge_samples=min(config.judge_samples, samples),
            gate_samples=min(config.gate_samples, samples),
            detector_samples=min(config.detector_samples, samples),
        )
    phases = tuple(replace(plan, rank=min(plan.rank, 2 * points)) for plan in config.phases)
    if summary.two_hands:  # the judges then choose the hand, and no second look mends that
        config = replace(
            config,
            judge_samples=max(config.judge_samples, 12_000),
            judge_trees=max(config.judge_trees, 256),
            gate_trees=max(config.gate_trees, 640),
            proposals=max(config.proposals, 60),  # one detector for both hands is less sharp
        )
        if has_gaps(summary.guessed):  # such objects often overlap
            config = replace(config, cover=max(config.cover, 0.5), clutter=0.5)
    if others := summary.layout.other_detectors:
        config = replace(
            config, foreign_boxes=others.share, headroom=others.headroom, min_size=others.min_size
        )
    profiles = (abs(summary.yaws) > _PROFILE_YAW).sum()
    if summary.layout.mirror and profiles >= _LEAST_PROFILES and not tuning:
        windows = _WINDOWS_PER_SAMPLE * config.detector_samples
        config = replace(config, side_yaw=_SIDE_YAW, network_windows=windows)
    return replace(
        config,
        phases=phases,
        forest_samples=min(
            config.forest_samples,
            forest_samples_for(config.forest_samples, points) + _LEAST_FOREST_SAMPLES,
        ),
        shift=max(config.shift, min(summary.scatter / 2, _MOST_SHIFT)),
        any_rotation=summary.any_rotation,
    )


def _for_few(count: int, points: int, size: float) -> Config:
    """Shallow trees, on patches that double in size up to about the images' own detail.

    The values were chosen by cross-validation on fly wings, studio faces and drawn leaves.
    """
    finest = int(np.clip(0.8 * size, 48, 256))
    scales = np.geomspace(32, finest, ceil(np.log2(finest / 32)) + 1).round().astype(int).tolist()
    trees = 16 * ceil(np.clip(1.5 * points, 96, 400) / 16)
    phases = tuple(
        PhasePlan(
            scale,
            margin=min(14 / scale, 0.3),  # the tests' reach
            stages=4,
            trees=trees,
            tests=4,
            rank=min(
                16 * 3**i, 128
            ),  # coarse phases move the whole shape, and fine ones its points
            radius=(13 / scale, 7 / scale),
            taps=2 if size > 1.6 * scale else 1,  # against aliasing
            shake=0.12 if i else 0,
        )
        for i, scale in enumerate(scales)
    )
    samples = int(np.clip(count * (160 + points), 6000, 40_000))
    return Config(
        phases,
        samples,
        starts=4,
        forest_samples=min(samples // 2, 12_000),
        penalty=0.1,
        rate=0.8,
        morph=0.5,
        splice=0.3,
        shadow=0.15,
        cover=0.1,
        blur=0.1,
        judge_samples=5000,
        judge_trees=96,
        gate_samples=samples,
        gate_trees=256,
        detector_samples=samples,
        detector_trees=128,
    )


def _for_tuning(config: Config) -> Config:
    """More and smaller steps, on images that vary more: a good start leaves mostly what is peculiar
    to each object, which is easily learned by heart. Chosen on 15 of London's faces."""
    phases = tuple(replace(plan, stages=7, shake=0.06) for plan in config.phases)
    varied = replace(config, morph=1, splice=1, stretch=0.15, light=0.35, noise=9)
    samples = max(config.samples, 12_000)
    return replace(varied, phases=phases, samples=samples, starts=6, rate=0.5, robust=1)

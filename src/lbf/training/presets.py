"""Ready configurations, and how they are fitted to a data set."""

from dataclasses import replace
from math import ceil

import numpy as np

from lbf.errors import InputError
from lbf.geometry.face68 import is_face68
from lbf.training.config import Config, PhasePlan
from lbf.training.study import Study

FEW = 500  # below this many samples, "auto" builds its own plan
_TUNED_ON = 2000  # samples
_PATCH_BYTES = 2.2e9


def _paper(trees: int, tests: int) -> Config:
    """The paper's sizes: independent trees, full leaf rows, and a new frame for every stage."""
    steps = ((36, 0.4), (48, 0.3), (64, 0.2), (80, 0.15), (96, 0.12))
    phases = tuple(PhasePlan(scale, 0.25, 1, trees, tests, 136, (r, r)) for scale, r in steps)
    return Config(phases, 100_000, forest_samples=32_000, bag=0.6, candidates=500, boosting=0)


# A phase: scale, margin, stages, trees, tests, rank, radius.
PRESETS = {
    "quick": Config(
        (
            PhasePlan(36, 0.2, 5, 160, 4, 16, (0.4, 0.22)),
            PhasePlan(64, 0.12, 5, 192, 4, 32, (0.15, 0.07)),
        ),
        samples=40_000,
        forest_samples=16_000,
        node_samples=8000,
        penalty=0.1,
        judge_samples=20_000,
        detector_samples=10_000,
        detector_trees=128,
    ),
    "fast": Config(
        (
            PhasePlan(36, 0.2, 5, 160, 4, 16, (0.4, 0.22)),
            PhasePlan(64, 0.12, 5, 160, 4, 32, (0.15, 0.07)),
        ),
    ),
    "accurate": Config(
        (
            PhasePlan(40, 0.3, 4, 272, 5, 32, (0.35, 0.2), 2),
            PhasePlan(64, 0.25, 5, 400, 5, 32, (0.2, 0.1)),
            PhasePlan(96, 0.16, 6, 544, 5, 64, (0.12, 0.05)),
        ),
        penalty=0.06,
        judge_trees=400,
    ),
    "paper": _paper(1200, 6),
    "paper-fast": _paper(300, 4),
}


def configure(preset: str, study: Study) -> Config:
    """A preset, or "auto", fitted to the data's number of samples, landmarks and pixels."""
    if preset != "auto" and preset not in PRESETS:
        raise InputError(f"there is no preset {preset!r}: choose auto, {', '.join(PRESETS)}")
    count, points = study.shapes.shape
    if preset == "auto" and count < FEW:
        config = _for_few(count, points, study.size)
    else:
        config = PRESETS["accurate" if preset == "auto" else preset]
        samples = min(max(config.samples, 4 * count), 300 * count)
        config = replace(
            config,
            samples=samples,
            penalty=config.penalty * max(_TUNED_ON / count, 1) ** 0.3,
            judge_samples=min(config.judge_samples, samples),
            detector_samples=min(config.detector_samples, samples),
        )
    phases = tuple(replace(plan, rank=min(plan.rank, 2 * points)) for plan in config.phases)
    largest = max(plan.patch(study.mean).width * plan.patch(study.mean).height for plan in phases)
    face = is_face68(study.layout)
    return replace(
        config,
        phases=phases,
        samples=min(config.samples, int(_PATCH_BYTES / (largest + 48 * points))),
        forest_samples=min(config.forest_samples, 68 * config.forest_samples // points + 100),
        judge_samples=min(config.judge_samples, int(_PATCH_BYTES / 4 / largest)),
        shift=max(config.shift, min(study.scatter / 2, 0.15)),
        headroom=0.14 if face else config.headroom,
        min_size=40 if face else config.min_size,
        any_rotation=study.turned,
    )


def _for_few(count: int, points: int, size: float) -> Config:
    """Shallow trees, on patches that double in size up to about the images' own detail."""
    finest = int(np.clip(0.8 * size, 48, 256))
    scales = np.geomspace(32, finest, ceil(np.log2(finest / 32)) + 1).round().astype(int).tolist()
    trees = 16 * ceil(np.clip(1.5 * points, 96, 400) / 16)
    phases = tuple(
        PhasePlan(
            scale, min(14 / scale, 0.3), 4, trees, 4, min(16 * 3**i, 128), (13 / scale, 7 / scale),
            taps=2 if size > 1.6 * scale else 1, shake=0.12 if i else 0,
        )
        for i, scale in enumerate(scales)
    )  # fmt: skip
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
        light=0.15,
        shadow=0.15,
        cover=0.1,
        blur=0.1,
        judge_samples=5000,
        judge_trees=96,
        detector_samples=samples,
        detector_trees=128,
    )

"""Training the judge: one more stage, which predicts the fit's errors and not a move."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lbf.cores import slices, spread
from lbf.geometry.similarity import to_complex
from lbf.model.cascade import Cascade, Stage
from lbf.model.detector import Detector
from lbf.model.fitter import Fitter
from lbf.training.config import Config
from lbf.training.corpus import Corpus
from lbf.training.forest import grow_forests
from lbf.training.regression import principal_axes, quantise, solve
from lbf.training.samples import Samples, cut_samples, draw_samples, most_samples
from lbf.training.scenes import Scene
from lbf.training.stages import all_leaves, replay
from lbf.training.windows import WINDOW, Objects, false_alarms, jitter, random_places

_TESTS, _RADIUS, _PENALTY = 5, 0.12, 0.001
_BAD = 2.2  # a fit is bad from this many times the median error
_SLOPE = 4  # log odds at the edge of the hinge's margin
_UNUSED = 1e-6  # the weight of a target that a sample does not have


def train_judge(
    cascade: Cascade,
    corpus: Corpus,
    objects: Objects,
    scenes: Sequence[Scene],
    detector: Detector | None,
    trees: int,
    count: int,
    modes: int,
    config: Config,
    rng: np.random.Generator,
    threads: int | None,
) -> Stage:
    """Learn from about `count` fits: of labelled views, real `objects`, and `scenes`' background.

    Beside its two verdicts, the judge predicts the first `modes` in which the points' errors vary.
    """
    opening, last, rank = cascade.opening(-1), cascade.phases[-1], 2 + modes
    count = min(count, most_samples(corpus, last.patch) // 2)
    fitter, points = Fitter(opening), len(cascade.mean)
    # Many of the labelled fits start badly, so that there are failures to learn from.
    roll = 90 if config.any_rotation else 22
    careless = replace(config, shift=0.15, zoom=0.14, roll=roll)
    wild = replace(config, shift=0.2, zoom=0.4)
    labelled = [
        draw_samples(corpus, opening, last.patch, size, each, [int(rng.integers(1 << 30))], threads)
        for each, size in ((config, count // 5), (careless, count // 6), (wild, count // 10))
    ]

    def fits(jobs: np.ndarray, a: np.ndarray, t: np.ndarray) -> Samples:
        return cut_samples(fitter, jobs, a[:, None] * fitter.mean + t[:, None], last.patch)

    chosen = np.sort(np.resize(rng.permutation(len(objects.jobs)), count // 5))
    a, t = jitter(objects.a[chosen], objects.t[chosen], WINDOW.scale, rng)
    real = spread(
        lambda part: fits(objects.jobs[chosen[part]], a[part], t[part]),
        slices(len(a), 512),
        threads,
    )
    per_pixel = count / 5 / sum(scene.image.size for scene in scenes)

    def misfits(task: tuple[Scene, np.random.Generator]) -> Samples:
        scene, own = task
        most = int(per_pixel * scene.image.size + own.random())
        places = [random_places(scene, most // 4 if detector else most, own)]
        places += [false_alarms(scene, detector, 2 * most, own)[:2]] if detector else []
        a, t = np.concatenate(places, axis=1)
        return fits(scene.job.repeat(len(a), axis=0), a, t)

    empty = spread(misfits, zip(scenes, rng.spawn(len(scenes)), strict=True), threads)
    known, present = (sum(map(len, parts)) for parts in (labelled, labelled + real))
    parts = labelled + real + empty
    del labelled, real, empty
    samples = Samples.join(parts)
    replay(samples, last.stages, threads)

    errors = abs(
        to_complex((samples.truth - samples.points)[:known, : 2 * points].reshape(known, points, 2))
    )
    typical = max(np.median(errors[: count // 5].mean(axis=1)), 1e-3)
    errors = np.minimum(errors / typical, 4 * _BAD)
    usual, means = errors.mean(axis=0), errors.mean(axis=1)
    axes = principal_axes(errors - usual, modes)
    targets = np.zeros((len(samples), rank), np.float32)
    weights = np.full_like(targets, _UNUSED)
    targets[:, 0], weights[:, 0] = np.where(np.arange(len(samples)) < present, 1, -1), 1
    weights[:known, 0] = np.where(means < _BAD, 1, _UNUSED)  # a failed fit can be off the object
    targets[:, 1] = targets[:, 0]
    targets[:known, 1], weights[:known, 1:] = np.where(means < _BAD, 1, -1), 1
    targets[:known, 2:] = (errors - usual) @ axes.T

    # A landmark's trees tell objects from background, and good fits from the rest.
    readouts = np.tile(np.eye(2, dtype=np.float32), (points, 1, 1))
    guide = targets[:, :2] * (weights[:, :2] > _UNUSED)
    radius = min(_RADIUS * last.patch.scale, 12)
    landmarks, nodes = grow_forests(
        samples.patches,
        samples.points,
        guide,
        readouts,
        trees,
        _TESTS,
        radius,
        config,
        rng,
        threads,
    )
    leaves = all_leaves(samples, landmarks, nodes, threads)
    hinged = np.arange(rank) < 2
    penalties = np.where(hinged, _PENALTY, 0.05) * len(samples) / weights
    rows = solve(leaves, _TESTS, targets, penalties, 6, rng, threads, hinged)
    basis = np.zeros((rank, points + 2))
    basis[2:, :points], basis[:2, points:] = axes * typical, _SLOPE * np.eye(2)
    return quantise(landmarks, nodes, rows, basis, np.append(usual * typical, [0, 0]))

"""Training the judge: one more stage, which predicts the fit's errors and not a move."""

from dataclasses import replace

import numpy as np

from lbf.geometry.similarity import to_complex
from lbf.model.cascade import Cascade, Stage
from lbf.training.cases import Cases
from lbf.training.config import Config
from lbf.training.forest import grow_forests
from lbf.training.regression import principal_axes, quantise, solve
from lbf.training.stages import all_leaves

_TESTS, _RADIUS, _PENALTY = 5, 0.12, 0.001
_BAD = 2.2  # a fit is bad from this many times the typical error
_LEAST_TYPICAL = 0.02  # in object sizes: fits of a few training objects are all but perfect
_SLOPE = 4  # log odds at the edge of the hinge's margin
_UNUSED = 1e-6  # the weight of a target that a sample does not have


def train_judge(
    cascade: Cascade,
    cases: Cases,
    trees: int,
    modes: int,
    config: Config,
    rng: np.random.Generator,
    threads: int | None,
) -> Stage:
    """Learn the two verdicts, and the first `modes` in which the points' errors vary."""
    samples, known, rank = cases.samples, cases.known, 2 + modes
    points, scale = len(cascade.mean), cascade.phases[-1].patch.scale
    misses = (samples.truth[:known] - samples.points[:known])[:, : 2 * points]
    errors = abs(to_complex(misses.reshape(known, points, 2)))
    guessed = samples.guessed[:known]  # these count as their shape's mean error
    others = (errors * ~guessed).sum(axis=1) / np.maximum((~guessed).sum(axis=1), 1)
    np.copyto(errors, others[:, None], where=guessed)
    typical = max(np.median(errors[: cases.usual].mean(axis=1)), _LEAST_TYPICAL * scale)
    good = errors.mean(axis=1) < _BAD * typical
    # On a linear scale the failures would rule the fit, and clean objects get errors below zero.
    roots = np.minimum(errors, 6 * typical) ** 0.25
    usual = roots.mean(axis=0)
    axes = principal_axes(roots - usual, modes)
    targets = np.zeros((len(samples), rank), np.float32)
    weights = np.full_like(targets, _UNUSED)
    targets[:, :2] = np.where(np.arange(len(samples)) < cases.present, 1, -1)[:, None]
    weights[:, 0] = 1
    weights[:known, 0] = np.where(good, 1, _UNUSED)  # a failed fit can be off the object
    targets[:known, 1], weights[:known, 1:] = np.where(good, 1, -1), 1
    targets[:known, 2:] = (roots - usual) @ axes.T

    # A landmark's trees tell objects from background, and good fits from the rest.
    readouts = np.tile(np.eye(2, dtype=np.float32), (points, 1, 1))
    guide, radius = targets[:, :2] * (weights[:, :2] > _UNUSED), min(_RADIUS * scale, 12)
    most = max(config.forest_samples, len(samples) // 3 * 68 // max(points, 68))
    growing = replace(config, pool=48, candidates=512, forest_samples=most)
    landmarks, nodes = grow_forests(
        samples.patches, samples.points, guide, readouts, trees, _TESTS, radius,
        growing, rng, threads,
    )  # fmt: skip
    leaves = all_leaves(samples, landmarks, nodes, threads)
    hinged = np.arange(rank) < 2
    penalties = np.where(hinged, _PENALTY, 0.05) * len(samples) / weights
    rows = solve(leaves, _TESTS, targets, penalties, 6, rng, threads, hinged)
    basis = np.zeros((rank, points + 2))
    basis[2:, :points], basis[:2, points:] = axes, _SLOPE * np.eye(2)
    return quantise(landmarks, nodes, rows, basis, np.append(usual, [0, 0]))


def scale_errors(cascade: Cascade, factor: float) -> Cascade:
    """The cascade with its expected errors multiplied by `factor`."""
    assert cascade.judge
    scales, bias = cascade.judge.scales.copy(), cascade.judge.bias.copy()
    scales[2:] *= factor**0.25
    bias[:-2] *= factor**0.25
    return replace(cascade, judge=replace(cascade.judge, scales=scales, bias=bias))

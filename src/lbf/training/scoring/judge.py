"""Training a judge: one more stage, which predicts a fit's errors and two verdicts, not a move."""

from dataclasses import replace

import numpy as np

from lbf.geometry.similarity import to_complex
from lbf.parameters.cascade import Cascade, Stage
from lbf.training.config import Config, forest_samples_for
from lbf.training.scoring.examples import Examples
from lbf.training.trees.forest import ForestPlan, all_leaves, grow_forests
from lbf.training.trees.regression import principal_axes, quantise, solve

ERROR_MODES = 14  # with the two verdicts, a leaf's weights fill one vector
_IS_OBJECT, _IS_GOOD, _VERDICTS = range(3)  # the first targets; the modes of the errors follow

_TESTS = 5  # one more than a stage has: verdicts depend on several things at once
_RADIUS, _MOST_RADIUS = 0.12, 12  # of the tests, in object sizes and in patch pixels
_POOL, _CANDIDATES = 48, 512  # verdicts are plainer than moves, and need no more
_VERDICT_PENALTY, _ERROR_PENALTY = 0.001, 0.05  # for each sample: errors are far noisier
_EPOCHS = 6  # the hinge loss converges more slowly than the squared one
_BAD = 2.2  # a fit is bad from this many times the typical error
_LOST = 6  # and from this many times, a point's error says nothing more
_LEAST_TYPICAL = 0.02  # in object sizes: fits of a few training objects are all but perfect
# Between two hands, even a poor fit of the right one must win. So a fit within the first of these,
# in object sizes, shows the object, and one beyond the second does not. Chosen on salmon.
_ROUGH, _REVERSED = 0.2, 0.4
_TWO_HANDS_PENALTY = 0.005  # for the verdicts, which must then hold on objects unlike any seen
_SLOPE = 4  # log odds at the edge of the hinge's margin
_UNUSED = 1e-6  # the weight of a target that an example does not have


def train_judge(
    cascade: Cascade,
    examples: Examples,
    trees: int,
    modes: int,
    config: Config,
    rng: np.random.Generator,
    threads: int | None,
    new_error: float = 0,
) -> Stage:
    """Learn the two verdicts, and the first `modes` in which the points' errors vary.

    new_error: of fits on new objects, in object sizes, if a good fit is to be measured by that.
    """
    samples, labelled, rank = examples.samples, examples.labelled, _VERDICTS + modes
    points, scale = len(cascade.mean), cascade.phases[-1].patch.scale
    errors = _point_errors(examples)
    least = max(_LEAST_TYPICAL, new_error) * scale
    typical = max(np.median(errors[: examples.usual].mean(axis=1)), least)
    good = errors.mean(axis=1) < _BAD * typical
    # On a linear scale the failures would rule the fit, and clean objects get errors below zero.
    roots = np.minimum(errors, _LOST * typical) ** 0.25
    usual = roots.mean(axis=0)
    axes = principal_axes(roots - usual, modes)

    targets = np.zeros((len(samples), rank), np.float32)
    weights = np.full_like(targets, _UNUSED)
    targets[:, :_VERDICTS] = np.where(np.arange(len(samples)) < examples.objects, 1, -1)[:, None]
    weights[:, _IS_OBJECT] = 1
    weights[:labelled, _IS_OBJECT] = np.where(good, 1, _UNUSED)  # a bad fit can be off the object
    if examples.two_hands:
        off = errors.mean(axis=1) / scale
        targets[:labelled, _IS_OBJECT] = np.where(off > _REVERSED, -1, 1)
        weights[:labelled, _IS_OBJECT] = np.where((off < _ROUGH) | (off > _REVERSED), 1, _UNUSED)
    targets[:labelled, _IS_GOOD] = np.where(good, 1, -1)
    targets[:labelled, _VERDICTS:] = (roots - usual) @ axes.T
    weights[:labelled, _IS_GOOD:] = 1
    weights[examples.objects : examples.strangers, :_VERDICTS] = _UNUSED, 1  # never a good fit

    # Every landmark's trees grow on the two verdicts.
    verdicts = (targets * (weights > _UNUSED))[:, :_VERDICTS]
    readouts = np.tile(np.eye(_VERDICTS, dtype=np.float32), (points, 1, 1))
    plan = ForestPlan(trees, _TESTS, min(_RADIUS * scale, _MOST_RADIUS))
    most = max(config.forest_samples, forest_samples_for(len(samples) // 3, points))
    growing = replace(config, forest_samples=most, pool=_POOL, candidates=_CANDIDATES)
    landmarks, nodes = grow_forests(
        samples.patches, samples.points, verdicts, readouts, plan, growing, rng, threads
    )
    leaves = all_leaves(samples.patches, samples.points, landmarks, nodes, threads)

    hinged = np.arange(rank) < _VERDICTS
    on_verdicts = _TWO_HANDS_PENALTY if examples.two_hands else _VERDICT_PENALTY
    penalties = np.where(hinged, on_verdicts, _ERROR_PENALTY) * len(samples) / weights
    solution = solve(leaves, _TESTS, targets, penalties, _EPOCHS, rng, threads, hinged)
    basis = np.zeros((rank, points + _VERDICTS))
    basis[_VERDICTS:, :points], basis[:_VERDICTS, points:] = axes, _SLOPE * np.eye(_VERDICTS)
    return quantise(landmarks, nodes, solution, basis, np.pad(usual.astype(float), (0, _VERDICTS)))


def scale_errors(cascade: Cascade, factor: float) -> Cascade:
    """The cascade with its expected errors multiplied by `factor`."""
    assert cascade.judge
    scales, bias = cascade.judge.scales.copy(), cascade.judge.bias.copy()
    scales[_VERDICTS:] *= factor**0.25
    bias[: len(cascade.mean)] *= factor**0.25
    return replace(cascade, judge=replace(cascade.judge, scales=scales, bias=bias))


def _point_errors(examples: Examples) -> np.ndarray:
    """(N, L) of the labelled examples, in patch pixels. A guessed point gets its shape's mean."""
    samples, count = examples.samples, examples.labelled
    misses = (samples.truth[:count] - samples.points[:count])[:, : 2 * samples.landmarks]
    errors, guessed = abs(to_complex(misses.reshape(count, -1, 2))), samples.guessed[:count]
    others = (errors * ~guessed).sum(axis=1) / np.maximum((~guessed).sum(axis=1), 1)
    np.copyto(errors, others[:, None], where=guessed)
    return errors

"""Training one stage: forests give the local binary features, and one regression gives the move."""

from collections.abc import Iterable

import numpy as np

from lbf.errors import InputError
from lbf.parameters.cascade import Stage
from lbf.training.config import Config, PhasePlan
from lbf.training.landmarks.samples import Samples
from lbf.training.trees.forest import ForestPlan, all_leaves, grow_forests
from lbf.training.trees.regression import apply, even_choice, principal_axes, quantise, solve

_PENALTY_TREES = 128  # `Config.penalty` is stated for so many trees


def replay(samples: Samples, stages: Iterable[Stage], threads: int | None) -> None:
    """Move the samples by stages that are already trained."""
    for stage in stages:
        leaves = all_leaves(samples.patches, samples.points, stage.landmarks, stage.nodes, threads)
        apply(stage, leaves, samples.points, threads)


def train_stage(
    samples: Samples,
    plan: PhasePlan,
    radius: float,
    config: Config,
    rng: np.random.Generator,
    threads: int | None,
) -> Stage:
    """Learn a stage whose tests reach `radius` patch pixels, and move the samples by it."""
    residuals = samples.residuals()
    weights = _robust_weights(residuals, config.robust)
    bias = np.einsum("ij,i->j", residuals, weights[:, 0]) / len(residuals)
    residuals -= bias
    # The moves are learned along their principal axes alone.
    some = even_choice(len(residuals))
    basis = principal_axes(residuals[some] * weights[some], plan.rank)
    targets = residuals @ basis.T
    del residuals

    readouts = np.ascontiguousarray(basis.reshape(-1, samples.landmarks, 2).transpose(1, 0, 2))
    forests = ForestPlan(plan.trees, plan.tests, radius)
    patches, points = samples.patches, samples.points
    landmarks, nodes = grow_forests(
        patches, points, targets * weights, readouts, forests, config, rng, threads
    )
    leaves = all_leaves(patches, points, landmarks, nodes, threads)

    penalties = config.penalty * len(samples) / weights * (plan.trees / _PENALTY_TREES) ** 0.5
    solution = solve(leaves, plan.tests, targets, penalties, config.epochs, rng, threads)
    stage = quantise(landmarks, nodes, config.rate * solution, basis, bias)
    apply(stage, leaves, points, threads)
    return stage


def _robust_weights(residuals: np.ndarray, power: float) -> np.ndarray:
    """(N, 1) with a mean of 1. Errors are judged by their length, not by its square, so large
    residuals weigh less. Those under half of the median weigh no more than that would."""
    lengths = np.sqrt(np.einsum("ij,ij->i", residuals, residuals))
    if not np.isfinite(lengths).all():
        raise InputError(
            "training diverged: the settings distort the shapes or the starts too much"
        )
    usual = max(np.median(lengths), np.float32(1e-9))
    weights = (usual / np.maximum(lengths, usual / 2 + 1e-9)) ** power
    return (weights / weights.mean())[:, None]

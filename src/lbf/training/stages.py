"""Training one stage."""

from collections.abc import Iterable

import numpy as np

from lbf.cores import slices, spread
from lbf.model.cascade import Stage
from lbf.model.patches import find_leaves
from lbf.training.config import Config, PhasePlan
from lbf.training.forest import grow_forests
from lbf.training.regression import apply, principal_axes, quantise, solve
from lbf.training.samples import Samples


def all_leaves(
    samples: Samples, landmarks: np.ndarray, nodes: np.ndarray, threads: int | None
) -> np.ndarray:
    leaves = np.empty((len(samples), len(nodes)), np.uint8)

    def fill(part: slice) -> None:
        leaves[part] = find_leaves(samples.patches[part], samples.points[part], landmarks, nodes)

    spread(fill, slices(len(samples), 4096), threads)
    return leaves


def replay(samples: Samples, stages: Iterable[Stage], threads: int | None) -> None:
    """Move the samples by stages that are already trained."""
    for stage in stages:
        apply(
            stage,
            all_leaves(samples, stage.landmarks, stage.nodes, threads),
            samples.points,
            threads,
        )


def train_stage(
    samples: Samples,
    count: int,
    plan: PhasePlan,
    radius: float,
    config: Config,
    rng: np.random.Generator,
    threads: int | None,
) -> Stage:
    """Learn a stage for shapes of `count` points, and move the samples by it."""
    residuals = samples.residuals()
    lengths = np.sqrt(np.einsum("ij,ij->i", residuals, residuals))
    # Errors are judged by their length, not its square, so large residuals weigh less.
    weights = (
        np.median(lengths) / np.maximum(lengths, np.median(lengths) / 2 + 1e-9)
    ) ** config.robust
    weights = (weights / weights.mean())[:, None]
    bias = np.einsum("ij,i->j", residuals, weights[:, 0]) / len(residuals)
    residuals -= bias
    some = slice(None, None, len(residuals) // 20_000 + 1)
    basis = principal_axes(residuals[some] * weights[some], plan.rank)
    targets = residuals @ basis.T
    del residuals
    readouts = np.ascontiguousarray(basis.reshape(-1, count, 2).transpose(1, 0, 2))
    landmarks, nodes = grow_forests(
        samples.patches,
        samples.points,
        targets * weights,
        readouts,
        plan.trees,
        plan.tests,
        radius,
        config,
        rng,
        threads,
    )
    leaves = all_leaves(samples, landmarks, nodes, threads)
    penalties = config.penalty * len(samples) / weights * (plan.trees / 128) ** 0.5
    rows = solve(leaves, plan.tests, targets, penalties, config.epochs, rng, threads)
    stage = quantise(landmarks, nodes, config.rate * rows, basis, bias)
    apply(stage, leaves, samples.points, threads)
    return stage

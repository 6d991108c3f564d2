"""The global regression from a stage's leaves to its outputs."""

import numpy as np

from lbf.cores import parallel_map, slices
from lbf.kernels.constants import LANES
from lbf.kernels.steps import regress_leaves
from lbf.native.memory import aligned_floats, pad
from lbf.native.program import regression_arrays
from lbf.parameters.cascade import Stage
from lbf.training.trees.ridge_kernels import descend

_SNAPSHOTS = 8  # of the weights in each epoch after the first; their mean is the result
_AXES_SAMPLES = 20_000  # more do not change the principal axes


def even_choice(count: int) -> slice:
    """Enough of `count` samples to find their principal axes."""
    return slice(None, None, count // _AXES_SAMPLES + 1)


def principal_axes(residuals: np.ndarray, rank: int) -> np.ndarray:
    """The first `rank` axes (R, O) of centred `residuals` (N, O); zero where O runs out."""
    some = residuals[even_choice(len(residuals))].astype(np.float64)
    axes = np.linalg.eigh(some.T @ some)[1].T[::-1][:rank]
    return np.pad(axes, ((0, rank - len(axes)), (0, 0))).astype(np.float32)


def solve(
    leaves: np.ndarray,
    tests: int,
    targets: np.ndarray,
    penalties: np.ndarray,
    epochs: int,
    rng: np.random.Generator,
    threads: int | None,
    hinged: np.ndarray | None = None,
) -> np.ndarray:
    """Ridge weights (T, leaves, R) from `leaves` (N, T) to `targets` (N, R).

    `penalties` broadcasts to (N, R): the ridge penalty over each target's weight. Outputs that are
    `hinged` (R,) have targets of +1 or -1, and take the squared hinge loss.
    """
    (count, trees), rank = leaves.shape, targets.shape[1]
    orders = [rng.permutation(count) for _ in range(epochs)]
    runs = [orders[0], *(run for order in orders[1:] for run in np.array_split(order, _SNAPSHOTS))]
    penalties = np.broadcast_to(penalties, targets.shape)
    sided = np.zeros(rank, np.float32) if hinged is None else hinged.astype(np.float32)

    def block(columns: slice) -> np.ndarray:
        wanted, costs = (pad(each[:, columns].astype(np.float32)) for each in (targets, penalties))
        weights = aligned_floats(((trees << tests) * LANES,))
        duals, summed = np.zeros_like(wanted), np.zeros_like(weights)
        for i, run in enumerate(runs):
            descend(leaves, tests, wanted, costs, pad(sided[columns]), run, duals, weights)
            summed += weights if i else 0
        return summed.reshape(trees, -1, LANES) / (len(runs) - 1)

    return np.concatenate(parallel_map(block, slices(rank, LANES), threads), axis=2)[..., :rank]


def quantise(
    landmarks: np.ndarray,
    nodes: np.ndarray,
    weights: np.ndarray,
    basis: np.ndarray,
    bias: np.ndarray,
) -> Stage:
    """A stage with `weights` (T, leaves, R) and `basis` (R, O) in int8.

    Each tree's weights are centred first, and what that takes from them goes into the bias.
    """
    middles = (weights.max(axis=1, keepdims=True) + weights.min(axis=1, keepdims=True)) / 2
    weights, bias = weights - middles, bias + middles.sum(axis=(0, 1)) @ basis
    weight_unit = np.maximum(abs(weights).max(axis=(0, 1)), 1e-20) / 127
    basis_unit = np.maximum(abs(basis).max(axis=1), 1e-10) / 127
    whole, axes = np.rint(weights / weight_unit), np.rint(basis / basis_unit[:, None])
    scales = (weight_unit * basis_unit).astype(np.float32)
    return Stage(
        landmarks,
        nodes,
        whole.astype(np.int8),
        scales,
        axes.astype(np.int8, order="C"),
        bias.astype(np.float32),
    )


def apply(stage: Stage, leaves: np.ndarray, result: np.ndarray, threads: int | None) -> None:
    """Add a stage's outputs for `leaves` to `result` (N, outputs padded), as a fit does."""
    arrays, bias = regression_arrays(stage), pad(stage.bias)

    def add(part: slice) -> None:
        result[part] += bias
        regress_leaves(leaves[part], stage.tests, *arrays, result[part])

    parallel_map(add, slices(len(leaves), 8192), threads)

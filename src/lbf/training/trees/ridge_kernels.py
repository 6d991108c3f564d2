"""Dual coordinate descent for a ridge regression on leaf indicators, 16 outputs at a time."""

import numpy as np
from numpy import float32

from lbf.kernels.constants import LANES
from lbf.kernels.jit import kernel
from lbf.kernels.pointers import at, pointer, prefetch
from lbf.kernels.simd import load, maximum, splat, store, where


@kernel
def descend(
    leaves: np.ndarray,
    tests: int,
    targets: np.ndarray,
    penalties: np.ndarray,
    hinged: np.ndarray,
    order: np.ndarray,
    duals: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Visit the samples in `order`, each time solving exactly for that sample's dual variables.

    leaves: (N, T) uint8. targets, duals: (N, 16) float32. weights: (T << tests, 16) float32.
    penalties: (N, 16) the ridge penalty over each target's weight.
    hinged: (16,) 1 where overshooting a target of +1 or -1 is free: the squared hinge loss.
    """
    trees, table = leaves.shape[1], pointer(weights)
    one_sided = load(pointer(hinged), 0, LANES) > 0
    for k in range(len(order)):
        n, soon = order[k], order[min(k + 2, len(order) - 1)]
        for t in range(0, trees, 64):
            prefetch(pointer(leaves), soon * trees + t)
        prefetch(pointer(targets), soon * LANES)
        prefetch(pointer(penalties), soon * LANES)
        prefetch(pointer(duals), soon * LANES)
        lit = at(pointer(leaves), n * trees)
        even = odd = splat(0, float32, LANES)
        for t in range(0, trees, 2):
            even += load(table, ((t << tests) + lit[t]) * LANES, LANES)
            odd += load(table, ((t + 1 << tests) + lit[t + 1]) * LANES, LANES)
        target, dual = (
            load(pointer(targets), n * LANES, LANES),
            load(pointer(duals), n * LANES, LANES),
        )
        penalty = load(pointer(penalties), n * LANES, LANES)
        moved = dual + (target - even - odd - dual * penalty) / (penalty + trees)
        moved = where(one_sided, maximum(moved * target, 0) * target, moved)
        store(pointer(duals), n * LANES, moved)
        step = moved - dual
        for t in range(trees):
            place = ((t << tests) + lit[t]) * LANES
            store(table, place, load(table, place, LANES) + step)

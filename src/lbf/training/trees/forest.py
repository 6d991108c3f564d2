"""Growing a stage's trees, each around one landmark.

Reading a pixel costs far more than comparing two. So a pool of random pixels about each landmark is
read once for all samples, and every candidate test is a pair from that pool.
"""

from typing import NamedTuple

import numpy as np

from lbf.cores import parallel_map, slices
from lbf.kernels.constants import CHANNELS, REACH
from lbf.kernels.nodes import pack_nodes, pack_pixels
from lbf.native.memory import pad
from lbf.stepwise.patches import find_leaves, read_pixels
from lbf.training.config import Config
from lbf.training.trees.split_kernels import (
    BLOCK,
    SPLIT,
    grow_scratch,
    grow_tree,
    pool_leaves,
    subtract_leaf_means,
)

_CROSS = 0.5  # the share of candidates whose two pixels have their channels drawn apart
_CENTRING = 0.6  # the power of a uniform number that is a pixel's distance; 0.5 would be even
_SPLIT_DAMPING = 20.0  # samples that are added to each side, against splits that set a few apart
_LEAF_DAMPING = 200  # likewise for a leaf's mean in boosting: one in so many samples
_TARGET_SPREAD = 40  # targets become int8, with this root mean square: they clip past three times
_ROUND = 16  # trees that grow side by side, on the same residuals
_PATCHES_PER_TASK = 1024  # a few milliseconds of work


class ForestPlan(NamedTuple):
    trees: int  # over all landmarks
    tests: int  # from a tree's root to a leaf
    radius: float  # of the tests' pixels, in patch pixels


def draw_pools(count: int, per_channel: int, radius: float, rng: np.random.Generator) -> np.ndarray:
    """`count` pools of packed pixels within `radius`, (count, channels * per_channel)."""
    shape = (count, CHANNELS, per_channel)
    distances = min(radius, REACH - 1) * rng.random(shape) ** _CENTRING
    offsets = distances * np.exp(2j * np.pi * rng.random(shape))
    x, y = np.rint([offsets.real, offsets.imag]).astype(np.int32)
    return pack_pixels(x, y, np.arange(CHANNELS)[:, None]).reshape(count, -1)


def read_pools(
    patches: np.ndarray,
    points: np.ndarray,
    chosen: np.ndarray,
    landmarks: np.ndarray,
    pools: np.ndarray,
    threads: int | None,
) -> np.ndarray:
    """The values (K, N, P) of `pools` (K, P) about `landmarks` (K,), in the N `chosen` patches."""
    values = np.empty((len(pools), len(chosen), pools.shape[1]), np.uint8)

    def read(part: slice) -> None:
        read_pixels(patches, points, chosen[part], landmarks, pools, values, part.start)

    parallel_map(read, slices(len(chosen), _PATCHES_PER_TASK), threads)
    return values


def all_leaves(
    patches: np.ndarray,
    points: np.ndarray,
    landmarks: np.ndarray,
    nodes: np.ndarray,
    threads: int | None,
) -> np.ndarray:
    """`find_leaves` on all cores."""
    leaves = np.empty((len(patches), len(nodes)), np.uint8)

    def fill(part: slice) -> None:
        leaves[part] = find_leaves(patches[part], points[part], landmarks, nodes)

    parallel_map(fill, slices(len(patches), 4 * _PATCHES_PER_TASK), threads)
    return leaves


def grow(
    pool: np.ndarray,
    values: np.ndarray,
    targets: np.ndarray,
    members: np.ndarray,
    tests: int,
    config: Config,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """One tree for `targets` (N, 2), from the `members` of the `values` (N, P) of a `pool` (P,).

    Returns its packed nodes and the leaf of each of the N samples.
    """
    # A node's candidates come in blocks: two runs of the pool, each within one channel.
    shape, per_channel = (2**tests - 1, -(-config.candidates // BLOCK)), len(pool) // CHANNELS
    channels = rng.integers(CHANNELS, size=(*shape, 2))
    channels = np.where(rng.random((*shape, 1)) < _CROSS, channels, channels[..., :1])
    choices = per_channel - BLOCK + 1
    first = rng.integers(choices, size=shape)
    second = (first + rng.integers(1, choices, size=shape)) % choices
    blocks = (channels * per_channel + np.stack([first, second], axis=-1)).astype(np.int32)
    draws = rng.integers(1 << 16, size=(*shape, BLOCK), dtype=np.uint16)

    unit = _TARGET_SPREAD / max(np.sqrt(np.square(targets).mean()), 1e-12)
    whole = np.rint(targets * unit).clip(-127, 127).astype(np.int16, order="C")
    splits, leaves = np.empty(shape[0], SPLIT), np.empty(len(values), np.uint8)
    grow_tree(
        values,
        whole,
        members.astype(np.int32),
        blocks,
        draws,
        config.node_samples,
        _SPLIT_DAMPING,
        *grow_scratch(*shape, len(members)),
        splits,
    )
    pool_leaves(values, splits, leaves)
    return pack_nodes(pool[splits["first"]], pool[splits["second"]], splits["threshold"]), leaves


def grow_forests(
    patches: np.ndarray,
    points: np.ndarray,
    residuals: np.ndarray,
    readouts: np.ndarray,
    plan: ForestPlan,
    config: Config,
    rng: np.random.Generator,
    threads: int | None,
) -> tuple[np.ndarray, np.ndarray]:
    """The landmarks (T,) and nodes (T, nodes) of a stage.

    Landmark l's trees predict `residuals` (N, R) @ readouts[l] (R, 2), less what earlier trees
    have explained.
    """
    landmarks = rng.permutation(len(readouts))[: plan.trees].astype(np.int32)
    count = config.forest_samples | 1  # odd, so that the pools share no cache sets
    chosen = np.sort(rng.permutation(len(patches))[:count])
    pools = draw_pools(len(landmarks), config.pool, plan.radius, rng)
    values = read_pools(patches, points, chosen, landmarks, pools, threads)
    rank, unexplained = residuals.shape[1], pad(residuals[chosen])
    generators = rng.spawn(plan.trees)

    def grow_one(tree: int) -> tuple[np.ndarray, np.ndarray]:
        k, own = tree % len(landmarks), generators[tree]
        members = own.permutation(len(chosen))[: int(config.bag * len(chosen)) + 1]
        targets = unexplained[:, :rank] @ readouts[landmarks[k]]
        return grow(pools[k], values[k], targets, members, plan.tests, config, own)

    nodes: list[np.ndarray] = []
    means = np.empty((2**plan.tests, unexplained.shape[1]), np.float32)
    counts, damping = np.empty(len(means), np.float32), len(chosen) / _LEAF_DAMPING
    for batch in slices(plan.trees, _ROUND):
        grown, leaves = zip(*parallel_map(grow_one, range(plan.trees)[batch], threads), strict=True)
        nodes += grown
        if rate := float(config.boosting):
            subtract_leaf_means(np.stack(leaves), rate, damping, means, counts, unexplained)
    return np.resize(landmarks, plan.trees), np.stack(nodes)

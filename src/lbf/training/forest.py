"""Growing a stage's trees, each around one landmark."""

import numpy as np

from lbf.cores import slices, spread
from lbf.kernels.channels import CHANNELS
from lbf.kernels.splits import BLOCK, grow_tree, pool_leaves, subtract_leaf_means
from lbf.kernels.trees import REACH, pack_nodes, pack_pixels
from lbf.model.cascade import pad
from lbf.model.patches import read_pools
from lbf.training.config import Config

_CROSS = 0.5  # the share of candidates whose two pixels have their channels drawn apart
_DAMPING = 20.0
_ROUND = 16  # trees that grow side by side, on the same residuals


def draw_pixels(
    count: int, per_channel: int, radius: float, rng: np.random.Generator
) -> np.ndarray:
    """`count` pools of packed pixels within `radius`, (count, channels * per_channel)."""
    shape = (count, CHANNELS, per_channel)
    offsets = (
        min(radius, REACH - 1) * rng.random(shape) ** 0.6 * np.exp(2j * np.pi * rng.random(shape))
    )
    x, y = np.rint([offsets.real, offsets.imag]).astype(np.int32)
    return pack_pixels(x, y, np.arange(CHANNELS)[:, None]).reshape(count, -1)


def fill_pools(
    patches: np.ndarray,
    points: np.ndarray,
    chosen: np.ndarray,
    landmarks: np.ndarray,
    pixels: np.ndarray,
    pools: np.ndarray,
    threads: int | None,
) -> None:
    """`read_pools` on all cores."""

    def read(part: slice) -> None:
        read_pools(patches, points, chosen[part], landmarks, pixels, pools, part.start)

    spread(read, slices(len(chosen), 1024), threads)


def grow(
    pool: np.ndarray,
    pixels: np.ndarray,
    targets: np.ndarray,
    members: np.ndarray,
    tests: int,
    config: Config,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """One tree for `targets` (N, 2), from the `members` of `pool` (N, P), read at `pixels` (P,).

    Returns its packed nodes and the leaf of each of the pool's samples.
    """
    shape, per_channel = (2**tests - 1, -(-config.candidates // BLOCK)), len(pixels) // CHANNELS
    channels = rng.integers(CHANNELS, size=(*shape, 2))
    channels = np.where(rng.random((*shape, 1)) < _CROSS, channels, channels[..., :1])
    choices = per_channel - BLOCK + 1
    first = rng.integers(choices, size=shape)
    second = (first + rng.integers(1, choices, size=shape)) % choices
    blocks = (channels * per_channel + np.stack([first, second], axis=-1)).astype(np.int32)
    draws = rng.integers(1 << 16, size=(*shape, BLOCK), dtype=np.uint16)
    unit = 40 / max(np.sqrt(np.square(targets).mean()), 1e-12)
    whole = np.rint(targets * unit).clip(-127, 127).astype(np.int16, order="C")
    splits, leaves = np.empty((shape[0], 3), np.int32), np.empty(len(pool), np.uint8)
    grow_tree(
        pool, whole, members.astype(np.int32), blocks, draws, config.node_samples, _DAMPING, splits
    )
    pool_leaves(pool, splits, leaves)
    return pack_nodes(pixels[splits[:, 0]], pixels[splits[:, 1]], splits[:, 2]), leaves


def grow_forests(
    patches: np.ndarray,
    points: np.ndarray,
    residuals: np.ndarray,
    readouts: np.ndarray,
    trees: int,
    tests: int,
    radius: float,
    config: Config,
    rng: np.random.Generator,
    threads: int | None,
) -> tuple[np.ndarray, np.ndarray]:
    """The landmarks (T,) and nodes (T, nodes) of a stage.

    Landmark l's trees predict `residuals` (N, R) @ readouts[l] (R, 2), less what earlier trees
    have explained.
    """
    used = rng.permutation(len(readouts))[:trees].astype(np.int32)
    count = config.forest_samples | 1  # odd, so that the pools share no cache sets
    chosen = np.sort(rng.permutation(len(patches))[:count])
    pixels = draw_pixels(len(used), config.pool, radius, rng)
    pools = np.empty((len(used), len(chosen), pixels.shape[1]), np.uint8)
    fill_pools(patches, points, chosen, used, pixels, pools, threads)
    rank, left = residuals.shape[1], pad(residuals[chosen])
    seeds = rng.spawn(trees)

    def one(tree: int) -> tuple[np.ndarray, np.ndarray]:
        k = tree % len(used)
        members = seeds[tree].permutation(len(chosen))[: int(config.bag * len(chosen)) + 1]
        targets = left[:, :rank] @ readouts[used[k]]
        return grow(pools[k], pixels[k], targets, members, tests, config, seeds[tree])

    nodes: list[np.ndarray] = []
    for first in range(0, trees, _ROUND):
        grown, leaves = zip(
            *spread(one, range(first, min(first + _ROUND, trees)), threads), strict=True
        )
        nodes += grown
        if config.boosting:
            subtract_leaf_means(
                np.stack(leaves), 2**tests, float(config.boosting), len(chosen) / 200, left
            )
    return np.resize(used, trees), np.stack(nodes)

"""Training the detector: boosted trees, retrained in rounds on the background that fools them."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from lbf.cores import parallel_map
from lbf.kernels.constants import LANES, REACH, TESTS
from lbf.parameters.detector import TreeDetector
from lbf.stepwise.patches import find_leaves, flatten
from lbf.stepwise.scanner import Scanner
from lbf.training.config import Config
from lbf.training.data.objects import Objects
from lbf.training.data.scenes import Scene
from lbf.training.detector.windows import (
    CENTRE,
    cut_windows,
    false_alarms,
    object_windows,
    random_places,
)
from lbf.training.trees.forest import draw_pools, grow, read_pools

_ROUNDS = 16, 4, 2, 1  # each has one in so many of the trees: early ones only mine background
# Whatever the settings ask, so that training stays under 4 GB: windows of objects, which take up to
# 20 kB each with their background, and the draws that a tree grows on.
_MOST_WINDOWS, _MOST_DRAWS = 120_000, 1_000_000
_UNIT = 64  # a vote of 1, as an integer
_FULL_UNIT_TREES = 1024  # more trees get a smaller unit, or their sum would overflow int16
_RATE = 0.35  # shrinks each vote, so that later trees still have something to learn
_CANDIDATES = 2048  # every window meets the first trees, so they are chosen with care
_POOLS = 4  # that serve 16 trees, before new ones are drawn
_MOST_LOG_WEIGHT = 1.5  # keeps a few mislabelled windows from taking over
_LEAST_LOG_WEIGHT = -600  # keeps the weights from all becoming 0
_LEAF_DAMPING = 1e-3  # of all weight, against large votes from nearly empty leaves
# The shares of new objects' windows that the last threshold, and each one before it, can reject.
# An object has several windows, so it is lost far less often.
_LOST, _LOST_EARLY = 0.05, 0.015
_SPARE_FROM, _SPARED = 100, 10  # from so many objects on, one in ten only sets the thresholds
# With N objects, thresholds fall by 150 / N standard deviations, at most 4: a few objects say
# little of how low the next one can go.
_SLACK, _MOST_SLACK = 150, 4
_CHECKED_SCENES, _ALARMS_PER_SCENE = 300, 200  # enough to count false alarms to a few percent


def boost_detector(
    objects: Objects,
    scenes: Sequence[Scene],
    scale: float,
    min_size: float,
    mirrored: bool,
    config: Config,
    rng: np.random.Generator,
    threads: int | None,
    advance: Callable[[float], None],
) -> TreeDetector:
    """A detector for `objects`, which are `scale` pixels in size in its window.

    If they are `mirrored`, their second half mirrors the first. `advance` hears the share done.
    """
    count, distinct = min(config.detector_samples, _MOST_WINDOWS), len(objects) // (1 + mirrored)
    spare = distinct >= _SPARE_FROM
    unseen = rng.permutation(distinct) % _SPARED == 0 if spare else np.ones(distinct, bool)
    unseen = np.tile(unseen, 1 + mirrored)
    shown = object_windows(objects, ~unseen if spare else unseen, count, scale, rng, threads)
    checks = object_windows(objects, unseen, count // 8, scale, rng, threads)
    rounds = [max(config.detector_trees // share // LANES, 1) * LANES for share in _ROUNDS]
    slack = min(_SLACK / distinct, _MOST_SLACK)
    background, scanner = shown[:0], None
    for trees in rounds:
        mined = _mine(scenes, scanner, scale, count // 2, rng, threads)
        background = np.concatenate([background, mined])
        nodes, votes = _boost(shown, background, trees, config, rng, threads)
        detector = TreeDetector(
            nodes, votes, _thresholds(checks, nodes, votes, slack), scale, min_size
        )
        scanner = Scanner(detector)
        advance(min(2 * trees / sum(rounds), 1))
    return detector


def limit_alarms(
    detector: TreeDetector,
    scenes: Sequence[Scene],
    per_scene: float,
    rng: np.random.Generator,
    threads: int | None,
) -> TreeDetector:
    """Raise the thresholds until the scenes give no more false alarms than `per_scene` each."""
    scanner, tasks = Scanner(detector), list(zip(scenes, rng.spawn(len(scenes)), strict=True))
    tasks = tasks[:: len(scenes) // _CHECKED_SCENES + 1]

    def votes_in(task: tuple[Scene, np.random.Generator]) -> np.ndarray:
        scene, own = task
        return false_alarms(scene, scanner, _ALARMS_PER_SCENE, own).votes

    votes = np.sort(np.concatenate(parallel_map(votes_in, tasks, threads)))[::-1]
    allowed, thresholds = int(per_scene * len(tasks)), detector.thresholds
    rise = max(votes[allowed] - thresholds[-1], 0) if len(votes) > allowed else 0
    # Windows that end so high are high early too, so the thresholds before can follow most of the
    # way. That saves a third of the scan's time.
    ramp = np.append(0.8 * np.linspace(0, 1, len(thresholds) - 1) ** 0.35, 1)
    return replace(detector, thresholds=(thresholds + rise * ramp).astype(np.int16))


def _mine(
    scenes: Sequence[Scene],
    scanner: Scanner | None,
    scale: float,
    count: int,
    rng: np.random.Generator,
    threads: int | None,
) -> np.ndarray:
    """About `count` background windows: a scanner's false alarms, or random ones without one."""
    per_pixel = count / sum(scene.pixels.size for scene in scenes)

    def mine(task: tuple[Scene, np.random.Generator]) -> np.ndarray:
        scene, own = task
        most = int(per_pixel * scene.pixels.size + 1)
        if scanner:
            return cut_windows(
                scene.image, false_alarms(scene, scanner, 2 * most, own).poses, scale
            )
        return cut_windows(scene.image, random_places(scene, most, own), scale)

    tasks = zip(scenes, rng.spawn(len(scenes)), strict=True)
    windows = np.concatenate(parallel_map(mine, tasks, threads))
    return windows[rng.permutation(len(windows))[:count]]


def _boost(
    objects: np.ndarray,
    background: np.ndarray,
    trees: int,
    config: Config,
    rng: np.random.Generator,
    threads: int | None,
) -> tuple[np.ndarray, np.ndarray]:
    """Gentle AdaBoost. Each tree grows on a draw by weight, and votes by all of the weight."""
    windows = np.concatenate([objects, background])
    count, config = len(windows), replace(config, candidates=_CANDIDATES)
    labels = np.where(np.arange(count) < len(objects), 1.0, -1.0)
    targets = np.column_stack([labels, np.zeros(count)])
    prior = np.where(labels > 0, 1 / len(objects), 1 / max(len(background), 1))
    # A window has one landmark, its centre.
    centres, landmarks = flatten(np.full((count, 1), CENTRE)), np.zeros(_POOLS, np.int32)
    drawn, unit = min(config.node_samples, _MOST_DRAWS), _UNIT * min(_FULL_UNIT_TREES / trees, 1)
    sums, nodes, votes = np.zeros(count), [], []
    for tree in range(trees):
        if tree % LANES == 0:
            pools = draw_pools(_POOLS, 2 * config.pool, REACH, rng)
            values = read_pools(windows, centres, np.arange(count), landmarks, pools, threads)
        weights = prior * np.exp(np.clip(-labels * sums, _LEAST_LOG_WEIGHT, _MOST_LOG_WEIGHT))
        cumulative = np.cumsum(weights)
        draws = (np.arange(drawn) + rng.random()) / drawn
        members = rng.permutation(np.searchsorted(cumulative, draws * cumulative[-1]))
        k = tree % _POOLS
        tests, leaves = grow(pools[k], values[k], targets, members, TESTS, config, rng)
        pull, mass = (np.bincount(leaves, each, 2**TESTS) for each in (weights * labels, weights))
        vote = np.rint(unit * _RATE * pull / (mass + _LEAF_DAMPING * cumulative[-1]))
        sums += vote[leaves] / unit
        nodes.append(tests)
        votes.append(vote)
    return np.stack(nodes), np.array(votes, np.int16)


def _thresholds(
    objects: np.ndarray, nodes: np.ndarray, votes: np.ndarray, slack: float
) -> np.ndarray:
    """After each tree, a sum that nearly all passing windows exceed, less `slack` deviations."""
    centres = flatten(np.full((len(objects), 1), CENTRE))
    leaves = find_leaves(objects, centres, np.zeros(len(nodes), np.int32), nodes)
    sums = votes[np.arange(len(nodes)), leaves].cumsum(axis=1)
    passing = sums[sums[:, -1] >= np.quantile(sums[:, -1], _LOST)]
    lowest = np.quantile(passing, _LOST_EARLY, axis=0)
    return (lowest - slack * sums.std(axis=0) - 1).astype(np.int16)

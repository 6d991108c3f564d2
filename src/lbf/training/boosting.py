"""Training the detector: boosted trees, retrained in rounds on the background that fools them."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from lbf.cores import spread
from lbf.kernels.channels import CHANNELS
from lbf.kernels.scan import TESTS
from lbf.kernels.simd import LANES
from lbf.model.detector import Detector
from lbf.model.patches import find_leaves, flatten
from lbf.training.config import Config
from lbf.training.forest import draw_pixels, fill_pools, grow
from lbf.training.scenes import Scene
from lbf.training.windows import (
    CENTRE,
    Objects,
    cut_windows,
    false_alarms,
    object_windows,
    random_places,
)

_UNIT = 64  # a vote of 1, as an integer
_RATE = 0.35
_RADIUS = 15
# The shares of new objects' windows that the last floor, and each one before it, can reject.
# An object has several windows, so it is lost far less often.
_LOST, _LOST_EARLY = 0.05, 0.015


def train_detector(
    objects: Objects,
    scenes: Sequence[Scene],
    scale: float,
    min_size: float,
    mirror: bool,
    config: Config,
    rng: np.random.Generator,
    threads: int | None,
    advance: Callable[[float], None],
) -> Detector:
    """A detector for `objects`, which are `scale` pixels in size in its window.

    With `mirror`, their second half mirrors the first. `advance` hears the share done.
    """
    count, known = config.detector_samples, len(objects.jobs) // (1 + mirror)
    # Floors are set on objects that the trees have not seen, where there are enough to spare.
    unseen = rng.permutation(known) % 10 == 0 if known >= 100 else np.ones(known, bool)
    unseen = np.tile(unseen, 1 + mirror)
    seen = ~unseen | unseen.all()
    shown, checks = (
        object_windows(objects, some, size, scale, rng, threads)
        for some, size in ((seen, count), (unseen, count // 8))
    )
    rounds = [max(config.detector_trees // share // LANES, 1) * LANES for share in (16, 4, 2, 1)]
    slack = min(150 / known, 4)  # few objects say little of how low the next one can go
    background, detector = shown[:0], None
    for trees in rounds:
        background = np.concatenate(
            [background, _mine(scenes, detector, scale, count // 2, rng, threads)]
        )
        nodes, votes = _boost(shown, background, trees, config, rng, threads)
        detector = Detector(nodes, votes, _floors(checks, nodes, votes, slack), scale, min_size)
        advance(min(2 * trees / sum(rounds), 1))
    assert detector is not None
    return detector


def _mine(
    scenes: Sequence[Scene],
    detector: Detector | None,
    scale: float,
    count: int,
    rng: np.random.Generator,
    threads: int | None,
) -> np.ndarray:
    """About `count` background windows: the detector's false alarms, or random ones without it."""
    per_pixel = count / sum(scene.image.size for scene in scenes)

    def mine(task: tuple[Scene, np.random.Generator]) -> np.ndarray:
        scene, own = task
        most = int(per_pixel * scene.image.size + 1)
        a, t = (
            false_alarms(scene, detector, 2 * most, own)
            if detector
            else random_places(scene, most, own)
        )[:2]
        return cut_windows(scene.job.repeat(len(a), axis=0), a, t, scale)

    windows = np.concatenate(
        spread(mine, zip(scenes, rng.spawn(len(scenes)), strict=True), threads)
    )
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
    count = len(windows)
    labels = np.where(np.arange(count) < len(objects), 1.0, -1.0)
    targets = np.column_stack([labels, np.zeros(count)])
    prior = np.where(labels > 0, 1 / len(objects), 1 / max(len(background), 1))
    points, everyone = flatten(np.full((count, 1), CENTRE)), np.arange(count)
    sums, nodes, votes = np.zeros(count), [], []
    anchors = np.zeros(4, np.int32)  # each pool serves several trees
    pools = np.empty((len(anchors), count, 2 * config.pool * CHANNELS), np.uint8)
    for tree in range(trees):
        if tree % LANES == 0:
            pixels = draw_pixels(len(anchors), 2 * config.pool, _RADIUS, rng)
            fill_pools(windows, points, everyone, anchors, pixels, pools, threads)
        # The cap keeps a few mislabelled windows from taking over.
        weights = prior * np.exp(np.minimum(-labels * sums, 1.5))
        cumulative = np.cumsum(weights)
        draws = (np.arange(config.node_samples) + rng.random()) / config.node_samples
        members = rng.permutation(np.searchsorted(cumulative, draws * cumulative[-1]))
        k = tree % len(anchors)
        tests, leaves = grow(
            pools[k], pixels[k], targets, members, TESTS, replace(config, candidates=2048), rng
        )
        pull, mass = (np.bincount(leaves, each, 2**TESTS) for each in (weights * labels, weights))
        vote = np.rint(_UNIT * _RATE * pull / (mass + 1e-3 * cumulative[-1]))
        sums += vote[leaves] / _UNIT
        nodes.append(tests)
        votes.append(vote)
    return np.stack(nodes), np.array(votes, np.int16)


def _floors(objects: np.ndarray, nodes: np.ndarray, votes: np.ndarray, slack: float) -> np.ndarray:
    """After each tree, a sum that nearly all passing windows exceed, less `slack` deviations."""
    points = flatten(np.full((len(objects), 1), CENTRE))
    leaves = find_leaves(objects, points, np.zeros(len(nodes), np.int32), nodes)
    sums = votes[np.arange(len(nodes)), leaves].cumsum(axis=1)
    passing = sums[sums[:, -1] >= np.quantile(sums[:, -1], _LOST)]
    return (np.quantile(passing, _LOST_EARLY, axis=0) - slack * sums.std(axis=0) - 1).astype(
        np.int16
    )


def limit_alarms(
    detector: Detector,
    scenes: Sequence[Scene],
    per_scene: float,
    rng: np.random.Generator,
    threads: int | None,
) -> Detector:
    """Raise the floors until the scenes give no more false alarms than `per_scene` each."""
    tasks = list(zip(scenes, rng.spawn(len(scenes)), strict=True))[:: len(scenes) // 300 + 1]
    found = spread(lambda task: false_alarms(task[0], detector, 200, task[1])[2], tasks, threads)
    sums, allowed = np.sort(np.concatenate(found))[::-1], int(per_scene * len(tasks))
    rise = max(sums[allowed] - detector.floors[-1], 0) if len(sums) > allowed else 0
    # Windows that end so high are high early too, so the floors before can follow.
    ramp = np.append(0.8 * np.linspace(0, 1, len(detector.floors) - 1) ** 0.35, 1)
    return replace(detector, floors=(detector.floors + rise * ramp).astype(np.int16))

"""Background for the networks: what fools the proposer, drawn more often the harder it is."""

from collections.abc import Sequence

import numpy as np

from lbf.cores import parallel_map
from lbf.geometry.similarity import Pose
from lbf.stepwise.network import NetworkRunner
from lbf.stepwise.pyramid import SearchRange, pyramid_tiles
from lbf.stepwise.suppression import strongest
from lbf.training.data.scenes import Scene
from lbf.training.detector.windows import random_places
from lbf.training.networks.batches import Places

_SMALLEST = 1.4, 3  # image pixels to a window pixel, at a search's finest level
_TURNED = 0.4  # the share of searches in a random direction: objects' windows are turned too
_LEAST_LOG_ODDS = -3.5  # far below what a search passes
# A window is drawn in proportion to the chance that the network last gave it, within these limits.
# The floor brings easy ones back for a check, and the cap keeps unmarked objects from taking over.
_EASIEST, _NEW, _HARDEST = 0.02, 0.2, 0.5


class Background:
    """A growing pool of windows that show no object."""

    def __init__(self, places: Places) -> None:
        self.places = places
        self._hardness = np.full(len(places), _NEW)

    def add(self, places: Places) -> None:
        self.places = Places.concatenate([self.places, places])
        self._hardness = np.append(self._hardness, np.full(len(places), _NEW))

    def draw(self, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        """Indices into `places`."""
        cumulative = np.cumsum(self._hardness)
        return np.searchsorted(cumulative, rng.random(shape) * cumulative[-1])

    def update(self, indices: np.ndarray, chances: np.ndarray) -> None:
        """Note the chances that windows got. Their past counts too, since their light varies."""
        self._hardness[indices] = ((self._hardness[indices] + 2 * chances) / 3).clip(
            _EASIEST, _HARDEST
        )


def mine(
    scenes: Sequence[Scene],
    proposer: NetworkRunner | None,
    count: int,
    rng: np.random.Generator,
    threads: int | None,
) -> Places:
    """About `count` background windows: those that `proposer` likes best, or else random ones."""
    per_pixel = count / sum(scene.pixels.size for scene in scenes)

    def mine_one(task: tuple[Scene, np.random.Generator]) -> Places:
        scene, own = task
        most = int(per_pixel * scene.pixels.size + 1)
        if proposer:
            poses = false_proposals(scene, proposer, most, own)
        else:
            poses = random_places(scene, most, own)
            poses = Pose(poses.axis * np.exp(2j * np.pi * own.random(len(poses))), poses.origin)
        return Places(scene.image[np.zeros(len(poses), int)], poses)

    tasks = zip(scenes, rng.spawn(len(scenes)), strict=True)
    return Places.concatenate(parallel_map(mine_one, tasks, threads))


def false_proposals(
    scene: Scene, proposer: NetworkRunner, most: int, rng: np.random.Generator
) -> Pose:
    """The `most` background windows that `proposer` likes best, at random sizes and roll."""
    smallest = proposer.tiling.scale * np.exp(rng.uniform(*np.log(_SMALLEST)))
    direction = np.exp(2j * np.pi * rng.random() * (rng.random() < _TURNED))
    width, height = scene.image.sides
    tiles = pyramid_tiles(
        width, height, proposer.tiling, SearchRange(smallest, np.inf, (direction,))
    )
    seen = proposer.scan(scene.image, tiles, _LEAST_LOG_ODDS)
    seen = seen[np.argsort(-seen.log_odds, kind="stable")[: 10 * most]]
    seen = seen[scene.image.holds(seen.poses.origin) & scene.is_background(seen.poses)]
    return seen.poses[strongest(seen.poses, seen.log_odds)[:most]]

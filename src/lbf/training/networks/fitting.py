"""Training the proposer and the verifier, in rounds between which new background is mined."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from lbf.cores import parallel_map
from lbf.geometry.layout import Cover
from lbf.geometry.similarity import Pose
from lbf.kernels.constants import FACINGS, LOG_ODDS, LOG_SIZE, ROLL, SHIFT_X, SHIFT_Y
from lbf.parameters.network import Network
from lbf.stepwise.network import NetworkRunner, probability
from lbf.training.data.objects import Objects
from lbf.training.data.scenes import Scene
from lbf.training.networks.batches import (
    Places,
    Tolerance,
    nudged,
    off_objects,
    on_objects,
    render_windows,
)
from lbf.training.networks.descent import LayerPlan, Muon, gradients, new_network
from lbf.training.networks.mining import Background, mine

log = logging.getLogger("lbf")


@dataclass(frozen=True)
class NetworkPlan:
    """A network's design. scale: the object's size in its window, which is half as large again.

    shard: the windows of one thread's share of a step. rate: the highest learning rate.
    """

    layers: tuple[LayerPlan, ...]
    scale: int
    tolerance: Tolerance
    shard: int
    rate: float


# It sees every window of the pyramid, so it has 1,000 multiplications for each pixel there. Its
# tolerance is half of the way to the next window, level and direction, and a little more.
PROPOSER = NetworkPlan(
    (LayerPlan(4, 2, 16), LayerPlan(3, 2, 32), LayerPlan(3, 1, 16), LayerPlan(3, 1, 32)),
    scale=16,
    tolerance=Tolerance(0.16, 0.22, np.radians(55)),
    shard=256,
    rate=0.008,
)
# It sees a few dozen windows of a photo, at 2 million multiplications each. Its tolerance covers
# what the proposer gets wrong, and other detectors' boxes.
VERIFIER = NetworkPlan(
    (
        LayerPlan(4, 2, 16),
        LayerPlan(3, 2, 32),
        LayerPlan(3, 1, 48),
        LayerPlan(3, 2, 64),
        LayerPlan(3, 1, 64),
        LayerPlan(2, 1, 64),
    ),
    scale=32,
    tolerance=Tolerance(0.22, 0.3, np.radians(50)),
    shard=128,
    rate=0.004,
)

_SHARDS = (
    2  # of a step. The number is fixed, so that the result is the same on any machine's cores.
)
_ON_OBJECTS, _OFF_OBJECTS = 3 / 8, 1 / 16  # shares of a batch; the rest is mined background
_ROUNDS, _ROUND_WINDOWS, _ROUND_SCENES = 16, 60_000, 800  # a round's mining takes a few seconds
_STEPS_PER_DRAW = 25  # after which background is drawn by its new hardness
_WARM_UP, _COOL_DOWN = 0.02, 0.8  # shares of the steps over which the rate rises and falls
# The loss of a pose is its error times this, turning quadratic below _POSE_NEAR.
_POSE_WEIGHT, _POSE_NEAR, _FACING_WEIGHT = 1.5, 0.05, 0.3


def train_network(
    plan: NetworkPlan,
    objects: Objects,
    scenes: Sequence[Scene],
    covers: Sequence[Cover],
    proposer: Network | None,
    windows: int,
    rng: np.random.Generator,
    threads: int | None,
    advance: Callable[[float], None],
) -> Network:
    """A network that has seen about so many `windows`.

    Its background is what fools `proposer` or, without one, what fools the network itself.
    `advance` hears the share that is done.
    """
    network = new_network(plan.layers, plan.scale, rng)
    trainer, optimiser = _Trainer(plan, network, objects, covers), Muon(network)
    draws = max(windows // (_SHARDS * plan.shard * _STEPS_PER_DRAW), 1)
    per_round, step = min(_ROUND_WINDOWS, windows // _ROUNDS + 1), 0
    background = Background(mine(scenes, None, per_round, rng, threads))
    for draw in range(draws):
        if (proposer or draw) and draw % -(-draws // _ROUNDS) == 0:
            some = [scenes[i] for i in rng.permutation(len(scenes))[:_ROUND_SCENES]]
            background.add(mine(some, NetworkRunner(proposer or network), per_round, rng, threads))
            # Parts of the objects, such as ears, can fool it too, and few scenes show them large.
            background.add(off_objects(objects.draw(per_round // 3, rng), rng))
        for indices in background.draw((_STEPS_PER_DRAW, _SHARDS, trainer.background), rng):
            tasks = [
                (background.places[each], own)
                for each, own in zip(indices, rng.spawn(_SHARDS), strict=True)
            ]
            found, chances = zip(*parallel_map(trainer.learn, tasks, threads), strict=True)
            step += 1
            done = step / (draws * _STEPS_PER_DRAW + 1)
            rate = plan.rate * min(done / _WARM_UP, 1, (1 - done) / _COOL_DOWN)
            optimiser.step([np.sum(each, axis=0) for each in zip(*found, strict=True)], rate)
            background.update(indices, np.array(chances))
        advance((draw + 1) / draws)
    return network


class _Trainer:
    """Makes one shard of a batch and finds its gradients."""

    def __init__(
        self, plan: NetworkPlan, network: Network, objects: Objects, covers: Sequence[Cover]
    ) -> None:
        self._plan, self._network, self._objects, self._covers = plan, network, objects, covers
        self._on, self._off = int(_ON_OBJECTS * plan.shard), int(_OFF_OBJECTS * plan.shard)
        self.background = plan.shard - self._on - self._off

    def learn(
        self, task: tuple[Places, np.random.Generator]
    ) -> tuple[list[np.ndarray], np.ndarray]:
        """The gradients, and the chance of an object that each background window got."""
        background, rng = task
        shown, missed = (self._objects.draw(count, rng) for count in (self._on, self._off))
        on = on_objects(shown, self._plan.tolerance, rng)
        places = Places.concatenate([on, off_objects(missed, rng), nudged(background, rng)])
        # Background gets covers too, where the objects have theirs.
        shapes = np.resize(on.poses.from_image(shown.shapes), (len(places), shown.shapes.shape[1]))
        windows = render_windows(places, shapes, self._covers, self._network, rng)
        truth = shown.poses.within(on.poses)
        found, outputs = gradients(
            self._network, windows, lambda said: _loss_slopes(said, shown, truth)
        )
        return found, probability(outputs[-len(background) :, LOG_ODDS])


def _loss_slopes(outputs: np.ndarray, shown: Objects, truth: Pose) -> np.ndarray:
    """Of the cross-entropies of the object and its facing, and of the Huber loss of its pose.

    The first windows are those on the objects `shown`, whose poses within them are `truth`.
    """
    count, slopes = len(shown), np.zeros_like(outputs)
    slopes[:, LOG_ODDS] = probability(outputs[:, LOG_ODDS]) - (np.arange(len(outputs)) < count)
    said, exact = outputs[:count], shown.exact
    wanted = {
        SHIFT_X: truth.origin.real,
        SHIFT_Y: truth.origin.imag,
        LOG_SIZE: np.log(truth.size),
        ROLL: np.angle(truth.axis),
    }
    for output, values in wanted.items():
        errors = (said[:, output] - values) / _POSE_NEAR
        slopes[:count, output] = _POSE_WEIGHT * exact * errors.clip(-1, 1)
    facings = slice(FACINGS, FACINGS + shown.facing_shares.shape[1])
    chances = np.exp(said[:, facings] - said[:, facings].max(axis=1, keepdims=True))
    chances /= chances.sum(axis=1, keepdims=True)
    slopes[:count, facings] = _FACING_WEIGHT * exact[:, None] * (chances - shown.facing_shares)
    return slopes

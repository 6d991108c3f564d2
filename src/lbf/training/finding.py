"""Teaching fitted cascades to start on new images and to judge their fits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lbf.parameters.cascade import Cascade, Stage
from lbf.parameters.detector import Detector, NetworkDetector, TreeDetector
from lbf.parameters.network import Network
from lbf.parameters.view import COARSE_PHASES, View
from lbf.runtime import policy
from lbf.stepwise.network import NetworkRunner
from lbf.stepwise.scanner import Scanner
from lbf.training.config import Config
from lbf.training.data.objects import Objects
from lbf.training.data.scenes import Scene
from lbf.training.data.training_set import TrainingSet
from lbf.training.detector.boosting import boost_detector, limit_alarms
from lbf.training.detector.windows import WINDOW, false_alarms
from lbf.training.networks.descent import shift_log_odds
from lbf.training.networks.fitting import PROPOSER, VERIFIER, train_network
from lbf.training.networks.mining import false_proposals
from lbf.training.scoring.examples import FalseAlarms, Sources, draw_examples
from lbf.training.scoring.judge import ERROR_MODES, train_judge
from lbf.training.scoring.visibility import train_visibility

Progress = Callable[[float], None]
_LONGEST_SIDE = 28  # of an object in a window of the trees, in pixels: they reach 30 across
_CHECKED_OBJECTS, _UNSURE_SHARE = 500, 0.1  # at most this share of them may score under a half
_PROPOSER_SHARE = 0.2  # of the two networks' training time


@dataclass(frozen=True, eq=False)
class FindingTrainer:
    """What the detector and the judges learn from. `advance` hears the share that is done.

    new_error: as `train_judge` takes it.
    """

    objects: Objects
    scenes: Sequence[Scene]
    config: Config
    rng: np.random.Generator
    threads: int | None
    new_error: float = 0

    def trees(
        self, view: View, labelled: TrainingSet, min_size: float, advance: Progress
    ) -> tuple[View, TreeDetector]:
        """Boosted trees, and `view` with the gate that sifts their windows."""
        config, cascade = self.config, view.cascade
        scale = min(WINDOW.scale, _LONGEST_SIDE / np.ptp(cascade.mean, axis=0).max().item())
        detector = boost_detector(
            self.objects,
            self.scenes,
            scale,
            max(min_size, scale),
            bool(labelled.layout.mirror) or labelled.two_hands,
            config,
            self.rng,
            self.threads,
            lambda share: advance(share / 2),
        )
        # The gate learns from more false alarms than a search will let through.
        sources = Sources(labelled, self.objects, 0, self.scenes, _false_alarms(detector))
        coarse = cascade.first_phases(COARSE_PHASES)
        gate = self._judge(coarse, sources, config.gate_trees, config.gate_samples, modes=0)
        detector = limit_alarms(detector, self.scenes, config.proposals, self.rng, self.threads)
        return replace(view, gate=gate), detector

    def networks(
        self, labelled: TrainingSet, min_size: float, advance: Progress
    ) -> NetworkDetector:
        given = self.objects, self.scenes, labelled.layout.covers
        rest = self.config.network_windows, self.rng, self.threads
        proposer = train_network(
            PROPOSER, *given, None, *rest, lambda share: advance(_PROPOSER_SHARE * share)
        )
        verifier = train_network(
            VERIFIER,
            *given,
            proposer,
            *rest,
            lambda share: advance(_PROPOSER_SHARE + (1 - _PROPOSER_SHARE) * share),
        )
        verifier = _passing_most(verifier, self.objects)
        return NetworkDetector(proposer, verifier, max(min_size, proposer.scale))

    def judged(
        self, view: View, labelled: TrainingSet, facing: int, detector: Detector | None
    ) -> View:
        """`view`, whose number among the facings is `facing`, with its judge and its visibility."""
        config, alarms = self.config, _false_alarms(detector) if detector else None
        sources = Sources(labelled, self.objects, facing, self.scenes, alarms)
        judge = self._judge(
            view.cascade, sources, config.judge_trees, config.judge_samples, ERROR_MODES
        )
        visibility = view.cascade.visibility or train_visibility(
            view.cascade, labelled, config, self.rng, self.threads
        )
        return replace(view, cascade=replace(view.cascade, judge=judge, visibility=visibility))

    def _judge(
        self, cascade: Cascade, sources: Sources, trees: int, count: int, modes: int
    ) -> Stage:
        examples = draw_examples(cascade, sources, count, self.config, self.rng, self.threads)
        return train_judge(
            cascade, examples, trees, modes, self.config, self.rng, self.threads, self.new_error
        )


def _passing_most(verifier: Network, objects: Objects) -> Network:
    """`verifier`, with its odds raised if it is too unsure for most objects to be found at all."""
    runner, labelled = NetworkRunner(verifier), np.flatnonzero(objects.exact)
    some = objects.select(labelled[:: len(labelled) // _CHECKED_OBJECTS + 1])
    looks = (runner.look(some.images[i : i + 1], some.poses[i : i + 1]) for i in range(len(some)))
    unsure = np.quantile([look.log_odds[0] for look in looks], _UNSURE_SHARE)
    return shift_log_odds(verifier, max(policy.RARITY - float(unsure), 0))


def _false_alarms(detector: Detector) -> FalseAlarms:
    if isinstance(detector, TreeDetector):
        scanner = Scanner(detector)
        return lambda scene, most, rng: false_alarms(scene, scanner, most, rng).poses
    proposer = NetworkRunner(detector.proposer)
    return lambda scene, most, rng: false_proposals(scene, proposer, most, rng)

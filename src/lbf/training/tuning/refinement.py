"""Training the cascade that goes on from the mapped points.

It does not start from boxes, but from the truth plus misses like those that the map makes on
objects that it has not seen. So it learns how far to trust its start, and the base never has to run
on an augmented image, which may show only a part of the base's object.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from lbf.geometry.similarity import fit_pose, mirror_shapes, to_points
from lbf.parameters.cascade import Cascade
from lbf.stepwise.fits import Fits
from lbf.stepwise.fitter import Fitter
from lbf.training.augmentation.shapes import normal_points
from lbf.training.config import Config
from lbf.training.data.training_set import TrainingSet
from lbf.training.landmarks.cascade import extend
from lbf.training.landmarks.samples import Restart, Trials, draw_samples, most_samples
from lbf.training.landmarks.stages import replay
from lbf.training.scoring.examples import Examples
from lbf.training.scoring.judge import ERROR_MODES, train_judge

# A few objects' misses span only a few directions, which a cascade would learn by heart. So a start
# blends those of so many, with shares that change over about this distance, in object sizes.
_BLENDED, _BLEND_LENGTH = 6, 0.2
# To these it adds smooth misses in any direction, as large as each point's usually are.
_SEEN_SHARE, _NEW_SHARE = 0.7, 0.9
_JUDGE_STREAM = 1 << 20  # of random numbers: no phase has this number


@dataclass(frozen=True, eq=False)
class Refinement:
    """Objects with the `starts` (N, M) that the map gives them: NaN where the base has no fit."""

    labelled: TrainingSet
    starts: np.ndarray

    @property
    def started(self) -> np.ndarray:
        """(N,) which objects have a start."""
        return ~np.isnan(self.starts[:, 0])

    def __len__(self) -> int:
        return len(self.starts)

    def empty_cascade(self) -> Cascade:
        mean = to_points(self.labelled.mean).astype(np.float32)
        return Cascade(mean, mean)

    def select(self, chosen: np.ndarray) -> "Refinement":
        return Refinement(self.labelled.select(np.flatnonzero(chosen)), self.starts[chosen])

    def fit(self, cascade: Cascade) -> Fits:
        """The fits of the objects, all of which must have a start."""
        return Fitter.of(cascade).fit(self.labelled.crops.references(), self.starts)

    def error(self, cascade: Cascade) -> float:
        """The mean error that `cascade` leaves, in object sizes."""
        return self._mean(abs(self.fit(cascade).points - self.labelled.shapes))

    def expected(self, cascade: Cascade) -> float:
        """The `error` that the cascade's judge expects."""
        return self._mean(self.fit(cascade).errors)

    def misses(self) -> np.ndarray:
        """(K, M) from the labels to the starts, in the mean shape's frame."""
        own = self.select(self.started)
        misses = np.where(own.labelled.guessed, 0, own.starts - own.labelled.shapes)
        return misses / fit_pose(own.labelled.mean, own.labelled.shapes).axis[:, None]

    def train(
        self, cascade: Cascade, config: Config, seed: int, threads: int | None
    ) -> Iterator[Cascade]:
        """`cascade` after each of the stages of `config` that it lacks."""
        return extend(cascade, self.labelled, config, seed, threads, self._restart())

    def judged(self, cascade: Cascade, config: Config, seed: int, threads: int | None) -> Cascade:
        """`cascade` with a judge of its errors. The verdicts are left to the base's."""
        labelled, last, rng = self.labelled, cascade.phases[-1], [seed, _JUDGE_STREAM]
        count = min(config.judge_samples, most_samples(labelled, last.patch, config))
        earlier, restart = cascade.first_phases(-1), self._restart()
        samples = draw_samples(
            labelled, earlier, last.patch, count, config, rng, threads, 0, restart
        )
        replay(samples, last.stages, threads)
        examples, own = Examples(samples, count, count, count, count), np.random.default_rng(rng)
        judge = train_judge(
            cascade, examples, config.judge_trees, ERROR_MODES, config, own, threads
        )
        return replace(cascade, judge=judge)

    def _mean(self, pixels: np.ndarray) -> float:
        sizes = fit_pose(self.labelled.mean, self.labelled.shapes).size
        return float((pixels / sizes[:, None])[~self.labelled.guessed].mean())

    def _restart(self) -> Restart:
        misses, mean, mirror = self.misses(), self.labelled.mean, self.labelled.layout.mirror
        misses = np.concatenate([misses, mirror_shapes(misses, mirror)]) if mirror else misses
        usual = misses.mean(axis=0)  # this keeps its sign, so that the cascade can learn it
        lengths = np.maximum(abs(misses - usual).mean(axis=1, keepdims=True), 1e-9)
        patterns = (misses - usual) / lengths
        spreads = _NEW_SHARE * abs(patterns).mean(axis=0)

        def restart(trials: Trials, rng: np.random.Generator) -> Trials:
            count = len(trials.truth)
            chosen, shares = (
                rng.integers(len(misses), size=(count, _BLENDED)),
                _waves(mean, count, rng),
            )
            seen = (shares * patterns[chosen]).sum(axis=1)
            directions = normal_points(rng, count * _BLENDED).reshape(count, _BLENDED, 1)
            new = (_waves(mean, count, rng) * directions).sum(axis=1) * spreads
            moves = usual + (_SEEN_SHARE * seen + new) * lengths[chosen[:, 0]]
            axes = fit_pose(mean, trials.truth).axis[:, None]
            return trials._replace(starts=trials.truth + moves * axes)

        return restart


def _waves(mean: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Shares (count, _BLENDED, M) that vary smoothly over a shape. Their squares sum to 1."""
    slopes = normal_points(rng, count * _BLENDED).reshape(count, _BLENDED, 1) / _BLEND_LENGTH
    shares = np.cos((slopes.conj() * mean).real + rng.uniform(0, 2 * np.pi, slopes.shape))
    return shares / np.linalg.norm(shares, axis=1, keepdims=True)

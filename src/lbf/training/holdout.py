"""Samples that are kept out of training, and the choices that their error makes."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from lbf.evaluation.metrics import yardsticks
from lbf.formats.dataset import by_image
from lbf.geometry.similarity import box_pose, fit_pose
from lbf.model.cascade import Cascade
from lbf.model.fitter import Fitter, shapes_of
from lbf.training.cascades import empty_cascade, extend
from lbf.training.config import Config
from lbf.training.corpus import Corpus
from lbf.training.judge import scale_errors
from lbf.training.study import Study
from lbf.training.windows import Objects

log = logging.getLogger("lbf")
_PENALTIES = (1, 0.3, 3)  # what a pilot run multiplies the penalty by


@dataclass(frozen=True, eq=False)
class Holdout:
    """The samples for training, and those for `error`."""

    training: Corpus
    held: Corpus
    yardsticks: np.ndarray
    turned: bool

    @classmethod
    def split(cls, study: Study, corpus: Corpus, share: float, seed: int) -> "Holdout":
        """Hold out about `share` of the images, and at least one."""
        groups = by_image(sample.source for sample in study.data)
        groups = groups if len(groups) >= 10 else [[i] for i in range(len(corpus))]
        chosen = np.random.default_rng(seed).permutation(len(groups))[
            : max(round(share * len(groups)), 1)
        ]
        out = np.isin(np.arange(len(corpus)), np.concatenate([groups[i] for i in chosen]))
        held = corpus.select(np.flatnonzero(out))
        lengths = yardsticks(study.layout, corpus.mean, held.shapes)
        return cls(corpus.select(np.flatnonzero(~out)), held, lengths, study.turned)

    def error(self, cascade: Cascade) -> float:
        """The mean error, in percent, of fits from several starts about each held-out box."""
        return self._percent(abs(shapes_of(self._fits(cascade)) - self.held.shapes))

    def calibrate(self, cascade: Cascade, error: float) -> Cascade:
        """Make the judge expect `error` here. It has learned on fits of objects already seen."""
        expected = self._percent(self._fits(cascade)[..., 2 * len(cascade.mean) : -1])
        return scale_errors(cascade, float(np.clip(error / expected, 0.5, 8)))

    def _fits(self, cascade: Cascade) -> np.ndarray:
        fitter, held = Fitter(cascade), self.held
        size, middle = fit_pose(held.mean, held.shapes) if self.turned else box_pose(held.boxes)
        jobs = Objects.in_crops(held.crops, size, middle).jobs
        nudges = (0, 0.02, -0.02, 0.02j, -0.02j)
        return np.array([fitter.fit(jobs, size * (fitter.start + z) + middle) for z in nudges])

    def _percent(self, pixels: np.ndarray) -> float:
        shares = pixels.mean(axis=0) / self.yardsticks[:, None]
        return 100 * float(shares[~self.held.guessed].mean())


def pilot(holdout: Holdout, config: Config, seed: int, threads: int | None) -> tuple[Config, float]:
    """Choose the penalty and the number of stages by a smaller run. Also returns its error."""
    small = replace(config, samples=config.samples // 2, forest_samples=config.forest_samples // 2)
    corpus = holdout.training
    cascade, errors = empty_cascade(corpus, small), []
    for cascade in extend(cascade, corpus, small, seed, threads):  # noqa: B020
        errors.append(holdout.error(cascade))
        log.info("Pilot run, stage %d: held-out error %.2f%%", len(errors), errors[-1])
    # A finer phase stays if it gains anything: more samples will only help it.
    ends = np.cumsum([plan.stages for plan in config.phases]) - 1
    kept = int(np.argmin(np.array(errors)[ends])) + 1
    small, opening = replace(small, phases=small.phases[:kept]), cascade.opening(kept - 1)
    trials = [errors[ends[kept - 1]]]
    for factor in _PENALTIES[1:]:
        *_, last = extend(
            opening, corpus, replace(small, penalty=small.penalty * factor), seed, threads
        )
        trials.append(holdout.error(last))
    penalty = config.penalty * _PENALTIES[int(np.argmin(trials))] ** 0.5
    log.info("Chosen by held-out error: %d stages, penalty %.2g.", ends[kept - 1] + 1, penalty)
    return replace(config, phases=config.phases[:kept], penalty=penalty), min(trials)

"""Samples that are kept out of training, and the choices that they make."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from lbf.errors import InputError
from lbf.evaluation.inspection import inspect_dataset
from lbf.evaluation.metrics import normalising_lengths
from lbf.formats.dataset import Dataset, Sample, by_image
from lbf.formats.splits import one_split
from lbf.geometry.layout import Layout
from lbf.geometry.similarity import Pose, fit_pose
from lbf.parameters.cascade import Cascade
from lbf.stepwise.fits import Fits
from lbf.stepwise.fitter import Fitter
from lbf.training.config import Config
from lbf.training.data.training_set import TrainingSet
from lbf.training.landmarks.cascade import empty_cascade, extend
from lbf.training.scoring.judge import scale_errors

log = logging.getLogger("lbf")
_LEAST_IMAGES = 10  # with fewer, objects are held out one by one, not image by image
_SHIFTS = 0, 0.02, -0.02, 0.02j, -0.02j  # of starts, in object sizes: five fits steady the figure
CALIBRATION = 0.5, 8  # the factors that a judge's errors can need: more is a fluke of few samples
_PENALTY_FACTORS = 0.3, 3  # that a pilot run tries


def checked_validation(samples: Iterable[Sample], layout: Layout, trust_y: bool) -> Dataset:
    """The samples that a user gives to validate on, with their points in the order of `layout`."""
    try:
        data = one_split(Dataset(samples, layout), "val", "test")
    except InputError as error:
        raise InputError(f"validation: {error}") from None
    for problem in inspect_dataset(data).problems if data else ():
        # A landmark that none of them has is merely not measured.
        unusable = problem.fatal and problem.kind != "unlabelled"
        if unusable or (problem.kind == "upside-down" and not trust_y):
            raise InputError(f"validation: {problem}")
    return data


def choose_held(data: Dataset, share: float, seed: int) -> np.ndarray:
    """(N,) which samples to hold out: those of about `share` of the images, and at least one."""
    groups = by_image(sample.source for sample in data)
    groups = groups if len(groups) >= _LEAST_IMAGES else [[i] for i in range(len(data))]
    order = np.random.default_rng(seed).permutation(len(groups))
    chosen = [groups[i] for i in order[: max(round(share * len(groups)), 1)]]
    return np.isin(np.arange(len(data)), np.concatenate(chosen))


@dataclass(frozen=True, eq=False)
class Holdout:
    """One view's objects, in two parts."""

    training: TrainingSet
    held: TrainingSet
    any_rotation: bool

    @classmethod
    def split(cls, labelled: TrainingSet, is_held: np.ndarray, any_rotation: bool) -> "Holdout":
        """`is_held` marks samples of the data. A view with none is checked on what it learns."""
        own = is_held[labelled.rows]
        training, held = (labelled.select(np.flatnonzero(part)) for part in (~own, own))
        return cls(training, held if len(held) else training, any_rotation)

    def stage_error(self, cascade: Cascade) -> float:
        """The mean error, in percent, that `cascade` leaves on the held-out objects.

        It starts from good places, the right way up, so this measures the stages alone. Users get
        the error of `evaluate`, in which finding the object and its direction count too.
        """
        return self._percent([abs(fits.points - self.held.shapes) for fits in self._fit(cascade)])

    def expected(self, cascade: Cascade) -> float:
        """The `stage_error` that the cascade's judge expects."""
        return self._percent([fits.errors for fits in self._fit(cascade)])

    def calibrate(self, cascade: Cascade, error: float) -> Cascade:
        """Make the judge expect a stage `error` here. It learned on objects already seen."""
        return scale_errors(cascade, float(np.clip(error / self.expected(cascade), *CALIBRATION)))

    def _fit(self, cascade: Cascade) -> list[Fits]:
        fitter, held = Fitter.of(cascade), self.held
        poses = fit_pose(held.mean, held.shapes) if self.any_rotation else Pose.of_boxes(held.boxes)
        images = held.crops.references()
        return [fitter.fit(images, poses.to_image(fitter.starts[0] + shift)) for shift in _SHIFTS]

    def _percent(self, pixels: list[np.ndarray]) -> float:
        held = self.held
        lengths = normalising_lengths(held.layout, held.mean, held.shapes)
        return 100 * float((np.mean(pixels, axis=0) / lengths[:, None])[~held.guessed].mean())


def pilot(
    holdout: Holdout, config: Config, seed: int, threads: int | None
) -> tuple[Config, Cascade]:
    """Choose the penalty and the number of phases by a smaller run. Also returns its cascade."""
    small = replace(config, samples=config.samples // 2, forest_samples=config.forest_samples // 2)
    labelled, ends = holdout.training, np.cumsum([plan.stages for plan in config.phases])
    after_phases = []
    for cascade in extend(empty_cascade(labelled, small), labelled, small, seed, threads):
        done = len(cascade.stages)
        log.info("Pilot run, stage %d: stage error %.2f%%", done, holdout.stage_error(cascade))
        after_phases += [cascade] if done in ends else []
    # A finer phase stays if it gains anything: more samples will only help it.
    best = min(after_phases, key=holdout.stage_error)
    phases = config.phases[: len(best.phases)]

    trials = {1.0: best}
    for factor in _PENALTY_FACTORS:  # on the last phase alone
        tried = replace(small, phases=phases, penalty=small.penalty * factor)
        *_, trials[factor] = extend(best.first_phases(-1), labelled, tried, seed, threads)
    factor = min(trials, key=lambda each: holdout.stage_error(trials[each]))
    penalty = config.penalty * factor**0.5  # half of the way, since a few samples chose it
    log.info("Chosen on the held-out samples: %d stages, penalty %.2g.", len(best.stages), penalty)
    return replace(config, phases=phases, penalty=penalty), trials[factor]

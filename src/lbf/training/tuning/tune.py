"""A fine-tuning run: from the base's fits of the samples to a model with a `Transfer`.

The base's views, parts, judges and detector stay as they are. Whatever is added to them must
prove itself on objects that it has not seen, so that the model is no worse than its base.
"""

import logging
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from lbf.cached import cached_property
from lbf.formats.dataset import is_numbered
from lbf.geometry.hands import as_one_hand
from lbf.geometry.layout import Layout
from lbf.geometry.similarity import fit_pose, mean_shape, mirror_shapes, normalise, to_complex
from lbf.geometry.symmetry import pair_nearest
from lbf.model.model import Model
from lbf.parameters.cascade import Cascade
from lbf.parameters.part import Transfer
from lbf.runtime import policy
from lbf.training.checkpoints import Checkpoint
from lbf.training.config import Config
from lbf.training.data.summary import Summary
from lbf.training.data.training_set import TrainingSet
from lbf.training.finding import Progress
from lbf.training.scoring.judge import scale_errors
from lbf.training.tuning.base_fits import BaseFits
from lbf.training.tuning.refinement import Refinement
from lbf.training.tuning.start_map import WORTHWHILE, MapLearner, Pairs, interpolation
from lbf.training.validation import CALIBRATION

log = logging.getLogger("lbf")
_SAME_POINT = 0.1  # object sizes: the most by which a habit of labelling moves a landmark
# A coarse phase is left out if the next one's tests reach so many times as far as nine in ten of
# the map's misses.
_REACH, _MISSES = 3, 0.9
_PILOT_SAMPLES = 1 / 4  # of the real run's
_TOLERATED = 1.1  # times the held-out error, which so small a run on three objects can be off by
# If the base is lost on this share of the samples, fits that score over `_SURE` are left to it.
_LEAST_LOST, _SURE = 0.2, 0.5
_LEAST_MAPPED = 3  # fits, to learn a map from
_LEAST_STARTS = 2  # objects with a start, to learn a cascade from


@dataclass(frozen=True, eq=False)
class Tuning:
    """fits: of `base` without its own transfer. is_held: (N,) the samples for checking."""

    base: Model
    fits: BaseFits
    summary: Summary
    labelled: TrainingSet
    config: Config
    is_held: np.ndarray
    seed: int
    threads: int | None

    def run(
        self, checkpoint: Path | None, report: Progress, learn_all: bool
    ) -> tuple[Model, Model]:
        """The model, and one that has not seen the held samples, to measure the error with.

        With `learn_all`, only a smaller pilot run holds any out.
        """
        objects, config = self._objects, self._plan()
        is_held = self.is_held[objects.labelled.rows]
        training, held = objects.select(~is_held), objects.select(is_held & objects.started)
        share = _PILOT_SAMPLES if learn_all else 1
        middle = share / (1 + share) if learn_all else 1  # of the work
        cascade = trial = objects.empty_cascade()
        if training.started.sum() >= _LEAST_STARTS:
            small = replace(config, samples=max(int(share * config.samples), 100))
            path = None if learn_all else checkpoint
            trial = self._train(training, held, small, path, lambda done: report(middle * done))
            cascade = trial = self._worthwhile_part(trial, held)
            log.info("%d stages follow the map from the base's points.", len(trial.stages))
        if trial.phases:
            config = replace(config, phases=config.phases[: len(trial.phases)])
            if learn_all:
                training = objects
                cascade = self._train(
                    objects, None, config, checkpoint, lambda s: report(middle + (1 - middle) * s)
                )
            # The base's judge knows the errors of its own landmarks better than a new one could.
            if not self._same or (self._earlier and self._earlier.judge):
                cascade = training.judged(cascade, config, self.seed, self.threads)
                factor = held.error(trial) / held.expected(cascade) if len(held) else 1
                cascade = scale_errors(cascade, float(np.clip(factor, *CALIBRATION)))
        report(1)
        unheld = ~self.is_held[self.fits.rows]
        model = self._model(unheld | learn_all, cascade, config)
        return model, self._model(unheld, trial, config) if learn_all else model

    def _train(
        self,
        objects: Refinement,
        held: Refinement | None,
        config: Config,
        checkpoint: Path | None,
        report: Progress,
    ) -> Cascade:
        saved = Checkpoint(checkpoint, objects.labelled, objects.starts, config, self.seed)
        (cascade,) = saved.cascades or [objects.empty_cascade()]
        total = sum(plan.stages for plan in config.phases)
        if held:
            log.info("From the base's points: stage error %.2f%%", 100 * held.error(cascade))
        for longer in objects.train(cascade, config, self.seed, self.threads):
            cascade = longer
            saved.save([cascade])
            figure = f": stage error {100 * held.error(cascade):.2f}%" if held else ""
            log.info("Stage %d of %d%s", len(cascade.stages), total, figure)
            report(len(cascade.stages) / total)
        return cascade

    def _worthwhile_part(self, cascade: Cascade, held: Refinement) -> Cascade:
        """The phases to keep. A few held objects say little, so only a clear gap overrules this:
        the base is hard to beat at its own landmarks, and a map alone seldom serves for others."""
        none, expected_to_help = cascade.first_phases(0), not self._same or self._most_score < 1
        if not held:
            return cascade if expected_to_help else none
        parts = [cascade.first_phases(end + 1) for end in range(len(cascade.phases))]
        shorter = min(parts, key=held.error)
        best = shorter if held.error(shorter) < WORTHWHILE * held.error(cascade) else cascade
        bar = _TOLERATED if expected_to_help else WORTHWHILE
        return best if held.error(best) < bar * held.error(none) else none

    def _model(self, learned: np.ndarray, cascade: Cascade, config: Config) -> Model:
        """With a map that is `learned` (K,) from those fits, and `cascade` after it."""
        fitted, weights = self.fits.model, self._learner.prior
        if earlier := self._earlier:
            phases, judge = earlier.phases + cascade.phases, cascade.judge
            cascade = replace(earlier, phases=phases, judge=judge) if cascade.phases else earlier
        if (learned & self._mapped).any():
            weights = self._learner.learn(self._pairs.select(learned & self._mapped))
        transfer = Transfer(fitted.layout, weights.astype(np.float32), cascade, self._most_score)
        record = {"config": asdict(config), "base_config": fitted.training["config"]}
        return replace(fitted, layout=self._layout, transfer=transfer, training=record)

    @cached_property
    def _pairs(self) -> Pairs:
        weights = self.labelled.weights[self.fits.rows]
        return Pairs(self.fits.fitted, self.fits.labels, weights / weights.mean())

    @cached_property
    def _filled(self) -> np.ndarray:
        """The labels of `fits`, with their gaps filled in."""
        fits = self.fits
        return fits.poses.from_image(as_one_hand(self.summary.shapes[fits.rows], fits.mirrored))

    @cached_property
    def _prior(self) -> MapLearner:
        """Landmarks that are the base's own keep its weights, and the others are interpolated."""
        fits, transfer = self.fits, self.base.transfer
        mean = fits.fitted.mean(axis=0)
        places = self._filled.mean(axis=0)
        own = transfer.start_weights if transfer else np.eye(len(mean))
        shared = min(len(own), len(places))
        trusted = np.zeros(len(places), bool)
        offsets = self._pairs.mean_of(fits.labels[:, :shared] - fits.fitted @ own[:shared].T)
        if (fits.scores < policy.MIN_SCORE).any() and len(own) == len(places):
            # A base that is lost is off by more than any habit, so the mean shapes are compared.
            known = own @ to_complex(fits.model.views[0].cascade.mean)
            offsets = normalise(known, places) - known
        trusted[:shared] = abs(offsets) < _SAME_POINT
        trusted &= trusted.sum() > 0.9 * shared  # or those are near by chance
        prior = interpolation(mean, places)
        prior[trusted] = own[np.flatnonzero(trusted)]
        return MapLearner(prior, trusted)

    @cached_property
    def _learner(self) -> MapLearner:
        prior, base_mirror = self._prior, self.fits.model.layout.mirror
        pairs = self._pairs.select(self._mapped) if self._mapped.any() else self._pairs
        if not base_mirror or self.summary.two_hands:
            return prior.tried_on(pairs, None)
        # The base says where the axis is. A pairing that is wrong does badly, and is dropped.
        places = prior.prior @ to_complex(self.base.views[0].cascade.mean)
        mirror = self.summary.layout.mirror or pair_nearest(places)
        return prior.tried_on(pairs, (base_mirror, mirror))

    @cached_property
    def _same(self) -> bool:
        """Whether the landmarks are the base's."""
        return (
            len(self.summary.layout) == len(self.base.layout) and self._prior.trusted.all().item()
        )

    @cached_property
    def _earlier(self) -> Cascade | None:
        """The cascade of a base that was tuned itself. The new phases follow it."""
        transfer = self.base.transfer
        return transfer.cascade if self._same and transfer and transfer.cascade.phases else None

    @cached_property
    def _most_score(self) -> float:
        """Under 1 if the cascade is for images on which the base is lost, and for those alone."""
        if self._earlier and self.base.transfer:
            return self.base.transfer.most_score
        lost = (self.fits.scores < policy.MIN_SCORE).mean()
        return _SURE if self._same and lost >= _LEAST_LOST else 1

    @cached_property
    def _mapped(self) -> np.ndarray:
        """(K,) the fits that the map learns from. Where the base is lost, its misses are no habit,
        and where an earlier cascade runs, it relies on the earlier map."""
        sure = self.fits.scores > self._most_score
        mapped = sure if self._most_score < 1 or self._earlier else ~sure
        return mapped & (mapped.sum() >= _LEAST_MAPPED)

    @cached_property
    def _layout(self) -> Layout:
        own = self.summary.layout
        if not self._same:
            return own
        return self.base.layout if is_numbered(own) else replace(self.base.layout, names=own.names)

    @cached_property
    def _objects(self) -> Refinement:
        """The objects that the cascade is for: not those of other views, or with a higher score."""
        fits, labelled, learner, earlier = self.fits, self.labelled, self._learner, self._earlier
        mapped, pairs = self._mapped, self._pairs.select(self._mapped)
        placed = fits.fitted @ (learner.learn(pairs) if len(pairs) else learner.prior).T
        if len(pairs):
            placed[mapped] = learner.unseen(pairs)
        starts = np.full(labelled.shapes.shape, np.nan, complex)
        starts[fits.rows] = fit_pose(self._filled, labelled.shapes[fits.rows]).to_image(placed)
        mirror, mean = learner.mirrors[1] if learner.mirrors else None, labelled.mean
        if earlier:
            mean = to_complex(earlier.mean.astype(float))
        elif mirror:
            shapes = self._filled[fits.first_view | ~fits.first_view.any()]
            mean = mean_shape(np.concatenate([shapes, mirror_shapes(shapes, mirror)]))
        objects = Refinement(
            replace(labelled, mean=mean, layout=replace(labelled.layout, mirror=mirror)), starts
        )
        if earlier:
            starts[objects.started] = objects.select(objects.started).fit(earlier).points
        plain = ~fits.first_view | (fits.scores > self._most_score)
        return objects.select(~np.isin(labelled.rows, fits.rows[plain]))

    def _plan(self) -> Config:
        """The settings, without the coarse phases whose work the base has done."""
        phases, misses = self.config.phases, abs(self._objects.misses())
        reach = _REACH * np.quantile(misses, _MISSES) if misses.size else 0
        while len(phases) > 2 and phases[1].radius[0] > reach:
            phases = phases[1:]
        return replace(self.config, phases=(replace(phases[0], shake=0), *phases[1:]))

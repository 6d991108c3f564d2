"""The two halves of a training run: the views' cascades, and then all that finds and judges."""

import logging
from dataclasses import asdict, dataclass, replace

import numpy as np

from lbf.cached import cached_property
from lbf.errors import InputError
from lbf.geometry.boxes import area, bounds
from lbf.model.model import Model
from lbf.parameters.detector import Detector
from lbf.parameters.view import View
from lbf.stepwise.fitter import Fitter
from lbf.training.checkpoints import Checkpoint
from lbf.training.config import Config
from lbf.training.data.extras import Extras
from lbf.training.data.objects import gather_objects
from lbf.training.data.scenes import load_scenes
from lbf.training.data.summary import Summary
from lbf.training.data.training_set import TrainingSet
from lbf.training.data.views import ViewData, set_boundaries, split_views
from lbf.training.finding import FindingTrainer, Progress
from lbf.training.landmarks.cascade import empty_cascade, extend
from lbf.training.validation import Holdout, pilot

log = logging.getLogger("lbf")
_FINDING_STREAM = 1 << 20  # of random numbers: no phase has this number
_SMALLEST, _SIZE_MARGIN = 0.02, 0.6  # look down to 0.6 of the smallest fiftieth's size
_LANDMARKS_SHARES = 0.7, 0.4  # of the time, without networks to train and with them
_DETECTOR_SHARE = 0.85  # of the second half's time


@dataclass(frozen=True, eq=False)
class Run:
    """is_held: (N,) the samples of the data that are for checking.

    detector: one that is there already.
    learns_all: whether the held samples are learned too, since there are too few to spare.
    """

    summary: Summary
    labelled: TrainingSet
    config: Config
    is_held: np.ndarray
    extras: Extras
    seed: int
    threads: int | None
    detector: Detector | None = None
    learns_all: bool = False

    def whole(
        self, saved: Checkpoint, report: Progress, errors: list[float] | None = None
    ) -> Model:
        """Both halves. The judges expect the stage `errors`, by default those that are measured."""
        first = _LANDMARKS_SHARES[bool(self.config.network_windows and not self.detector)]
        views, measured = self.landmarks(saved, lambda done: report(first * done))
        return self.complete(
            views, errors or measured, lambda done: report(first + (1 - first) * done)
        )

    def after_pilot(
        self, saved: Checkpoint, report: Progress, learn_all: bool
    ) -> tuple[Model, Model]:
        """For few samples: `whole`, with the settings that a smaller run chooses.

        Few samples are all needed, so with `learn_all` only the pilot run holds any out. Returns
        the model, and one that has not seen the held samples, to measure the error with.
        """
        ((data, holdout),) = self.view_data
        config, trial = pilot(holdout, self.config, self.seed, self.threads)
        run, errors = replace(self, config=config), [holdout.stage_error(trial)]
        if not learn_all:
            model = run.whole(saved, report)
            return model, model
        tested = run.complete([View(trial, mirrored=data.mirrored)], errors, lambda _: None)
        return replace(run, learns_all=True).whole(saved, report, errors), tested

    @cached_property
    def view_data(self) -> list[tuple[ViewData, Holdout]]:
        """Each view's data, with only the objects that it may learn, and its holdout."""
        pairs = []
        for data in split_views(self.labelled, self.summary.yaws, self.config):
            if self.is_held[data.labelled.rows].all():
                raise InputError(
                    "all samples of one view are for validation, so it has none to learn"
                )
            holdout = Holdout.split(data.labelled, self.is_held, self.config.any_rotation)
            pairs.append(
                (data if self.learns_all else replace(data, labelled=holdout.training), holdout)
            )
        return pairs

    def landmarks(self, saved: Checkpoint, report: Progress) -> tuple[list[View], list[float]]:
        """The views, without judges, and their stage errors. It goes on from what is `saved`."""
        cascades, views, errors = list(saved.cascades), [], []
        pairs = self.view_data
        plans = [plan for data, _ in pairs for plan in data.config.phases]
        costs = [plan.cost for plan in plans for _ in range(plan.stages)]
        for v, (data, holdout) in enumerate(pairs):
            if v == len(cascades):
                cascades.append(empty_cascade(data.labelled, data.config))
            for cascade in extend(
                cascades[v], data.labelled, data.config, self.seed + v, self.threads
            ):
                cascades[v] = cascade
                saved.save(cascades)
                done = sum(len(each.stages) for each in cascades)
                figure = (
                    ""
                    if self.learns_all
                    else f": stage error {holdout.stage_error(cascades[v]):.2f}%"
                )
                log.info("Stage %d of %d%s", done, len(costs), figure)
                report(sum(costs[:done]) / sum(costs))
            views.append(View(cascades[v], mirrored=data.mirrored))
            errors.append(holdout.stage_error(cascades[v]))
        views = set_boundaries(views, self.labelled, self.summary.yaws, self.config.side_yaw)
        return views, errors

    def complete(
        self,
        views: list[View],
        errors: list[float],
        report: Progress,
    ) -> Model:
        """A model of `views`, whose judges expect the stage `errors`, with its detector."""
        summary, config, pairs, detector = self.summary, self.config, self.view_data, self.detector
        log.info(
            "Training the %s.", "score" if summary.home or detector else "detector and the score"
        )
        learns = ~self.is_held | self.learns_all
        learned = self.labelled.select(np.flatnonzero(learns))
        fitter = Fitter(views, summary.layout.mirror)
        trainer = FindingTrainer(
            gather_objects(learned, self.extras, fitter, self.threads),
            load_scenes(summary.data, learns, self.extras, self.threads),
            config,
            np.random.default_rng([self.seed, _FINDING_STREAM]),
            self.threads,
            # A judge that calls every new fit bad could not choose between two hands.
            new_error=errors[0] / 100 if summary.two_hands else 0,
        )
        if not (summary.home or detector):
            sizes = np.sqrt(area(bounds(summary.data.points)))
            min_size = config.min_size or _SIZE_MARGIN * np.quantile(sizes, _SMALLEST).item()

            def advance(share: float) -> None:
                report(_DETECTOR_SHARE * share)

            if config.network_windows:
                detector = trainer.networks(learned, min_size, advance)
            else:
                gated, detector = trainer.trees(views[0], learned, min_size, advance)
                views = [gated]
        finished: list[View] = []
        for view, (data, holdout), error in zip(views, pairs, errors, strict=True):
            facing = sum(1 + each.mirrored for each in finished)
            view = trainer.judged(view, data.labelled, facing, detector)
            finished.append(replace(view, cascade=holdout.calibrate(view.cascade, error)))
        report(1)
        record = {"config": asdict(config)}
        home, layout = summary.home, summary.layout
        return Model(tuple(finished), layout, detector, home, config.any_rotation, record)

"""The two halves of a training run: the views' cascades, and then all that finds and judges."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from lbf.errors import InputError
from lbf.geometry.boxes import area, bounds
from lbf.model.model import Model
from lbf.parameters.detector import Detector
from lbf.parameters.view import View
from lbf.runtime.fitter import Fitter
from lbf.training.checkpoints import Checkpoint
from lbf.training.config import Config
from lbf.training.data.extras import Extras
from lbf.training.data.objects import gather_objects
from lbf.training.data.scenes import load_scenes
from lbf.training.data.summary import Summary
from lbf.training.data.training_set import TrainingSet
from lbf.training.data.views import ViewData, set_boundaries, split_views
from lbf.training.finding import FindingTrainer
from lbf.training.landmarks.cascade import empty_cascade, extend
from lbf.training.validation import Holdout

log = logging.getLogger("lbf")
Progress = Callable[[float], None]
_FINDING_STREAM = 1 << 20  # of random numbers: no phase has this number
_SMALLEST, _SIZE_MARGIN = 0.02, 0.6  # look down to 0.6 of the smallest fiftieth's size
_DETECTOR_SHARE = 0.85  # of the second half's time


@dataclass(frozen=True, eq=False)
class Run:
    """is_held: (N,) the samples of the data that are for checking.

    learns_all: whether those are learned too, since there are too few to spare.
    """

    summary: Summary
    labelled: TrainingSet
    config: Config
    is_held: np.ndarray
    learns_all: bool
    seed: int
    threads: int | None

    def views(self) -> list[tuple[ViewData, Holdout]]:
        """Each view's data, with only the objects that it may learn, and its holdout."""
        pairs = []
        for data in split_views(self.labelled, self.summary.yaws, self.config):
            if self.is_held[data.labelled.rows].all():
                raise InputError(
                    "all samples of one view are for validation, so it has none to learn"
                )
            holdout = Holdout.split(data.labelled, self.is_held, self.summary.any_rotation)
            pairs.append(
                (data if self.learns_all else replace(data, labelled=holdout.training), holdout)
            )
        return pairs

    def landmarks(self, saved: Checkpoint, report: Progress) -> tuple[list[View], list[float]]:
        """The views, without judges, and their residuals. It goes on from what is `saved`."""
        cascades, views, residuals = list(saved.cascades), [], []
        pairs = self.views()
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
                    "" if self.learns_all else f": residual {holdout.residual(cascades[v]):.2f}%"
                )
                log.info("Stage %d of %d%s", done, len(costs), figure)
                report(sum(costs[:done]) / sum(costs))
            views.append(View(cascades[v], mirrored=data.mirrored))
            residuals.append(holdout.residual(cascades[v]))
        return set_boundaries(
            views, self.labelled, self.summary.yaws, self.config.side_yaw
        ), residuals

    def complete(
        self,
        views: list[View],
        residuals: list[float],
        extras: Extras,
        report: Progress,
        detector: Detector | None = None,
    ) -> Model:
        """A model of `views`, whose judges expect `residuals`. A lacking `detector` is trained."""
        summary, config, pairs = self.summary, self.config, self.views()
        log.info(
            "Training the %s.", "score" if summary.home or detector else "detector and the score"
        )
        learned = self.labelled.select(np.flatnonzero(~self.is_held | self.learns_all))
        fitter = Fitter(views, summary.layout.mirror)
        trainer = FindingTrainer(
            gather_objects(learned, extras, fitter, self.threads),
            load_scenes(summary.data, extras, self.threads),
            config,
            np.random.default_rng([self.seed, _FINDING_STREAM]),
            self.threads,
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
        for view, (data, holdout), residual in zip(views, pairs, residuals, strict=True):
            facing = sum(1 + each.mirrored for each in finished)
            view = trainer.judged(view, data.labelled, facing, detector)
            finished.append(replace(view, cascade=holdout.calibrate(view.cascade, residual)))
        report(1)
        return Model(tuple(finished), summary.layout, detector, summary.home, config.any_rotation)

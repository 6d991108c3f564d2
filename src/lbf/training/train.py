"""Training, from a data set to a model."""

import json
import logging
import os
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from lbf.errors import InputError
from lbf.evaluation.metrics import evaluate
from lbf.formats.dataset import Dataset, Sample
from lbf.model.model import Model
from lbf.parameters.cascade import Cascade
from lbf.training.checkpoints import Checkpoint
from lbf.training.config import Config, PhasePlan, check_names
from lbf.training.data.checks import checked
from lbf.training.data.extras import Extras
from lbf.training.data.summary import Summary, summarise
from lbf.training.data.training_set import TrainingSet
from lbf.training.finding import train_finding
from lbf.training.landmarks.cascade import empty_cascade, extend
from lbf.training.presets import FEW, configure
from lbf.training.validation import Holdout, pilot

log = logging.getLogger("lbf")
Progress = Callable[[float], None]
_FINDING_SHARE = 0.3  # of the progress bar
_PILOT_HELD = 0.2  # the share that is held out where that costs the model nothing
_HELD, _HELD_SHARES = 40, (0.02, 0.1)  # otherwise so many samples, kept within these shares
_CROP_DETAIL = 2  # crop pixels to one of the finest patch, so that warping them blurs little


def train(
    data: Iterable[Sample],
    preset: str = "auto",
    seed: int = 0,
    *,
    detector: bool | None = None,
    extras: Extras | None = None,
    terms: str = "",
    threads: int | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
    trust_y: bool = False,
    **settings: Any,
) -> Model:
    """Train a model. The same data, settings and seed give the same model on any number of threads.

    preset: "auto", "quick", "fast", "accurate", "paper" or "paper-fast". `settings` replace its
    fields, which are those of `Config`.
    detector: whether `find` gets one, or starts from the whole image. By default the data decide.
    extras: data without landmarks for the detector. terms: the data's terms, to keep in the model.
    checkpoint: a file that holds the finished stages, and that a second call goes on from.
    progress: called with the share of the work that is done. Messages go to the "lbf" logger.
    trust_y: train even if the points seem to fit the images better upside down.
    """
    data, extras, report = checked(data, trust_y), extras or Extras(), progress or _ignore
    _check_options(seed, settings)
    # One BLAS thread: its sums then never depend on the machine's cores, which our threads fill.
    with threadpool_limits(1):
        wants_detector = True if detector is None and extras else detector
        summary = summarise(data, bool(settings.get("any_rotation")), wants_detector)
        config = replace(configure(preset, summary), **settings)
        _announce(summary)
        labelled = _load(summary, config, threads)
        saved = Checkpoint(Path(checkpoint) if checkpoint else None, labelled, config, seed)
        resumed, run = saved.resume(), _Run(summary, extras, seed, threads)

        # Few samples are all needed: a pilot run holds some out, and the real one does not.
        if preset == "auto" and len(data) < FEW and not {"phases", "penalty"} & set(settings):
            holdout = Holdout.split(summary, labelled, _PILOT_HELD, seed)
            config, trial = pilot(holdout, config, seed, threads)
            residual = holdout.residual(trial)
            tested = run.complete(trial, holdout.training, holdout, residual, config, _ignore)
            cascade = run.landmarks(resumed, labelled, None, config, saved, report)
            model = run.complete(cascade, labelled, holdout, residual, config, report)
        else:
            share = min(max(_HELD / len(data), _HELD_SHARES[0]), _HELD_SHARES[1])
            holdout = Holdout.split(summary, labelled, share, seed)
            cascade = run.landmarks(resumed, holdout.training, holdout, config, saved, report)
            residual = holdout.residual(cascade)
            tested = model = run.complete(
                cascade, holdout.training, holdout, residual, config, report
            )
        figures = _held_out_figures(tested, holdout.held_samples(data))
    record = {"preset": preset, "seed": seed, "samples": len(data), "residual": residual}
    return replace(model, training=_as_json(record | figures, config), terms=terms)


def train_detector(
    model: Model,
    data: Iterable[Sample],
    seed: int = 0,
    *,
    extras: Extras | None = None,
    terms: str | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Model:
    """`model` with its landmark stages as they are, and a new detector and score.

    `data` has the model's landmarks. The other arguments are those of `train`.
    """
    data = checked(Dataset(data, model.layout), trust_y=True)
    _check_options(seed, settings)
    kept = dict(model.training["config"])
    kept["phases"] = tuple(PhasePlan(**plan) for plan in kept["phases"])
    config, (view,) = Config(**kept | settings), model.views
    with threadpool_limits(1):
        summary = replace(summarise(data, model.any_rotation, True), mean=model.aligner.fitter.mean)
        labelled = _load(summary, config, threads)
        holdout = Holdout.split(summary, labelled, _PILOT_HELD, seed)
        new = _Run(summary, extras or Extras(), seed, threads).complete(
            replace(view.cascade, judge=None),
            labelled,
            holdout,
            model.training["residual"],
            config,
            progress or _ignore,
            first_share=0,
        )
    return replace(
        model,
        views=new.views,
        detector=new.detector,
        home=None,
        training=_as_json(dict(model.training), config),
        terms=model.terms if terms is None else terms,
    )


@dataclass(frozen=True, eq=False)
class _Run:
    """The two halves of training, with what both need."""

    summary: Summary
    extras: Extras
    seed: int
    threads: int | None

    def landmarks(
        self,
        resumed: Cascade | None,
        labelled: TrainingSet,
        holdout: Holdout | None,
        config: Config,
        saved: Checkpoint,
        report: Progress,
    ) -> Cascade:
        """Train the stages that `resumed` lacks."""
        costs = [plan.cost for plan in config.phases for _ in range(plan.stages)]
        cascade = first = resumed or empty_cascade(labelled, config)
        for cascade in extend(first, labelled, config, self.seed, self.threads):
            saved.save(cascade)
            done = len(cascade.stages)
            figure = f": residual {holdout.residual(cascade):.2f}%" if holdout else ""
            log.info("Stage %d of %d%s", done, len(costs), figure)
            report((1 - _FINDING_SHARE) * sum(costs[:done]) / sum(costs))
        return cascade

    def complete(
        self,
        cascade: Cascade,
        labelled: TrainingSet,
        holdout: Holdout,
        residual: float,
        config: Config,
        report: Progress,
        first_share: float = 1 - _FINDING_SHARE,
    ) -> Model:
        """A model of `cascade`, whose judge expects `residual` on the held-out objects."""
        summary = self.summary
        log.info("Training the %s.", "score" if summary.home else "detector and the score")
        view, detector = train_finding(
            cascade,
            summary.data,
            labelled,
            self.extras,
            not summary.home,
            config,
            self.seed,
            self.threads,
            lambda share: report(first_share + (1 - first_share) * share),
        )
        view = replace(view, cascade=holdout.calibrate(view.cascade, residual))
        return Model((view,), summary.layout, detector, summary.home, config.any_rotation)


def _held_out_figures(model: Model, held: Dataset) -> dict[str, Any]:
    """What `lbf eval` gives on samples that `model` has not seen, also if it must find them."""
    figures: dict[str, Any] = {"held_out": len(held)}
    boxed = any(sample.box for sample in held)
    for key, find in (("held_out", False), ("found", True))[: 1 + boxed]:
        result = evaluate(model, held, find=find)
        figures[f"{key}_error"] = result.mean if result.missed < len(held) else None
        figures[f"{key}_missed"] = result.missed
        log.info(
            "%s %.2f%% of the %s, on %d samples%s.",
            "Without their boxes, as `predict` works:" if find else "Held-out error:",
            result.mean,
            result.normalisation,
            len(held) - result.missed,
            f"; {result.missed} more were not found" if result.missed else "",
        )
    return figures


def _load(summary: Summary, config: Config, threads: int | None) -> TrainingSet:
    finest = max(plan.scale for plan in config.phases)
    return TrainingSet.load(summary, _CROP_DETAIL * finest, threads)


def _announce(summary: Summary) -> None:
    way = "start from the whole image" if summary.home else "get a detector"
    log.info("The model will %s: %s.", way, summary.reason)
    use = "used" if summary.layout.mirror else "not used: no mirror map is certain"
    log.info("Mirrored images are %s.", use)


def _as_json(record: dict[str, Any], config: Config) -> dict[str, Any]:
    """The record of a run, just as it will come back from a file."""
    return json.loads(json.dumps(record | {"config": asdict(config)}, default=float))


def _check_options(seed: int, settings: dict[str, Any]) -> None:
    if seed < 0:
        raise InputError(f"the seed is {seed}, but must not be negative")
    check_names(settings)


def _ignore(share: float) -> None:
    pass

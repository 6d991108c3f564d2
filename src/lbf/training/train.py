"""Training, from a data set to a model."""

import json
import logging
import os
from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from lbf.errors import InputError
from lbf.evaluation.inspection import inspect_dataset
from lbf.formats.dataset import Dataset, Sample
from lbf.formats.splits import one_split
from lbf.model.cascade import MAX_POINTS
from lbf.model.model import Model
from lbf.training.cascades import empty_cascade, extend
from lbf.training.checkpoints import Checkpoint
from lbf.training.config import Config, PhasePlan, check_names
from lbf.training.finder import Extras, train_finder
from lbf.training.holdout import Holdout, pilot
from lbf.training.presets import FEW, configure
from lbf.training.study import study

log = logging.getLogger("lbf")
MIN_SAMPLES = 3
_FINDER_SHARE = 0.3  # of the progress bar
Progress = Callable[[float], None]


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
    data, extras, report = _checked(data, trust_y), extras or Extras(), progress or (lambda _: None)
    _check_options(seed, settings)
    # One BLAS thread: its sums then never depend on the machine's cores, which our threads fill.
    with threadpool_limits(1):
        facts = study(
            data,
            settings.get("any_rotation", False),
            bool(extras) or None if detector is None else detector,
        )
        config = replace(configure(preset, facts), **settings)
        way = "start from the whole image" if facts.home else "get a detector"
        log.info("The model will %s: %s.", way, facts.reason)
        log.info(
            "Mirrored views are %s.",
            "used" if facts.layout.mirror else "not used: no mirror map is certain",
        )
        corpus = facts.corpus(2 * max(plan.scale for plan in config.phases), threads)
        saved = Checkpoint(Path(checkpoint) if checkpoint else None, corpus, config, seed)
        cascade, error = saved.resume(), None
        # Few samples are all needed: a pilot run holds some out, and the real one does not.
        if preset == "auto" and len(data) < FEW and not {"phases", "penalty"} & set(settings):
            holdout = Holdout.split(facts, corpus, 0.2, seed)
            config, error = pilot(holdout, config, seed, threads)
        else:
            holdout = Holdout.split(facts, corpus, min(0.1, max(0.02, 40 / len(data))), seed)
            corpus = holdout.training

        costs = [(p.trees + 100) * p.scale**0.5 for p in config.phases for _ in range(p.stages)]
        cascade = cascade or empty_cascade(corpus, config)
        for cascade in extend(cascade, corpus, config, seed, threads):  # noqa: B020
            saved.save(cascade)
            done = len(cascade.stages)
            figure = f": held-out error {holdout.error(cascade):.2f}%" if error is None else ""
            log.info("Stage %d of %d%s", done, len(costs), figure)
            report((1 - _FINDER_SHARE) * sum(costs[:done]) / sum(costs))
        log.info("Training the %s.", "score" if facts.home else "detector and the score")
        cascade, found_by = train_finder(
            cascade, data, corpus, extras, not facts.home, config, seed, threads,
            lambda share: report(1 - _FINDER_SHARE * (1 - share)),
        )  # fmt: skip
        error = holdout.error(cascade) if error is None else error
        cascade = holdout.calibrate(cascade, error)
    record = {"preset": preset, "seed": seed, "samples": len(data), "held_out_error": error}
    record = json.loads(json.dumps(record | {"config": asdict(config)}, default=float))
    return Model(cascade, facts.layout, found_by, facts.home, config.any_rotation, record, terms)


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
    data = _checked(Dataset(data, model.layout), trust_y=True)
    _check_options(seed, settings)
    kept = dict(model.training["config"])
    kept["phases"] = tuple(PhasePlan(**plan) for plan in kept["phases"])
    config = Config(**kept | settings)
    with threadpool_limits(1):
        facts = replace(study(data, model.any_rotation, True), mean=model.fitter.mean)
        corpus = facts.corpus(2 * max(plan.scale for plan in config.phases), threads)
        cascade, detector = train_finder(
            replace(model.cascade, judge=None), data, corpus, extras or Extras(), True, config,
            seed, threads, progress or (lambda _: None),
        )  # fmt: skip
        holdout = Holdout.split(facts, corpus, 0.2, seed)
        cascade = holdout.calibrate(cascade, model.training["held_out_error"])
    record = json.loads(json.dumps({**model.training, "config": asdict(config)}, default=float))
    terms = model.terms if terms is None else terms
    return replace(
        model, cascade=cascade, detector=detector, home=None, training=record, terms=terms
    )


def _check_options(seed: int, settings: dict[str, Any]) -> None:
    if seed < 0:
        raise InputError(f"the seed is {seed}, but must not be negative")
    check_names(settings)


def _checked(samples: Iterable[Sample], trust_y: bool) -> Dataset:
    """Refuse data that cannot give a right model, and name what is merely odd."""
    data = one_split(samples if isinstance(samples, Dataset) else Dataset(samples), "train")
    if len(data) < MIN_SAMPLES:
        raise InputError(
            f"training needs at least {MIN_SAMPLES} samples, and there are {len(data)}"
        )
    if not 2 <= len(data.layout) <= MAX_POINTS:
        raise InputError(f"{data[0].describe(0)}: a shape needs from 2 to {MAX_POINTS} landmarks")
    problems = inspect_dataset(data).problems
    fatal = [str(each) for each in problems if each.fatal]
    if not trust_y:
        hint = "If y does count from the top, say so with --y-down (trust_y=True)"
        fatal += [f"{each}. {hint}" for each in problems if each.kind == "upside-down"]
    if fatal:
        more = f" (and {len(fatal) - 1} more: `lbf info` lists them)" if len(fatal) > 1 else ""
        raise InputError(fatal[0] + more)
    if problems:
        log.warning(
            "%d things look wrong, which `lbf info` lists. The first: %s",
            len(problems),
            problems[0],
        )
    return data

"""Training, from a data set to a model."""

import json
import logging
import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from lbf.errors import InputError
from lbf.evaluation.metrics import evaluate
from lbf.formats.dataset import Dataset, Sample, is_numbered
from lbf.geometry.hands import mirrored_from
from lbf.geometry.similarity import mean_shape, to_complex
from lbf.model.loading import load
from lbf.model.model import Model
from lbf.parameters.detector import NetworkDetector
from lbf.training.checkpoints import Checkpoint
from lbf.training.config import Config, PhasePlan, check_names
from lbf.training.data.checks import checked
from lbf.training.data.extras import Extras
from lbf.training.data.summary import Summary, summarise
from lbf.training.data.training_set import TrainingSet
from lbf.training.data.views import count_facings, has_both_views
from lbf.training.finding import Progress
from lbf.training.presets import FEW, configure
from lbf.training.run import Run
from lbf.training.tuning.base_fits import BaseFits, NewDetector, fit_base
from lbf.training.tuning.tune import Tuning
from lbf.training.validation import checked_validation, choose_held

log = logging.getLogger("lbf")
_PILOT_HELD = 0.2  # the share that is held out where that costs the model nothing
_HELD, _HELD_SHARES = 40, (0.02, 0.1)  # otherwise so many samples, kept within these shares
_MOST_WINDOWS = 1000  # of a network, to each sample: about what the bundled models have seen
_CROP_DETAIL = 2  # crop pixels to one of the finest patch, so that warping them blurs little


def train(
    data: Iterable[Sample],
    preset: str = "auto",
    seed: int = 0,
    *,
    base: Model | str | os.PathLike[str] | None = None,
    detector: bool | Model | None = None,
    extras: Extras | None = None,
    validation: Iterable[Sample] = (),
    weight: Callable[[Sample], float] | None = None,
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
    base: a model of the same kind of object to build on, or its name. Its landmarks can differ.
    detector: whether `find` gets one, or starts from the whole image. By default the data decide.
    It can also be a model of the same objects, whose networks are then used as they are.
    validation: the samples to measure the error on. By default, some of `data` are held out.
    weight: how often the landmarks learn from a sample, beside the others. By default all alike.
    extras: data without landmarks for the detector. terms: the data's terms, to keep in the model.
    checkpoint: a file that holds the finished stages, and that a second call goes on from.
    progress: called with the share of the work that is done. Messages go to the "lbf" logger.
    trust_y: train even if the points seem to fit the images better upside down.
    """
    data, extras, report = checked(data, trust_y), extras or Extras(), progress or _ignore
    _check_options(seed, settings)
    base = base if base is None or isinstance(base, Model) else load(base)
    if base and not is_numbered(base.layout) and set(base.layout.names) == set(data.layout.names):
        data = Dataset(data, base.layout)
    learned = len(data)
    data = Dataset([*data, *checked_validation(validation, data.layout, trust_y)], data.layout)
    # One BLAS thread: its sums then never depend on the machine's cores, which our threads fill.
    with threadpool_limits(1):
        wants_detector = (bool(extras) or None) if detector is None else bool(detector)
        summary = summarise(data, bool(settings.get("any_rotation")), wants_detector)
        fits = None
        if base:

            def redetect(model: Model, fitted: dict[int, Sample]) -> Model:
                own = [sample for row, sample in fitted.items() if row < learned]
                return train_detector(model, own, seed, extras=extras, threads=threads)

            fits, summary = _build_on(base, summary, detector, bool(extras), redetect, threads)
        to_learn = replace(summary, shapes=summary.shapes[:learned], yaws=summary.yaws[:learned])
        config = replace(configure(preset, to_learn, bool(fits)), **settings)
        lent = _lent_detector(detector, summary, config) if isinstance(detector, Model) else None
        if not fits:
            if not (summary.home or lent):
                _check_detector(config)
            _announce(summary, config)
        labelled = _load(summary, config, threads)
        labelled = replace(labelled, weights=_weights(data, weight)) if weight else labelled

        piloted = preset == "auto" and learned < FEW and not config.side_yaw
        piloted = piloted and not {"phases", "penalty"} & set(settings)
        share = _PILOT_HELD if piloted else float(np.clip(_HELD / len(data), *_HELD_SHARES))
        given = np.arange(len(data)) >= learned
        is_held = given if given.any() else choose_held(data, share, seed)
        path = Path(checkpoint) if checkpoint else None
        if base and fits:
            tuning = Tuning(base, fits, summary, labelled, config, is_held, seed, threads)
            model, tested = tuning.run(path, report, learn_all=piloted and not given.any())
        else:
            saved = Checkpoint(path, labelled, is_held, config, seed)
            run = Run(summary, labelled, config, is_held, extras, seed, threads, lent)
            if piloted:
                model, tested = run.after_pilot(saved, report, learn_all=not given.any())
            else:
                model = tested = run.whole(saved, report)
        held = Dataset(compress(data, is_held), data.layout)
        figures = _held_out_figures(tested, held)
    record = {"preset": preset, "seed": seed, "samples": learned}
    if base:
        record["base"] = base.fingerprint
        terms = base.terms if terms in base.terms else f"{base.terms}\n{terms}".strip()
    return replace(model, training=_as_json(record | figures | dict(model.training)), terms=terms)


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
    if model.transfer:
        raise InputError(
            "this model was built on another, whose landmarks its detector knows. For a new one,"
            " use `lbf train --from MODEL --detector` (base=model, detector=True)"
        )
    data = checked(Dataset(data, model.layout), trust_y=True)
    _check_options(seed, settings)
    kept = dict(model.training["config"])
    for name in {"phases", "side_phases"} & kept.keys():
        kept[name] = tuple(PhasePlan(**plan) for plan in kept[name])
    if Config(**kept | settings).side_yaw != kept.get("side_yaw", 0):
        raise InputError("side_yaw cannot change, since the model's views stay as they are")
    with threadpool_limits(1):
        mean = to_complex(model.views[0].cascade.mean.astype(float))
        hands = mirrored_from(mean, to_complex(data.points)) if model.views[0].mirrored else None
        summary = replace(summarise(data, model.any_rotation, True, hands), mean=mean)
        if summary.two_hands and hands is None:
            first = int(summary.mirrored.argmax())
            raise InputError(
                f"{data[first].describe(first)}: it is a mirror image of other samples, and the"
                " model fits only one hand. Train a new model"
            )
        config, views = Config(**kept), [replace(view, gate=None) for view in model.views]
        windows = min(config.network_windows, _MOST_WINDOWS * len(data))
        if config.side_yaw and not has_both_views(summary.yaws, config.side_yaw):
            log.warning("The data have too few profiles, so the new model has no side view.")
            config, views, windows = replace(config, side_yaw=0), views[:1], 0
        config = replace(replace(config, network_windows=windows), **settings)
        _check_detector(config)
        is_held = choose_held(data, _PILOT_HELD, seed)
        labelled, extras = _load(summary, config, threads), extras or Extras()
        run = Run(summary, labelled, config, is_held, extras, seed, threads, learns_all=True)
        # The new judges are to expect the errors that the old ones did.
        pairs = zip(views, run.view_data, strict=True)
        errors = [holdout.expected(view.cascade) for view, (_, holdout) in pairs]
        new = run.complete(views, errors, progress or _ignore)
    return replace(
        model,
        views=new.views,
        detector=new.detector,
        home=None,
        training=_as_json({**model.training, **new.training}),
        terms=model.terms if terms is None else terms,
    )


def _build_on(
    base: Model,
    summary: Summary,
    detector: bool | Model | None,
    has_extras: bool,
    new_detector: NewDetector,
    threads: int | None,
) -> tuple[BaseFits | None, Summary]:
    """The base's fits, or None if they are no use, and the `summary` with the base's hands."""
    if isinstance(detector, Model) or detector is False:
        raise InputError(
            "a model that builds on a base starts as that one does, or with a new detector: it"
            " cannot start from the whole image, or take a third model's detector"
        )
    data, two_hands = summary.data, base.views[0].mirrored
    if summary.two_hands and not two_hands:
        log.warning("The base fits only one hand, so the model is trained on the data alone.")
        return None, summary
    base = replace(base, any_rotation=base.any_rotation or summary.any_rotation)
    fits = fit_base(base, data, new_detector, bool(detector) or has_extras, threads)
    if not fits:
        log.warning("The base cannot fit these objects, so the model is trained on the data alone.")
    elif two_hands:
        mirrored = mirrored_from(mean_shape(fits.labels), to_complex(data.points))
        mirrored[fits.rows] = fits.mirrored
        summary = summarise(data, base.any_rotation, True, mirrored)
    return fits, summary


def _check_detector(config: Config) -> None:
    if config.side_yaw and not config.network_windows:
        raise InputError("side_yaw needs network_windows: boosted trees find only one view")


def _lent_detector(lender: Model, summary: Summary, config: Config) -> NetworkDetector:
    facings = count_facings(config) + summary.two_hands
    if not isinstance(lender.detector, NetworkDetector):
        raise InputError("only a detector of networks can serve another model")
    if (len(lender.fitted_layout), sum(1 + view.mirrored for view in lender.views)) != (
        len(summary.layout),
        facings,
    ):
        raise InputError("a detector can serve only a model with the same landmarks and views")
    return lender.detector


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


def _weights(data: Dataset, weight: Callable[[Sample], float]) -> np.ndarray:
    weights = np.array([weight(sample) for sample in data], float)
    for i in np.flatnonzero(~((weights > 0) & (weights < np.inf))).tolist():
        raise InputError(
            f"{data[i].describe(i)}: its weight is {weights[i]}, not a positive number"
        )
    return weights


def _load(summary: Summary, config: Config, threads: int | None) -> TrainingSet:
    finest = max(plan.scale for plan in (*config.phases, *config.side_phases))
    return TrainingSet.load(summary, _CROP_DETAIL * finest, threads)


def _announce(summary: Summary, config: Config) -> None:
    way = "start from the whole image" if summary.home else "get a detector"
    log.info("The model will %s: %s.", way, summary.reason)
    if summary.two_hands:
        data, first = summary.data, int(summary.mirrored.argmax())
        log.info(
            "%d of the %d samples are mirror images of the others, such as %s. The model will fit"
            " either hand, and report that one as mirrored.",
            summary.mirrored.sum(),
            len(data),
            data[first].describe(first),
        )
    else:
        use = "used" if summary.layout.mirror else "not used: no mirror map is certain"
        log.info("Mirrored images are %s.", use)
    if config.side_yaw:
        log.info("A second view takes over from %g degrees of yaw.", config.side_yaw)


def _as_json(record: dict[str, Any]) -> dict[str, Any]:
    """The record of a run, just as it will come back from a file."""
    return json.loads(json.dumps(record, default=float))


def _check_options(seed: int, settings: dict[str, Any]) -> None:
    if seed < 0:
        raise InputError(f"the seed is {seed}, but must not be negative")
    check_names(settings)


def _ignore(share: float) -> None:
    pass

"""Giving a model parts: small cascades that fit each eye and the mouth again, by themselves."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from lbf.errors import InputError
from lbf.formats.dataset import Dataset, Sample
from lbf.model.model import Model
from lbf.parameters.part import Part
from lbf.training.config import check_names
from lbf.training.data.training_set import TrainingSet
from lbf.training.data.views import split_views
from lbf.training.parts.expressions import gaps
from lbf.training.parts.faces import Faces
from lbf.training.parts.part import PartTrainer, iris_alone
from lbf.training.parts.plans import PLANS, Plans

log = logging.getLogger("lbf")
# The shares of a part's samples that are made, and that are real ones with it shut or wide open.
SHARES = {"eye": (0.28, 0.14), "mouth": (0.35, 0.15)}
_MOSTLY_SEEN = 0.6  # the share of a view's faces that must show a part, for it to get a cascade
_SIDE_SAMPLES = 0.5  # times the front's: profiles are fewer and coarser


def train_parts(
    model: Model,
    data: Iterable[Sample],
    preset: str | Plans = "accurate",
    seed: int = 0,
    *,
    irises: np.ndarray | None = None,
    weight: Callable[[Sample], float] | None = None,
    expressions: int = 10_000,
    threads: int | None = None,
    **settings: Any,
) -> Model:
    """`model` with a small cascade for each part that its layout names, in place of any it has.

    data: faces with the model's landmarks. Nothing else is learned from.
    preset: "accurate", "fast", or a `Config` for each kind of part. `settings` replace its fields.
    irises: (N, 2, 2) their centres in the faces' images, in the order of the eyes, or NaN. Without
    any, an iris is put in the middle of its eye.
    weight: as in `train`. expressions: how many faces are made with shut eyes and open jaws.
    """
    check_names(settings)
    if isinstance(preset, str) and preset not in PLANS:
        raise InputError(f"there is no preset {preset!r} for parts: choose {', '.join(PLANS)}")
    plans = PLANS[preset] if isinstance(preset, str) else preset
    plans = {kind: replace(config, **settings) for kind, config in plans.items()}
    with threadpool_limits(1):
        data = Dataset(data, model.fitted_layout)
        faces = Faces.load(data, irises, weight, expressions, seed, threads)
        return add_parts(model, faces, plans, seed, threads)


def add_parts(model: Model, faces: Faces, plans: Plans, seed: int, threads: int | None) -> Model:
    """`train_parts`, for faces that are loaded."""
    views = [
        replace(view, parts=tuple(_parts_of(model, v, faces, plans, seed, threads)))
        for v, view in enumerate(model.views)
    ]
    layout = model.layout
    layout = layout if model.transfer else replace(layout, parts=faces.labelled.layout.parts)
    return replace(model, views=tuple(views), layout=layout)


def view_faces(model: Model, number: int, labelled: TrainingSet, yaws: np.ndarray) -> TrainingSet:
    """Those of `labelled` that one of the model's views learns from, facing as it does."""
    side_yaw = model.training["config"]["side_yaw"] if len(model.views) > 1 else 0
    config = replace(PLANS["fast"]["eye"], side_yaw=side_yaw)
    return split_views(labelled, yaws, config)[number].labelled


def _parts_of(
    model: Model, number: int, faces: Faces, plans: Plans, seed: int, threads: int | None
) -> Iterator[Part]:
    view = model.views[number]
    layout = faces.labelled.layout
    for p, part in enumerate(layout.parts):
        config, sides = plans.get(part.kind), layout.sides_of(part)
        labelled = view_faces(model, number, faces.mixed([part], *SHARES[part.kind]), faces.yaws)
        # A symmetric view has one cascade for both eyes. In a profile they look nothing alike.
        mirrored = len(sides) > 1 and not view.mirrored
        for side in sides[:1] if mirrored else sides:
            seen = np.mean(~np.isnan(gaps(labelled, side))) >= _MOSTLY_SEEN
            # Jaws are dropped only in faces that look at the camera.
            if config and seen and not (view.mirrored and side.kind == "mouth"):
                log.info("Training the %s of view %d.", side.kind, number + 1)
                share = _SIDE_SAMPLES if view.mirrored else 1
                own = replace(config, samples=int(share * config.samples))
                seeds = [seed, number, p]
                trainer = PartTrainer(labelled, view.cascade, side, mirrored, own, seeds, threads)
                yield trainer.train()
            elif side.kind == "eye":
                yield iris_alone(labelled, side, mirrored)

"""Dividing the labelled objects among views.

One cascade for all poses fits every pose badly, since a landmark looks too different from the
front and from the side.

A view is added here: `split_views` chooses its objects, `count_facings` counts it, and
`set_boundaries` says where it takes over. The rest of training, and the runtime, take any number.
"""

from dataclasses import dataclass, replace

import numpy as np

from lbf.errors import InputError
from lbf.geometry.similarity import mean_shape, mirror_shapes
from lbf.parameters.view import View
from lbf.stepwise.fitter import Fitter
from lbf.training.config import Config
from lbf.training.data.training_set import TrainingSet

_OVERLAP = 12  # degrees of yaw that a view learns beyond its range, so both fit where they meet
_LEAST_OBJECTS = 20


@dataclass(frozen=True, eq=False)
class ViewData:
    """What one view learns from, with its own mean shape and phases."""

    labelled: TrainingSet
    config: Config
    mirrored: bool = False


def split_views(labelled: TrainingSet, yaws: np.ndarray, config: Config) -> list[ViewData]:
    """The front and, if `config` asks for it, the side. All of that one's objects face right."""
    if not config.side_yaw:
        return [ViewData(labelled, config, mirrored=labelled.two_hands)]
    in_front = np.flatnonzero(abs(yaws) < config.side_yaw + _OVERLAP)
    aside = np.flatnonzero(abs(yaws) > config.side_yaw - _OVERLAP)
    mirror = labelled.layout.mirror
    if not (mirror and has_both_views(yaws, config.side_yaw)):
        raise InputError(
            f"side_yaw is {config.side_yaw}, but a second view needs a layout with a 3-D mean and a"
            f" mirror map, and {_LEAST_OBJECTS} samples on either side of that yaw"
        )
    front, side = labelled.select(in_front), labelled.select(aside).mirrored(yaws[aside] < 0)
    both_ways = np.concatenate([front.shapes, mirror_shapes(front.shapes, mirror)])
    front = replace(front, mean=mean_shape(both_ways))
    side = replace(side, mean=mean_shape(side.shapes), layout=replace(side.layout, mirror=None))
    side_config = replace(config, phases=config.side_phases or config.phases)
    return [ViewData(front, config), ViewData(side, side_config, mirrored=True)]


def has_both_views(yaws: np.ndarray, side_yaw: float) -> bool:
    aside = int((abs(yaws) > side_yaw).sum())
    return min(aside, len(yaws) - aside) >= _LEAST_OBJECTS


def count_facings(config: Config) -> int:
    """Of the views that `split_views` gives: the front, and both sides."""
    return 3 if config.side_yaw else 1


def set_boundaries(
    views: list[View], labelled: TrainingSet, yaws: np.ndarray, side_yaw: float
) -> list[View]:
    """`views` with the handicap that gives the side as many objects as lie beyond `side_yaw`."""
    if len(views) == 1:
        return views
    front, side = views
    fitter = Fitter(views, labelled.layout.mirror)
    distances = fitter.facing_distances(fitter.unfitted(labelled.shapes))
    leads = distances[:, 0] - distances[:, 1:].min(axis=1)
    return [front, replace(side, handicap=float(np.quantile(leads, np.mean(abs(yaws) < side_yaw))))]

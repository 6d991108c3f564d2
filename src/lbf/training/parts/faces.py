"""The faces that parts learn from: real and made ones, with the irises as two more points."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from lbf.errors import InputError
from lbf.formats.dataset import Dataset, Sample
from lbf.geometry.layout import Layout, Opening
from lbf.geometry.similarity import fit_pose, to_complex, to_points
from lbf.parameters.part import IRISES
from lbf.training.data.summary import summarise
from lbf.training.data.training_set import TrainingSet
from lbf.training.parts.expressions import is_rare, join, make_expressions

_LARGEST = 170  # pixels of face size that are kept: a little more than the finest part sees
_SHARP, _SHARPNESS = 120, 2  # a smaller face is drawn as this power of its share of that size
_MOST_BOOST = 25  # on a rare real face's weight, so that a handful are not learned by heart
_IRIS_REACH = 0.1  # face sizes from its eye's middle: an iris that is further is a mistake


@dataclass(frozen=True, eq=False)
class Faces:
    """labelled: real faces, and then those that `is_made` (N,) marks. yaws: (N,) degrees."""

    labelled: TrainingSet
    is_made: np.ndarray
    yaws: np.ndarray

    @classmethod
    def load(
        cls,
        data: Dataset,
        irises: np.ndarray | None,
        weight: Callable[[Sample], float] | None,
        made: int,
        seed: int,
        threads: int | None,
    ) -> "Faces":
        """The faces of `data`, and `made` more. The other arguments are those of `train_parts`."""
        summary = summarise(data, any_rotation=False, detector=True)
        layout = replace(summary.layout, parts=data.layout.parts or summary.layout.parts)
        if not (layout.parts and layout.eyes and layout.mirror):
            raise InputError("parts need a layout that names them, with its eyes and mirror map")
        real = replace(TrainingSet.load(summary, _LARGEST, threads), layout=layout)
        real = _with_irises(real, irises)
        detail = np.minimum(fit_pose(real.mean, real.shapes).size / _SHARP, 1) ** _SHARPNESS
        real = replace(real, weights=detail * [weight(each) if weight else 1 for each in data])
        both = join(real, make_expressions(real, summary.yaws, made, seed, threads))
        return cls(both, np.arange(len(both)) >= len(real), summary.yaws[both.rows])

    def mixed(self, parts: Iterable[Opening], made: float, rare: float) -> TrainingSet:
        """The faces, weighted so that those shares are made, and real with `parts` shut or wide."""
        labelled, real = self.labelled, ~self.is_made
        weights = labelled.weights / labelled.weights[real].sum()
        for part in parts:
            chosen = real & is_rare(labelled, labelled.layout, part)
            weights[chosen] *= np.clip(rare / max(weights[chosen].sum(), 1e-9), 1, _MOST_BOOST)
        weights[real] *= (1 - made) / weights[real].sum()
        weights[~real] = made / (~real).sum()
        return replace(labelled, weights=weights)


def with_expressions(
    data: Iterable[Sample], count: int, seed: int = 0, threads: int | None = None
) -> list[Sample]:
    """`count` new samples made from the faces of `data`: with shut eyes, winks and open jaws.

    Give them to `train` beside `data`, so that the whole cascade follows a yawn too.
    """
    data = Dataset(data)
    faces = Faces.load(data, None, None, count, seed, threads)
    made = faces.labelled.select(np.flatnonzero(faces.is_made))
    points = to_points(made.shapes[:, :-IRISES])
    points[np.isnan(data.points[made.rows])] = np.nan
    return [
        Sample(made.crops.image(i).copy(), points[i], layout=data.layout, visible=data[row].visible)
        for i, row in enumerate(made.rows.tolist())
    ]


def eye_middles(layout: Layout, points: np.ndarray) -> np.ndarray:
    """(..., 2) the mean of each eye's values in `points` (..., L): an unknown iris's place."""
    return np.stack([points[..., list(eye)].mean(axis=-1) for eye in layout.eyes or ()], axis=-1)


def _with_irises(labelled: TrainingSet, irises: np.ndarray | None) -> TrainingSet:
    layout, count = labelled.layout, len(labelled.layout)
    irises = np.full((len(labelled), IRISES, 2), np.nan) if irises is None else np.asarray(irises)
    if irises.shape != (len(labelled), IRISES, 2):
        raise InputError(f"the irises have the shape {irises.shape}, not ({len(labelled)}, 2, 2)")
    centres = labelled.crops.poses.from_image(to_complex(irises))
    middles, sizes = eye_middles(layout, labelled.shapes), fit_pose(labelled.mean, labelled.shapes)
    known = abs(centres - middles) < _IRIS_REACH * sizes.size[:, None]

    def extended(values: np.ndarray) -> np.ndarray:
        return np.concatenate([values, eye_middles(layout, values)], axis=-1)

    mean_3d = layout.mean_3d and tuple(map(tuple, extended(np.transpose(layout.mean_3d)).T))
    return replace(
        labelled,
        shapes=np.hstack([labelled.shapes, np.where(known, centres, middles)]),
        guessed=np.hstack([labelled.guessed, ~known]),
        visible=extended(labelled.visible),
        mean=extended(labelled.mean),
        layout=replace(
            layout,
            names=(*layout.names, "first iris", "second iris"),
            mirror=(*(layout.mirror or ()), count + 1, count),
            mean_3d=mean_3d,
        ),
    )

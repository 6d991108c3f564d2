"""New faces with shut eyes, winks and open jaws, which are too rare in photos to learn from."""

from dataclasses import replace
from typing import Any

import numpy as np

from lbf.cores import parallel_map
from lbf.geometry.layout import Layout, Opening
from lbf.geometry.similarity import Pose, fit_pose, object_boxes
from lbf.parameters.part import IRISES
from lbf.training.augmentation.kernels import CROP, CROP_SPARE_BYTES
from lbf.training.data.crops import Crops
from lbf.training.data.training_set import TrainingSet
from lbf.training.parts.beards import grow_beard
from lbf.training.parts.canvas import Canvas
from lbf.training.parts.jaws import drop_jaw, inside_of
from lbf.training.parts.lids import lower_lid, move_iris

# Gaps in face sizes. An open eye has about 0.06, and a yawn from 0.25 to 0.4.
SHUT_EYE, WIDE_MOUTH = 0.025, 0.16
_OPEN_EYE = 0.04  # from which there is a lid to lower
_JAW_GAPS = 0.08, 0.46
# What happens to an eye, each by itself, so that half of the faces with a shut eye wink.
_SHUT, _LOWERED, _ASIDE = 0.45, 0.25, 0.2
_LEFT_OPEN = 0.15, 0.75  # the share of its gap that a lowered lid leaves
_JAW_DROPPED, _BEARDED = 0.7, 0.25
_MOST_JAW_YAW = 27  # degrees: further round, a jaw no longer drops straight down the picture
_NARROWEST = 0.09  # face sizes from corner to corner, under which a part is seen too much edge on


def gaps(labelled: TrainingSet, part: Opening) -> np.ndarray:
    """(N,) the mean distance between the part's edges, in face sizes; NaN where it is not seen."""
    tops, bottoms = (labelled.shapes[:, list(edge[1:-1])] for edge in (part.upper, part.lower))
    sizes, points = fit_pose(labelled.mean, labelled.shapes).size, list(part.upper + part.lower)
    unseen = (labelled.guessed[:, points] | (labelled.visible[:, points] == 0)).mean(axis=1) > 0.3
    return np.where(unseen, np.nan, abs(tops - bottoms).mean(axis=1) / sizes)


def is_rare(labelled: TrainingSet, layout: Layout, part: Opening) -> np.ndarray:
    """(N,) the faces with a shut eye, or with a wide mouth."""
    own = np.array([gaps(labelled, side) for side in layout.sides_of(part)])
    return np.logical_or.reduce(own < SHUT_EYE if part.kind == "eye" else own > WIDE_MOUTH)


def iris_of(layout: Layout, eye: Opening) -> int:
    """The number of the eye's iris, in a layout whose last two points are the irises."""
    return len(layout) - IRISES + layout.number_of(eye)


def make_expressions(
    labelled: TrainingSet, yaws: np.ndarray, count: int, seed: int, threads: int | None
) -> TrainingSet:
    """`count` new faces from those of `labelled`, by their weights. Its last points are irises.

    `yaws` (N,) are in degrees. A new face keeps the row of the one that it was made from.
    """
    layout, poses = labelled.layout, fit_pose(labelled.mean, labelled.shapes)
    parts = layout.all_parts
    own_gaps = {part: gaps(labelled, part) for part in parts}
    frontal = abs(yaws) < _MOST_JAW_YAW

    def canvas_of(i: Any) -> Canvas:
        return Canvas.cut(labelled.crops.image(i), labelled.shapes[i], poses[i])

    def is_wide_enough(canvas: Canvas, part: Opening) -> bool:
        corners = canvas.shape[part.upper[-1]] - canvas.shape[part.upper[0]]
        return corners.real > _NARROWEST * canvas.size

    insides = [
        inside_of(canvas, part)
        for part in parts
        if part.kind == "mouth"
        for canvas in map(canvas_of, np.flatnonzero(frontal & (own_gaps[part] > WIDE_MOUTH)))
        if is_wide_enough(canvas, part)
    ]
    chances = labelled.weights / labelled.weights.sum()
    sources = np.sort(np.random.default_rng(seed).choice(len(labelled), count, p=chances))

    def make(n: int) -> tuple[np.ndarray, np.ndarray]:
        i, rng = sources[n], np.random.default_rng([seed, n])
        canvas = canvas_of(i)
        for part in parts:
            gap, draw = own_gaps[part][i], rng.random()
            if np.isnan(gap) or not is_wide_enough(canvas, part):
                continue
            if part.kind == "mouth":
                if frontal[i] and rng.random() < _BEARDED:
                    grow_beard(canvas, part, rng)
                if frontal[i] and draw < _JAW_DROPPED:
                    drop_jaw(canvas, part, rng.uniform(*_JAW_GAPS), insides, rng)
            elif gap > _OPEN_EYE:
                iris, left_open = iris_of(layout, part), rng.uniform(*_LEFT_OPEN) * (draw > _SHUT)
                if draw < _SHUT + _LOWERED:
                    lower_lid(canvas, part, iris, left_open, rng)
                elif draw > 1 - _ASIDE and not labelled.guessed[i, iris]:
                    move_iris(canvas, part, iris, rng)
        return canvas.image(), canvas.shape

    images, shapes = zip(*parallel_map(make, range(count), threads), strict=True)
    made = labelled.select(sources)
    return replace(
        made,
        crops=_as_crops(list(images)),
        shapes=np.array(shapes),
        boxes=object_boxes(np.array(shapes)),
        weights=np.ones(count),
    )


def join(first: TrainingSet, second: TrainingSet) -> TrainingSet:
    """The faces of both sets, which have one layout."""
    images = [each.crops.image(i) for each in (first, second) for i in range(len(each))]
    names = "shapes", "guessed", "visible", "boxes", "rows", "weights"
    both = {name: np.concatenate([getattr(first, name), getattr(second, name)]) for name in names}
    return replace(first, crops=_as_crops(images), **both)  # type: ignore[arg-type]


def _as_crops(images: list[np.ndarray]) -> Crops:
    places = np.empty(len(images), CROP)
    places["height"], places["width"] = np.transpose([image.shape for image in images])
    places["start"] = np.cumsum([0, *(image.size for image in images[:-1])])
    pixels = np.concatenate([*map(np.ravel, images), np.zeros(CROP_SPARE_BYTES, np.uint8)])
    return Crops(pixels, places, Pose(np.ones(len(images)), np.zeros(len(images), complex)))

"""Noticing specimens of two hands: left and right wings, or fish that face both ways.

No turn makes one hand into the other, so one mean shape cannot serve both. Training mirrors the
rarer hand, and the model then runs on an image and on its mirror image. A landmark keeps its name.
"""

import numpy as np

from lbf.geometry.similarity import fit_pose, mean_shape

_ROUNDS = 3  # of sorting the shapes and averaging them anew: the sorting has settled by then
_MEAN_SHAPES = 1000  # enough for a mean
_CLEAR = 0.5  # a shape with this much handedness, where the mean shape has 1, shows its hand
# A worm that bends either way has shapes of every handedness, and 3 in 10 are then unclear. Where
# more than this share is, the hand is one more way in which the shapes vary.
_MOST_UNCLEAR = 0.2
_NEARER = 3  # some shape's mirror image must lie this many times nearer to the mean than it does
_LEAST_GAP = 0.05  # between the mean shape and its mirror image, in its radius: less is a line


def find_mirrored(shapes: np.ndarray) -> np.ndarray:
    """(N,) which complex `shapes` (N, L) are of the rarer hand. None is, if hands mean nothing."""
    fullest = np.argsort(np.isnan(shapes).sum(axis=1), kind="stable")[:_MEAN_SHAPES]
    shapes = shapes[:, ~np.isnan(shapes[fullest]).all(axis=0)]
    some = shapes[fullest]
    mean = some[0]
    for _ in range(_ROUNDS):
        mirrored = _distances(-mean.conj(), some) < _distances(mean, some)
        mean = mean_shape(as_one_hand(some, mirrored))
    same, other, telling, clear = _compare(mean, shapes)
    mirrored = mirrored_from(mean, shapes)
    plain = clear & (np.maximum(same, other) > _NEARER * np.minimum(same, other))
    both = (plain & mirrored).any() and (plain & ~mirrored).any()
    if not both or clear.sum() < (1 - _MOST_UNCLEAR) * telling.sum():
        return np.zeros(len(shapes), bool)
    half = len(shapes) / 2
    return ~mirrored if mirrored.sum() + mirrored[0] / 2 > half else mirrored  # a tie: the first's


def mirrored_from(mean: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """(N,) which `shapes` are the mirror image of `mean`.

    One that does not show its hand gets the one in which it is more nearly upright.
    """
    same, other, _, clear = _compare(mean, shapes)
    rolls = [abs(np.angle(fit_pose(mean, hand).axis)) for hand in (shapes, -shapes.conj())]
    return np.where(clear, other < same, rolls[1] < rolls[0])


def as_one_hand(shapes: np.ndarray, mirrored: np.ndarray) -> np.ndarray:
    """`shapes` (N, L), flipped about x = 0 where they are `mirrored` (N,)."""
    return np.where(mirrored[:, None], -shapes.conj(), shapes)


def _compare(mean: np.ndarray, shapes: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each shape: its distances from `mean` and from the mirror image of that, whether the
    points that it has could tell the two apart, and whether they clearly do."""
    same, other = _distances(mean, shapes), _distances(-mean.conj(), shapes)
    gaps = _distances(-mean.conj(), np.where(np.isnan(shapes), np.nan, mean))
    telling = gaps > _LEAST_GAP
    return same, other, telling, telling & (abs(other**2 - same**2) > _CLEAR * gaps**2)


def _distances(template: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """(N,) Procrustes distances from 0 to 1, on the points that both have."""
    shapes = np.where(np.isnan(template), np.nan, shapes)
    template = np.nan_to_num(template)
    with np.errstate(invalid="ignore", divide="ignore"):  # a shape can lack all of those points
        middles = np.nansum(shapes, axis=1) / (~np.isnan(shapes)).sum(axis=1)
        left = np.nansum(abs(fit_pose(template, shapes).to_image(template) - shapes) ** 2, axis=1)
        return np.nan_to_num(np.sqrt(left / np.nansum(abs(shapes.T - middles) ** 2, axis=0)))

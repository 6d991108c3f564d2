"""Finding a layout's mirror map from its mean shape."""

import numpy as np

from lbf.geometry.similarity import normalise

_NEAR = 0.03  # object sizes within which a mirrored point must fall of its partner
_CLEAR = 2.5  # how many times as far the next candidate must be


def find_mirror(mean: np.ndarray) -> tuple[int, ...] | None:
    """The left-right mirror map of a complex mean shape of size 1, if there is no doubt of it.

    Each point's mirror image must fall close to one point, and clearly closer than to any other.
    Three points or fewer fit by chance too often.
    """
    flipped = 2 * mean.real.mean() - mean.conj()
    partners = abs(flipped[:, None] - mean).argmin(axis=1)
    for _ in range(3):  # the shape can lean a little
        upright = normalise(mean[partners], flipped) if len(set(partners)) > 1 else flipped
        distances = abs(upright[:, None] - mean)
        partners = distances.argmin(axis=1)
    nearest, runner_up = np.sort(distances, axis=1)[:, :2].T
    own = np.arange(len(mean))
    sure = (nearest < _NEAR).all() and (runner_up > _CLEAR * nearest).all()
    if len(mean) > 3 and sure and (partners[partners] == own).all() and (partners != own).any():
        return tuple(partners.tolist())
    return None


def pair_nearest(mean: np.ndarray) -> tuple[int, ...]:
    """The likeliest mirror map of a complex mean shape whose axis is x = 0, sure or not.

    The points that are nearest to each other's mirror images are paired first.
    """
    partners, left = np.arange(len(mean)), np.arange(len(mean))
    while len(left):
        nearest = abs(mean[left, None] + mean[left].conj()).argmin(axis=1)
        mutual = nearest[nearest] == np.arange(len(left))
        partners[left[mutual]] = left[nearest[mutual]]
        left = left[~mutual]
    return tuple(partners.tolist())

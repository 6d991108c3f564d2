"""What a caller asks of the objects that are found."""

from typing import Any, NamedTuple

import numpy as np

from lbf.native.images import ImageRefs
from lbf.runtime import policy


class Demand(NamedTuple):
    """min_score: what an object must reach. median_of: the odd number of fits behind its shape.

    any_rotation: whether it is as likely to lie any way up as upright.
    expected: whether its place is evidence too, as that of a user's box or of a tracked object is.
    """

    min_score: float
    median_of: int = policy.STEADY_FITS
    any_rotation: bool = False
    expected: bool = False


def odds_against(image: ImageRefs, sizes: np.ndarray, least: float = 1) -> Any:
    """By what to divide the odds of objects of these `sizes`.

    A large image has so many small places that some look right by chance. An object that fills
    much of its image has few, and its odds are raised, at most by 1 / `least`.
    """
    width, height = image.sides
    places = width * height / sizes**2
    return np.maximum(places / policy.CHANCE_PLACES, (places / policy.FEW_PLACES).clip(least, 1))


def all_directions(count: int) -> tuple[complex, ...]:
    return tuple(np.exp(2j * np.pi * np.arange(count) / count).tolist())

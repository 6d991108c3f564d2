"""The tiles of an image pyramid, as an array."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lbf.kernels.batches import list_tiles
from lbf.kernels.pyramid import Tiling
from lbf.kernels.records import TILE


class SearchRange(NamedTuple):
    """The object sizes to look for, in pixels, and the directions, as complex numbers of length 1.

    Those divide a full turn evenly. All but the first are tried only from `smallest_turned` up.
    """

    smallest: float
    largest: float = np.inf
    directions: tuple[complex, ...] = (1 + 0j,)
    smallest_turned: float = 0


@lru_cache(maxsize=64)
def pyramid_tiles(width: int, height: int, tiling: Tiling, wanted: SearchRange) -> np.ndarray:
    """The tile records that cover an image, finest level first. Any of them can be scanned."""
    sizes = float(wanted.smallest), float(wanted.largest), float(wanted.smallest_turned)
    search = tiling, (width, height), sizes, complex(wanted.directions[0]), len(wanted.directions)
    tiles = np.empty(list_tiles(*search, np.empty(0, TILE)), TILE)
    list_tiles(*search, tiles)
    return tiles

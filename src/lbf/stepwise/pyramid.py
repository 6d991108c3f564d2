"""An image pyramid, cut into tiles. No level is ever stored: a tile is sampled as it is scanned."""

from functools import lru_cache
from itertools import pairwise, product
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from lbf.kernels.records import TILE

MAX_TILE_WIDTH, MAX_TILE_HEIGHT = 320, 192  # so that a tile's work stays in the caches
_LARGEST = 1.25  # times the image's shorter side: an object can reach past the edges


def taps_for(pixel: Any) -> Any:
    """The image pixels to average along each side of a patch pixel that is `pixel` of them long.

    Two are enough against aliasing up to 3.5. Larger pixels are few, so they can have three.
    """
    return 2 + (pixel > 3.5)


class Tiling(NamedTuple):
    """How a detector wants its pyramid.

    scale: the object's size in tile pixels. level_step: the ratio of two levels' sizes.
    margin: the pixels from a patch's first one to the edge of what its windows cover.
    column_step, row_step: a tile's sides are multiples of these.
    """

    scale: float
    level_step: float
    margin: float
    row_step: int
    column_step: int


class SearchRange(NamedTuple):
    """The object sizes to look for, in pixels, and the directions, as complex numbers of length 1.

    All but the first direction are tried only for objects from `smallest_turned` up.
    """

    smallest: float
    largest: float = np.inf
    directions: tuple[complex, ...] = (1 + 0j,)
    smallest_turned: float = 0


def all_directions(count: int) -> tuple[complex, ...]:
    return tuple(np.exp(2j * np.pi * np.arange(count) / count).tolist())


@lru_cache(maxsize=64)
def pyramid_tiles(width: int, height: int, tiling: Tiling, wanted: SearchRange) -> np.ndarray:
    """The tile records that cover an image, finest level first. Any of them can be scanned."""
    scale, step = tiling.scale, tiling.level_step
    finest = max(wanted.smallest, scale / 2) / scale  # less would show no detail
    coarsest = min(wanted.largest, _LARGEST * min(width, height)) / scale
    corners = np.array([0, width, 1j * height, width + 1j * height]) - (0.5 + 0.5j)
    tiles = []
    pixel = finest * step**0.25  # the first level still reaches down to `finest`
    while pixel <= coarsest * step**0.5:
        turned = pixel * scale * step**0.5 >= wanted.smallest_turned
        for direction in wanted.directions if turned else wanted.directions[:1]:
            axis = float(pixel) * direction
            seen = corners / axis
            xs, ys = seen.real.tolist(), seen.imag.tolist()
            first = complex(min(xs), min(ys))
            for (x, columns), (y, rows) in product(
                _split(max(xs) - min(xs), MAX_TILE_WIDTH, tiling.column_step),
                _split(max(ys) - min(ys), MAX_TILE_HEIGHT, tiling.row_step),
            ):
                origin = axis * (first + complex(x - tiling.margin, y - tiling.margin))
                tiles.append((axis, origin, columns, rows, taps_for(pixel)))
        pixel *= step
    return np.array(tiles, TILE)


def _split(length: float, most: int, multiple: int) -> list[tuple[int, int]]:
    """Starts and lengths of even pieces that cover `length`."""
    units = ceil(length / multiple)
    pieces = ceil(units * multiple / most)
    ends = [multiple * (units * i // pieces) for i in range(pieces + 1)]
    return [(start, end - start) for start, end in pairwise(ends)]

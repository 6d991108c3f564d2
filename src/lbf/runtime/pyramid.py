"""An image pyramid, cut into tiles. No level is ever stored: a tile is sampled as it is scanned."""

from functools import lru_cache
from itertools import pairwise, product
from math import ceil

import numpy as np

from lbf.kernels.records import TILE
from lbf.kernels.scan import RUN
from lbf.kernels.trees import REACH

LEVEL_STEP = 1.22  # from one searched size to the next: a window bears a tenth either way
MAX_TILE_WIDTH, MAX_TILE_HEIGHT = 320, 192  # so that a tile's channels fit the L2 cache


@lru_cache(maxsize=64)
def pyramid_tiles(
    width: int, height: int, finest: float, coarsest: float, turns: int
) -> np.ndarray:
    """The tile records that cover an image in each of `turns` directions, finest level first.

    `finest` and `coarsest` are image pixels to a tile pixel.
    """
    corners = np.array([0, width, 1j * height, width + 1j * height]) - (0.5 + 0.5j)
    directions = np.exp(2j * np.pi * np.arange(turns) / turns).tolist()
    tiles = []
    pixel = finest * LEVEL_STEP**0.25  # the first level still reaches down to `finest`
    while pixel <= coarsest * LEVEL_STEP**0.5:
        for direction in directions:
            axis = float(pixel) * direction
            seen = corners / axis
            xs, ys = seen.real.tolist(), seen.imag.tolist()
            first = complex(min(xs), min(ys))
            for (x, columns), (y, rows) in product(
                _split(max(xs) - min(xs), MAX_TILE_WIDTH, RUN),
                _split(max(ys) - min(ys), MAX_TILE_HEIGHT, 4),
            ):
                origin = axis * (first + complex(x - REACH + 1, y - REACH + 1))
                tiles.append((axis, origin, columns, rows))
        pixel *= LEVEL_STEP
    return np.array(tiles, TILE)


def _split(length: float, most: int, multiple: int) -> list[tuple[int, int]]:
    """Starts and lengths of even pieces that cover `length`."""
    units = ceil(length / multiple)
    pieces = ceil(units * multiple / most)
    ends = [multiple * (units * i // pieces) for i in range(pieces + 1)]
    return [(start, end - start) for start, end in pairwise(ends)]

"""An image pyramid, cut into tiles. A tile is sampled as it is scanned, and any can be scanned."""

import math
from typing import NamedTuple

from lbf.kernels.constants import MAX_TILE_HEIGHT, MAX_TILE_WIDTH
from lbf.kernels.elementary import direction, rounded_up
from lbf.kernels.frames import Frame, frame_of, invert, shifted, zoom_of
from lbf.kernels.jit import inline, part

_LARGEST = 1.25  # times the image's shorter side: an object can reach past the edges


class Tiling(NamedTuple):
    """How a detector wants its pyramid.

    scale: the object's size in tile pixels. level_step: the ratio of two levels' sizes.
    margin: the pixels from a patch's first one to the edge of what its windows cover.
    row_step, column_step: a tile's sides are multiples of these.
    """

    scale: float
    level_step: float
    margin: float
    row_step: int
    column_step: int


class Pyramid(NamedTuple):
    """The levels of a search, finest first.

    finest: the first level's pixel, in image pixels.
    turns: the directions, which divide a full turn. Levels before `first_turned` have only one.
    """

    tiling: Tiling
    finest: float
    levels: int
    turns: int
    first_turned: int


class Region(NamedTuple):
    """A part of an image, by its edges."""

    left: float
    top: float
    right: float
    bottom: float


class Sheet(NamedTuple):
    """A region on one level, in one direction.

    frame: that of its first tile. columns, rows: in the tiling's steps. across, down: its tiles.
    """

    frame: Frame
    columns: int
    rows: int
    across: int
    down: int


class Tile(NamedTuple):
    """A piece of a sheet, which is scanned at once. Its fields are those of a `TileRecord`."""

    frame: Frame
    width: int
    height: int
    taps: int


@inline
def taps_for(pixel: float) -> int:
    """The image pixels to average along each side of a patch pixel that is `pixel` of them long.

    Two are enough against aliasing up to 3.5. Larger pixels are few, so they can have three.
    """
    return 3 if pixel > 3.5 else 2


@inline
def whole_image(width: int, height: int) -> Region:
    return Region(-0.5, -0.5, width - 0.5, height - 0.5)


@part
def plan_pyramid(
    tiling: Tiling, side: int, smallest: float, largest: float, turns: int, smallest_turned: float
) -> Pyramid:
    """For objects of these sizes, in pixels, in an image whose shorter side is `side`."""
    scale, half_step = tiling.scale, math.sqrt(tiling.level_step)
    # Less than half of the scale would show no detail. The first level still reaches down to it.
    finest = max(smallest, scale / 2) / scale * math.sqrt(half_step)
    coarsest = min(largest, _LARGEST * side) / scale * half_step
    pixel, levels, first_turned = finest, 0, 0
    while pixel <= coarsest:
        first_turned += pixel * scale * half_step < smallest_turned
        pixel, levels = pixel * tiling.level_step, levels + 1
    return Pyramid(tiling, finest, levels, turns, first_turned)


@inline
def pixel_of(pyramid: Pyramid, level: int) -> float:
    pixel = pyramid.finest
    for _ in range(level):
        pixel *= pyramid.tiling.level_step
    return pixel


@inline
def turns_of(pyramid: Pyramid, level: int) -> int:
    return pyramid.turns if level >= pyramid.first_turned else 1


@inline
def axis_of(pyramid: Pyramid, level: int, turn: int) -> complex:
    """A level's pixel in the image, with its direction."""
    return pixel_of(pyramid, level) * direction(2 * math.pi * turn / pyramid.turns)


@part
def cover(tiling: Tiling, axis: complex, region: Region) -> Sheet:
    """The sheet of pixels along `axis` whose windows' centres cover `region`."""
    level = frame_of(axis, 0j)
    back = invert(level)
    corner = shifted(back, complex(region.left, region.top))
    wide, high = region.right - region.left, region.bottom - region.top
    # The region's two sides, as the level sees them.
    right, below = complex(back.a, back.b) * wide, complex(-back.b, back.a) * high
    x = corner.x + min(right.real, 0) + min(below.real, 0)
    y = corner.y + min(right.imag, 0) + min(below.imag, 0)
    columns = rounded_up((abs(right.real) + abs(below.real)) / tiling.column_step)
    rows = rounded_up((abs(right.imag) + abs(below.imag)) / tiling.row_step)
    return Sheet(
        shifted(level, complex(x - tiling.margin, y - tiling.margin)),
        columns,
        rows,
        rounded_up(columns * tiling.column_step / MAX_TILE_WIDTH),
        rounded_up(rows * tiling.row_step / MAX_TILE_HEIGHT),
    )


@part
def tile_of(tiling: Tiling, sheet: Sheet, number: int) -> Tile:
    """One of a sheet's `across` x `down` tiles, which are of about equal size."""
    i, j = divmod(number, sheet.down)
    left = sheet.columns * i // sheet.across * tiling.column_step
    right = sheet.columns * (i + 1) // sheet.across * tiling.column_step
    top = sheet.rows * j // sheet.down * tiling.row_step
    bottom = sheet.rows * (j + 1) // sheet.down * tiling.row_step
    frame = shifted(sheet.frame, complex(left, top))
    return Tile(frame, right - left, bottom - top, taps_for(zoom_of(frame)))

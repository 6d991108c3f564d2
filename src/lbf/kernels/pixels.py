"""Sampling a small grey patch from an image of any layout, which is read in place."""

from typing import NamedTuple

from numpy import float32, float64, int32, uint8, uint16

from lbf.kernels.constants import CACHE_LINE, LANES, MAX_COORDINATE, MAX_IMAGE_SIDE, MAX_PATCH_WIDTH
from lbf.kernels.frames import Frame
from lbf.kernels.jit import inline, part
from lbf.kernels.pointers import Pointer, at, prefetch, recast, stack
from lbf.kernels.records import ImageRecord
from lbf.kernels.simd import (
    Vector,
    bits,
    convert,
    gather,
    load,
    maximum,
    minimum,
    ramp,
    splat,
    store,
    words_of_three,
)

_BAND = MAX_PATCH_WIDTH  # patch pixels whose cache lines are asked for before any is read
_MOST_PREFETCHED = 1024  # bytes from an object's centre to its side; past that, few lines are used
_RED, _GREEN, _BLUE = 19595, 38470, 7471  # luma in 1/65536, as Pillow has it


class _Grid(NamedTuple):
    """A frame whose y counts only the rows that are read.

    Patch pixel (u, v) lies at (x + ax u - bx v, y + by u + ay v).
    """

    ax: float
    bx: float
    ay: float
    by: float
    x: float
    y: float


class _Extent(NamedTuple):
    """An image, with only the rows that are read. Strides are in bytes."""

    last_x: int
    last_y: int
    pixel_stride: int
    row_stride: int


@inline
def is_usable(image: ImageRecord) -> bool:
    """Whether its size and its box are within the limits."""
    far, most = MAX_COORDINATE, MAX_IMAGE_SIDE
    if not (0 < image.width <= most and 0 < image.height <= most):
        return False
    return -far < image.left < image.right < far and -far < image.top < image.bottom < far


@inline
def _value(address: int, pixel_type: int) -> float:
    if pixel_type == 0:
        return float64(recast(address, uint8)[0])
    if pixel_type == 1:
        return float64(recast(address, uint16)[0])
    if pixel_type == 2:
        return float64(recast(address, float32)[0])
    return recast(address, float64)[0]


@inline
def _positions(
    grid: _Grid, us: Vector[float32], v: float
) -> tuple[Vector[float32], Vector[float32]]:
    """Where pixels of line v lie, raised by 0.5 so that cutting off the fraction rounds them."""
    ax, bx, ay, by, x, y = grid
    return us * ax + (x - bx * v + 0.5), us * by + (y + ay * v + 0.5)


@inline
def _clamp(positions: Vector[float32], last: int) -> Vector[int32]:
    return convert(minimum(maximum(positions, 0.25), last), int32)  # LLVM makes worse code for a 0


@inline
def _within(start: float, first: float, second: float, last: int) -> bool:
    """Whether `start`, moved by any part of the two spans, stays clear of the edges."""
    margin = 2 + last / 500_000  # more than float32 can be off by
    low, high = min(first, 0) + min(second, 0), max(first, 0) + max(second, 0)
    return margin < start + low and start + high < last - margin


@inline
def _write_offsets(
    grid: _Grid, top: float, lines: int, width: int, extent: _Extent, offsets: Pointer[int32]
) -> bool:
    """Write where in the image's memory the patch pixels of `lines` from `top` on are.

    Returns whether all of them lie clear of the image's edges.
    """
    (ax, bx, ay, by, x, y), (last_x, last_y, across, down) = grid, extent
    inside = across != 0 and down != 0 and _within(x - bx * top, ax * width, -bx * lines, last_x)
    inside = inside and _within(y + ay * top, by * width, ay * lines, last_y)
    for line in range(lines):
        us, v = ramp(float32, LANES), top + line
        if inside:
            for i in range(line * width, (line + 1) * width, LANES):
                xs, ys = _positions(grid, us, v)
                store(offsets, i, convert(ys, int32) * down + convert(xs, int32) * across)
                us += LANES
        else:
            for i in range(line * width, (line + 1) * width, LANES):
                xs, ys = _positions(grid, us, v)
                store(offsets, i, _clamp(ys, last_y) * down + _clamp(xs, last_x) * across)
                us += LANES
    return inside


@inline
def _luma(words: Vector[int32], first: int, third: int) -> Vector[uint8]:
    """Of each word's first three bytes. The masks tell LLVM that short multiplies will do."""
    outer = (words & 255) * (first & 0x7FFF) + (words >> 16 & 255) * (third & 0x7FFF)
    return convert((outer + (words >> 8 & 255) * _GREEN + 32768) >> 16, uint8)


@inline
def _colours_at_edge(
    base: Pointer[uint8], offsets: Pointer[int32], count: int, last: int, words: Pointer[int32]
) -> None:
    """A colour is read as four bytes, so the `last` pixel in memory is read a byte earlier."""
    for i in range(0, count, LANES):
        own = load(offsets, i, LANES)
        store(words, i, convert(own > last - 1, int32))
        store(offsets, i, own - load(words, i, LANES))
    for i in range(0, count, LANES):
        store(words, i, gather(base, offsets, i, int32) >> (load(words, i, LANES) << 3))


@inline
def _colour_order(image: ImageRecord) -> tuple[Pointer[uint8], int, int]:
    """The first pixel's lowest address, and the weights of its first and third bytes."""
    if image.colour_stride < 0:
        return recast(image.address - 2, uint8), _BLUE, _RED
    return recast(image.address, uint8), _RED, _BLUE


@part
def read_row(image: ImageRecord, y: int, levels: Pointer[uint8]) -> int:
    """Fill `levels` from as much of a row as can be read in runs, and return how much that is."""
    (base, first, third), across = _colour_order(image), image.pixel_stride
    row, colour = at(base, y * image.row_stride), abs(image.colour_stride)
    end = (image.width - 1) // LANES * LANES  # the last pixel can lack a fourth byte
    if image.pixel_type or not (across == 1 if colour == 0 else colour == 1 and 3 <= across <= 4):
        return 0
    for x in range(0, end, LANES):
        if across == 1:
            store(levels, x, load(row, x, LANES))
        elif across == 3:
            store(levels, x, _luma(words_of_three(load(row, 3 * x, 48)), first, third))
        else:
            store(levels, x, _luma(load(recast(row, int32), x, LANES), first, third))
    return end


@part
def _read_slowly(
    image: ImageRecord,
    grid: _Grid,
    top: float,
    lines: int,
    width: int,
    extent: _Extent,
    levels: Pointer[uint8],
) -> None:
    """Grey levels from an image of any type and strides."""
    columns, rows = stack(int32, MAX_PATCH_WIDTH), stack(int32, MAX_PATCH_WIDTH)
    for line in range(lines):
        for u in range(0, width, LANES):
            xs, ys = _positions(grid, ramp(float32, LANES) + u, top + line)
            store(columns, line * width + u, _clamp(xs, extent.last_x))
            store(rows, line * width + u, _clamp(ys, extent.last_y))
    for i in range(lines * width):
        address = image.address + columns[i] * extent.pixel_stride + rows[i] * extent.row_stride
        value = _value(address, image.pixel_type)
        luma = 65536 * value
        if image.colour_stride:
            luma = _RED * value + _GREEN * _value(address + image.colour_stride, image.pixel_type)
            luma += _BLUE * _value(address + 2 * image.colour_stride, image.pixel_type)
        level = (luma / 65536 - image.black) * image.gain + 0.5
        levels[i] = int32(min(level, 255.0)) if level > 0 else 0


@part
def sample_patch(
    image: ImageRecord,
    frame: Frame,
    hand: float,
    width: int,
    height: int,
    taps: int,
    skip: int,
    patch: Pointer[uint8],
) -> None:
    """Fill `patch` (height, width), which `frame` places on the image.

    A `hand` of -1 mirrors the image about x = 0.
    The width is a multiple of 16 up to MAX_PATCH_WIDTH.
    A patch pixel is the mean of taps x taps nearest pixels, spread over its area. Those are clamped
    to the image, whatever the frame, and come from every `skip`-th row.
    """
    (a, b, x, y), colour = frame, image.colour_stride
    ay, by, y = a / skip, b / skip, y / skip
    ax, bx, x = a * hand, b * hand, x * hand
    last_x, last_y = image.width - 1, (image.height - 1) // skip
    extent = _Extent(last_x, last_y, image.pixel_stride, image.row_stride * skip)
    span = abs(last_x * extent.pixel_stride) + abs(last_y * extent.row_stride)
    # The fast way takes bytes, with a pixel's colours side by side, at offsets that fit int32.
    fast = image.pixel_type == 0 and abs(colour) <= 1 and 0 < span < 1 << 31
    last = max(last_x * extent.pixel_stride, 0) + max(last_y * extent.row_stride, 0)
    (base, first, third), words = _colour_order(image), stack(int32, MAX_PATCH_WIDTH)
    offsets, sums = stack(int32, MAX_PATCH_WIDTH), stack(int32, MAX_PATCH_WIDTH)
    band, share = max(_BAND // width, 1), -(-65536 // (taps * taps))
    for start in range(0, height, band):
        lines, levels = min(band, height - start), at(patch, start * width)
        count = lines * width
        for tap in range(taps * taps):
            du, top = (tap % taps + 0.5) / taps - 0.5, start + (tap // taps + 0.5) / taps - 0.5
            grid = _Grid(ax, bx, ay, by, x + ax * du, y + by * du)
            if not fast:
                _read_slowly(image, grid, top, lines, width, extent, levels)
            elif _write_offsets(grid, top, lines, width, extent, offsets) or not colour:
                for i in range(0, count, 8):  # so that the waits for memory overlap
                    prefetch(base, offsets[i])
                for i in range(0, count, LANES):
                    if colour:
                        store(levels, i, _luma(gather(base, offsets, i, int32), first, third))
                    else:
                        store(levels, i, gather(base, offsets, i, uint8))
            else:
                _colours_at_edge(base, offsets, count, last, words)
                for i in range(0, count, LANES):
                    store(levels, i, _luma(load(words, i, LANES), first, third))
            if taps > 1:
                for i in range(0, count, LANES):
                    summed = convert(load(levels, i, LANES), int32)
                    if tap:
                        summed += load(sums, i, LANES)
                    store(sums, i, summed)
                    store(levels, i, convert(summed * share >> 16, uint8))


@part
def brighten(patch: Pointer[uint8], size: int, least_white: int) -> None:
    """Multiply a dark patch until its brightest pixel is `least_white`.

    The channels discount gradients of a few grey levels as noise, and a dim photo has no others.
    `size` is a multiple of 64.
    """
    if not least_white:
        return
    brightest = splat(0, uint8, 64)
    for i in range(0, size, 64):
        brightest = maximum(brightest, load(patch, i, 64))
        if bits(brightest > least_white - 1):  # as in most patches, soon
            return
    white = 1
    while bits(brightest > white):
        white += 1
    gain = 256 * least_white // white
    for i in range(0, size, LANES):
        store(patch, i, convert(convert(load(patch, i, LANES), int32) * gain >> 8, uint8))


@part
def prefetch_rows(
    image: ImageRecord, x: float, y: float, reach: float, skip: int, band: int, bands: int
) -> None:
    """Start loading one of `bands` bands of every `skip`-th row within `reach` of (x, y)."""
    across, last_x, last_y = image.pixel_stride, image.width - 1.0, image.height - 1.0
    near = abs(x) + abs(y) < MAX_COORDINATE
    if not (across > 0 and 0 < reach * across < _MOST_PREFETCHED and near):
        return
    top = y - reach + 2 * reach * band / bands
    first, last = int(max(top, 0)), int(min(top + 2 * reach / bands, last_y))
    left, right = int(max(x - reach, 0)) * across, int(min(x + reach, last_x)) * across
    for row in range(first // skip, last // skip + 1):
        line = image.address + row * skip * image.row_stride
        for address in range((line + left) & -CACHE_LINE, line + right, CACHE_LINE):
            prefetch(recast(address, uint8), 0)

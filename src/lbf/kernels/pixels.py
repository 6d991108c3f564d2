"""Cutting a small grey patch out of an image of any layout, read in place."""

from typing import Any

import numpy as np
from numpy import float32, float64, int32, uint8, uint16

from lbf.geometry.boxes import FARTHEST
from lbf.kernels.jit import bare_kernel, inline, part
from lbf.kernels.simd import (
    LANES,
    at,
    bits,
    convert,
    gather,
    load,
    maximum,
    minimum,
    pointer,
    prefetch,
    ramp,
    recast,
    splat,
    stack,
    store,
)

# A job is a row of int64 that says where an image is, and holds a box. Strides are in bytes.
# BLACK, GAIN and the four sides from BOX on are float64 bits.
ADDRESS, HEIGHT, WIDTH, DOWN, ACROSS, NEXT_COLOUR, KIND, BLACK, GAIN, BOX = range(10)
JOB_SIZE = BOX + 4
MAX_WIDTH = 1024  # of a patch
KINDS = tuple(map(np.dtype, (uint8, uint16, float32, float64)))
_RED, _GREEN, _BLUE = 19595, 38470, 7471  # luma in 1/65536, as Pillow has it


@bare_kernel
def describe(
    jobs: np.ndarray,
    row: int,
    image: np.ndarray,
    left: float,
    top: float,
    right: float,
    bottom: float,
) -> bool:
    """Fill one job as for a uint8 image. Returns whether the image and the box are usable."""
    job, colours = jobs[row], image.shape[-1] if image.ndim == 3 else 1
    job[ADDRESS], job[HEIGHT], job[WIDTH] = image.ctypes.data, image.shape[0], image.shape[1]
    job[DOWN], job[ACROSS] = image.strides[0], image.strides[1]
    job[NEXT_COLOUR], job[KIND] = image.strides[-1] if colours > 2 else 0, 0
    real = recast(pointer(job), float64)
    real[BLACK], real[GAIN] = 0.0, 1.0
    real[BOX], real[BOX + 1], real[BOX + 2], real[BOX + 3] = left, top, right, bottom
    sound = -FARTHEST < left < right < FARTHEST and -FARTHEST < top < bottom < FARTHEST
    return sound and image.size > 0 and colours <= 4 and max(job[HEIGHT], job[WIDTH]) <= 1 << 24


@inline
def _value(address: int, kind: int) -> float:
    if kind == 0:
        return float64(recast(address, uint8)[0])
    if kind == 1:
        return float64(recast(address, uint16)[0])
    if kind == 2:
        return float64(recast(address, float32)[0])
    return recast(address, float64)[0]


# Patch pixel (u, v) lies at x + ax u - bx v, y + by u + ay v for a grid (ax, bx, ay, by, x, y).
# The limits of an image are (last column, last row, bytes across, bytes down).


@inline
def _spots(grid: tuple, us: Any, v: float) -> tuple[Any, Any]:
    """Where pixels of line v lie, raised by 0.5 so that cutting off the fraction rounds them."""
    ax, bx, ay, by, x, y = grid
    return us * ax + (x - bx * v + 0.5), us * by + (y + ay * v + 0.5)


@inline
def _clamp(spots: Any, last: int) -> Any:
    return convert(minimum(maximum(spots, 0.25), last), int32)  # LLVM makes worse code for a 0


@inline
def _within(start: float, first: float, second: float, last: int) -> bool:
    """Whether `start`, moved by any part of the two spans, stays clear of the edges."""
    margin = 2 + last / 500_000  # more than float32 can be off by
    low, high = min(first, 0) + min(second, 0), max(first, 0) + max(second, 0)
    return margin < start + low and start + high < last - margin


@inline
def _aim(grid: tuple, top: float, lines: int, width: int, limits: tuple, places: Any) -> bool:
    """Write the image offsets of the pixels in `lines` from `top` on.

    Returns whether all of them lie before the image's last pixel in memory.
    """
    (ax, bx, ay, by, x, y), (last_x, last_y, across, down) = grid, limits
    inside = across != 0 and _within(x - bx * top, ax * width, -bx * lines, last_x)
    inside = inside and _within(y + ay * top, by * width, ay * lines, last_y)
    farthest = splat(-1 << 31, int32, LANES)
    for line in range(lines):
        us, v = ramp(float32, LANES), top + line
        if inside:
            for i in range(line * width, (line + 1) * width, LANES):
                xs, ys = _spots(grid, us, v)
                store(places, i, convert(ys, int32) * down + convert(xs, int32) * across)
                us += LANES
        else:
            for i in range(line * width, (line + 1) * width, LANES):
                xs, ys = _spots(grid, us, v)
                place = _clamp(ys, last_y) * down + _clamp(xs, last_x) * across
                store(places, i, place)
                farthest = maximum(farthest, place)
                us += LANES
    return not bits(farthest > max(last_y * down, 0) + max(last_x * across, 0) - 1)


@inline
def _luma(words: Any, first: int, third: int) -> Any:
    """Of each word's first three bytes. The masks tell LLVM that short multiplies will do."""
    outer = (words & 255) * (first & 0x7FFF) + (words >> 16 & 255) * (third & 0x7FFF)
    return convert((outer + (words >> 8 & 255) * _GREEN + 32768) >> 16, uint8)


@part
def _read_slowly(
    job: Any, grid: tuple, top: float, lines: int, width: int, limits: tuple, levels: Any
) -> None:
    """Grey levels from an image of any type and strides."""
    real, (last_x, last_y, across, down) = recast(job, float64), limits
    columns, rows = stack(int32, MAX_WIDTH), stack(int32, MAX_WIDTH)
    for line in range(lines):
        for u in range(0, width, LANES):
            xs, ys = _spots(grid, ramp(float32, LANES) + u, top + line)
            store(columns, line * width + u, _clamp(xs, last_x))
            store(rows, line * width + u, _clamp(ys, last_y))
    for i in range(lines * width):
        address, luma = job[ADDRESS] + columns[i] * across + rows[i] * down, 0.0
        for weight in (_RED, _GREEN, _BLUE):
            luma += weight * _value(address, job[KIND])
            address += job[NEXT_COLOUR]
        level = (luma / 65536 - real[BLACK]) * real[GAIN] + 0.5
        levels[i] = int32(min(level, 255.0)) if level > 0 else 0


@part
def cut(job: Any, frame: tuple, width: int, height: int, taps: int, skip: int, patch: Any) -> None:
    """Fill `patch` (height, width), where width is a multiple of 16 up to MAX_WIDTH.

    With `frame` = (a, b, x, y), patch pixel (u, v) lies at (x + a u - b v, y + b u + a v). It is
    the mean of taps x taps nearest pixels, spread over its area and clamped to the image. Only
    every `skip`-th row of the image is used.
    """
    (a, b, x, y), colour = frame, job[NEXT_COLOUR]
    ay, by, y = a / skip, b / skip, y / skip
    limits = job[WIDTH] - 1, (job[HEIGHT] - 1) // skip, job[ACROSS], job[DOWN] * skip
    span = abs(limits[0] * limits[2]) + abs(limits[1] * limits[3])
    direct = job[KIND] == 0 and abs(colour) <= 1 and span < 1 << 31
    base = recast(job[ADDRESS] + 2 * min(colour, 0), uint8)
    first, third = (_RED, _BLUE) if colour > 0 else (_BLUE, _RED)
    places, sums = stack(int32, MAX_WIDTH), stack(int32, MAX_WIDTH)
    band, share = max(512 // width, 1), -(-65536 // (taps * taps))
    for start in range(0, height, band):
        lines, levels = min(band, height - start), at(patch, start * width)
        count = lines * width
        for tap in range(taps * taps):
            du, top = (tap % taps + 0.5) / taps - 0.5, start + (tap // taps + 0.5) / taps - 0.5
            grid = a, b, ay, by, x + a * du, y + by * du
            # A colour is read as four bytes, which would overrun at the image's last pixel.
            if direct and (_aim(grid, top, lines, width, limits, places) or not colour):
                for i in range(0, count, 8):  # so that the waits for memory overlap
                    prefetch(base, places[i])
                for i in range(0, count, LANES):
                    if colour:
                        store(levels, i, _luma(gather(base, places, i, int32), first, third))
                    else:
                        store(levels, i, gather(base, places, i, uint8))
            else:
                _read_slowly(job, grid, top, lines, width, limits, levels)
            if taps > 1:
                for i in range(0, count, LANES):
                    summed = convert(load(levels, i, LANES), int32)
                    if tap:
                        summed += load(sums, i, LANES)
                    store(sums, i, summed)
                    store(levels, i, convert(summed * share >> 16, uint8))


@part
def warm(job: Any, x: float, y: float, reach: float, skip: int, share: int, shares: int) -> None:
    """Start loading one of `shares` bands of every `skip`-th row within `reach` of (x, y)."""
    across, last_x, last_y = job[ACROSS], job[WIDTH] - 1.0, job[HEIGHT] - 1.0
    if not (across > 0 and 0 < reach * across < 1024 and abs(x) + abs(y) < FARTHEST):
        return  # pixels so far apart share no cache line
    top = y - reach + 2 * reach * share / shares
    first, last = int(max(top, 0)), int(min(top + 2 * reach / shares, last_y))
    left, right = int(max(x - reach, 0)) * across, int(min(x + reach, last_x)) * across
    for row in range(first // skip, last // skip + 1):
        line = job[ADDRESS] + row * skip * job[DOWN]
        for address in range((line + left) & -64, line + right, 64):
            prefetch(recast(address, uint8), 0)

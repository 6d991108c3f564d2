"""Cutting a small grey patch out of an image of any layout, read in place."""

from typing import Any

import numpy as np
from numpy import float32, float64, int32, uint8, uint16

from lbf.geometry.boxes import FARTHEST
from lbf.kernels.jit import inline, part, tiny_kernel
from lbf.kernels.simd import (
    LANES,
    bits,
    convert,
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
    view,
)

# A job is a row of int64 that says where an image is, and holds a box. Strides are in bytes.
# BLACK, GAIN and the four sides from BOX on are float64 bits.
ADDRESS, HEIGHT, WIDTH, DOWN, ACROSS, NEXT_COLOUR, KIND, BLACK, GAIN, BOX = range(10)
JOB_SIZE = BOX + 4
MAX_WIDTH = 1024  # of a patch
KINDS = tuple(map(np.dtype, (uint8, uint16, float32, float64)))
_RED, _GREEN, _BLUE = 19595, 38470, 7471  # luma in 1/65536, as Pillow has it


@tiny_kernel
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


@part
def _read_slowly(job: Any, columns: Any, rows: Any, down: int, count: int, levels: Any) -> None:
    """Grey levels from an image of any type and strides. `rows` count steps of `down` bytes."""
    real = recast(job, float64)
    for i in range(count):
        address = job[ADDRESS] + columns[i] * job[ACROSS] + rows[i] * down
        luma = 0.0
        for weight in (_RED, _GREEN, _BLUE):
            luma += weight * _value(address, job[KIND])
            address += job[NEXT_COLOUR]
        level = (luma / 65536 - real[BLACK]) * real[GAIN] + 0.5
        levels[i] = int32(min(level, 255.0)) if level > 0 else 0


@inline
def fetch_bytes(base: Any, places: Any, count: int) -> None:
    """Replace each of `places` by the byte there. Plain loads beat today's gather instructions."""
    for start in range(0, count, 8):
        for i in range(8):
            places[start + i] = base[places[start + i]]


@inline
def fetch_words(base: Any, places: Any, count: int) -> None:
    """Replace each of `places` by the four bytes from there on."""
    for start in range(0, count, 8):
        for i in range(8):
            store(places, start + i, view(load(base, places[start + i], 4), int32))


@part
def cut(job: Any, frame: tuple, width: int, height: int, taps: int, skip: int, patch: Any) -> None:
    """Fill `patch` (height, width), where width is a multiple of 16 up to MAX_WIDTH.

    With `frame` = (a, b, x, y), patch pixel (u, v) lies at (x + a u - b v, y + b u + a v). It is
    the mean of taps x taps nearest pixels, spread over its area and clamped to the image. Only
    every `skip`-th row of the image is used.
    """
    a, b, x, y = frame
    down, across, colour = job[DOWN], job[ACROSS], job[NEXT_COLOUR]
    last_x, last_y = job[WIDTH] - 1, job[HEIGHT] - 1
    down, last_y, y, ay, by = down * skip, last_y // skip, y / skip, a / skip, b / skip
    direct = (
        job[KIND] == 0 and abs(colour) <= 1 and abs(last_y * down) + abs(last_x * across) < 1 << 31
    )
    highest = max(last_y * down, 0) + max(last_x * across, 0)  # four bytes here would overrun
    base = recast(job[ADDRESS] + 2 * min(colour, 0), uint8)
    first, third = (_RED, _BLUE) if colour > 0 else (_BLUE, _RED)
    columns, rows = stack(int32, MAX_WIDTH), stack(int32, MAX_WIDTH)
    levels, sums = stack(int32, MAX_WIDTH), stack(int32, MAX_WIDTH)
    band, share = max(512 // width, 1), -(-65536 // (taps * taps))
    for top in range(0, height, band):
        count = min(band, height - top) * width
        for tap in range(taps * taps):
            du, dv = (tap % taps + 0.5) / taps - 0.5, top + (tap // taps + 0.5) / taps - 0.5
            farthest = splat(-1 << 31, int32, LANES)
            for line in range(0, count, width):
                x0, y0 = x + a * du - b * dv + 0.5, y + by * du + ay * dv + 0.5
                us = ramp(float32, LANES)
                for i in range(line, line + width, LANES):
                    column = convert(minimum(maximum(us * a + x0, 0), last_x), int32)
                    row = convert(minimum(maximum(us * by + y0, 0), last_y), int32)
                    place = row * down + column * across
                    store(columns, i, column)
                    store(rows, i, row)
                    store(levels, i, place)
                    farthest = maximum(farthest, place)
                    us += LANES
                dv += 1
            if direct and not colour:
                fetch_bytes(base, levels, count)
            elif direct and not bits(farthest > highest - 1):
                fetch_words(base, levels, count)
                for i in range(0, count, LANES):
                    word = load(levels, i, LANES)
                    luma = (word & 255) * first + (word >> 8 & 255) * _GREEN
                    store(levels, i, (luma + (word >> 16 & 255) * third + 32768) >> 16)
            else:
                _read_slowly(job, columns, rows, down, count, levels)
            for i in range(0, count, LANES):
                level = load(levels, i, LANES)
                if taps > 1:
                    if tap:
                        level += load(sums, i, LANES)
                    store(sums, i, level)
                    level = level * share >> 16
                store(patch, top * width + i, convert(level, uint8))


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

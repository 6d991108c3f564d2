"""Cutting a small grey patch out of an image of any layout, read in place."""

from typing import Any

import numpy as np
from numpy import float32, float64, int32, int64, uint8, uint16

from lbf.geometry.boxes import FARTHEST
from lbf.kernels.jit import inline, part, tiny_kernel
from lbf.kernels.simd import (
    LANES,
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
def _read_slowly(job: Any, places: Any) -> None:
    """Replace 16 columns, which 16 rows follow, by the grey levels there."""
    real = recast(job, float64)
    for lane in range(LANES):
        address = job[ADDRESS] + places[lane] * job[ACROSS] + places[LANES + lane] * job[DOWN]
        luma = 0.0
        for weight in (_RED, _GREEN, _BLUE):
            luma += weight * _value(address, job[KIND])
            address += job[NEXT_COLOUR]
        level = (luma / 65536 - real[BLACK]) * real[GAIN] + 0.5
        places[lane] = int32(min(level, 255.0)) if level > 0 else 0


@part
def cut(job: Any, frame: tuple, width: int, height: int, taps: int, patch: Any) -> None:
    """Fill `patch` (height, width), where width is a multiple of 16.

    With `frame` = (a, b, x, y), patch pixel (u, v) lies at (x + a u - b v, y + b u + a v). It is
    the mean of taps x taps nearest pixels, spread over its area and clamped to the image.
    """
    a, b, x, y = frame
    down, across, colour = job[DOWN], job[ACROSS], job[NEXT_COLOUR]
    last_x, last_y = job[WIDTH] - 1, job[HEIGHT] - 1
    # One 32-bit read gets a pixel's colours. Near the image's end it starts early and is shifted.
    below = min(last_y * down, 0) + min(last_x * across, 0)
    span = abs(last_y * down) + abs(last_x * across) + 2 * abs(colour) + 1
    by_words = job[KIND] == 0 and abs(colour) <= 1 and 4 <= span < 1 << 31
    base = recast(job[ADDRESS] + below + 2 * min(colour, 0), uint8)
    first, third = (_RED, _BLUE) if colour > 0 else (_BLUE, _RED)
    places = stack(int32, 32)
    lanes = ramp(float32, LANES)
    share = -(-65536 // (taps * taps))
    for v in range(height):
        for u in range(0, width, LANES):
            summed = splat(0, int32, LANES)
            for i in range(taps):
                for j in range(taps):
                    du, dv = u + (j + 0.5) / taps - 0.5, v + (i + 0.5) / taps - 0.5
                    xs = lanes * a + (x + a * du - b * dv + 0.5)
                    ys = lanes * b + (y + b * du + a * dv + 0.5)
                    columns = convert(minimum(maximum(xs, 0), last_x), int32)
                    rows = convert(minimum(maximum(ys, 0), last_y), int32)
                    if by_words:
                        offsets = rows * down + columns * across - below
                        safe = minimum(offsets, span - 4)
                        words = gather(base, safe) >> ((offsets - safe) << 3)
                        level = words & 255
                        if colour:
                            level = level * first + ((words >> 8) & 255) * _GREEN
                            level = (level + ((words >> 16) & 255) * third + 32768) >> 16
                    else:
                        store(places, 0, columns)
                        store(places, LANES, rows)
                        _read_slowly(job, places)
                        level = load(places, 0, LANES)
                    summed += level
            store(patch, v * width + u, convert((summed * share) >> 16, uint8))

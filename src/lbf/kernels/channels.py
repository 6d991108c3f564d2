"""The four planes that trees read: how much the patch brightens rightwards, leftwards, down and up.

Each is scaled by the patch's contrast and blurred, so a test bears changes of light and small
shifts that would upset a difference of two grey pixels. The patch is handled as one long row, so
its outermost columns see the opposite edge.
"""

from typing import Any

from numpy import int32, uint8, uint16

from lbf.kernels.jit import inline, part
from lbf.kernels.simd import (
    at,
    average,
    convert,
    load,
    maximum,
    minimum,
    splat,
    store,
    total,
    view,
)

CHANNELS = 4
_STEP = 64  # pixels at a time; a patch's area is a multiple of it
STRIP = 32  # columns that are blurred together; a patch is at least as wide
_GAIN = 170  # what a change as large as the patch's mean gradient becomes
_FLAT = 5  # added to that mean, so that noise in a flat patch stays small


def room(width: int, height: int) -> int:
    """The bytes that `expand` needs for the planes, the grey patch and its own work."""
    return (CHANNELS + 3) * width * height + 4 * _guard.py_func(width)


@inline
def _guard(width: int) -> int:
    return (2 * width + _STEP - 1) // _STEP * _STEP


@inline
def grey_of(planes: Any, width: int, height: int) -> Any:
    """Where `expand` expects the patch."""
    return at(planes, CHANNELS * width * height + _guard(width))


@inline
def _gap(first: Any, second: Any) -> Any:
    return maximum(first, second) - minimum(first, second)


@inline
def blend(before: Any, here: Any, after: Any) -> Any:
    """The mean of three uint8 vectors, weighted 1, 2, 1."""
    return average(average(before, after), here)


@inline
def _sideways(source: Any, i: int, step: int) -> Any:
    before, after = load(source, i - step, STRIP), load(source, i + step, STRIP)
    return blend(before, load(source, i, STRIP), after)


@inline
def _blur(source: Any, step: int, width: int, size: int, target: Any) -> None:
    """Blur by 1, 2, 1 at `step` pixels: across, then down, with zeros above and below.

    It goes down strips, so that the rows above stay in registers. The last strip can overlap.
    """
    down, zero = step * width, splat(0, uint8, STRIP)
    for left in range(0, down, STRIP):
        i = min(left, down - STRIP)
        above, here = zero, _sideways(source, i, step)
        while i + down < size:
            below = _sideways(source, i + down, step)
            store(target, i, blend(above, here, below))
            above, here, i = here, below, i + down
        store(target, i, blend(above, here, zero))


@part
def expand(planes: Any, width: int, height: int) -> None:
    """Fill `planes` (4, height, width), on a block of `room` bytes, from the patch at `grey_of`."""
    size, guard, grey = width * height, _guard(width), grey_of(planes, width, height)
    slope = at(grey, size + guard)
    spare = at(slope, size + guard)
    for i in range(0, width, 16):  # the first and last rows repeat
        store(grey, i - width, load(grey, i, 16))
        store(grey, i + size, load(grey, i + size - width, 16))
    for edge in (slope, at(slope, size + 16), spare, at(spare, size + 16)):
        store(edge, -16, splat(0, uint8, 16))

    # Contrast is measured on every third run of pixels in the middle half of the rows.
    summed, count = splat(0, int32, 16), 0
    for i in range(size // 4, size - size // 4, 48):
        across = _gap(load(grey, i - 1, 16), load(grey, i + 1, 16))
        down = _gap(load(grey, i - width, 16), load(grey, i + width, 16))
        summed += convert(across, int32) + convert(down, int32)
        count += 16
    gain = max(16 * _GAIN * count // (total(summed) + _FLAT * count), 1)  # in sixteenths
    most = min(4095 // gain, 255)

    for channel in range(CHANNELS):
        step = (width if channel & 2 else 1) * (-1 if channel & 1 else 1)
        for i in range(0, size, _STEP):
            behind = load(grey, i - step, _STEP)
            rise = minimum(maximum(load(grey, i + step, _STEP), behind) - behind, most)
            pairs = view(rise, uint16)  # bytes cannot be multiplied
            pairs = (pairs & 255) * gain >> 4 | ((pairs >> 8) * gain << 4) & 0xFF00
            store(slope, i, view(pairs, uint8))
        _blur(slope, 1, width, size, spare)
        _blur(spare, 2, width, size, at(planes, channel * size))

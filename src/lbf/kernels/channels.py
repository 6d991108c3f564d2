"""The four channels that trees read: how much the patch brightens to the right, left, down and up.

Each is scaled by the patch's contrast and blurred, so a test bears changes of light and small
shifts that would upset a difference of two grey pixels. The patch is handled as one long row, so
its outermost columns see the opposite edge.
"""

from numpy import int32, uint8, uint16

from lbf.kernels.constants import CHANNELS, STRIP
from lbf.kernels.jit import inline, part
from lbf.kernels.pointers import Pointer, at
from lbf.kernels.records import channel_guard
from lbf.kernels.simd import (
    Vector,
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

_STEP = 64  # pixels at a time; a patch's area is a multiple of it
_GAIN = 170  # what the patch's mean gradient becomes: half as much again still fits a byte
_FLAT = 5  # grey levels that are added to that mean, so that noise in a flat patch stays small


_guard = inline(channel_guard)


@inline
def grey_patch(channels: Pointer[uint8], width: int, height: int) -> Pointer[uint8]:
    """Where `compute_channels` expects the patch."""
    return at(channels, CHANNELS * width * height + _guard(width))


@inline
def _difference(first: Vector[uint8], second: Vector[uint8]) -> Vector[uint8]:
    return maximum(first, second) - minimum(first, second)


@inline
def blend(before: Vector[uint8], here: Vector[uint8], after: Vector[uint8]) -> Vector[uint8]:
    """The mean of three uint8 vectors, weighted 1, 2, 1."""
    return average(average(before, after), here)


@inline
def _blend_across(source: Pointer[uint8], i: int, step: int) -> Vector[uint8]:
    before, after = load(source, i - step, STRIP), load(source, i + step, STRIP)
    return blend(before, load(source, i, STRIP), after)


@inline
def _blur(source: Pointer[uint8], step: int, width: int, size: int, target: Pointer[uint8]) -> None:
    """Blur by 1, 2, 1 at `step` pixels: across, then down, with zeros above and below.

    It goes down strips, so that the rows above stay in registers. The last strip can overlap.
    """
    down, zero = step * width, splat(0, uint8, STRIP)
    for left in range(0, down, STRIP):
        i = min(left, down - STRIP)
        above, here = zero, _blend_across(source, i, step)
        while i + down < size:
            below = _blend_across(source, i + down, step)
            store(target, i, blend(above, here, below))
            above, here, i = here, below, i + down
        store(target, i, blend(above, here, zero))


@part
def compute_channels(channels: Pointer[uint8], width: int, height: int) -> None:
    """Fill `channels` (4, height, width), a block of `channel_bytes`, from its `grey_patch`."""
    size, guard, grey = width * height, _guard(width), grey_patch(channels, width, height)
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
        across = _difference(load(grey, i - 1, 16), load(grey, i + 1, 16))
        down = _difference(load(grey, i - width, 16), load(grey, i + width, 16))
        summed += convert(across, int32) + convert(down, int32)
        count += 16
    gain = max(16 * _GAIN * count // (total(summed) + _FLAT * count), 1)  # in sixteenths
    most = min(4095 // gain, 255)  # the largest change that fits a byte after the gain

    for channel in range(CHANNELS):
        step = (width if channel & 2 else 1) * (-1 if channel & 1 else 1)
        for i in range(0, size, _STEP):
            behind = load(grey, i - step, _STEP)
            rise = minimum(maximum(load(grey, i + step, _STEP), behind) - behind, most)
            pairs = view(rise, uint16)  # bytes cannot be multiplied
            pairs = (pairs & 255) * gain >> 4 | ((pairs >> 8) * gain << 4) & 0xFF00
            store(slope, i, view(pairs, uint8))
        _blur(slope, 1, width, size, spare)
        _blur(spare, 2, width, size, at(channels, channel * size))

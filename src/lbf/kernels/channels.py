"""The planes that trees read, made from a grey patch."""
import os
from typing import Any

from numpy import float32, int16, int32, uint8, uint16

from lbf.kernels.jit import inline, part
from lbf.kernels.simd import *

MODE = int(os.environ.get("MODE", 0))
CHANNELS = {0:6,1:6,2:8,3:1,4:4,5:4}[MODE]
EPS = float(os.environ.get("EPS", 2))
BLUR = int(os.environ.get("BLUR", 1))
WIDE = int(os.environ.get("WIDE", 3))
PRE = int(os.environ.get("PRE", 0))
GAIN = float(os.environ.get("GAIN", 64))

def room(width: int, height: int) -> int:
    return (CHANNELS + 6) * (width * height + 64) + 8 * (8 * width + 128) + 64

@inline
def _pad(plane, size, step):
    for i in range(0, step, 64):
        store(plane, size + i, load(plane, size - step + i, 64))
    for i in range(step):
        plane[i - step] = plane[i]

@part
def smooth(source, target, size, step):
    _pad(source, size, step)
    for i in range(0, size, 64):
        sides = average(load(source, i - step, 64), load(source, i + step, 64))
        store(target, i, average(sides, load(source, i, 64)))

@part
def blur(source, target, spare, size, width, levels):
    for k in range(levels):
        smooth(source, spare, size, 1 << k)
        smooth(spare, target if k == levels - 1 else source, size, width << k)

@inline
def gap(p, i, step):
    a, b = load(p, i - step, 32), load(p, i + step, 32)
    return maximum(a, b) - minimum(a, b)

@inline
def up(p, i, step):
    a, b = load(p, i - step, 32), load(p, i + step, 32)
    return maximum(a, b) - a

@part
def expand(planes: Any, width: int, height: int) -> None:
    size = width * height
    if MODE == 3:
        return
    slot = size + 8 * width + 128
    g = at(planes, CHANNELS * size + 4 * width + 64)
    t, s, m, k = at(g, slot), at(g, 2 * slot), at(g, 3 * slot), recast(at(g, 4 * slot), uint16)
    for i in range(0, size, 64):
        store(g, i, load(planes, i, 64))
        store(t, i, load(planes, i, 64))
    if PRE:
        blur(t, g, s, size, width, 1)
    _pad(g, size, width + 1)
    for i in range(0, size, 32):
        store(t, i, convert(minimum(convert(gap(g, i, 1), uint16) + convert(gap(g, i, width), uint16), 255), uint8))
    blur(t, m, s, size, width, WIDE)
    for i in range(0, size, 16):
        store(k, i, convert(convert(splat(GAIN * 256, float32, 16) / (convert(load(m, i, 16), float32) + EPS), int32), uint16))
    first = 0 if MODE >= 4 else 2
    for c in range(CHANNELS - first):
        if MODE == 0 or MODE == 4:
            step = (width * 0 + 1, width, width + 1, width - 1)[c]
        else:
            step = (width*0+1, width, width*0-1, -width, width + 1, width - 1)[c]
        for i in range(0, size, 32):
            d = gap(g, i, step) if MODE == 0 or MODE == 4 or c >= 4 else up(g, i, step)
            store(t, i, convert(minimum(high_product(convert(d, uint16) << 8, load(k, i, 32)) << (0 if MODE == 0 or MODE == 4 or c >= 4 else 1), 255), uint8))
        blur(t, at(planes, (first + c) * size), s, size, width, BLUR)
    if first:
        for i in range(0, size, 64):
            store(t, i, load(planes, i, 64))
        blur(t, planes, s, size, width, 1)
        for i in range(0, size, 64):
            store(t, i, load(planes, i, 64))
        blur(t, m, s, size, width, 3)
        for i in range(0, size, 32):
            a, b = load(g, i, 32), load(m, i, 32)
            hi = minimum(high_product(convert(maximum(a, b) - b, uint16) << 8, load(k, i, 32)), 127)
            lo = minimum(high_product(convert(maximum(a, b) - a, uint16) << 8, load(k, i, 32)), 127)
            store(planes, size + i, convert(hi + 128 - lo, uint8))

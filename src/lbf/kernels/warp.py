"""Rendering a training view: a crop, smoothly warped, relit, blurred and partly covered."""

from typing import Any

import numpy as np
from numpy import float32, int32, uint8

from lbf.kernels.channels import blend
from lbf.kernels.jit import inline, kernel
from lbf.kernels.simd import (
    LANES,
    at,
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
    store,
)

CELL = 8  # a view's fields are linear between grid nodes this many pixels apart


@kernel
def bend(anchors: np.ndarray, pulls: np.ndarray, softness: float, fields: np.ndarray) -> None:
    """Add to fields[:, :2] of (N, F, rows, columns) a smooth blend of `pulls` at `anchors`.

    Both are (N, L, 2) in view pixels. `columns` is a multiple of 16.
    """
    for n in range(len(fields)):
        for row in range(fields.shape[2]):
            for column in range(0, fields.shape[3], LANES):
                xs = (ramp(float32, LANES) + column) * CELL
                weights = x = y = splat(0, float32, LANES)
                for i in range(anchors.shape[1]):
                    dx, dy = xs - anchors[n, i, 0], row * CELL - anchors[n, i, 1]
                    far = dx * dx + (dy * dy + softness * softness)
                    weight = splat(1, float32, LANES) / (far * far)
                    weights += weight
                    x, y = x + weight * pulls[n, i, 0], y + weight * pulls[n, i, 1]
                across, down = pointer(fields[n, 0, row]), pointer(fields[n, 1, row])
                store(across, column, load(across, column, LANES) + x / weights)
                store(down, column, load(down, column, LANES) + y / weights)


@inline
def _between(field: Any, columns: int, row: int, column: int, u: float, v: float) -> float:
    p = at(field, row * columns + column)
    return (p[0] + (p[1] - p[0]) * u) * (1 - v) + (
        p[columns] + (p[columns + 1] - p[columns]) * u
    ) * v


@kernel
def unbend(fields: np.ndarray, wanted: np.ndarray, points: np.ndarray) -> None:
    """Move `points` (N, L, 2) from a guess to where fields[:, :2] take the values `wanted`."""
    rows, columns = fields.shape[2:]
    for n in range(len(fields)):
        across, down = pointer(fields[n, 0]), pointer(fields[n, 1])
        for _ in range(12):
            for i in range(points.shape[1]):
                x, y = points[n, i, 0] / CELL, points[n, i, 1] / CELL
                column, row = min(max(int(x), 0), columns - 2), min(max(int(y), 0), rows - 2)
                u, v = x - column, y - row
                points[n, i, 0] += 0.5 * (
                    wanted[n, i, 0] - _between(across, columns, row, column, u, v)
                )
                points[n, i, 1] += 0.5 * (
                    wanted[n, i, 1] - _between(down, columns, row, column, u, v)
                )


@inline
def _mix(lines: Any, place: int, below: int, share: float) -> Any:
    upper = load(lines, place, LANES)
    return upper + (load(lines, place + below, LANES) - upper) * share


@inline
def _pair(words: Any, share: Any) -> Any:
    left = convert(words & 255, float32)
    return left + (convert((words >> 8) & 255, float32) - left) * share


@kernel
def render(
    store_: np.ndarray,
    crops: np.ndarray,
    placings: np.ndarray,
    fields: np.ndarray,
    tones: np.ndarray,
    noise: np.ndarray,
    views: np.ndarray,
) -> None:
    """Fill `views` (N, H, W), with H and W multiples of 16, by bilinear reads of their crops.

    store_: all crops' pixels, and 4 bytes to spare. crops: (N, 3) start, height and width (2 up).
    fields: (N, 3, rows, columns) an x, a y and a gain at each grid node.
    placings: (N, 2, 3) affine maps from those x and y to the crop.
    tones: (N, 4) an offset, a tone curve's bend, the noise's strength and its start in `noise`.
    """
    height, width = views.shape[1:]
    rows = height // CELL + 1
    lines = np.empty((rows + 2, 3, width), float32)
    words, parts = recast(pointer(lines[rows]), int32), pointer(lines[rows + 1])
    for n in range(len(views)):
        crop, tall, wide = at(pointer(store_), crops[n, 0]), crops[n, 1], crops[n, 2]
        for i in range(0, tall * wide, 64):
            prefetch(crop, i)
        for row in range(rows):
            for f in range(3):
                line, previous = pointer(lines[row, f]), float32(0)
                for column in range(width // CELL + 1):
                    value = fields[n, f, row, column]
                    if f < 2:
                        value = placings[n, f, 2] + placings[n, f, 0] * fields[n, 0, row, column]
                        value += placings[n, f, 1] * fields[n, 1, row, column]
                    if column:
                        ramped = ramp(float32, CELL) * ((value - previous) / CELL) + previous
                        store(line, (column - 1) * CELL, ramped)
                    previous = value
        offset, curve, strength = tones[n, 0], tones[n, 1], tones[n, 2]
        grain, view = at(pointer(noise), np.int64(tones[n, 3])), pointer(views[n])
        for v in range(height):
            line, share = pointer(lines[v // CELL]), v % CELL / CELL
            for u in range(0, width, LANES):
                x = minimum(maximum(_mix(line, u, 3 * width, share), 0), wide - 1.01)
                y = minimum(maximum(_mix(line, width + u, 3 * width, share), 0), tall - 1.01)
                column, row_ = convert(x, int32), convert(y, int32)
                store(words, u, row_ * wide + column)
                store(words, width + u, row_ * wide + column + wide)
                store(parts, u, x - convert(column, float32))
                store(parts, width + u, y - convert(row_, float32))
            for u in range(0, width, LANES):
                upper = _pair(gather(crop, words, u, int32), load(parts, u, LANES))
                lower = _pair(gather(crop, words, width + u, int32), load(parts, u, LANES))
                store(parts, u, upper + (lower - upper) * load(parts, width + u, LANES))
            for u in range(0, width, LANES):
                level = load(parts, u, LANES)
                level += level * (level - 255) * (curve / 255)
                level = level * _mix(line, 2 * width + u, 3 * width, share) + offset
                level += load(grain, v * width + u, LANES) * strength
                level = minimum(maximum(level, 0), 255)
                store(view, v * width + u, convert(convert(level, int32), uint8))
    lines[0, 0, 0] = 0  # keeps the array alive up to here


@inline
def _band(x: float, y: float, across: float, down: float, phase: float) -> Any:
    """From 0 to 1 and back, in bands with soft edges."""
    turns = float32(x) * across + float32(y) * down + phase
    level = abs(turns - np.floor(turns) - float32(0.5)) * float32(9) - float32(1.75)
    return min(max(level, float32(0)), float32(1))


@kernel
def splice(
    others: np.ndarray,
    other_points: np.ndarray,
    chosen: np.ndarray,
    waves: np.ndarray,
    views: np.ndarray,
    points: np.ndarray,
) -> None:
    """Blend bands of `others` (M, H, W) into the `chosen` (M,) of `views`, and their points alike.

    waves: (M, 3) the bands to a pixel across and down, and their phase.
    """
    height, width = views.shape[1:]
    for m, n in enumerate(chosen):
        across, down, phase = waves[m, 0], waves[m, 1], waves[m, 2]
        for v in range(height):
            line, other = pointer(views[n, v]), pointer(others[m, v])
            for u in range(width):
                own, share = float32(line[u]), _band(int32(u), v, across, down, phase)
                line[u] = int32(own + share * (float32(other[u]) - own) + float32(0.5))
        for i in range(points.shape[1]):
            share = _band(points[n, i, 0], points[n, i, 1], across, down, phase)
            for axis in range(2):
                points[n, i, axis] += share * (other_points[m, i, axis] - points[n, i, axis])


@kernel
def cover(store_: np.ndarray, crops: np.ndarray, ellipses: np.ndarray, views: np.ndarray) -> None:
    """Paste into views an ellipse of a crop's texture.

    ellipses: (M, 8) the view, the centre, the two axes over their squared lengths, and a zoom.
    """
    height, width = views.shape[1:]
    for m in range(len(ellipses)):
        n, x, y, a, b, c, d, zoom = ellipses[m]
        reach = 1 / np.sqrt(min(a * a + b * b, c * c + d * d))
        start, tall, wide = crops[m, 0], crops[m, 1], crops[m, 2]
        left, top = max(int(x - reach), 0), max(int(y - reach), 0)
        for v in range(top, min(int(y + reach), height)):
            line = start + min(int((v - top) * zoom), tall - 1) * wide
            for u in range(left, min(int(x + reach), width)):
                if (a * (u - x) + b * (v - y)) ** 2 + (c * (u - x) + d * (v - y)) ** 2 < 1:
                    views[int(n), v, u] = store_[line + min(int((u - left) * zoom), wide - 1)]


@kernel
def soften(views: np.ndarray, passes: np.ndarray) -> None:
    """Blur each view `passes` times with [1 2 1] / 4, along rows and along columns."""
    width, size = views.shape[2], views.shape[1] * views.shape[2]
    spare = np.empty(size, uint8)
    for n in range(len(views)):
        view = pointer(views[n])
        for k in range(2 * passes[n]):
            step = width if k & 1 else 1
            for i in range(width, size - width, LANES):
                before, after = load(view, i - step, LANES), load(view, i + step, LANES)
                store(pointer(spare), i, blend(before, load(view, i, LANES), after))
            for i in range(width, size - width, LANES):
                store(view, i, load(pointer(spare), i, LANES))
    spare[0] = 0  # keeps the array alive up to here

"""Running a whole cascade, from a program: one block of memory that holds all of its arrays.

A program starts with int64 words: a header, then a row for each stage. Entries in capitals that
name an array give its place in bytes. Coordinates are interleaved, x then y, and padded to 16.
"""

import math
from typing import Any

import numpy as np
from numpy import float32, float64, int8, int32, int64, uint8

from lbf.kernels.channels import expand, grey_of
from lbf.kernels.jit import inline, kernel, part
from lbf.kernels.pixels import BOX, JOB_SIZE, cut, warm
from lbf.kernels.simd import LANES, at, load, pointer, recast, splat, store, total
from lbf.kernels.trees import padded, regress, snap, walk

# START: the shape in a box of size 1 at the origin. PROJECTOR: (4, 2 L), from a shape to the
# similarity that best places the mean shape on it. ROOM: bytes of scratch for patches and leaves.
# DETAIL: image rows across the object that the finest patch reads.
# OPENING: the stages during which those rows load.
POINTS, STAGES, START, PROJECTOR, PATCH_ROOM, LEAF_ROOM, DETAIL, OPENING, HEADER = range(9)
# A stage with a WIDTH first cuts a new patch. The last JUDGES: it gives errors and a score.
WIDTH, HEIGHT, SCALE, TAPS, JUDGES, TREES, TESTS, RANK, OUTPUTS = range(9)
LANDMARKS, NODES, ROWS, SCALES, BASIS, BIAS, STAGE_SIZE = range(9, 16)


@inline
def _dot(first: Any, second: Any, size: int) -> float:
    summed = splat(0, float32, LANES)
    for i in range(0, size, LANES):
        summed += load(first, i, LANES) * load(second, i, LANES)
    return float64(total(summed))


@inline
def _then(inner: tuple, outer: tuple) -> tuple:
    """The similarity (a, b, x, y) that applies `inner` and then `outer`."""
    (a, b, x, y), (c, d, u, v) = inner, outer
    return a * c - b * d, a * d + b * c, u + c * x - d * y, v + d * x + c * y


@inline
def _inverse(frame: tuple) -> tuple:
    a, b, x, y = frame
    c, d = a / (a * a + b * b), -b / (a * a + b * b)
    return c, d, d * y - c * x, -d * x - c * y


@part
def _move(source: Any, count: int, frame: tuple, target: Any) -> None:
    a, b, x, y = float32(frame[0]), float32(frame[1]), float32(frame[2]), float32(frame[3])
    for i in range(count):
        u, v = source[2 * i], source[2 * i + 1]
        target[2 * i], target[2 * i + 1] = x + a * u - b * v, y + b * u + a * v


@kernel
def run(program: np.ndarray, jobs: np.ndarray, from_points: bool, rows: np.ndarray) -> None:
    """Fit each of `jobs` (N, JOB_SIZE), from its box or else from the points in its row.

    rows: (N, 3 L + 1) float32, flattened. They are filled with points, their errors and the score.
    """
    code = pointer(program)
    header = recast(code, int64)
    count = header[POINTS]
    size = padded(2 * count)
    scratch = np.empty(header[PATCH_ROOM] + header[LEAF_ROOM] + 16 * size + 256, uint8)
    planes = at(pointer(scratch), -int64(scratch.ctypes.data) & 63)
    leaves = at(planes, header[PATCH_ROOM])
    points = recast(at(leaves, header[LEAF_ROOM]), float32)
    verdict, corners = at(points, size), recast(at(points, 3 * size), int32)
    projector = recast(at(code, header[PROJECTOR]), float32)
    for n in range(len(jobs)):
        job, row = at(pointer(jobs), n * JOB_SIZE), at(pointer(rows), n * (3 * count + 1))
        # `frame` takes `points` to the image.
        store(points, size - LANES, splat(0, float32, LANES))
        if from_points:
            frame = (1.0, 0.0, float64(row[0]), float64(row[1]))
            _move(row, count, _inverse(frame), points)
        else:
            box = at(recast(job, float64), BOX)
            side = max(math.sqrt((box[2] - box[0]) * (box[3] - box[1])), 1e-6)
            frame = (side, 0.0, (box[0] + box[2]) / 2, (box[1] + box[3]) / 2)
            _move(recast(at(code, header[START]), float32), count, (1.0, 0.0, 0.0, 0.0), points)
        width = height = skip = int64(0)
        x = y = reach = 0.0
        for s in range(header[STAGES]):
            stage = at(header, HEADER + s * STAGE_SIZE)
            if stage[WIDTH]:
                width, height = stage[WIDTH], stage[HEIGHT]
                unit = 1 / stage[SCALE]
                pose = (
                    _dot(projector, points, size),
                    _dot(at(projector, size), points, size),
                    _dot(at(projector, 2 * size), points, size),
                    _dot(at(projector, 3 * size), points, size),
                )
                step = _then((unit, 0.0, unit * (1 - width) / 2, unit * (1 - height) / 2), pose)
                _move(points, count, _inverse(step), points)
                frame = _then(step, frame)
                if s == 0:
                    # Waiting for the image's memory is the largest cost of a fit. So all patches
                    # read the same few rows, and those load while the first stages run.
                    side = math.sqrt(frame[0] ** 2 + frame[1] ** 2) * stage[SCALE]
                    spacing = side / header[DETAIL] + 0.6
                    skip, reach = int64(spacing if 1 < spacing < 1e9 else 1.0), 0.58 * side
                    _, _, x, y = _then((1.0, 0.0, width / 2, height / 2), frame)
                cut(job, frame, width, height, stage[TAPS], skip, grey_of(planes, width, height))
                expand(planes, width, height)
            if s < header[OPENING]:
                warm(job, x, y, reach, skip, s, header[OPENING])
            trees, tests = stage[TREES], stage[TESTS]
            outputs, result = stage[OUTPUTS], verdict if stage[JUDGES] else points
            snap(points, count, corners)
            landmarks = recast(at(code, stage[LANDMARKS]), int32)
            nodes = recast(at(code, stage[NODES]), int32)
            walk(planes, width, height, corners, landmarks, nodes, trees, tests, leaves)
            for i in range(0, outputs, LANES):
                bias = load(recast(at(code, stage[BIAS]), float32), i, LANES)
                store(result, i, bias if stage[JUDGES] else bias + load(points, i, LANES))
            table, basis = recast(at(code, stage[ROWS]), int8), recast(at(code, stage[BASIS]), int8)
            scales, rank = recast(at(code, stage[SCALES]), float32), stage[RANK]
            regress(leaves, trees, tests, table, rank, scales, basis, outputs, result)
            if stage[JUDGES]:
                pixel = float32(math.sqrt(frame[0] ** 2 + frame[1] ** 2))
                for i in range(count):
                    root = max(verdict[i], float32(0.3))
                    row[2 * count + i] = root * root * root * root * pixel
                odds = (1 + math.exp(-verdict[count])) * (1 + math.exp(-verdict[count + 1]))
                row[3 * count] = 1 / odds
        _move(points, count, frame, row)
    scratch[0] = 0  # keeps the scratch alive up to here

"""Running a cascade, from a program as `records.ProgramRecord` describes it."""

import math

from numpy import float32, float64, int8, int32, int64, uint8

from lbf.kernels.channels import compute_channels, grey_patch
from lbf.kernels.constants import LANES
from lbf.kernels.elementary import probability
from lbf.kernels.frames import Frame, box_frame, compose, invert, map_points, zoom_of
from lbf.kernels.jit import inline, part
from lbf.kernels.pixels import brighten, prefetch_rows, sample_patch
from lbf.kernels.pointers import Pointer, at, recast, records
from lbf.kernels.records import (
    MOVES,
    POINTS,
    PROGRAM,
    SCORE,
    STAGE,
    VERDICT,
    VISIBILITY,
    CascadeRecord,
    FitRecord,
    ImageRecord,
    ProgramRecord,
    StageRecord,
    fit_layout,
)
from lbf.kernels.simd import bits, load, ramp, splat, store, total, where
from lbf.kernels.trees import anchor_points, padded, regress, walk_trees

_fit_layout = inline(fit_layout)
# Rows are skipped from 1.4 image rows to a patch row on, which adds 0.01 to the error.
_SKIP_ROUNDING = 0.6
_PREFETCH_REACH = 0.58  # object sizes from the centre: about what the finer patches cover
_SOFT_END = 0.1  # regressed chances bend within this of 0 and 1, so they keep their order
_LEAST_ROOT = 0.3  # of an expected error, which is then a hundredth of a patch pixel


@inline
def cascade_scratch(program: ProgramRecord) -> int:
    """The bytes that `fit_cascade` needs for any cascade of a program."""
    shape_bytes = 4 * padded(2 * program.most_points)
    # One for the points, up to two for the judge's outputs, and one for the anchors.
    return program.channel_bytes + program.leaf_bytes + 4 * shape_bytes


@inline
def _dot(first: Pointer[float32], second: Pointer[float32], size: int) -> float:
    summed = splat(0, float32, LANES)
    for i in range(0, size, LANES):
        summed += load(first, i, LANES) * load(second, i, LANES)
    return float64(total(summed))


@inline
def _patch_frame(
    stage: StageRecord, projector: Pointer[float32], points: Pointer[float32], size: int
) -> Frame:
    """From the stage's patch to the frame of `points`, on which it is upright and centred."""
    pose = Frame(
        _dot(projector, points, size),
        _dot(at(projector, size), points, size),
        _dot(at(projector, 2 * size), points, size),
        _dot(at(projector, 3 * size), points, size),
    )
    pixel = 1 / stage.scale
    corner = Frame(pixel, 0.0, pixel * (1 - stage.width) / 2, pixel * (1 - stage.height) / 2)
    return compose(corner, pose)


@inline
def _write_verdict(
    outputs: Pointer[float32], landmarks: int, pixel: float32, fit: Pointer[float32]
) -> None:
    """Turn a judge's outputs into a fit's errors and score. A patch pixel is `pixel` long."""
    layout = _fit_layout(landmarks)
    for i in range(landmarks):
        root = max(outputs[i], float32(_LEAST_ROOT))
        fit[layout.errors + i] = root * root * root * root * pixel
    is_object, is_good = outputs[landmarks], outputs[landmarks + 1]
    fit[SCORE] = probability(float64(is_object)) * probability(float64(is_good))


@inline
def _write_visibility(outputs: Pointer[float32], landmarks: int, visible: Pointer[float32]) -> None:
    soft, half = float32(_SOFT_END), float32(0.5)
    for i in range(landmarks):
        distance = abs(outputs[i] - half)
        beyond = max(distance - (half - soft), float32(0))
        distance = min(distance, half - soft) + soft - soft * soft / (soft + beyond)
        visible[i] = half + distance if outputs[i] > half else half - distance


@inline
def _hide_outside(image: ImageRecord, landmarks: int, fit: Pointer[float32]) -> None:
    visible, edge = at(fit, _fit_layout(landmarks).visible), float32(-0.5)
    right, bottom = float32(image.width) + edge, float32(image.height) + edge
    if 2 * landmarks >= LANES:  # mostly all are inside, which a few vectors show
        limits = where(ramp(int32, LANES) & 1 > 0, splat(bottom, float32, LANES), right)
        outside = limits < edge
        for i in range(0, 2 * landmarks, LANES):
            coordinates = load(fit, POINTS + min(i, 2 * landmarks - LANES), LANES)
            outside |= (coordinates < edge) | (coordinates > limits)
        if not bits(outside):
            return
    for i in range(landmarks):
        x, y = fit[POINTS + 2 * i], fit[POINTS + 2 * i + 1]
        inside = (x >= edge) & (x <= right) & (y >= edge) & (y <= bottom)
        visible[i] = visible[i] if inside else float32(0)


@inline
def _swap(values: Pointer[float32], i: int, j: int) -> None:
    values[i], values[j] = values[j], values[i]


@part
def _mirror_fit(fit: Pointer[float32], landmarks: int, mirror: Pointer[int32]) -> None:
    """Flip a fit about x = 0, and let each landmark change places with its mirror image."""
    layout, points = _fit_layout(landmarks), at(fit, POINTS)
    for i in range(landmarks):
        points[2 * i] = -points[2 * i]
        j = int64(mirror[i])
        if j < i:
            _swap(points, 2 * i, 2 * j)
            _swap(points, 2 * i + 1, 2 * j + 1)
            _swap(fit, layout.errors + i, layout.errors + j)
            _swap(fit, layout.visible + i, layout.visible + j)


@part
def fit_cascade(
    code: Pointer[uint8],
    cascade: CascadeRecord,
    image: ImageRecord,
    from_box: bool,
    fit: FitRecord,
    scratch: Pointer[uint8],
) -> None:
    """Run a cascade of the program `code`, from the image's box or else from the points of `fit`.

    It fills all of `fit` but the facing and the id. The score and the errors need a judge.
    scratch: `cascade_scratch` bytes, from the start of a cache line.
    """
    program, stages = records(code, PROGRAM)[0], records(at(code, cascade.stages_at), STAGE)
    landmarks, hand, row = cascade.landmarks, cascade.hand, recast(fit, float32)
    size, layout = padded(2 * landmarks), _fit_layout(landmarks)
    mirror = recast(at(code, cascade.mirror_at), int32)
    projector = recast(at(code, cascade.projector_at), float32)
    channels, leaves = scratch, at(scratch, program.channel_bytes)
    points = recast(at(leaves, program.leaf_bytes), float32)
    verdict, anchors = at(points, size), recast(at(points, 3 * size), int32)

    # `points` stay small numbers near the origin, and `frame` takes them to the image.
    store(points, size - LANES, splat(0, float32, LANES))
    if from_box:
        box = box_frame(image.left, image.top, image.right, image.bottom)
        frame = Frame(box.a, 0.0, hand * box.x, box.y)
        start = recast(at(code, cascade.start_at), float32)
        map_points(start, landmarks, Frame(1.0, 0.0, 0.0, 0.0), points)
    else:
        if hand < 0:
            _mirror_fit(row, landmarks, mirror)
        frame = Frame(1.0, 0.0, float64(row[POINTS]), float64(row[POINTS + 1]))
        map_points(at(row, POINTS), landmarks, invert(frame), points)

    for i in range(landmarks):  # unless a stage knows better
        row[layout.visible + i] = 1
    for i in range(layout.irises, layout.errors):
        row[i] = math.nan
    fit.mirrored = cascade.mirrored
    width = height = skip = int64(0)
    centre, reach = frame, 0.0
    for s in range(cascade.stages):
        stage = stages[s]
        if stage.width:
            width, height = stage.width, stage.height
            step = _patch_frame(stage, projector, points, size)
            map_points(points, landmarks, invert(step), points)
            frame = compose(step, frame)
            if s == 0:
                # Waiting for the image's memory is the largest cost of a fit. So all patches
                # read the same few rows, and those load while the first stages run.
                object_size = zoom_of(frame) * stage.scale
                spacing = object_size / cascade.finest_rows + _SKIP_ROUNDING
                skip = int64(spacing if 1 < spacing < 1e9 else 1.0)
                centre = compose(Frame(1.0, 0.0, width / 2, height / 2), frame)
                reach = _PREFETCH_REACH * object_size
            patch = grey_patch(channels, width, height)
            sample_patch(image, frame, hand, width, height, stage.taps, skip, patch)
            brighten(patch, width * height, stage.least_white)
            compute_channels(channels, width, height)
        if s < cascade.prefetching_stages:
            prefetch_rows(
                image, hand * centre.x, centre.y, reach, skip, s, cascade.prefetching_stages
            )

        # The local binary features: the leaf that each tree reaches.
        anchor_points(points, landmarks, anchors)
        owners = recast(at(code, stage.landmarks_at), int32)
        nodes, trees = recast(at(code, stage.nodes_at), int32), stage.trees
        walk_trees(
            channels,
            width,
            height,
            anchors,
            owners,
            nodes,
            trees,
            stage.tests,
            leaves,
            recast(at(code, stage.weights_at), int8),
            stage.rank,
        )

        # The global regression, which moves the points or else says something of them.
        result = points if stage.gives == MOVES else verdict
        for i in range(0, stage.outputs, LANES):
            bias = load(recast(at(code, stage.bias_at), float32), i, LANES)
            store(result, i, bias + load(points, i, LANES) if stage.gives == MOVES else bias)
        regress(
            leaves,
            trees,
            stage.tests,
            recast(at(code, stage.weights_at), int8),
            stage.rank,
            recast(at(code, stage.scales_at), float32),
            recast(at(code, stage.basis_at), int8),
            stage.outputs,
            result,
        )
        if stage.gives == VERDICT:
            _write_verdict(verdict, landmarks, float32(zoom_of(frame)), row)
        elif stage.gives == VISIBILITY:
            _write_visibility(verdict, landmarks, at(row, layout.visible))

    map_points(points, landmarks, frame, at(row, POINTS))
    if hand < 0:
        _mirror_fit(row, landmarks, mirror)
    _hide_outside(image, landmarks, row)

"""What is done with a fit once it is to be reported: its view's parts, and then any transfer."""

from numpy import float32, int32

from lbf.kernels.constants import LANES
from lbf.kernels.jit import inline, part
from lbf.kernels.pointers import at, recast, records, stack
from lbf.kernels.records import CASCADE, PART, FitRecord, PartRecord
from lbf.kernels.simd import load, splat, store
from lbf.kernels.trees import padded
from lbf.runtime.fitting import run_cascade
from lbf.runtime.job import (
    Job,
    borrow,
    copy_fit,
    facing_number,
    facing_of,
    layout_of,
    numbers_of,
    points_of,
)

_SUMS = 3 * LANES  # x, y and visibility, of as many points as are started at once


@inline
def _points_in(job: Job, use: PartRecord) -> int:
    return records(at(job.code, use.cascade_at), CASCADE)[0].landmarks


@part
def _start(job: Job, use: PartRecord, fit: FitRecord, own: FitRecord) -> float:
    """Put the start of a part into `own`, and return its points' mean visibility."""
    count, landmarks = _points_in(job, use), job.model.landmarks
    weights = recast(at(job.code, use.start_weights_at), float32)
    points, visible = points_of(fit), at(numbers_of(fit), layout_of(landmarks).visible)
    sums, seen = stack(float32, _SUMS), 0.0
    for first in range(0, count, LANES):
        xs = ys = shown = splat(0, float32, LANES)
        for i in range(landmarks):
            weight, arm = load(weights, i * padded(count) + first, LANES), points[i] - points[0]
            xs, ys = xs + weight * arm.real, ys + weight * arm.imag  # small numbers round less
            shown += weight * visible[i]
        store(sums, 0, xs + points[0].real)
        store(sums, LANES, ys + points[0].imag)
        store(sums, 2 * LANES, shown)
        for k in range(min(LANES, count - first)):
            points_of(own)[first + k] = complex(sums[k], sums[LANES + k])
            seen += sums[2 * LANES + k]
    return seen / count


@part
def _transfer(job: Job, use: PartRecord, fit: FitRecord, result: FitRecord) -> None:
    _start(job, use, fit, result)
    run_cascade(job, use.cascade_at, False, result)
    given, made = layout_of(job.model.landmarks), layout_of(job.model.reported)
    base, own = numbers_of(fit), numbers_of(result)
    nearest = recast(at(job.code, use.targets_at), int32)
    for k in range(job.model.reported):
        own[made.visible + k] *= base[given.visible + nearest[k]]
        if not use.has_judge:
            own[made.errors + k] = base[given.errors + nearest[k]]
    for i in range(made.errors - made.irises):
        own[made.irises + i] = base[given.irises + i]
    result.score, result.facing, result.id = fit.score, fit.facing, fit.id


@part
def finish(job: Job, fit: FitRecord, result: FitRecord) -> None:
    """Fill `result`, which can be `fit` itself, with the shape that users get."""
    view = facing_of(job, facing_number(fit))
    own, job = borrow(job)
    copy_fit(job, fit, result)
    for n in range(view.parts):
        use = records(at(job.code, view.parts_at), PART)[n]
        if _start(job, use, result, own) >= use.least_visible:
            run_cascade(job, use.cascade_at, False, own)
        targets = recast(at(job.code, use.targets_at), int32)
        for k in range(_points_in(job, use)):
            if targets[k] >= 0:
                points_of(result)[targets[k]] = points_of(own)[k]
    if view.transfer_at:
        copy_fit(job, result, own)
        uses = records(at(job.code, view.transfer_at), PART)
        _transfer(job, uses[1 if own.score > view.transfer_score else 0], own, result)

"""Single fits and their medians. `aligning` and the searches decide which starts to try.

Where a function takes `rough`, that chooses the coarse phases and the gate over the whole cascade.
"""

from numpy import complex128, float32

from lbf.kernels.cascade import fit_cascade
from lbf.kernels.constants import LANES
from lbf.kernels.elementary import exp, log
from lbf.kernels.frames import Frame, compose, frame_of, invert, map_points, zoom_of
from lbf.kernels.jit import inline, part
from lbf.kernels.pointers import Pointer, at, recast, records
from lbf.kernels.poses import enclosing_pose, shape_distance, spread_of
from lbf.kernels.records import CASCADE, FitRecord
from lbf.kernels.simd import load, maximum, minimum, store
from lbf.runtime import policy
from lbf.runtime.job import (
    Job,
    borrow,
    copy_fit,
    facing_number,
    facing_of,
    fit_in,
    memory,
    numbers_of,
    points_of,
)

_LEAST_SCORE = 1e-60  # below any float32, and with a logarithm


@inline
def shape_at(job: Job, place: int) -> Pointer[complex128]:
    return recast(at(job.code, place), complex128)


@part
def run_cascade(job: Job, place: int, from_box: bool, fit: FitRecord) -> None:
    """Run the cascade at this place in the program."""
    cascade = records(at(job.code, place), CASCADE)[0]
    fit_cascade(job.code, cascade, job.image, from_box, fit, memory(job, job.work.cascade_at))


@part
def place_shape(job: Job, place: int, pose: Frame, facing: int, fit: FitRecord) -> None:
    """Make `fit` a start: the shape at this place in the program, put at `pose`."""
    shape, points = shape_at(job, place), points_of(fit)
    axis, origin = complex(pose.a, pose.b), complex(pose.x, pose.y)
    for i in range(job.model.landmarks):
        points[i] = axis * shape[i] + origin
    fit.facing, fit.id = facing, 0


@part
def fit_pose(job: Job, pose: Frame, facing: int, rough: bool, fit: FitRecord) -> None:
    """Fit from a facing's mean shape at `pose`."""
    view = facing_of(job, facing)
    place_shape(job, view.mean_at, pose, facing, fit)
    run_cascade(job, view.rough_at if rough else view.whole_at, False, fit)


@part
def fit_in_box(job: Job, box: Frame, facing: int, rough: bool, fit: FitRecord) -> None:
    """Fit from the mean shape as it usually lies in a box."""
    view = facing_of(job, facing)
    place_shape(job, view.start_at, box, facing, fit)
    run_cascade(job, view.rough_at if rough else view.whole_at, False, fit)


@inline
def fit_image_box(job: Job, facing: int, fit: FitRecord) -> None:
    """As `fit_in_box`, for the box that came with the image."""
    fit.facing, fit.id = facing, 0
    run_cascade(job, facing_of(job, facing).whole_at, True, fit)


@part
def pose_of_fit(job: Job, fit: FitRecord) -> Frame:
    unit = shape_at(job, facing_of(job, facing_number(fit)).unit_at)
    return enclosing_pose(points_of(fit), unit, job.model.landmarks)


@part
def fit_in_halves(job: Job, pose: Frame, facing: int, early: FitRecord, fit: FitRecord) -> None:
    """As `fit_pose`, and keep the shape at which the early phases ended."""
    view = facing_of(job, facing)
    place_shape(job, view.mean_at, pose, facing, early)
    run_cascade(job, view.early_at, False, early)
    copy_fit(job, early, fit)
    run_cascade(job, view.late_at, False, fit)


@part
def carry(job: Job, source: FitRecord, start: Frame, end: Frame, target: FitRecord) -> None:
    """Copy a fit, moved as its object is from the pose `start` to `end`. It can be in place."""
    copy_fit(job, source, target)
    points = recast(points_of(target), float32)
    map_points(points, job.model.landmarks, compose(invert(start), end), points)


@part
def fit_median(job: Job, pose: Frame, facing: int, count: int, rough: bool, fit: FitRecord) -> None:
    """The median, number by number, of an odd `count` of fits from about `pose`."""
    early, job = borrow(job)
    tries, settled = job.spare, False
    for n in range(count):
        nudged = compose(frame_of(policy.NUDGE_AXES[n], policy.NUDGE_SHIFTS[n]), pose)
        tried = fit_in(job, tries, n)
        if settled:
            carry(job, early, pose, nudged, tried)
            run_cascade(job, facing_of(job, facing).late_at, False, tried)
        elif n == 0 and count == policy.STEADY_FITS and job.model.verifier_at:
            fit_in_halves(job, pose, facing, early, tried)
            settled = tried.score >= policy.SETTLED
            if settled and zoom_of(pose) < job.work.lone_size:
                copy_fit(job, tried, fit)
                return
        else:
            fit_pose(job, nudged, facing, rough, tried)
        for m in range(n, 0, -1):  # an insertion sort of all the numbers at once
            low, high = numbers_of(fit_in(job, tries, m - 1)), numbers_of(fit_in(job, tries, m))
            for i in range(0, job.work.fit_bytes // 4, LANES):
                first, second = load(low, i, LANES), load(high, i, LANES)
                store(low, i, minimum(first, second))
                store(high, i, maximum(first, second))
    copy_fit(job, fit_in(job, tries, count // 2), fit)


@inline
def refit(job: Job, count: int, rough: bool, fit: FitRecord) -> None:
    """Replace `fit` by the median of `count` fits from where it has ended."""
    fit_median(job, pose_of_fit(job, fit), facing_number(fit), count, rough, fit)


@part
def steady(job: Job, fit: FitRecord) -> None:
    """Take noise out of a fit, by its mean with a median that counts once for each of its fits."""
    median, job = borrow(job)
    count = policy.STEADY_FITS
    fit_median(job, pose_of_fit(job, fit), facing_number(fit), count, False, median)
    for i in range(0, job.work.fit_bytes // 4, LANES):
        summed = load(numbers_of(fit), i, LANES) + load(numbers_of(median), i, LANES) * count
        store(numbers_of(fit), i, summed / (1 + count))


@inline
def with_gate(gate_score: float, judge_score: float) -> float:
    """The weighted geometric mean of a rough fit's score and the whole one's."""
    gate, judge = log(max(gate_score, _LEAST_SCORE)), log(max(judge_score, _LEAST_SCORE))
    return exp(policy.GATE_WEIGHT * gate + (1 - policy.GATE_WEIGHT) * judge)


@inline
def keep_better(job: Job, tried: FitRecord, best: FitRecord) -> None:
    """To begin with, give `best` a negative score."""
    if tried.score > best.score or best.score < 0:
        copy_fit(job, tried, best)


@part
def nearest_facing(job: Job, fit: FitRecord, left_out: int) -> tuple[int, float]:
    """The facing that a shape belongs to, and how much nearer it is than the fit's own.

    `left_out` has a bit for each facing that is not to be chosen.
    """
    points, count = points_of(fit), job.model.landmarks
    spread, nearest, least, own = spread_of(points, count), -1, 0.0, 0.0
    for facing in range(job.model.facings):
        view = facing_of(job, facing)
        distance = view.handicap + shape_distance(
            points, spread, shape_at(job, view.unit_at), count
        )
        own = distance if facing == fit.facing else own
        if not left_out >> facing & 1 and (nearest < 0 or distance < least):
            nearest, least = facing, distance
    return nearest, own - least

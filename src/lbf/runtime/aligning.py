"""Fitting one object whose box is known: which views, starts and medians that takes.

The numbers are in `policy`.
"""

import math

from numpy import complex64

from lbf.kernels.elementary import direction
from lbf.kernels.frames import Frame, box_frame, compose, frame_of, invert, shifted
from lbf.kernels.jit import inline, part
from lbf.kernels.pointers import Pointer
from lbf.kernels.poses import bounds_of, turned_box
from lbf.kernels.pyramid import Region
from lbf.kernels.records import FitRecord
from lbf.kernels.sightings import set_pose
from lbf.runtime import policy
from lbf.runtime.fitting import (
    fit_image_box,
    fit_in_box,
    fit_median,
    fit_pose,
    keep_better,
    nearest_facing,
    place_shape,
    pose_of_fit,
    refit,
    run_cascade,
    with_gate,
)
from lbf.runtime.found import Demand, forget_found, found_fit
from lbf.runtime.job import Job, borrow, copy_fit, facing_number, facing_of, points_of, windows_of
from lbf.runtime.network_search import confirm_with_network


@inline
def home_box(job: Job) -> Region:
    """Where an object that the image frames usually lies."""
    model, width, height = job.model, job.image.width, job.image.height
    left, right = model.home_left * width, model.home_right * width
    return Region(left, model.home_top * height, right, model.home_bottom * height)


@inline
def _frame(box: Region) -> Frame:
    return box_frame(box.left, box.top, box.right, box.bottom)


@inline
def _share_spanned(job: Job, fit: FitRecord, box: Region) -> float:
    """How much of `box` lies within the bounds of the fit's points."""
    left, top, right, bottom = bounds_of(points_of(fit), 1 + 0j, job.model.landmarks)
    width = max(min(right, box.right) - max(left, box.left), 0.0)
    height = max(min(bottom, box.bottom) - max(top, box.top), 0.0)
    return width * height / ((box.right - box.left) * (box.bottom - box.top))


@part
def _fit_turned(job: Job, box: Frame, given: Region, any_rotation: bool, best: FitRecord) -> None:
    """Replace `best` by any better steady fit of each facing, from each of some directions.

    They start in `box`, and are of the object in the `given` one.
    """
    tried, job = borrow(job)
    gated, job = borrow(job)
    turns = policy.ANY_WAY_UP_STARTS if any_rotation else len(policy.HAND_TILTS)
    for facing in range(job.model.facings):
        view = facing_of(job, facing)
        for n in range(turns):
            roll = 2 * math.pi * n / turns if any_rotation else policy.HAND_TILTS[n]
            turn = frame_of(direction(roll), 0j)
            place_shape(job, view.mean_at, turn, facing, tried)
            own_box = turned_box(points_of(tried), 1 + 0j, job.model.landmarks)
            fit_pose(job, compose(compose(turn, invert(own_box)), box), facing, False, tried)
            refit(job, policy.STEADY_FITS, False, tried)
            if job.model.two_hands and view.rough_at:  # the gate sees more of the outline
                fit_median(job, pose_of_fit(job, tried), facing, policy.STEADY_FITS, True, gated)
                tried.score = with_gate(gated.score, tried.score)
                tried.score *= _share_spanned(job, tried, given) ** policy.COVER_POWER
            keep_better(job, tried, best)


@part
def fit_carefully(job: Job, box: Region, any_rotation: bool, fit: FitRecord) -> None:
    """The best fit in `box` that a few more runs can buy."""
    frame, model = _frame(box), job.model
    fit.score = -1
    if model.two_hands or any_rotation:
        _fit_turned(job, frame, box, any_rotation, fit)
        if model.two_hands and model.trees_at and fit.score < policy.PART_SCORE:
            width, height = box.right - box.left, box.bottom - box.top
            along = complex(width, 0) if width > height else complex(0, height)
            for n in range(len(policy.PART_SHIFTS)):
                centre = complex(frame.x, frame.y) + along * policy.PART_SHIFTS[n]
                larger = frame_of(policy.PART_ZOOMS[n] * frame.a + 0j, centre)
                _fit_turned(job, larger, box, any_rotation, fit)
    else:
        tried, job = borrow(job)
        for facing in range(model.facings):
            fit_in_box(job, frame, facing, False, tried)
            keep_better(job, tried, fit)
            if facing == 0 and fit.score >= policy.WRONG_VIEW:
                break
    refit(job, policy.CAREFUL_FITS, False, fit)


@inline
def _try_other_facings(job: Job, fit: FitRecord) -> None:
    """Replace the first view's poor fit by a better one, trying first the way that it leans."""
    poor, job = borrow(job)
    other, job = borrow(job)
    copy_fit(job, fit, poor)
    tried = 1
    for _ in range(job.model.facings - 1):
        facing, _lead = nearest_facing(job, poor, tried)
        tried |= 1 << facing
        fit_image_box(job, facing, other)
        if other.score > policy.FAILED:
            keep_better(job, other, fit)
        if fit.score >= policy.RIGHT_VIEW:
            break


@inline
def _search_beside(job: Job, box: Frame, fit: FitRecord) -> None:
    """Replace a failed fit by a sound one from about the box, if there is one."""
    again, job = borrow(job)
    again.score = -1
    if job.model.trees_at:
        tried, job = borrow(job)
        for shift in policy.RETRY_SHIFTS:
            fit_in_box(job, shifted(box, shift), 0, True, tried)
            keep_better(job, tried, again)
        refit(job, 1, False, again)
    else:
        forget_found(job)
        set_pose(windows_of(job)[0], box)
        demand = Demand(policy.FAILED, policy.STEADY_FITS, False, True)
        confirm_with_network(job, windows_of(job), 1, demand)
        if job.work.found:
            again = found_fit(job, 0)
    if again.score > policy.FAILED:
        copy_fit(job, again, fit)


@part
def fit_box(job: Job, fit: FitRecord) -> None:
    """Fit the object in the image's box. The worse the first fit is, the more are tried."""
    model, image = job.model, job.image
    box = Region(image.left, image.top, image.right, image.bottom)
    if model.has_home or model.any_rotation or model.two_hands:
        share = min((box.right - box.left) / image.width, (box.bottom - box.top) / image.height)
        framed = model.has_home and share >= policy.WHOLE_IMAGE
        fit_carefully(job, home_box(job) if framed else box, model.any_rotation > 0, fit)
        return
    fit_image_box(job, 0, fit)
    if fit.score < policy.WRONG_VIEW:
        _try_other_facings(job, fit)
    if fit.score < policy.FAILED and model.retries:
        _search_beside(job, _frame(box), fit)


@inline
def fit_from_points(job: Job, start: Pointer[complex64], fit: FitRecord) -> None:
    """Fit from the views' landmarks `start`, with the facing that those belong to."""
    for i in range(job.model.landmarks):
        points_of(fit)[i] = start[i]
    fit.facing, fit.id = 0, 0
    fit.facing, _lead = nearest_facing(job, fit, 0)
    run_cascade(job, facing_of(job, facing_number(fit)).whole_at, False, fit)

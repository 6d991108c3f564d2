"""Following objects from frame to frame.

Each frame takes three steps: fit every known object at its last pose, run a share of the search for
new ones (all of it after a cut), and smooth what is reported.
"""

import math

from numpy import complex128, float32, uint8

from lbf.kernels.elementary import clamp, exp, length, square
from lbf.kernels.frames import zoom_of
from lbf.kernels.jit import inline, part
from lbf.kernels.pointers import Pointer, at, recast, records
from lbf.kernels.pyramid import Region
from lbf.kernels.records import PROGRAM, FitRecord, ProgramRecord
from lbf.runtime import policy
from lbf.runtime.aligning import fit_carefully, home_box
from lbf.runtime.changes import note_changes
from lbf.runtime.finishing import finish
from lbf.runtime.fitting import pose_of_fit
from lbf.runtime.following import admit, follow_all
from lbf.runtime.job import Job, borrow, points_of, result_fit, results_of
from lbf.runtime.search import has_detector
from lbf.runtime.smoothing import smooth, weigh_neighbours
from lbf.runtime.sweep import advance_sweep, holds_a_sure_one, start_sweep
from lbf.runtime.tracks import (
    LAST,
    TrackerRecord,
    TrackRecord,
    filter_of,
    first_track_at,
    fit_of,
    gap_of,
    held_of,
    neighbours_of,
    smoothed_points,
    track_bytes,
    track_of,
)

_SHORTEST_STEP, _LONGEST_STEP = 1e-6, 1e6  # seconds, which keep the clock and all paces finite
_LEAST_GAP = 0.02  # pixels that nobody can see


@inline
def tracker_bytes(model: ProgramRecord, room: int) -> int:
    return first_track_at(model) + room * track_bytes(model)


@part
def start_tracker(
    code: Pointer[uint8],
    tracker: TrackerRecord,
    room: int,
    fps: float,
    smoothing: bool,
    min_size: float,
    min_score: float,
    given_boxes: bool,
) -> None:
    """A `min_size` of 0 and a negative `min_score` stand for the defaults."""
    model = records(code, PROGRAM)[0]
    tracker.checksum, tracker.room = model.checksum, room
    tracker.track_bytes, tracker.tracks_at = track_bytes(model), first_track_at(model)
    tracker.interval, tracker.smooth, tracker.min_size = 1 / fps, smoothing, min_size
    tracker.keep_score = policy.KEEP if min_score < 0 else min_score
    tracker.admit_score = policy.ADMIT if min_score < 0 and not given_boxes else tracker.keep_score
    tracker.given_boxes, tracker.thorough, tracker.next_id = given_boxes, False, 0
    mean = recast(at(code, model.reported_mean_at), complex128)
    weigh_neighbours(mean, smoothed_points(model), neighbours_of(tracker))
    reset_tracker(tracker)


@inline
def reset_tracker(tracker: TrackerRecord) -> None:
    """Forget all objects. Their ids are not given again."""
    tracker.width = tracker.height = tracker.tracks = 0
    tracker.time, tracker.last_stamp = 0.0, math.nan
    tracker.recent_change, tracker.waited = -1.0, 0.0


@part
def admit_box(job: Job, tracker: TrackerRecord, box: Region) -> None:
    fit, job = borrow(job)
    fit_carefully(job, box, job.model.any_rotation > 0, fit)
    if fit.score >= tracker.admit_score and zoom_of(pose_of_fit(job, fit)) >= tracker.min_size:
        admit(job, tracker, fit)


@part
def take_frame(job: Job, tracker: TrackerRecord, stamp: float) -> bool:
    """The first two steps. `stamp` is the frame's time, or NaN.

    Returns whether the caller's detector is due. It cannot be spread over frames, so it is asked
    once in each round, and its boxes go to `admit_box`.
    """
    searching = has_detector(job.model) and not tracker.given_boxes
    if job.image.width != tracker.width or job.image.height != tracker.height:
        reset_tracker(tracker)
        tracker.width, tracker.height = job.image.width, job.image.height
        if searching:
            start_sweep(job, tracker)
    # A repeated or backward stamp counts as one frame.
    step = stamp - tracker.last_stamp if stamp > tracker.last_stamp else tracker.interval
    tracker.step = clamp(step, _SHORTEST_STEP, _LONGEST_STEP)
    tracker.time, tracker.last_stamp = tracker.time + tracker.step, stamp

    follow_all(job, tracker)
    whole = note_changes(job, tracker) or tracker.step >= policy.SWEEP_SECONDS
    if searching:
        advance_sweep(job, tracker, whole)
    elif tracker.given_boxes:
        due = whole or tracker.waited + tracker.step >= policy.SWEEP_SECONDS
        tracker.waited = 0.0 if due else tracker.waited + tracker.step
        return due
    elif not holds_a_sure_one(job, tracker):
        admit_box(job, tracker, home_box(job))
    return False


@inline
def _fade_gap(job: Job, track: TrackRecord, seconds: float, result: FitRecord) -> None:
    gap, fading = gap_of(job, track), exp(-seconds / policy.HAND_OVER_SECONDS)
    track.has_gap = False
    for i in range(smoothed_points(job.model)):
        gap[i] *= fading
        points_of(result)[i] += gap[i]
        track.has_gap |= square(gap[i]) > _LEAST_GAP**2


@part
def report_tracks(job: Job, tracker: TrackerRecord) -> int:
    """The third step: list the shapes as results, by rising id, and return their number."""
    count, model = 0, job.model
    for n in range(tracker.tracks):
        track = track_of(tracker, n)
        if track.lost:
            continue
        results_of(job)[count].row = count
        result = result_fit(job, count)
        finish(job, fit_of(job, track, LAST), result)
        if tracker.smooth:
            smooth(
                model,
                filter_of(track),
                held_of(job, track),
                points_of(result),
                smoothed_points(model),
                neighbours_of(tracker),
                tracker.step,
                length(track.axis),
                recast(job.spare, float32),
            )
        if track.has_gap:
            _fade_gap(job, track, tracker.step, result)
        result.id, count = track.id, count + 1
    return count

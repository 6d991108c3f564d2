"""Taking known objects to the next frame, and taking in new ones. The numbers are in `policy`."""

from lbf.kernels.elementary import length
from lbf.kernels.frames import Frame, gap_between, move_between, shifted, zoom_of
from lbf.kernels.jit import inline, part
from lbf.kernels.records import FitRecord
from lbf.kernels.sightings import set_pose
from lbf.runtime import policy
from lbf.runtime.finishing import finish
from lbf.runtime.fitting import (
    carry,
    fit_in_halves,
    fit_pose,
    keep_better,
    nearest_facing,
    pose_of_fit,
    refit,
    run_cascade,
    steady,
)
from lbf.runtime.found import Demand, distinct, forget_found, found_fit, found_of
from lbf.runtime.job import (
    Job,
    borrow,
    copy_fit,
    facing_number,
    facing_of,
    memory,
    points_of,
    windows_of,
)
from lbf.runtime.network_search import confirm_with_network
from lbf.runtime.smoothing import has_opened_or_shut
from lbf.runtime.tracks import (
    EARLY,
    LAST,
    WHOLE,
    TrackerRecord,
    TrackRecord,
    drop_track,
    filter_of,
    fit_of,
    gap_of,
    held_of,
    pose_of_track,
    smoothed_points,
    track_of,
)

_NEVER = -1.0  # a time before the first frame


@inline
def _as_expected(job: Job, track: TrackRecord, fit: FitRecord) -> bool:
    """Whether `fit` is about where the track's last whole fit, moved along, would have it."""
    expected, moves = points_of(fit_of(job, track, WHOLE)), 0.0
    for i in range(job.model.landmarks):
        moves += length(points_of(fit)[i] - expected[i])
    size = length(track.axis)
    if has_opened_or_shut(job.model, expected, points_of(fit), size):
        return False  # few points move then, but further than the late phases can follow
    return moves < policy.QUIET * size * job.model.landmarks


@part
def _fit_again(job: Job, tracker: TrackerRecord, track: TrackRecord, fit: FitRecord) -> None:
    """Fit at the track's pose. No fitted point is ever a start, so errors cannot build up."""
    facing, pose = facing_number(fit_of(job, track, LAST)), pose_of_track(track)
    view = facing_of(job, facing)
    if tracker.thorough or track.lost:
        fit_pose(job, pose, facing, False, fit)
        return
    if tracker.time < track.quiet_until:
        copy_fit(job, fit_of(job, track, EARLY), fit)
        run_cascade(job, view.late_at, False, fit)
        if _as_expected(job, track, fit) and fit.score >= policy.TRUSTED:
            return
    fit_in_halves(job, pose, facing, fit_of(job, track, EARLY), fit)
    copy_fit(job, fit, fit_of(job, track, WHOLE))
    moved = pose_of_fit(job, fit)
    set_pose(track, moved)  # which those two shapes are now at
    quiet = move_between(moved, pose) < 2 * policy.QUIET and fit.score >= policy.TRUSTED
    track.quiet_until = tracker.time + policy.QUIET_SECONDS if quiet else _NEVER


@part
def _settle(
    job: Job, tracker: TrackerRecord, track: TrackRecord, fit: FitRecord, pose: Frame
) -> None:
    """Make `fit` at `pose` the track's last good one."""
    if tracker.time < track.quiet_until:
        for which in range(EARLY, WHOLE + 1):
            shape = fit_of(job, track, which)
            carry(job, shape, pose_of_track(track), pose, shape)
    copy_fit(job, fit, fit_of(job, track, LAST))
    set_pose(track, pose)
    track.time = tracker.time


@part
def _restart(job: Job, tracker: TrackerRecord, track: TrackRecord, fit: FitRecord) -> None:
    track.lost, track.has_gap, track.quiet_until = False, False, _NEVER
    filter_of(track).seen = 0
    _settle(job, tracker, track, fit, pose_of_fit(job, fit))


@inline
def _recover(
    job: Job, tracker: TrackerRecord, before: Frame, doubtful: Frame, fit: FitRecord
) -> bool:
    """Replace a doubtful fit by the best around where it ended, or around the pose `before`.

    Returns false if the verifier sees no object there.
    """
    shifts = policy.RECOVERY_SHIFTS
    if job.model.verifier_at:
        places, demand = (
            windows_of(job),
            Demand(tracker.keep_score, policy.STEADY_FITS, False, True),
        )
        forget_found(job)
        set_pose(places[0], doubtful)
        confirm_with_network(job, places, 1, demand)  # this is mostly enough
        if not job.work.found:
            for i in range(len(shifts)):
                set_pose(places[i], shifted(before, shifts[i]))
            confirm_with_network(job, places, len(shifts), demand)
        if job.work.found:
            copy_fit(job, found_fit(job, 0), fit)
        return job.work.found > 0
    (tried, job), own = borrow(job), facing_number(fit)
    fit.score = -1
    for facing in range(job.model.facings):
        if facing == own or job.model.two_hands:  # it can turn round
            for i in range(-1, len(shifts)):
                fit_pose(
                    job, doubtful if i < 0 else shifted(before, shifts[i]), facing, False, tried
                )
                keep_better(job, tried, fit)
    refit(job, policy.STEADY_FITS, False, fit)
    return True


@inline
def _hand_over(job: Job, pose: Frame, fit: FitRecord) -> bool:
    """Replace `fit` by another view's at `pose`, if it has turned well into that view's range."""
    if job.model.facings == 1:
        return False
    facing, lead = nearest_facing(job, fit, 0)
    if not lead >= policy.HAND_OVER:
        return False
    other, job = borrow(job)
    fit_pose(job, pose, facing, False, other)
    if not other.score > policy.HAND_OVER_SCORE * fit.score:
        return False
    copy_fit(job, other, fit)
    return True


@part
def _bridge(job: Job, track: TrackRecord, old: FitRecord, fit: FitRecord) -> None:
    """Two views never quite agree. Their gap is reported as it is now, and then fades."""
    new, job = borrow(job)
    finish(job, old, old)
    finish(job, fit, new)
    gap, held = gap_of(job, track), held_of(job, track)
    for i in range(smoothed_points(job.model)):
        jump = points_of(old)[i] - points_of(new)[i]
        gap[i] = gap[i] + jump if track.has_gap else jump
        held[i] -= jump
    track.has_gap = True


@part
def _move(job: Job, tracker: TrackerRecord, track: TrackRecord) -> None:
    """Take a track to its fit in this frame, or to a better one, or lose it."""
    followed, job = borrow(job)
    fit, job = borrow(job)
    before = pose_of_track(track)
    _fit_again(job, tracker, track, followed)
    if track.lost:
        if followed.score >= max(policy.ADMIT, tracker.keep_score):
            _restart(job, tracker, track, followed)
        return
    copy_fit(job, followed, fit)
    pose, is_there = pose_of_fit(job, fit), True
    moved = move_between(pose, before)
    trusted = max(policy.TRUSTED, tracker.keep_score) if job.model.verifier_at else 0.0
    # The last score can be a verifier's, which is kinder. That only prompts a second look.
    least = max(policy.SCORE_DROP * fit_of(job, track, LAST).score, trusted)
    if moved > policy.JUMP or fit.score < least:
        is_there = _recover(job, tracker, before, pose, fit)
        pose, track.quiet_until = pose_of_fit(job, fit), _NEVER
    elif _hand_over(job, pose, fit):
        pose, track.quiet_until = pose_of_fit(job, fit), _NEVER
    elif moved > policy.MOVING:  # too fast for smoothing to help
        steady(job, fit)
    if not (is_there and fit.score >= tracker.keep_score):
        track.lost = True
        set_pose(track, before)
        return
    if fit.facing != followed.facing and moved <= policy.JUMP:
        _bridge(job, track, followed, fit)
    _settle(job, tracker, track, fit, pose)


@inline
def _drop_duplicates(job: Job, tracker: TrackerRecord) -> None:
    """Where two tracks have met on one object, the older keeps it, unless it is lost."""
    entries, stays = found_of(job), memory(job, job.work.windows_at)
    for n in range(tracker.tracks):
        track = track_of(tracker, n)
        set_pose(entries[n], pose_of_track(track))
        entries[n].strength, entries[n].row = -n - track.lost * tracker.tracks, n
        stays[n] = False
    for n in range(distinct(job, entries, tracker.tracks, policy.SAME_OBJECT)):
        stays[entries[n].row] = True
    for n in range(tracker.tracks - 1, -1, -1):
        if not stays[n]:
            drop_track(tracker, n)


@part
def follow_all(job: Job, tracker: TrackerRecord) -> None:
    for n in range(tracker.tracks - 1, -1, -1):
        track = track_of(tracker, n)
        if track.lost and tracker.time - track.time > policy.GRACE_SECONDS:
            drop_track(tracker, n)
        else:
            _move(job, tracker, track)
    if tracker.tracks > 1:
        _drop_duplicates(job, tracker)


@part
def admit(job: Job, tracker: TrackerRecord, fit: FitRecord) -> None:
    """Start a track for a found object, unless it has one or has just lost one."""
    pose = pose_of_fit(job, fit)
    alone = job.model.has_home > 0 and not tracker.given_boxes  # the frame shows one object
    for n in range(tracker.tracks):
        track = track_of(tracker, n)
        own = pose_of_track(track)
        if not track.lost and (alone or gap_between(pose, own) < policy.SAME_OBJECT * zoom_of(own)):
            if job.model.verifier_at:  # its score says little of a fit, so ask the judge
                refit(job, 1, False, fit)
            astray = move_between(pose_of_fit(job, fit), own) > policy.JUMP
            if astray and fit.score > fit_of(job, track, LAST).score:
                _restart(job, tracker, track, fit)
            return
    for n in range(tracker.tracks):
        track = track_of(tracker, n)
        own = pose_of_track(track)
        zoom = zoom_of(pose) / zoom_of(own)
        near = gap_between(pose, own) < policy.RETURN_REACH * zoom_of(own)
        if track.lost and near and max(zoom, 1 / zoom) < policy.RETURN_ZOOM:
            _restart(job, tracker, track, fit)
            return
    if tracker.tracks < tracker.room:
        track = track_of(tracker, tracker.tracks)
        track.id = tracker.next_id
        tracker.tracks, tracker.next_id = tracker.tracks + 1, tracker.next_id + 1
        _restart(job, tracker, track, fit)

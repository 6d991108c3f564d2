"""What a tracker remembers, in one block of the caller's memory that holds no address.

The block has a `TrackerRecord`, the thumbnails of `changes`, the weights of `smoothing`, and then
the tracks by rising id. A track is a `TrackRecord` and its filter, with the arrays named below.
"""

from numpy import complex128, float32, uint8

from lbf.kernels.constants import LANES
from lbf.kernels.frames import Frame, frame_of
from lbf.kernels.jit import inline, part
from lbf.kernels.pointers import Pointer, at, recast, records
from lbf.kernels.records import FitRecord, ProgramRecord, dtype_of, whole_lines
from lbf.kernels.simd import load, store
from lbf.kernels.trees import padded
from lbf.runtime.job import Job, fit_in, in_lines, layout_of
from lbf.runtime.smoothing import FILTER, FilterRecord

CELLS = 512  # the most pixels of a thumbnail


class TrackerRecord:
    checksum: int  # of the program that this tracker is for
    room: int  # for tracks
    track_bytes: int
    tracks_at: int

    interval: float  # seconds from frame to frame, for those without a time
    smooth: int
    min_size: float  # 0 for the default
    keep_score: float  # below which an object is lost
    admit_score: float  # from which a new one is tracked
    given_boxes: int  # whether the caller's detector replaces the model's search
    thorough: int  # whether to skip nothing that a quiet frame allows

    width: int  # of the frames, or 0 before the first
    height: int
    time: float
    step: float  # the seconds since the last frame
    last_stamp: float
    tracks: int
    next_id: int
    recent_change: float  # of the picture, or -1 before the first frame
    waited: float  # seconds since the caller's detector was asked

    # The sweep: its next tile, and how much of a round it may scan.
    round: int
    level: int
    turn: int
    tile: int
    tile_cost: float  # as a share of a round, like the credit
    credit: float
    round_area: float


class TrackRecord:
    id: int
    axis: complex  # the pose of its last good fit
    origin: complex
    time: float  # of that fit
    lost: int  # a lost object is not reported, but keeps its id for a while
    has_gap: int
    quiet_until: float  # the time up to which the early phases' result may serve


TRACKER, TRACK = dtype_of(TrackerRecord), dtype_of(TrackRecord)
_THUMBNAILS_AT = whole_lines(TRACKER.itemsize)
_NEIGHBOURS_AT = _THUMBNAILS_AT + CELLS * (1 + 1 + 4)
_FILTER_AT = TRACK.itemsize
_FITS_AT = whole_lines(_FILTER_AT + FILTER.itemsize)
# A track's fits: its last good one, not smoothed. Then, from the last run of the whole cascade and
# moved along since, the shapes after its early phases and at its end.
LAST, EARLY, WHOLE, _FITS = range(4)


@inline
def smoothed_points(model: ProgramRecord) -> int:
    return model.reported + model.irises


@inline
def track_bytes(model: ProgramRecord) -> int:
    fit_bytes = in_lines(4 * layout_of(model.most_points).size)
    return _FITS_AT + _FITS * fit_bytes + in_lines(2 * 16 * smoothed_points(model))


@inline
def first_track_at(model: ProgramRecord) -> int:
    count = smoothed_points(model)
    return _NEIGHBOURS_AT + 4 * count * padded(count)


@inline
def thumbnails_of(
    tracker: TrackerRecord,
) -> tuple[Pointer[uint8], Pointer[uint8], Pointer[float32]]:
    """For each cell: its last level, its level when it was last stirred, and the seconds since."""
    last = at(recast(tracker, uint8), _THUMBNAILS_AT)
    return last, at(last, CELLS), recast(at(last, 2 * CELLS), float32)


@inline
def neighbours_of(tracker: TrackerRecord) -> Pointer[float32]:
    return recast(at(recast(tracker, uint8), _NEIGHBOURS_AT), float32)


@inline
def track_of(tracker: TrackerRecord, number: int) -> TrackRecord:
    place = tracker.tracks_at + number * tracker.track_bytes
    return records(at(recast(tracker, uint8), place), TRACK)[0]


@inline
def pose_of_track(track: TrackRecord) -> Frame:
    return frame_of(track.axis, track.origin)


@inline
def filter_of(track: TrackRecord) -> FilterRecord:
    return records(at(recast(track, uint8), _FILTER_AT), FILTER)[0]


@inline
def fit_of(job: Job, track: TrackRecord, which: int) -> FitRecord:
    return fit_in(job, at(recast(track, uint8), _FITS_AT), which)


@inline
def held_of(job: Job, track: TrackRecord) -> Pointer[complex128]:
    """The filter's points, which lie where one more fit would."""
    return recast(fit_of(job, track, _FITS), complex128)


@inline
def gap_of(job: Job, track: TrackRecord) -> Pointer[complex128]:
    """After a change of view, what is left of the way back to the old view's points."""
    return at(held_of(job, track), smoothed_points(job.model))


@part
def drop_track(tracker: TrackerRecord, number: int) -> None:
    tracker.tracks -= 1
    block, size = recast(track_of(tracker, number), float32), tracker.track_bytes // 4
    for i in range(0, (tracker.tracks - number) * size, LANES):
        store(block, i, load(block, i + size, LANES))

"""What every step of a call is handed: the model, the image, and the caller's scratch memory."""

from typing import NamedTuple

from numpy import complex64, float32, uint8

from lbf.kernels.cascade import cascade_scratch
from lbf.kernels.constants import CACHE_LINE, LANES, MAX_TILE_HEIGHT, MAX_TILE_WIDTH
from lbf.kernels.frames import Frame
from lbf.kernels.jit import inline, part
from lbf.kernels.mipmaps import mipmap_bytes
from lbf.kernels.pointers import Pointer, address, align, at, recast, records
from lbf.kernels.records import (
    FACING,
    FIT,
    MIPMAPS,
    POINTS,
    PROGRAM,
    SIGHTING,
    FacingRecord,
    FitRecord,
    ImageRecord,
    MipmapsRecord,
    ProgramRecord,
    SightingRecord,
    dtype_of,
    fit_layout,
    whole_lines,
)
from lbf.kernels.sightings import SCRATCH_PER_SIGHTING, SIGHTING_BYTES
from lbf.kernels.simd import load, store
from lbf.runtime import policy

layout_of, in_lines = inline(fit_layout), inline(whole_lines)
# The most that are borrowed at once are the fits of a careful median, and three of its callers'.
_SPARE_FITS = policy.CAREFUL_FITS + 6
# The most that one tile can give. A proposer's windows are 4 pixels apart, and so are trees' peaks.
_TILE_WINDOWS = MAX_TILE_WIDTH * MAX_TILE_HEIGHT // 16
_PLACES = 8  # the most that are looked at around a box or a tracked object


class WorkRecord:
    """The head of the scratch memory. Fields that end in `_at` count bytes from its start."""

    fit_bytes: int  # from one fit to the next, in any list of them
    room: int  # for found fits, and for results
    most_windows: int  # that a search follows up. The list has room for more, until it is trimmed
    cascade_at: int
    spare_at: int
    fits_at: int  # of the objects that are found, in the order of their fitting
    found_at: int  # a sighting for each of those that is still kept
    shapes_at: int  # finished fits
    results_at: int  # a sighting for each of those that is returned, in their order
    windows_at: int
    rough_at: int  # sightings of the windows' rough fits, where the detector is boosted trees
    sorting_at: int
    detector_at: int
    mipmaps_at: int
    size: int

    lone_size: float  # of objects under which a first fit that is settled needs no median
    fits: int  # how many there are
    found: int
    crowded: int  # whether an object was left out for lack of room


WORK = dtype_of(WorkRecord)
WORK_BYTES = whole_lines(WORK.itemsize)


class Job(NamedTuple):
    """code: the program. spare: the first fit that no caller has borrowed."""

    code: Pointer[uint8]
    model: ProgramRecord
    image: ImageRecord
    work: WorkRecord
    spare: Pointer[uint8]


@inline
def _take(work: WorkRecord, size: int) -> int:
    start = work.size
    work.size += in_lines(size)
    return start


@part
def plan_work(model: ProgramRecord, pixels: int, room: int, work: WorkRecord) -> int:
    """Lay out scratch memory for `room` objects, and return the bytes that it needs anywhere.

    pixels: of the image that is searched, or 0 if none is.
    """
    work.size, work.room = WORK_BYTES, max(room, _PLACES)
    work.fit_bytes = in_lines(4 * layout_of(model.most_points).size)
    work.most_windows = policy.LEAST_PROPOSALS + pixels // policy.PIXELS_PER_PROPOSAL
    windows = max(2 * work.most_windows + _TILE_WINDOWS if pixels else 0, work.room)
    work.cascade_at = _take(work, cascade_scratch(model))
    work.fits_at = _take(work, (work.room + 1) * work.fit_bytes)
    work.found_at = _take(work, work.room * SIGHTING_BYTES)
    work.shapes_at = _take(work, work.room * work.fit_bytes)
    work.results_at = _take(work, work.room * SIGHTING_BYTES)
    work.windows_at = _take(work, windows * SIGHTING_BYTES)
    rough = model.facings * work.most_windows if pixels and model.trees_at else 0
    work.rough_at = _take(work, rough * SIGHTING_BYTES)
    work.sorting_at = _take(work, max(windows, rough) * SCRATCH_PER_SIGHTING)
    work.detector_at = _take(work, model.detector_bytes)
    work.mipmaps_at = _take(work, mipmap_bytes(pixels if model.proposer_at else 0))
    work.spare_at = _take(work, _SPARE_FITS * work.fit_bytes)
    work.lone_size = policy.SMALL_PIXELS
    work.fits = work.found = work.crowded = 0
    return work.size + CACHE_LINE


@inline
def resume_job(code: Pointer[uint8], image: ImageRecord, scratch: Pointer[uint8]) -> Job:
    """The job that was last started in this scratch memory."""
    model, work = records(code, PROGRAM)[0], records(align(scratch, CACHE_LINE), WORK)[0]
    return Job(code, model, image, work, at(recast(work, uint8), work.spare_at))


@inline
def start_job(
    code: Pointer[uint8], image: ImageRecord, scratch: Pointer[uint8], pixels: int, room: int
) -> Job:
    """`scratch` is as large as `plan_work` says."""
    work = records(align(scratch, CACHE_LINE), WORK)[0]
    plan_work(records(code, PROGRAM)[0], pixels, room, work)
    job = resume_job(code, image, scratch)
    mipmaps_of(job).copies = mipmaps_of(job).step = 0
    return job


@inline
def memory(job: Job, place: int) -> Pointer[uint8]:
    return at(recast(job.work, uint8), place)


@inline
def mipmaps_of(job: Job) -> MipmapsRecord:
    return records(memory(job, job.work.mipmaps_at), MIPMAPS)[0]


@inline
def windows_of(job: Job) -> Pointer[SightingRecord]:
    return records(memory(job, job.work.windows_at), SIGHTING)


@inline
def sorting_scratch(job: Job) -> Pointer[uint8]:
    return memory(job, job.work.sorting_at)


@inline
def facing_of(job: Job, number: int) -> FacingRecord:
    return records(at(job.code, job.model.facings_at), FACING)[number]


@inline
def in_image(job: Job, pose: Frame) -> bool:
    """Whether the image holds the centre of an object at `pose`."""
    return 0 <= pose.x < job.image.width and 0 <= pose.y < job.image.height


@inline
def fit_in(job: Job, fits: Pointer[uint8], number: int) -> FitRecord:
    return records(at(fits, number * job.work.fit_bytes), FIT)[0]


@inline
def results_of(job: Job) -> Pointer[SightingRecord]:
    return records(memory(job, job.work.results_at), SIGHTING)


@inline
def result_fit(job: Job, number: int) -> FitRecord:
    return fit_in(job, memory(job, job.work.shapes_at), results_of(job)[number].row)


@inline
def borrow(job: Job) -> tuple[FitRecord, Job]:
    """A fit to work in, and the job to pass on while it is in use. It is free again after that."""
    code, model, image, work, spare = job
    return fit_in(job, spare, 0), Job(code, model, image, work, at(spare, work.fit_bytes))


@inline
def numbers_of(fit: FitRecord) -> Pointer[float32]:
    return recast(fit, float32)


@inline
def points_of(fit: FitRecord) -> Pointer[complex64]:
    return recast(at(numbers_of(fit), POINTS), complex64)


@inline
def facing_number(fit: FitRecord) -> int:
    return int(fit.facing)


@part
def copy_fit(job: Job, source: FitRecord, target: FitRecord) -> None:
    if address(source) != address(target):
        for i in range(0, job.work.fit_bytes // 4, LANES):
            store(numbers_of(target), i, load(numbers_of(source), i, LANES))

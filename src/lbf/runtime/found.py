"""The list of the objects that a search has found, and what a search asks of them."""

from typing import NamedTuple

from lbf.kernels.elementary import clamp
from lbf.kernels.jit import inline, part
from lbf.kernels.pointers import Pointer, records
from lbf.kernels.records import SIGHTING, FitRecord, SightingRecord
from lbf.kernels.sightings import set_pose, suppress
from lbf.runtime import policy
from lbf.runtime.fitting import pose_of_fit
from lbf.runtime.job import Job, facing_number, fit_in, memory, sorting_scratch


class Demand(NamedTuple):
    """min_score: what an object must reach. median_of: the odd number of fits behind its shape.

    any_rotation: whether it is as likely to lie any way up as upright.
    expected: whether its place is evidence too, as that of a user's box or of a tracked object is.
    """

    min_score: float
    median_of: int
    any_rotation: bool
    expected: bool


@inline
def odds_against(job: Job, size: float, least: float) -> float:
    """By what to divide the odds of an object of this `size`.

    A large image has so many small places that some look right by chance. An object that fills
    much of its image has few, and its odds are raised, at most by 1 / `least`.
    """
    places = job.image.width * job.image.height / (size * size)
    return max(places / policy.CHANCE_PLACES, clamp(places / policy.FEW_PLACES, least, 1.0))


@inline
def found_of(job: Job) -> Pointer[SightingRecord]:
    return records(memory(job, job.work.found_at), SIGHTING)


@inline
def found_fit(job: Job, number: int) -> FitRecord:
    return fit_in(job, memory(job, job.work.fits_at), found_of(job)[number].row)


@inline
def forget_found(job: Job) -> None:
    job.work.fits = job.work.found = 0


@inline
def next_fit(job: Job) -> FitRecord:
    """Where to fit an object that may be found. The next one takes its place unless it is kept."""
    return fit_in(job, memory(job, job.work.fits_at), job.work.fits)


@part
def keep_next_fit(job: Job) -> None:
    work, fit = job.work, next_fit(job)
    if work.fits == work.room:
        work.crowded = True
        return
    entry = found_of(job)[work.found]
    set_pose(entry, pose_of_fit(job, fit))
    entry.strength, entry.facing, entry.row = fit.score, facing_number(fit), work.fits
    work.fits, work.found = work.fits + 1, work.found + 1


@inline
def distinct(job: Job, seen: Pointer[SightingRecord], count: int, reach: float) -> int:
    """Keep the best sighting of each object, best first, even if they disagree on its roll."""
    return suppress(seen, count, reach, policy.AXIS_SLACK * reach, True, sorting_scratch(job))


@inline
def keep_distinct_found(job: Job) -> None:
    job.work.found = distinct(job, found_of(job), job.work.found, policy.SAME_OBJECT)

"""From the windows of boosted trees to scored fits. Each step is dearer, and fewer places take it.

The cascade's coarse phases fit each window roughly, and the gate sifts those fits: once aligned, an
object is far easier to tell from background. The whole cascade fits what is left. The numbers are
in `policy`.
"""

from lbf.kernels.elementary import rounded_up
from lbf.kernels.frames import zoom_of
from lbf.kernels.jit import inline, part
from lbf.kernels.pointers import Pointer, records
from lbf.kernels.records import SIGHTING, FitRecord, SightingRecord
from lbf.kernels.sightings import pose_of, set_pose
from lbf.runtime import policy
from lbf.runtime.fitting import fit_median, fit_pose, pose_of_fit, refit, with_gate
from lbf.runtime.found import (
    Demand,
    distinct,
    keep_distinct_found,
    keep_next_fit,
    next_fit,
    odds_against,
)
from lbf.runtime.job import Job, borrow, facing_number, memory


@inline
def _note(job: Job, fit: FitRecord, sighting: SightingRecord) -> None:
    set_pose(sighting, pose_of_fit(job, fit))
    sighting.strength, sighting.facing = fit.score, facing_number(fit)


@inline
def _sift(
    job: Job,
    windows: Pointer[SightingRecord],
    count: int,
    min_score: float,
    rough: Pointer[SightingRecord],
) -> int:
    """Fill `rough` with one sighting of each object that can still reach `min_score`."""
    fit, job = borrow(job)
    hopeful, favoured = policy.HOPEFUL * min_score, rounded_up(count / policy.FAVOURED - 0.5)
    kept = passed = 0
    for i in range(count):
        for facing in range(job.model.facings):  # the trees know both hands, but not which is there
            fit_pose(job, pose_of(windows[i]), facing, True, fit)
            if (fit.score >= hopeful or i < favoured) and fit.score < policy.DOUBTFUL:
                refit(job, 1, True, fit)
            if fit.score >= hopeful:
                _note(job, fit, rough[kept])
                kept += 1
    for i in range(distinct(job, rough, kept, policy.SAME_FIT)):
        fit_median(job, pose_of(rough[i]), rough[i].facing, policy.STEADY_FITS, True, fit)
        if with_gate(fit.score, 1.0) >= min_score:
            _note(job, fit, rough[passed])
            passed += 1
    return distinct(job, rough, passed, policy.SAME_OBJECT)


@part
def confirm_with_gate(
    job: Job, windows: Pointer[SightingRecord], count: int, demand: Demand
) -> None:
    """Add the objects at `windows`, strongest first, that meet the `demand` to those found."""
    rough = records(memory(job, job.work.rough_at), SIGHTING)
    for i in range(_sift(job, windows, count, demand.min_score, rough)):
        if job.work.crowded:
            break
        fit = next_fit(job)
        fit_median(job, pose_of(rough[i]), rough[i].facing, demand.median_of, False, fit)
        score = with_gate(rough[i].strength, fit.score)
        against = odds_against(job, zoom_of(pose_of_fit(job, fit)), 1.0)
        fit.score = score / (score + (1 - score) * against)
        if fit.score >= demand.min_score:
            keep_next_fit(job)
    keep_distinct_found(job)

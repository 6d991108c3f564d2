"""Finding the objects in an image, and choosing those that are returned."""

import math
from typing import NamedTuple

from numpy import float64

from lbf.kernels.jit import inline, part
from lbf.kernels.pointers import Pointer
from lbf.kernels.poses import bounds_of
from lbf.kernels.pyramid import Region, pixel_of
from lbf.kernels.records import FitRecord
from lbf.kernels.sightings import sort_by_strength
from lbf.runtime import policy
from lbf.runtime.aligning import fit_carefully, home_box
from lbf.runtime.finishing import finish
from lbf.runtime.found import Demand, found_fit, keep_next_fit, next_fit
from lbf.runtime.job import Job, points_of, result_fit, results_of, sorting_scratch, windows_of
from lbf.runtime.search import confirm, has_detector, plan_search, scan_level, sift_windows


class Wanted(NamedTuple):
    """The options of `Model.find`. 0 stands for the default, but for `min_score` that is -1."""

    min_size: float
    max_size: float
    min_score: float
    any_rotation: bool
    limit: int


@inline
def _size_of(job: Job, shape: FitRecord) -> float:
    left, top, right, bottom = bounds_of(points_of(shape), 1 + 0j, job.model.reported)
    return math.sqrt((right - left) * (bottom - top))


@part
def _select(job: Job, wanted: Wanted) -> tuple[int, float]:
    """List the found objects that are wanted as results. Returns their number and least size."""
    results, count, least = results_of(job), 0, math.inf
    for n in range(job.work.found):
        results[count].row = count
        shape = result_fit(job, count)
        finish(job, found_fit(job, n), shape)
        size = results[count].strength = _size_of(job, shape)
        too_large = 0 < wanted.max_size < size
        count += shape.score >= wanted.min_score and not (size < wanted.min_size or too_large)
    if wanted.limit:
        sort_by_strength(results, count, sorting_scratch(job))
        count = min(count, wanted.limit)
    for n in range(count):
        least, results[n].strength = min(least, results[n].strength), result_fit(job, n).score
    sort_by_strength(results, count, sorting_scratch(job))
    return count, least


@inline
def _add_box(job: Job, box: Region, wanted: Wanted) -> None:
    fit_carefully(job, box, wanted.any_rotation or job.model.any_rotation > 0, next_fit(job))
    keep_next_fit(job)


@inline
def find_in_boxes(job: Job, boxes: Pointer[float64], count: int, wanted: Wanted) -> int:
    """List the fits in `boxes` (count, 4) as results, best first, and return their number."""
    for i in range(0, 4 * count, 4):
        _add_box(job, Region(boxes[i], boxes[i + 1], boxes[i + 2], boxes[i + 3]), wanted)
    return _select(job, wanted)[0]


@part
def find_objects(job: Job, wanted: Wanted) -> int:
    """List the objects as results, best first, and return their number."""
    model = job.model
    if not has_detector(model):
        _add_box(job, home_box(job), wanted)
        return _select(job, wanted)[0]
    any_rotation = wanted.any_rotation or model.any_rotation > 0
    min_score = policy.MIN_SCORE if wanted.min_score < 0 else wanted.min_score
    demand = Demand(min_score, policy.STEADY_FITS, any_rotation, False)
    smallest, largest = wanted.min_size or model.min_size, wanted.max_size or math.inf
    pyramid = plan_search(job, smallest, largest, any_rotation)
    if not wanted.limit:
        windows = 0
        for level in range(pyramid.levels):
            windows, _tiles = scan_level(job, pyramid, level, windows)
        confirm(job, windows_of(job), sift_windows(job, windows), demand)
        return _select(job, wanted)[0]

    # From large to small, until nothing that is left can be among the largest.
    job.work.lone_size = math.inf  # or medians would take half of the time
    count, least, tiling = 0, 0.0, pyramid.tiling
    for level in range(pyramid.levels - 1, -1, -1):
        (windows, _tiles), before = scan_level(job, pyramid, level, 0), job.work.fits
        confirm(job, windows_of(job), sift_windows(job, windows), demand)
        if job.work.fits > before:
            count, least = _select(job, wanted)
        largest_left = pixel_of(pyramid, level) * tiling.scale / math.sqrt(tiling.level_step)
        if count == wanted.limit and least >= largest_left:
            break
    return count

"""From places that may show an object to scored fits, by the larger network.

It looks at each place, and again where it thinks that the object really is. It also says which way
the object faces, so only that view's cascade runs. The numbers are in `policy`.
"""

import math

from numpy import int16

from lbf.kernels.elementary import clamp, length, log, log_odds, probability, square
from lbf.kernels.frames import Frame, zoom_of
from lbf.kernels.jit import inline, part
from lbf.kernels.mipmaps import choose_source
from lbf.kernels.network import log_odds_in, read_outputs, run_network, window_on
from lbf.kernels.pointers import Pointer, at, records
from lbf.kernels.pyramid import taps_for
from lbf.kernels.records import NETWORK, SightingRecord
from lbf.kernels.sightings import pose_of, suppress
from lbf.runtime import policy
from lbf.runtime.fitting import fit_median
from lbf.runtime.found import (
    Demand,
    distinct,
    keep_distinct_found,
    keep_next_fit,
    next_fit,
    odds_against,
)
from lbf.runtime.job import Job, in_image, memory, mipmaps_of, sorting_scratch

_UPRIGHT_COSINE = math.cos(policy.UPRIGHT)


@inline
def _is_turned(axis: complex) -> bool:
    return axis.real < _UPRIGHT_COSINE * length(axis)


@inline
def is_favoured(job: Job, axis: complex) -> bool:
    """Whether an object with this axis is upright, and fills much of its image."""
    large = job.image.width * job.image.height < policy.LARGE_PLACES * square(axis)
    return large and not _is_turned(axis)


@part
def _outputs_at(job: Job, network_at: int, pose: Frame) -> Pointer[int16]:
    """What a network says of the window that expects an object at `pose`."""
    network = records(at(job.code, network_at), NETWORK)[0]
    frame, side = window_on(network, pose), network.window
    source = choose_source(job.image, mipmaps_of(job), frame, taps_for(zoom_of(frame)))
    return run_network(job.code, network, source, side, side, memory(job, job.work.detector_at))


@inline
def _is_seen(window: SightingRecord, seen: Pointer[SightingRecord], count: int) -> bool:
    """Whether a window lies on an object that is among those `seen` for sure."""
    for i in range(max(count - policy.SURE_COMPARED, 0), count):
        if seen[i].strength >= policy.SURE_LOG_ODDS:
            size = length(seen[i].axis)
            near = length(window.origin - seen[i].origin) < policy.SURE_REACH * size
            if near and size / 2 < length(window.axis) < 2 * size:
                return True
    return False


@inline
def _is_seconded(job: Job, window: SightingRecord, demand: Demand) -> bool:
    again = log_odds_in(_outputs_at(job, job.model.proposer_at, pose_of(window)))
    rare = _is_turned(window.axis) and not demand.any_rotation
    least = policy.SECONDED_TURNED_LOG_ODDS if rare else policy.SECONDED_LOG_ODDS
    least = policy.LARGE_LOG_ODDS if is_favoured(job, window.axis) else least
    return (window.strength + again) / 2 >= least


@part
def _look(job: Job, place: SightingRecord, demand: Demand) -> None:
    """Replace `place` by what the verifier says, weighed by how rare such an object is here."""
    pose = pose_of(place)
    read_outputs(_outputs_at(job, job.model.verifier_at, pose), pose, job.model.facings, place)
    if demand.expected:
        place.strength -= policy.EXPECTED_RARITY
        return
    size = length(place.axis)
    place.strength -= policy.RARITY + log(odds_against(job, size, policy.LEAST_ODDS_AGAINST))
    if not demand.any_rotation and _is_turned(place.axis):
        place.strength -= policy.TURNED_RARITY


@inline
def _sight(job: Job, places: Pointer[SightingRecord], count: int, demand: Demand) -> int:
    """Keep one sighting of each object that the judge can still bring up to the wanted score."""
    least = log_odds(demand.min_score) - policy.JUDGE_WEIGHT * policy.JUDGE_LOG_ODDS
    hopeful = 0
    for i in range(count):
        proposed, place = not demand.expected, places[i]
        if proposed and (_is_seen(place, places, hopeful) or not _is_seconded(job, place, demand)):
            continue
        _look(job, place, demand)
        if place.strength >= least - policy.FIRST_LOOK_SLACK:
            places[hopeful] = place
            hopeful += 1
    like, passed = policy.LIKE_WINDOWS, 0
    for i in range(suppress(places, hopeful, like, like, False, sorting_scratch(job))):
        place, first = places[i], places[i].strength
        _look(job, place, demand)
        place.strength += policy.FIRST_LOOK_WEIGHT * (first - place.strength)
        if place.strength >= least and in_image(job, pose_of(place)):
            places[passed] = place
            passed += 1
    return distinct(job, places, passed, policy.SAME_OBJECT)


@part
def confirm_with_network(
    job: Job, places: Pointer[SightingRecord], count: int, demand: Demand
) -> None:
    """Add the objects at `places` that meet the `demand` to those found. It uses `places` up."""
    for i in range(_sight(job, places, count, demand)):
        if job.work.crowded:
            break
        place, fit = places[i], next_fit(job)
        fit_median(job, pose_of(place), place.facing, demand.median_of, False, fit)
        judged = clamp(log_odds(fit.score), -policy.JUDGE_LOG_ODDS, policy.JUDGE_LOG_ODDS)
        fit.score = probability(place.strength + policy.JUDGE_WEIGHT * judged)
        if fit.score >= demand.min_score:
            keep_next_fit(job)
    keep_distinct_found(job)

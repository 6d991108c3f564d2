"""The steps of a search, for either kind of detector: scan tiles, sift windows, confirm them.

Windows gather in the job's list, and the functions here pass on how many it holds.
"""

from lbf.kernels.jit import inline, part
from lbf.kernels.mipmaps import choose_source, make_mipmaps, step_for
from lbf.kernels.network import network_tiling, scan_with_network
from lbf.kernels.pointers import Pointer, at, records
from lbf.kernels.pyramid import (
    Pyramid,
    Sheet,
    Tile,
    axis_of,
    cover,
    pixel_of,
    plan_pyramid,
    tile_of,
    turns_of,
    whole_image,
)
from lbf.kernels.records import NETWORK, TREES, ProgramRecord, SightingRecord
from lbf.kernels.scan import scan_with_trees, tree_tiling
from lbf.kernels.sightings import pose_of, sort_by_strength, suppress
from lbf.runtime import policy
from lbf.runtime.found import Demand
from lbf.runtime.job import Job, in_image, memory, mipmaps_of, sorting_scratch, windows_of
from lbf.runtime.network_search import confirm_with_network, is_favoured
from lbf.runtime.tree_search import confirm_with_gate


@inline
def has_detector(model: ProgramRecord) -> bool:
    return model.proposer_at > 0 or model.trees_at > 0


@part
def plan_search(job: Job, smallest: float, largest: float, any_rotation: bool) -> Pyramid:
    model, side = job.model, min(job.image.width, job.image.height)
    if model.trees_at:
        tiling = tree_tiling(records(at(job.code, model.trees_at), TREES)[0])
        turns, smallest_turned = policy.TREE_TURNS if any_rotation else 1, 0.0
    else:
        tiling = network_tiling(records(at(job.code, model.proposer_at), NETWORK)[0])
        large = max(policy.TURNED_SIZE * model.min_size, policy.TURNED_SHARE * side)
        turns, smallest_turned = policy.NETWORK_TURNS, 0.0 if any_rotation else large
    return plan_pyramid(tiling, side, smallest, largest, turns, smallest_turned)


@inline
def sheet_of(job: Job, pyramid: Pyramid, level: int, turn: int) -> Sheet:
    image = whole_image(job.image.width, job.image.height)
    return cover(pyramid.tiling, axis_of(pyramid, level, turn), image)


@inline
def _trim(job: Job, count: int) -> int:
    sort_by_strength(windows_of(job), count, sorting_scratch(job))
    return job.work.most_windows


@part
def scan_tile(job: Job, tile: Tile, count: int) -> int:
    code, model, scratch = job.code, job.model, memory(job, job.work.detector_at)
    if count > 2 * job.work.most_windows:
        count = _trim(job, count)
    room = at(windows_of(job), count)
    if model.trees_at:
        trees = records(at(code, model.trees_at), TREES)[0]
        return count + scan_with_trees(code, trees, job.image, tile, scratch, room)
    network = records(at(code, model.proposer_at), NETWORK)[0]
    favoured = is_favoured(job, network.scale * complex(tile.frame.a, tile.frame.b))
    least = policy.LARGE_LOG_ODDS if favoured else policy.PROPOSED_LOG_ODDS
    source = choose_source(job.image, mipmaps_of(job), tile.frame, tile.taps)
    return count + scan_with_network(code, network, source, tile, least, scratch, room)


@part
def scan_level(job: Job, pyramid: Pyramid, level: int, count: int) -> tuple[int, int]:
    """Also returns the number of the level's tiles."""
    tiles, pixel, mipmaps = 0, pixel_of(pyramid, level), mipmaps_of(job)
    if job.model.proposer_at and not 0 < mipmaps.step <= step_for(pixel):
        # Fine enough for the verifier too, and for a search that goes on to finer levels.
        make_mipmaps(job.image, step_for(pixel / 2), mipmaps)
    for turn in range(turns_of(pyramid, level)):
        sheet = sheet_of(job, pyramid, level, turn)
        for number in range(sheet.across * sheet.down):
            count, tiles = scan_tile(job, tile_of(pyramid.tiling, sheet, number), count), tiles + 1
    return count, tiles


@part
def sift_windows(job: Job, count: int) -> int:
    """Keep the distinct windows that lie in the image, strongest first."""
    windows, inside = windows_of(job), 0
    for i in range(_trim(job, count) if count > job.work.most_windows else count):
        if in_image(job, pose_of(windows[i])):
            windows[inside] = windows[i]
            inside += 1
    like = policy.LIKE_WINDOWS
    return suppress(windows, inside, like, like, False, sorting_scratch(job))


@inline
def confirm(job: Job, windows: Pointer[SightingRecord], count: int, demand: Demand) -> None:
    """Add the objects that sifted `windows` lead to, to those found. It uses `windows` up."""
    if job.model.trees_at:
        confirm_with_gate(job, windows, count, demand)
    else:
        confirm_with_network(job, windows, count, demand)

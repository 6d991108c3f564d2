"""The search for new objects, which goes round and round the tiles so that no frame stalls.

Turned objects are rare, so a round has the upright tiles and only one other direction. While an
object is tracked, most rounds scan only where the picture has changed.
"""

import math

from lbf.kernels.elementary import clamp
from lbf.kernels.frames import Frame, compose, gap_between, invert, shifted, zoom_of
from lbf.kernels.jit import inline, part
from lbf.kernels.pointers import at
from lbf.kernels.pyramid import Pyramid, Tile, Tiling, tile_of, turns_of
from lbf.kernels.sightings import pose_of
from lbf.runtime import policy
from lbf.runtime.changes import grid_of
from lbf.runtime.following import admit
from lbf.runtime.found import Demand, forget_found, found_fit
from lbf.runtime.job import Job, windows_of
from lbf.runtime.search import confirm, plan_search, scan_level, scan_tile, sheet_of, sift_windows
from lbf.runtime.tracks import LAST, TrackerRecord, fit_of, pose_of_track, thumbnails_of, track_of


@inline
def _pyramid(job: Job, tracker: TrackerRecord) -> Pyramid:
    usual = policy.SWEEP_MIN_SIZE * job.model.min_size
    usual = max(usual, policy.SWEEP_SMALLEST * min(tracker.width, tracker.height))
    return plan_search(job, tracker.min_size or usual, math.inf, job.model.any_rotation > 0)


@inline
def _in_round(job: Job, pyramid: Pyramid, round: int, turn: int) -> bool:
    return turn == 0 or job.model.any_rotation > 0 or turn == 1 + round % (pyramid.turns - 1)


@part
def _next_tile(job: Job, tracker: TrackerRecord, pyramid: Pyramid) -> Tile:
    """The tile that the sweep has come to, after skipping what is not in its round."""
    while True:
        if tracker.level >= pyramid.levels:
            tracker.round, tracker.level = tracker.round + 1, 0
        if tracker.turn >= turns_of(pyramid, tracker.level):
            tracker.level, tracker.turn = tracker.level + 1, 0
            continue
        if _in_round(job, pyramid, tracker.round, tracker.turn):
            sheet = sheet_of(job, pyramid, tracker.level, tracker.turn)
            if tracker.tile < sheet.across * sheet.down:
                tile = tile_of(pyramid.tiling, sheet, tracker.tile)
                tracker.tile_cost = tile.width * tile.height / tracker.round_area
                return tile
        tracker.turn, tracker.tile = tracker.turn + 1, 0


@part
def start_sweep(job: Job, tracker: TrackerRecord) -> None:
    pyramid, area = _pyramid(job, tracker), 0
    for level in range(pyramid.levels):
        for turn in range(turns_of(pyramid, level)):
            if _in_round(job, pyramid, 0, turn):
                sheet = sheet_of(job, pyramid, level, turn)
                area += sheet.columns * sheet.rows
    tracker.round_area = area * pyramid.tiling.column_step * pyramid.tiling.row_step
    tracker.round = tracker.level = tracker.turn = tracker.tile = 0
    tracker.credit, tracker.tile_cost = 0.0, math.inf
    if area:
        _next_tile(job, tracker, pyramid)


@part
def _is_taken(job: Job, tracker: TrackerRecord, place: Frame, reach: float) -> bool:
    """Whether an object that is tracked with a sure score lies within `reach` sizes of `place`."""
    for n in range(tracker.tracks):
        track = track_of(tracker, n)
        pose, sure = pose_of_track(track), fit_of(job, track, LAST).score > policy.SURE
        if sure and not track.lost and gap_between(place, pose) <= reach * zoom_of(pose):
            return True
    return False


@inline
def holds_a_sure_one(job: Job, tracker: TrackerRecord) -> bool:
    return _is_taken(job, tracker, Frame(1.0, 0.0, 0.0, 0.0), math.inf)


@inline
def _span(low: float, high: float, step: int, size: int) -> tuple[int, int]:
    """The start and the length, in whole steps, of what covers `low` to `high` within `size`."""
    start = int(clamp(low, 0.0, size - 1.0)) // step * step
    return start, int(clamp(high, 0.0, size - 1.0)) // step * step + step - start


@part
def _stirred_part(
    job: Job, tracker: TrackerRecord, tiling: Tiling, tile: Tile, seconds: float
) -> Tile:
    """The part of `tile` that a newcomer can have entered in so many `seconds`. It can be empty."""
    (cells, columns, rows), (_, _, rests) = grid_of(tracker), thumbnails_of(tracker)
    # From cells to the tile's pixels, counted from the edge of what its windows cover.
    margin = complex(tiling.margin, tiling.margin)
    to_tile = compose(cells, invert(shifted(tile.frame, margin)))
    cell = zoom_of(to_tile)
    reach = max(cell, tiling.scale / 2)
    left = top = math.inf
    right = bottom = -math.inf
    stirred = 0
    for i in range(columns * rows):
        if rests[i] < seconds:
            place = complex(i % columns, i // columns)
            _, _, x, y = shifted(to_tile, place)
            near = -reach < x < tile.width + reach and -reach < y < tile.height + reach
            if near and not _is_taken(job, tracker, shifted(cells, place), policy.OWN_STIR):
                left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
                stirred += 1
    if not stirred > policy.STIRRED_SHARE * (tiling.scale / cell) ** 2 - 1 or not stirred:
        return Tile(tile.frame, 0, 0, tile.taps)
    column, width = _span(left - cell, right + cell, tiling.column_step, tile.width)
    row, height = _span(top - cell, bottom + cell, tiling.row_step, tile.height)
    return Tile(shifted(tile.frame, complex(column, row)), width, height, tile.taps)


@inline
def _scan_due_tiles(job: Job, tracker: TrackerRecord, pyramid: Pyramid) -> tuple[int, int]:
    """The numbers of windows and of tiles. A tile is due once credit covers half its cost."""
    noticed = (
        pyramid.finest * pyramid.tiling.scale * policy.STIRRING_SIZE >= grid_of(tracker).frame.a
    )
    sparing = noticed and not tracker.thorough and holds_a_sure_one(job, tracker)
    windows = tiles = 0
    while tracker.credit > tracker.tile_cost / 2:
        tile = _next_tile(job, tracker, pyramid)
        every_round = tracker.turn == 0 or job.model.any_rotation > 0
        rounds = 1 if every_round else pyramid.turns - 1  # from one visit of the tile to the next
        visits = tracker.round // rounds
        if sparing and (visits + tracker.level + tracker.tile + 1) % policy.WHOLE_VISITS:
            tile = _stirred_part(job, tracker, pyramid.tiling, tile, rounds * policy.SWEEP_SECONDS)
        if tile.width:
            tile = Tile(tile.frame, tile.width, tile.height, policy.SWEEP_TAPS) if sparing else tile
            windows, tiles = scan_tile(job, tile, windows), tiles + 1
        tracker.credit, tracker.tile = tracker.credit - tracker.tile_cost, tracker.tile + 1
        _next_tile(job, tracker, pyramid)
    return windows, tiles


@part
def advance_sweep(job: Job, tracker: TrackerRecord, whole: bool) -> None:
    """Do a frame's share of the search, or the `whole` of it, and admit what that finds."""
    if not whole:
        tracker.credit += tracker.step / policy.SWEEP_SECONDS
        if not tracker.credit > tracker.tile_cost / 2:
            return
    pyramid, windows, count, tiles = _pyramid(job, tracker), windows_of(job), 0, 0
    if whole:
        for level in range(pyramid.levels):
            count, more = scan_level(job, pyramid, level, count)
            tiles += more
    else:
        count, tiles = _scan_due_tiles(job, tracker, pyramid)
    free = 0
    for i in range(count):
        if not _is_taken(job, tracker, pose_of(windows[i]), policy.SAME_OBJECT):
            windows[free] = windows[i]
            free += 1
    count = sift_windows(job, free)

    # Objects are mostly among the strongest windows, so more are tried only while some are found.
    # The next round gives the rest a new chance.
    demand = Demand(tracker.admit_score, 1, job.model.any_rotation > 0, False)
    start, end = 0, policy.SWEEP_WINDOWS * tiles
    while start < count:
        forget_found(job)
        confirm(job, at(windows, start), min(end, count) - start, demand)
        if not job.work.found:
            break
        for n in range(job.work.found):
            admit(job, tracker, found_fit(job, n))
        start, end = end, 2 * end

"""What has changed in a video's picture, judged by a thumbnail of a few hundred single pixels."""

import math
from typing import NamedTuple

from numpy import float32, int32, uint8

from lbf.kernels.constants import LANES
from lbf.kernels.frames import Frame
from lbf.kernels.jit import inline, part
from lbf.kernels.pixels import sample_patch
from lbf.kernels.pointers import stack
from lbf.kernels.simd import convert, load, maximum, splat, store, total, where
from lbf.runtime import policy
from lbf.runtime.job import Job
from lbf.runtime.tracks import CELLS, TrackerRecord, thumbnails_of

_SIDE = 16  # pixels of the thumbnail: each is a wait for memory, so few
_WIDE = 1.4  # the ratio of a frame's sides from which the thumbnail is twice as long
_LEAST_CHANGE = 0.1  # of the mean level: noise and talking heads stay far below
_SUDDEN = 3  # times the recent change, so that a moving camera is not one long cut
_MEMORY = 0.7  # the share of the recent change that is kept from frame to frame


class Grid(NamedTuple):
    """The thumbnail's cells. `frame` takes a cell's column and row to the image."""

    frame: Frame
    columns: int
    rows: int


@inline
def grid_of(tracker: TrackerRecord) -> Grid:
    width, height = tracker.width, tracker.height
    columns = 2 * _SIDE if width > _WIDE * height else _SIDE
    rows = 2 * _SIDE if height > _WIDE * width else _SIDE
    step = max(width / columns, height / rows)
    corner_x, corner_y = (width - step * (columns - 1)) / 2, (height - step * (rows - 1)) / 2
    return Grid(Frame(step, 0.0, corner_x, corner_y), columns, rows)


@part
def note_changes(job: Job, tracker: TrackerRecord) -> bool:
    """Renew the thumbnails, and say whether the frame follows a cut. The first one does.

    Changes count as shares of the mean level, so that they are the same in any light.
    """
    frame, columns, rows = grid_of(tracker)
    (last, resting, rests), new = thumbnails_of(tracker), stack(uint8, CELLS)
    sample_patch(job.image, frame, 1.0, columns, rows, 1, 1, new)
    first, cells = tracker.recent_change < 0, columns * rows
    changes = levels = splat(0, int32, LANES)
    for i in range(0, cells, LANES):
        if first:
            store(last, i, load(new, i, LANES))
            store(resting, i, load(new, i, LANES))
            store(rests, i, splat(math.inf, float32, LANES))
        now, before = convert(load(new, i, LANES), int32), convert(load(last, i, LANES), int32)
        changes += maximum(now - before, before - now)
        levels += ((now + before) >> 1) + 1
        store(last, i, load(new, i, LANES))

    least = int(policy.STIRRED * total(levels) / cells)
    for i in range(0, cells, LANES):
        now, before = convert(load(new, i, LANES), int32), convert(load(resting, i, LANES), int32)
        stirred = maximum(now - before, before - now) > least
        store(resting, i, convert(where(stirred, now, before), uint8))
        store(
            rests, i, where(stirred, splat(0, float32, LANES), load(rests, i, LANES) + tracker.step)
        )

    change, recent = total(changes) / total(levels), max(tracker.recent_change, 0.0)
    tracker.recent_change = recent + (1 - _MEMORY) * (change - recent)
    return first or change > max(_LEAST_CHANGE, _SUDDEN * recent)

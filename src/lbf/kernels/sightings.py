"""Lists of places that may show an object: sorting them, and non-maximum suppression.

All work in place, and return the new count. A list's `scratch` has SCRATCH_PER_SIGHTING bytes for
each of its entries.
"""

from numpy import float64, int32, uint8

from lbf.kernels.elementary import length
from lbf.kernels.frames import Frame, frame_of
from lbf.kernels.jit import inline, part
from lbf.kernels.pointers import Pointer, at, recast, records
from lbf.kernels.records import SIGHTING, SightingRecord

SIGHTING_BYTES = SIGHTING.itemsize
SCRATCH_PER_SIGHTING = SIGHTING_BYTES + 16  # a copy, a key, an index and a state
_WAITING, _KEPT, _SUPPRESSED = range(3)


@inline
def pose_of(sighting: SightingRecord) -> Frame:
    return frame_of(sighting.axis, sighting.origin)


@inline
def set_pose(sighting: SightingRecord, pose: Frame) -> None:
    sighting.axis, sighting.origin = complex(pose.a, pose.b), complex(pose.x, pose.y)


@inline
def _comes_after(keys: Pointer[float64], i: int, j: int) -> bool:
    return keys[i] > keys[j] or (keys[i] == keys[j] and i > j)


@part
def _sort_indices(keys: Pointer[float64], count: int, order: Pointer[int32]) -> None:
    """Fill `order` as a stable argsort would. It is a heapsort, which needs no more memory."""
    for i in range(count):
        order[i] = i
    unsifted, end = count // 2, count
    while end > 1:
        if unsifted:
            unsifted -= 1
        else:
            end -= 1
            order[0], order[end] = order[end], order[0]
        parent = unsifted
        while 2 * parent + 1 < end:
            child = 2 * parent + 1
            if child + 1 < end and _comes_after(keys, order[child + 1], order[child]):
                child += 1
            if not _comes_after(keys, order[child], order[parent]):
                break
            order[parent], order[child] = order[child], order[parent]
            parent = child


@inline
def _buffers(
    scratch: Pointer[uint8], count: int
) -> tuple[Pointer[SightingRecord], Pointer[float64], Pointer[int32], Pointer[int32]]:
    keys = recast(at(scratch, count * SIGHTING_BYTES), float64)
    order = recast(at(keys, count), int32)
    return records(scratch, SIGHTING), keys, order, at(order, count)


@part
def sort_by_strength(seen: Pointer[SightingRecord], count: int, scratch: Pointer[uint8]) -> None:
    """Strongest first. Equals keep their order."""
    copies, keys, order, _ = _buffers(scratch, count)
    for i in range(count):
        copies[i], keys[i] = seen[i], -seen[i].strength
    _sort_indices(keys, count, order)
    for i in range(count):
        seen[i] = copies[order[i]]


@inline
def _alike(
    strong: SightingRecord, other: SightingRecord, near: float, slack: float, any_roll: bool
) -> bool:
    gap = other.origin - strong.origin
    if not (abs(gap.imag) < near and length(gap) < near):
        return False
    size, other_size = length(strong.axis), length(other.axis)
    difference = abs(size - other_size) if any_roll else length(strong.axis - other.axis)
    return difference < slack * max(size, other_size)


@part
def suppress(
    seen: Pointer[SightingRecord],
    count: int,
    reach: float,
    slack: float,
    any_roll: bool,
    scratch: Pointer[uint8],
) -> int:
    """Keep, strongest first, the sightings that have no stronger one like them.

    They are alike within `reach` of each other's origin and `slack` of its axis, in sizes. With
    `any_roll`, only the lengths of the axes count.
    """
    by_x, keys, order, states = _buffers(scratch, count)
    for i in range(count):
        keys[i] = seen[i].origin.real
    _sort_indices(keys, count, order)  # so that only neighbours need a look
    for i in range(count):
        by_x[i] = seen[order[i]]
        keys[i], states[i] = -by_x[i].strength, _WAITING
    _sort_indices(keys, count, order)

    kept = 0
    for n in range(count):
        i = order[n]
        if states[i] == _SUPPRESSED:
            continue
        strong, states[i] = by_x[i], _KEPT
        seen[kept] = strong
        kept += 1
        near = reach * length(strong.axis)
        for step in range(-1, 2, 2):
            j = i + step
            while 0 <= j < count and abs(by_x[j].origin.real - strong.origin.real) < near:
                if states[j] == _WAITING and _alike(strong, by_x[j], near, slack, any_roll):
                    states[j] = _SUPPRESSED
                j += step
    return kept

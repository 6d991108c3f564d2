"""A filter that holds a still shape still, and lets a moving one go.

As in the One Euro filter, the share of a new fit that is taken grows with the motion. But motion is
measured as the fit's distance from the held shape, not as a filtered speed, so that the filter
opens in the very frame in which a move begins. The shape's pose and each part of it are gated
apart: a blink moves the eyelids while the rest stays still, and `geometry.gauges` makes sure that
it is seen. The pose keeps its pace, as in an alpha-beta filter, so that a slow, steady move is not
trailed.
"""

from numpy import complex64, complex128, float32, uint8

from lbf.kernels.constants import LANES
from lbf.kernels.elementary import exp, square
from lbf.kernels.jit import inline, part
from lbf.kernels.pointers import Pointer, at, recast
from lbf.kernels.records import ProgramRecord, dtype_of
from lbf.kernels.simd import load, splat, store
from lbf.kernels.trees import padded

_NEAR = 0.1  # object sizes within which points move together: about one eye
_LEAST_WEIGHT = 1e-6  # of a neighbour: denormal numbers would be slow
_MEMORY = (
    0.42  # seconds over which a still shape is averaged: ten frames leave a third of its noise
)
_INERTIA = 3.0  # seconds over which a pace dies away: longer than a steady sway lasts
# The moves that are half believed, in pixels of the finest patch: a few times a fit's noise.
_RIGID_GATE, _LOCAL_GATE = 1.4, 2.9
_LEAST_SECONDS = 1e-3  # frames that are stamped closer together would inflate the pace
_RIGID_FOLLOWING = 3  # the pose is known better than one point, so it is followed sooner
_JUMP = 100  # a squared move, in squared gates, from which it is a jump and sets little pace


class FilterRecord:
    """One object's filter, but for its held points. All zeros is a filter that has seen nothing."""

    seen: int  # fits
    shift_pace: complex  # of the held shape, in a second
    turn_pace: complex  # its turn and growth


FILTER = dtype_of(FilterRecord)


@part
def weigh_neighbours(mean: Pointer[complex128], count: int, weights: Pointer[float32]) -> None:
    """Fill (count, count padded): at [j, i], the weight of point j in point i's neighbourhood."""
    pitch = padded(count)
    for i in range(pitch):
        summed = 0.0
        for j in range(count):
            weight = exp(-square(mean[i] - mean[j]) / _NEAR**2) if i < count else 0.0
            weights[j * pitch + i] = weight if weight > _LEAST_WEIGHT else 0.0
            summed += weight
        for j in range(count):
            weights[j * pitch + i] /= max(summed, 1.0)


@inline
def _gauge(model: ProgramRecord, number: int) -> tuple[Pointer[float32], Pointer[float32]]:
    """A gauge's weights, and its followers."""
    count = model.reported + model.irises
    weights = at(recast(at(recast(model, uint8), model.gauges_at), float32), 2 * number * count)
    return weights, at(weights, count)


@part
def has_opened_or_shut(
    model: ProgramRecord, before: Pointer[complex64], now: Pointer[complex64], size: float
) -> bool:
    """Whether lids or lips have passed their gate, between two fits without irises."""
    count = model.landmarks
    for g in range(model.gauges if model.reported == count else 0):
        (weights, followers), change = _gauge(model, g), 0j
        if model.irises and followers[count] + followers[count + 1]:
            continue
        for j in range(count):
            change += weights[j] * (now[j] - before[j])
        if square(change) > size**2:
            return True
    return False


@inline
def _share(squared_move: float, least: float) -> float:
    """The share of a move that is taken, from `least` for none to all for one far past its gate."""
    return least + (1 - least) * squared_move / (1 + squared_move)


@part
def smooth(
    model: ProgramRecord,
    state: FilterRecord,
    held: Pointer[complex128],
    fitted: Pointer[complex64],
    count: int,
    neighbours: Pointer[float32],
    seconds: float,
    size: float,
    motion: Pointer[float32],
) -> None:
    """Move the `held` points towards the `fitted` ones, and then copy them over those.

    seconds: since the last fit. size: the object's, in pixels.
    motion: scratch, for `count` padded.
    """
    pixel = model.patch_pixel * size  # of the finest patch, with which a fit's noise grows
    if not state.seen:
        state.shift_pace = state.turn_pace = 0j
        for i in range(count):
            held[i] = fitted[i]
    state.seen += 1
    least = max(1 - exp(-seconds / _MEMORY), 1 / state.seen)  # the share that is always taken
    fading = exp(-seconds / _INERTIA)
    shift_pace, turn_pace = fading * state.shift_pace, fading * state.turn_pace

    # Predict from the pace, and find the rigid move that is left: a shift, and a turn with growth.
    middle = shift = turn = 0j
    for i in range(count):
        middle += held[i]
    middle *= 1 / count
    for i in range(count):
        held[i] += (shift_pace + turn_pace * (held[i] - middle)) * seconds
        shift += fitted[i] - held[i]
    shift, middle, spread = shift * (1 / count), middle + shift_pace * seconds, 1e-12
    for i in range(count):
        turn += (held[i] - middle).conjugate() * (fitted[i] - held[i])
        spread += square(held[i] - middle)
    turn *= 1 / spread

    # Gate that move, and correct the pace with the gain of an alpha-beta filter.
    surprise = (square(shift) + square(turn) * spread / count) / (_RIGID_GATE * pixel) ** 2
    share = _share(surprise, min(_RIGID_FOLLOWING * least, 1.0))
    push = share * share / (2 - share) / (1 + surprise / _JUMP) / max(seconds, _LEAST_SECONDS)
    state.shift_pace, state.turn_pace = shift_pace + push * shift, turn_pace + push * turn

    # Gate what remains of each point's move by the squared motion of its neighbourhood.
    pitch, per_gate = padded(count), 1 / (_LOCAL_GATE * pixel) ** 2
    for i in range(0, pitch, LANES):
        store(motion, i, splat(0, float32, LANES))
    for j in range(count):
        rigid = shift + turn * (held[j] - middle)
        own = square(fitted[j] - held[j] - rigid) * per_gate
        for i in range(0, pitch, LANES):
            store(motion, i, load(motion, i, LANES) + load(neighbours, j * pitch + i, LANES) * own)

    # A gauge frees its part. Its fourth power keeps noise out, and lets a whole blink through.
    for g in range(model.gauges):
        (weights, followers), change = _gauge(model, g), 0j
        for j in range(count):
            if weights[j]:  # they sum to 0, so a shift cancels
                change += weights[j] * (fitted[j] - held[j] - turn * (held[j] - middle))
        freedom = float32(min(square(change) / size**2, _JUMP) ** 2)
        for i in range(count):
            motion[i] += freedom * followers[i]

    for i in range(count):
        rigid = shift + turn * (held[i] - middle)
        held[i] += share * rigid + _share(motion[i], least) * (fitted[i] - held[i] - rigid)
        fitted[i] = held[i]

"""One step of the filter that `tracking.smoothing` describes. Points are complex."""

import numpy as np

from lbf.kernels.jit import inline, tiny_kernel
from lbf.kernels.simd import LANES, load, pointer, splat, store

_RIGID_FOLLOWING = 3  # the pose is known better than one point, so it is followed sooner
_JUMP = 100  # a squared move, in squared gates, from which it is a jump and sets little pace


@inline
def _share(squared_move: float, least: float) -> float:
    """The share of a move that is taken, from `least` for none to all for one far past its gate."""
    return least + (1 - least) * squared_move / (1 + squared_move)


@inline
def _square(z: complex) -> float:
    return z.real * z.real + z.imag * z.imag


@tiny_kernel
def smooth(
    fitted: np.ndarray,
    held: np.ndarray,
    pace: np.ndarray,
    neighbours: np.ndarray,
    seconds: float,
    least: float,
    rigid_gate: float,
    local_gate: float,
    motion: np.ndarray,
) -> None:
    """Move the `held` points (L,) towards the `fitted` ones, and then copy them over those.

    pace: (2,) the held shape's shift, and its turn and growth, in a second.
    neighbours: (L, L padded) float32, at [j, i] the weight of point j in point i's neighbourhood.
    least: the share of a local move that is always taken. The gates are in pixels.
    motion: (L padded,) float32 scratch.
    """
    # Predict from the pace, and find the rigid move that is left: a shift, and a turn with growth.
    count = len(held)
    middle = shift = turn = 0j
    for i in range(count):
        middle += held[i] / count
    for i in range(count):
        held[i] += (pace[0] + pace[1] * (held[i] - middle)) * seconds
        shift += (fitted[i] - held[i]) / count
    middle, spread = middle + pace[0] * seconds, 1e-12
    for i in range(count):
        turn += (held[i] - middle).conjugate() * (fitted[i] - held[i])
        spread += _square(held[i] - middle)
    turn *= 1 / spread

    # Gate that move, and correct the pace with the gain of an alpha-beta filter.
    surprise = (_square(shift) + _square(turn) * spread / count) / rigid_gate**2
    share = _share(surprise, min(_RIGID_FOLLOWING * least, 1))
    push = share * share / (2 - share) / (1 + surprise / _JUMP) / seconds
    pace[0], pace[1] = pace[0] + push * shift, pace[1] + push * turn

    # Gate what remains of each point's move by the squared motion of its neighbourhood.
    for i in range(0, len(motion), LANES):
        store(pointer(motion), i, splat(0, np.float32, LANES))
    for j in range(count):
        rigid = shift + turn * (held[j] - middle)
        own = _square(fitted[j] - held[j] - rigid) / local_gate**2
        for i in range(0, len(motion), LANES):
            added = load(pointer(neighbours), j * len(motion) + i, LANES) * own
            store(pointer(motion), i, load(pointer(motion), i, LANES) + added)
    for i in range(count):
        rigid = shift + turn * (held[i] - middle)
        held[i] += share * rigid + _share(motion[i], least) * (fitted[i] - held[i] - rigid)
        fitted[i] = held[i]

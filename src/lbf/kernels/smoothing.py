"""One step of the filter that `tracking.smoothing` describes."""

import numpy as np

from lbf.kernels.jit import inline, tiny_kernel
from lbf.kernels.simd import LANES, load, pointer, splat, store


@inline
def _share(squared: float, least: float) -> float:
    return least + (1 - least) * squared / (1 + squared)


@inline
def _square(z: complex) -> float:
    return z.real * z.real + z.imag * z.imag


@tiny_kernel
def smooth(
    row: np.ndarray,
    held: np.ndarray,
    pace: np.ndarray,
    near: np.ndarray,
    seconds: float,
    least: float,
    rigid_gate: float,
    local_gate: float,
) -> None:
    """Move `held` (L,) complex towards the points of a result `row`, and write it to that row.

    pace: (2,) complex, the held shape's shift and its turn and growth, in a second.
    near: (L, L padded) float32, at [j, i] the weight of point j in point i's neighbourhood.
    least: the share of a local move that is always taken; of a rigid one, thrice that.
    The gates are in pixels.
    """
    count = len(held)
    middle = shift = turn = 0j
    for i in range(count):
        middle += held[i] / count
    for i in range(count):
        held[i] += (pace[0] + pace[1] * (held[i] - middle)) * seconds
        shift += (complex(row[2 * i], row[2 * i + 1]) - held[i]) / count
    middle, spread = middle + pace[0] * seconds, 1e-12
    for i in range(count):
        turn += (held[i] - middle).conjugate() * (complex(row[2 * i], row[2 * i + 1]) - held[i])
        spread += _square(held[i] - middle)
    turn *= 1 / spread
    surprise = (_square(shift) + _square(turn) * spread / count) / rigid_gate**2
    share = _share(surprise, min(3 * least, 1))
    push = share * share / (2 - share) / (1 + surprise / 100) / seconds  # a jump sets no pace
    pace[0], pace[1] = pace[0] + push * shift, pace[1] + push * turn
    stirs = np.empty(near.shape[1], np.float32)
    for i in range(0, len(stirs), LANES):
        store(pointer(stirs), i, splat(0, np.float32, LANES))
    for j in range(count):
        rigid = shift + turn * (held[j] - middle)
        stir = _square(complex(row[2 * j], row[2 * j + 1]) - held[j] - rigid) / local_gate**2
        for i in range(0, len(stirs), LANES):
            added = load(pointer(near), j * len(stirs) + i, LANES) * stir
            store(pointer(stirs), i, load(pointer(stirs), i, LANES) + added)
    for i in range(count):
        rigid = shift + turn * (held[i] - middle)
        local = complex(row[2 * i], row[2 * i + 1]) - held[i] - rigid
        held[i] += share * rigid + _share(stirs[i], least) * local
        row[2 * i], row[2 * i + 1] = held[i].real, held[i].imag

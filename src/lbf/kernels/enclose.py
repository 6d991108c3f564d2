"""The turned box about a fit, from which the next fit of that object starts."""

import math

import numpy as np

from lbf.geometry.similarity import THINNEST
from lbf.kernels.jit import tiny_kernel


@tiny_kernel
def enclose(rows: np.ndarray, arms: np.ndarray, poses: np.ndarray) -> None:
    """Fill `poses` (N, 2) complex with the a and t of each result row's box.

    The box is the `object_boxes` one, but turned with the shape. arms: (L,) the centred mean shape.
    """
    for n in range(len(rows)):
        turn = 0j
        for i in range(len(arms)):
            turn += arms[i].conjugate() * complex(rows[n, 2 * i], rows[n, 2 * i + 1])
        turn = turn * (1 / abs(turn)) if abs(turn) > 0 else 1 + 0j
        left = top = math.inf
        right = bottom = -math.inf
        for i in range(len(arms)):
            z = complex(rows[n, 2 * i], rows[n, 2 * i + 1]) * turn.conjugate()
            left, right = min(left, z.real), max(right, z.real)
            top, bottom = min(top, z.imag), max(bottom, z.imag)
        longer = max(right - left, bottom - top, 1e-6)
        shorter = max(min(right - left, bottom - top), THINNEST * longer)
        poses[n, 0] = turn * math.sqrt(longer * shorter)
        poses[n, 1] = turn * complex(left + right, top + bottom) * 0.5

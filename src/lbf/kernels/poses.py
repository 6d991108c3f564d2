"""The poses of fits, and the suppression of poses that are alike.

A pose is two complex numbers, its axis and its origin, as in `geometry.similarity.Pose`.
"""

import math

import numpy as np

from lbf.kernels.jit import tiny_kernel


@tiny_kernel
def enclose(fits: np.ndarray, mean: np.ndarray, thinnest: float, poses: np.ndarray) -> None:
    """Fill `poses` (2, N) with those of the tight boxes about `fits`, turned as the shapes are.

    mean: (L,) complex, centred. A box is widened until its sides have the ratio `thinnest`.
    """
    for n in range(len(fits)):
        turn = 0j
        for i in range(len(mean)):
            turn += mean[i].conjugate() * complex(fits[n, 2 * i], fits[n, 2 * i + 1])
        turn = turn * (1 / abs(turn)) if abs(turn) > 0 else 1 + 0j
        left = top = math.inf
        right = bottom = -math.inf
        for i in range(len(mean)):
            upright = complex(fits[n, 2 * i], fits[n, 2 * i + 1]) * turn.conjugate()
            left, right = min(left, upright.real), max(right, upright.real)
            top, bottom = min(top, upright.imag), max(bottom, upright.imag)
        longer = max(right - left, bottom - top, 1e-6)
        shorter = max(min(right - left, bottom - top), thinnest * longer)
        poses[0, n] = turn * math.sqrt(longer * shorter)
        poses[1, n] = turn * complex(left + right, top + bottom) * 0.5


@tiny_kernel
def suppress(
    axes: np.ndarray,
    origins: np.ndarray,
    order: np.ndarray,
    reach: float,
    slack: float,
    visited: np.ndarray,
    kept: np.ndarray,
) -> None:
    """Clear `kept` for each pose that is like a kept one before it in `order`.

    Poses are alike if their origins are within `reach`, and their axes within `slack`, in sizes.
    `origins` are sorted by x, so only neighbours need a look. `visited` is scratch, all false.
    """
    for i in order:
        size = abs(axes[i])
        near = reach * size
        for step in (-1, 1):
            j = i + step
            while kept[i] and 0 <= j < len(axes) and abs(origins[j].real - origins[i].real) < near:
                gap = origins[j] - origins[i]
                if abs(gap.imag) < near and abs(gap) < near:
                    unlike = abs(axes[j] - axes[i]) >= slack * max(size, abs(axes[j]))
                    kept[j] &= visited[j] or unlike
                j += step
        visited[i] = True

"""The poses of fits, and the suppression of poses that are alike.

A pose is two complex numbers, its axis and its origin, as in `geometry.similarity.Pose`.
"""

import math

import numpy as np

from lbf.kernels.jit import inline, tiny_kernel
from lbf.kernels.records import fit_layout

_fit_layout = inline(fit_layout)


@tiny_kernel
def enclose(fits: np.ndarray, means: np.ndarray, thinnest: float, poses: np.ndarray) -> None:
    """Fill `poses` (2, N) with those of the tight boxes about `fits`, turned as the shapes are.

    means: (F, L) complex and centred, for each facing.
    A box is widened until its sides have the ratio `thinnest`.
    """
    facing = _fit_layout(means.shape[1]).facing
    for n in range(len(fits)):
        mean, turn = means[int(fits[n, facing])], 0j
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
def compare_shapes(fits: np.ndarray, means: np.ndarray, distances: np.ndarray) -> None:
    """Add to `distances` (N, F) the squared Procrustes distances from `fits` to `means` (F, L).

    The means are complex and centred, and their squares sum to 1.
    """
    count = means.shape[1]
    for n in range(len(fits)):
        middle, spread = 0j, 1e-30
        for i in range(count):
            middle += complex(fits[n, 2 * i], fits[n, 2 * i + 1]) * (1 / count)
        for i in range(count):
            spread += (fits[n, 2 * i] - middle.real) ** 2 + (fits[n, 2 * i + 1] - middle.imag) ** 2
        for f in range(len(means)):
            shared = 0j
            for i in range(count):
                shared += means[f, i].conjugate() * complex(fits[n, 2 * i], fits[n, 2 * i + 1])
            distances[n, f] += 1 - (shared.real**2 + shared.imag**2) / spread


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

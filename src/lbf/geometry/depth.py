"""What a 3-D mean shape says of 2-D shapes: how they are turned, and where hidden points lie.

The camera is far away, so a view is a rotation, a scale and a shift. x is right, y down, z away.
"""

from typing import NamedTuple

import numpy as np

from lbf.geometry.layout import Layout
from lbf.geometry.similarity import to_complex, to_points

_LEAST_POINTS = 6  # that settle a view
_ROUNDS = 25  # of guessing the depths and turning the mean to them; the angles then hold to 0.1
# One object differs from the mean by a smooth field, by each point's own part, and by a little
# noise. Both sides of it mostly differ alike.
_SMOOTH_REACH, _OWN_PART, _NOISE, _SYMMETRY = 0.2, 0.15, 0.01, 0.8


class Cameras(NamedTuple):
    """rotations: (N, 3, 3), from the object's frame to the camera's. scales: (N,).

    centres: (N,) complex, where the object's origin lies in the image.
    """

    rotations: np.ndarray
    scales: np.ndarray
    centres: np.ndarray

    @property
    def yaws(self) -> np.ndarray:
        """(N,) degrees, positive as the object's front turns to the image's right."""
        return np.degrees(np.arctan2(self.rotations[:, 2, 0], self.rotations[:, 2, 2]))

    def project(self, points: np.ndarray) -> np.ndarray:
        """Points (L, 3) as complex shapes (N, L)."""
        seen = to_complex(points @ self.rotations.transpose(0, 2, 1))
        return seen * self.scales[:, None] + self.centres[:, None]


def fit_cameras(layout: Layout, shapes: np.ndarray) -> Cameras:
    """The views of the layout's 3-D mean that best fit complex `shapes` (N, L), which can have NaN.

    Sliding points are left out, as they would make every turn look smaller.
    """
    mean_3d, known = np.array(layout.mean_3d), ~np.isnan(shapes)
    fixed = known & ~_sliding(layout)
    known = np.where(fixed.sum(axis=1, keepdims=True) >= _LEAST_POINTS, fixed, known)
    share = known / known.sum(axis=1, keepdims=True)
    middle, middle_3d = np.nansum(shapes * share, axis=1), share @ mean_3d
    flat = to_points(np.where(known, shapes - middle[:, None], 0)).transpose(0, 2, 1)
    solid = (mean_3d - middle_3d[:, None]) * known[..., None]
    spread = solid.transpose(0, 2, 1) @ solid
    seen = flat @ solid
    # Start from the best linear view, and make it rigid by Procrustes analysis on guessed depths.
    left, sizes, right = np.linalg.svd(seen @ np.linalg.pinv(spread, 1e-3), full_matrices=False)
    rows, scales = left @ right, sizes.mean(axis=1)
    for _ in range(_ROUNDS):
        sight = np.cross(rows[:, 0], rows[:, 1])[:, None]
        left, _, right = np.linalg.svd(np.hstack([seen, scales[:, None, None] * sight @ spread]))
        rows = (left @ right)[:, :2]
        projected = (rows @ spread * rows).sum(axis=(1, 2))
        scales = (seen * rows).sum(axis=(1, 2)) / np.maximum(projected, 1e-12)
    rotations = np.hstack([rows, np.cross(rows[:, 0], rows[:, 1])[:, None]])
    centres = middle - scales * to_complex(np.einsum("nij,nj->ni", rows, middle_3d))
    return Cameras(rotations, scales, centres)


def far_side(mean_3d: np.ndarray, cameras: Cameras) -> np.ndarray:
    """(N, L) which points lie on the half of a symmetric object that is turned from the camera."""
    return cameras.rotations[:, 2, :1] * mean_3d[:, 0] > 0


def place_missing(layout: Layout, cameras: Cameras, shapes: np.ndarray) -> np.ndarray:
    """`shapes` (N, L) with each NaN replaced by where the turned 3-D mean puts that point.

    The mean is first bent, by Gaussian process regression, to the points that are there. So a
    hidden point follows its neighbours and its mirror image: a hidden eye shuts with the seen one.
    """
    mean_3d, sliding = np.array(layout.mean_3d), _sliding(layout)
    expected = cameras.project(mean_3d)
    distances = np.linalg.norm(mean_3d[:, None] - mean_3d, axis=-1)
    alike = np.exp(-((distances / _SMOOTH_REACH) ** 2) / 2) + _OWN_PART * np.eye(len(mean_3d))
    alike *= sliding[:, None] == sliding  # how far a point has slid says nothing of the fixed ones
    direct = np.kron(alike, np.eye(2))
    opposite = _SYMMETRY * alike[:, list(layout.mirror)] if layout.mirror else 0 * alike
    placed = shapes.copy()
    for n in np.flatnonzero(np.isnan(shapes).any(axis=1)):
        rows, missing = cameras.rotations[n, :2], np.isnan(shapes[n])
        covariance = direct + np.kron(opposite, rows * [-1, 1, 1] @ rows.T)
        unknown, known = missing.repeat(2), ~missing.repeat(2)
        gaps = to_points(shapes[n] - expected[n]).ravel()[known]
        pulls = np.linalg.solve(covariance[known][:, known] + _NOISE * np.eye(len(gaps)), gaps)
        moves = covariance[unknown][:, known] @ pulls
        placed[n, missing] = expected[n, missing] + to_complex(moves.reshape(-1, 2))
    return placed


def _sliding(layout: Layout) -> np.ndarray:
    return np.isin(np.arange(len(layout)), layout.sliding)

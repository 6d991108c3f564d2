"""The smooth warp that makes an object's pixels follow its new shape.

A warp is stored backwards, on a coarse grid: for each grid node of the new image, the place that
its pixel comes from. It is an affine map, plus a blend of what that leaves at each landmark.
"""

from typing import NamedTuple

import numpy as np

from lbf.geometry.similarity import to_complex, to_points
from lbf.kernels.constants import LANES
from lbf.training.augmentation.kernels import CELL, add_bends, invert_warps

_RIDGE = 1e-3  # on the affine map, since shapes can be collinear


class Warps(NamedTuple):
    """sources: (N, 2, rows, columns) float32, the x and y that each grid node shows.

    labels: (N, L) complex, the points of the new image that show the old landmarks. The warp is
    smooth, so it only comes near the wanted shape.
    These are found by inverting it, and are the labels.
    """

    sources: np.ndarray
    labels: np.ndarray


def grid_lines(height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The x (columns,) and y (rows,) of the grid over an image. A row is whole vectors long."""
    columns = (width // CELL + LANES) // LANES * LANES
    return np.arange(columns) * CELL, np.arange(height // CELL + 1) * CELL


def make_warps(
    old: np.ndarray, wanted: np.ndarray, height: int, width: int, softness: float
) -> Warps:
    """Warps that bring the points `old` (N, L) near to `wanted`, smooth over `softness` pixels."""
    new_middle, old_middle = (each.mean(axis=1, keepdims=True) for each in (wanted, old))
    # Any affine map about the middle is z -> p z + q conj(z). Solve for p - 1 and q.
    arms = wanted - new_middle
    terms = np.stack([arms, arms.conj()], axis=1)
    gram = terms.conj() @ terms.transpose(0, 2, 1)
    gram += _RIDGE * gram[:, :1, :1] * np.eye(2)
    solution = np.linalg.solve(gram, terms.conj() @ (old - old_middle - arms)[..., None])
    p, q = 1 + solution[:, 0], solution[:, 1]

    xs, ys = grid_lines(height, width)
    across = (xs - new_middle.real) * (p + q) + old_middle
    down = (ys - new_middle.imag) * (p - q) * 1j
    sources = np.empty((len(old), 2, len(ys), len(xs)), np.float32)
    for axis, part in enumerate((np.real, np.imag)):
        row, column = part(across).astype(np.float32), part(down).astype(np.float32)
        np.add(row[:, None], column[:, :, None], out=sources[:, axis])

    left_over = old - old_middle - p * arms - q * arms.conj()
    labels = to_points(wanted).astype(np.float32)
    add_bends(labels, to_points(left_over).astype(np.float32), softness, sources)
    invert_warps(sources, to_points(old).astype(np.float32), labels)
    return Warps(sources, to_complex(labels))

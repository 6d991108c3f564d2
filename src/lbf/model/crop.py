"""The aligned crop."""

from math import ceil
from typing import Any

import numpy as np
from PIL import Image

from lbf.arrays import as_image, to_bytes
from lbf.errors import InputError
from lbf.geometry.boxes import bounds
from lbf.geometry.similarity import fit_pose, to_complex, to_points

MAX_SIZE = 8192


def aligned_crop(
    image: Any, shape: np.ndarray, mean: np.ndarray, size: int, padding: float
) -> np.ndarray:
    """(size, size) or (size, size, 3) uint8, turned and scaled so that `shape` lies as `mean` does.

    What lies beyond the image is black.
    """
    if not (1 <= size <= MAX_SIZE and -0.5 < padding <= 10):
        raise InputError(f"a crop needs a size from 1 to {MAX_SIZE} and a padding from -0.5 to 10")
    image = as_image(image)
    a, t = (complex(each[0]) for each in fit_pose(mean, shape))
    a *= np.ptp(to_points(mean), axis=0).max() * (1 + 2 * padding) / size
    t += 0.5 + 0.5j - a * complex(size, size) / 2  # Pillow counts from a pixel's corner
    reach = bounds(to_points(t + a * size * np.array([0, 1, 1j, 1 + 1j]))) + np.array(
        [-2, -2, 3, 3]
    ) * max(abs(a), 1)
    limit = np.array(image.shape[1::-1])
    low = reach[:2].clip(0, limit - 1).astype(int)
    high = reach[2:].clip(low + 1, limit).astype(int)
    region = Image.fromarray(to_bytes(image, np.s_[low[1] : high[1], low[0] : high[0]]))
    # Shrinking first averages the pixels that a plain warp would skip.
    sides = [max(ceil(side / max(abs(a), 1)), 1) for side in region.size]
    zoom = np.divide(sides, region.size)
    matrix = to_points(np.array([a, 1j * a, t - to_complex(low)])).T * zoom[:, None]
    region = region.resize((sides[0], sides[1]), Image.Resampling.BICUBIC)
    warp = Image.Transform.AFFINE, matrix.ravel().tolist(), Image.Resampling.BICUBIC
    return np.array(region.transform((size, size), *warp))

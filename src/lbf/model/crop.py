"""The aligned crop."""

from math import ceil
from typing import Any

import numpy as np
from PIL import Image

from lbf.arrays import as_image, to_bytes
from lbf.errors import InputError
from lbf.geometry.boxes import bounds
from lbf.geometry.similarity import Pose, fit_pose, to_complex, to_points

MAX_SIZE = 8192
_BICUBIC_REACH = np.array([-2, -2, 3, 3])  # source pixels around a box that the filter reads


def aligned_crop(
    image: Any, shape: np.ndarray, mean: np.ndarray, size: int, padding: float
) -> np.ndarray:
    """(size, size) or (size, size, 3) uint8, turned and scaled so that `shape` lies as `mean` does.

    What lies beyond the image is black.
    """
    if not (1 <= size <= MAX_SIZE and -0.5 < padding <= 10):
        raise InputError(f"a crop needs a size from 1 to {MAX_SIZE} and a padding from -0.5 to 10")
    pose = fit_pose(mean, shape).item()
    pixel = pose.axis * np.ptp(to_points(mean), axis=0).max() * (1 + 2 * padding) / size
    corner = pose.origin + 0.5 + 0.5j - pixel * complex(size, size) / 2
    return _resample(as_image(image), Pose(pixel, corner), size)


def _resample(image: np.ndarray, pose: Pose, size: int) -> np.ndarray:
    """The square at `pose`, which counts from the corners of pixels, as Pillow does."""
    shrink, limit = max(pose.size, 1), np.array(image.shape[1::-1])
    corners = pose.to_image(size * np.array([0, 1, 1j, 1 + 1j]))
    reach = bounds(to_points(corners)) + _BICUBIC_REACH * shrink
    low = reach[:2].clip(0, limit - 1).astype(int)
    high = reach[2:].clip(low + 1, limit).astype(int)
    region = Image.fromarray(to_bytes(image, np.s_[low[1] : high[1], low[0] : high[0]]))
    # Shrinking first averages the pixels that a plain warp would skip.
    width, height = (max(ceil(side / shrink), 1) for side in region.size)
    zoom = np.divide((width, height), region.size)
    columns = np.array([pose.axis, 1j * pose.axis, pose.origin - to_complex(low)])
    matrix = to_points(columns).T * zoom[:, None]
    region = region.resize((width, height), Image.Resampling.BICUBIC)
    warp = Image.Transform.AFFINE, matrix.ravel().tolist(), Image.Resampling.BICUBIC
    return np.array(region.transform((size, size), *warp))

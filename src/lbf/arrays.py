"""Images as arrays: which are accepted, and how their values become grey levels."""

from typing import Any

import numpy as np

from lbf.errors import InputError

# The types that the kernels read in place, in the order of their codes there.
PIXEL_TYPES = tuple(map(np.dtype, (np.uint8, np.uint16, np.float32, np.float64)))


def as_image(image: Any) -> np.ndarray:
    """An array that the kernels can read: `image` itself, unless its type is a rare one."""
    if hasattr(image, "getexif"):
        from lbf.formats.images import from_pil

        return from_pil(image)
    array = np.asarray(image)
    if array.dtype.kind not in "buif" or array.ndim == 0:
        raise InputError(f"an image is an array of numbers or a PIL image, not {image!r:.60}")
    if array.ndim not in (2, 3) or array.size == 0 or array.shape[2:] > (4,):
        raise InputError(f"an image has shape (H, W) or (H, W, 1 to 4), not {array.shape}")
    if max(array.shape) > 1 << 24:
        raise InputError(f"an image of shape {array.shape} has a side over {1 << 24} pixels")
    return array if array.dtype in PIXEL_TYPES and array.flags.aligned else array.astype(np.float32)


def levels(image: np.ndarray) -> tuple[float, float]:
    """The black level and the gain that bring a deep image to 0..255, judged on a grid of pixels.

    White is the next power of two: 1 for floats, 255 for widened bytes, 4,095 for 12 bits.
    """
    grid = image[:: len(image) // 64 + 1, :: image.shape[1] // 64 + 1]
    if image.ndim == 3:
        grid = grid[..., : 3 if image.shape[2] > 2 else 1]
    grid = grid[np.isfinite(grid)]
    black = float(grid.min(initial=0))
    span = float(grid.max(initial=0)) - black
    if image.dtype.kind == "f" and span < 2:
        return black, 255 / max(span, 1)
    return black, 255 / (2.0 ** min(max(np.ceil(np.log2(span + 1)), 8), 1000) - 1)


def to_bytes(image: np.ndarray, region: tuple[slice, slice] = np.s_[:, :]) -> np.ndarray:
    """A region of an image, (H, W) or (H, W, 3) uint8, at the levels that the kernels see."""
    part = image[region]
    if image.ndim == 3:
        part = part[..., :3] if image.shape[2] > 2 else part[..., 0]
    if image.dtype == np.uint8:
        return part
    black, gain = levels(image)
    return np.nan_to_num((part - black) * gain + 0.5).clip(0, 255).astype(np.uint8)

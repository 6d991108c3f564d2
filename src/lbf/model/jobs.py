"""Telling the kernels where an image's pixels are, without copying them."""

from pathlib import Path
from typing import Any

import numpy as np

from lbf.errors import InputError
from lbf.geometry.boxes import as_box
from lbf.kernels.pixels import BLACK, GAIN, JOB_SIZE, KIND, KINDS, describe

_BYTES = KINDS[0]
_ANY_BOX = (0.0, 0.0, 1.0, 1.0)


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
    return array if array.dtype in KINDS and array.flags.aligned else array.astype(np.float32)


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


def fill_job(jobs: np.ndarray, row: int, image: Any, box: Any = _ANY_BOX) -> np.ndarray:
    """Check and describe an image and a box. Keep the returned array for as long as the job."""
    try:  # the usual case, in a third of a microsecond
        if image.dtype is _BYTES and type(image) is np.ndarray and 1 < image.ndim < 4:
            left, top, right, bottom = box  # with a plus, a text of four digits fails here
            if describe(jobs, row, image, float(+left), float(top), float(right), float(bottom)):
                return image
    except (AttributeError, TypeError, ValueError, OverflowError):
        pass  # the checks below name the cause
    image = as_image(image)
    describe(jobs, row, image, *as_box(box))
    if image.dtype != _BYTES:
        jobs[row, KIND] = KINDS.index(image.dtype)
        jobs[row].view(np.float64)[[BLACK, GAIN]] = levels(image)
    return image


def new_jobs(count: int) -> np.ndarray:
    return np.empty((count, JOB_SIZE), np.int64)


def to_bytes(image: np.ndarray, region: tuple[slice, slice] = np.s_[:, :]) -> np.ndarray:
    """A region of an image, (H, W) or (H, W, 3) uint8, at the levels that the kernels see."""
    part = image[region]
    if image.ndim == 3:
        part = part[..., :3] if image.shape[2] > 2 else part[..., 0]
    if image.dtype == _BYTES:
        return part
    black, gain = levels(image)
    return np.nan_to_num((part - black) * gain + 0.5).clip(0, 255).astype(np.uint8)


def read_grey(source: Path | np.ndarray) -> np.ndarray:
    """An image file or array as the kernels see it, (H, W) uint8."""
    from PIL import Image

    from lbf.formats.images import read_image

    if isinstance(source, Path):
        return read_image(source, grey=True)
    return np.asarray(Image.fromarray(to_bytes(as_image(source))).convert("L"))

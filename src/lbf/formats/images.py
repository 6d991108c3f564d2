"""Image files as upright 8-bit arrays."""

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from lbf.arrays import as_image, to_bytes
from lbf.errors import InputError

MAX_PIXELS = 175_000_000  # just under what Pillow itself refuses
IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jfif", ".jp2", ".png", ".tif", ".tiff", ".webp", ".avif"}
    | {".bmp", ".gif", ".pbm", ".pgm", ".pnm", ".ppm"}
)

_ORIENTATION_TAG = 0x0112
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_WHITES = [2**bits - 1 for bits in (1, 8, 10, 12, 14, 16)]
_IGNORE_PILLOW = ("ignore", None, Warning, re.compile(r"PIL\."), 0)


def read_image(path: str | os.PathLike[str], *, grey: bool = False) -> np.ndarray:
    """Read an image, turned upright by its EXIF orientation.

    Returns uint8: (H, W) for a grey file or with `grey`, else (H, W, 3) RGB.
    Raises InputError if the file is missing, damaged, or larger than `MAX_PIXELS`.
    """
    with _opened(path) as (image, orientation):
        if grey:
            image.draft("L", None)  # a JPEG's colour is then never decoded
        plain = _plain(image, grey)
        return np.array(plain.transpose(_TURNS[orientation]) if orientation > 1 else plain)


def read_grey(source: Path | np.ndarray) -> np.ndarray:
    """An image file or array as the kernels see it, (H, W) uint8."""
    if isinstance(source, Path):
        return read_image(source, grey=True)
    return np.asarray(Image.fromarray(to_bytes(as_image(source))).convert("L"))


def from_pil(image: Image.Image) -> np.ndarray:
    """Convert as `read_image` does, but without turning: coordinates stay those of `image`."""
    return np.array(_plain(image, grey=False))


def image_size(path: str | os.PathLike[str]) -> tuple[int, int]:
    """The width and height of the upright image, from the file's header alone."""
    with _opened(path) as (image, orientation):
        return (image.height, image.width) if orientation > 4 else image.size


@contextmanager
def _opened(path: str | os.PathLike[str]) -> Iterator[tuple[Image.Image, int]]:
    """Yield the undecoded image and the EXIF orientation that is still to be applied."""
    # `warnings.catch_warnings` is not thread-safe; adding and removing one entry is.
    filters: Any = warnings.filters
    filters.insert(0, _IGNORE_PILLOW)
    try:
        # Given a path, Pillow maps raw TIFFs into memory, and scrambles those that are turned.
        with Path(path).open("rb") as file, Image.open(file) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image, _orientation(image)
    except Image.DecompressionBombError:
        raise InputError(f"{path}: over the limit of {MAX_PIXELS // 10**6} megapixels") from None
    except Image.UnidentifiedImageError:
        raise InputError(f"{path}: not an image, or of a kind that cannot be read") from None
    except MemoryError:
        raise
    except Exception as error:  # decoders raise all kinds of errors on damaged data
        cause = getattr(error, "strerror", None) or f"damaged image ({error})"
        raise InputError(f"{path}: {cause}") from None
    finally:
        with suppress(ValueError):
            filters.remove(_IGNORE_PILLOW)


def _orientation(image: Image.Image) -> int:
    if image.format == "TIFF":  # Pillow turns these itself
        return 1
    with suppress(Exception):  # damaged EXIF data does not spoil the picture
        # The base method, since PNG's own decodes the image in search of misplaced data.
        if (value := Image.Image.getexif(image).get(_ORIENTATION_TAG)) in _TURNS:
            return int(value)
    return 1


def _plain(image: Image.Image, grey: bool) -> Image.Image:
    """The image in mode L or RGB, with white behind what is transparent."""
    if image.mode == "F" or image.mode.startswith("I"):
        return Image.fromarray(_to_bytes(np.asarray(image)))
    is_grey = image.mode in ("1", "L", "LA", "La")
    if image.mode in ("P", "PA"):
        palette = image.getpalette() or []
        is_grey = palette[0::3] == palette[1::3] == palette[2::3]
    mode = "L" if grey or is_grey else "RGB"
    if image.has_transparency_data:
        layer = image.convert("LA" if image.mode == "La" else "RGBA")
        image = Image.new(mode, image.size, "white")
        image.paste(layer.convert(mode), mask=layer.getchannel("A"))
    elif image.mode == "LAB":
        image = image.convert("RGB")
    return image if image.mode == mode else image.convert(mode)


def _to_bytes(deep: np.ndarray) -> np.ndarray:
    """Scale by the smallest usual range that holds the values; failing that, by their own."""
    values = deep.astype(np.float32)
    finite = np.isfinite(values)
    if not finite.any():
        return np.zeros(values.shape, np.uint8)
    low = float(values.min(where=finite, initial=np.inf))
    high = float(values.max(where=finite, initial=-np.inf))
    white = next((top for top in _WHITES if high <= top), None)
    if white and low >= 0 and high > white / 8:
        low, high = 0, white
    np.nan_to_num(values, copy=False, nan=low, posinf=high, neginf=low)
    values -= low
    values *= 255 / ((high - low) or 1)
    return values.round(out=values).clip(0, 255, out=values).astype(np.uint8)

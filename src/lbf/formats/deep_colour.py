"""Colour files with 16 bits to a channel.

Pillow keeps only the high 8 bits of these, which leaves 4 grey levels of a 10-bit photo.
"""

import sys
from typing import IO, Any

import numpy as np
from PIL import Image, ImageOps

from lbf.arrays import to_bytes
from lbf.errors import InputError

_BITS_TAG, _ORIENTATION_TAG, _PLANES_TAG, _TILE_WIDTH_TAG = 0x0102, 0x0112, 0x011C, 0x0142
# The last letter of a raw mode is its byte order: little, big or native.
_OTHER_ORDER = {"L": "B", "B": "L", "N": "B" if sys.byteorder == "little" else "L"}


def is_deep(image: Any) -> bool:
    """Whether an image, not yet decoded, is one for `read`."""
    if image.mode not in ("RGB", "RGBA") or image.format not in ("PNG", "PPM", "TIFF"):
        return False
    if image.format == "TIFF":
        return 16 in image.tag_v2.get(_BITS_TAG, ())
    layout = image.tile[0].args  # a raw mode, or for a PPM a raw mode and white
    return layout.endswith(";16B") if isinstance(layout, str) else layout[-1] > 255


def read(image: Any, file: IO[bytes]) -> Image.Image:
    """The image as Pillow would give it, but with levels that are set from all 16 bits."""
    is_tiff = image.format == "TIFF"
    if is_tiff and image.tag_v2.get(_PLANES_TAG, 1) == 1:
        return _picture(_by_pillow(image, file))
    if is_tiff and _TILE_WIDTH_TAG in image.tag_v2:  # FFmpeg would return black
        raise InputError("16-bit colour in tiles and separate planes is not read: save it as PNG")
    picture = _picture(_by_ffmpeg(image, file))
    if is_tiff:
        picture.getexif()[_ORIENTATION_TAG] = image.tag_v2.get(_ORIENTATION_TAG, 1)
        ImageOps.exif_transpose(picture, in_place=True)
    return picture


def _by_pillow(image: Image.Image, file: IO[bytes]) -> np.ndarray:
    """Decode twice: told the other byte order, Pillow keeps the low bytes.

    FFmpeg does not read tiles, BigTIFF or every compression.
    """
    values = np.asarray(image).astype(np.uint16)
    values <<= 8
    again: Any = Image.open(file, formats=["TIFF"])
    for index, tile in enumerate(again.tile):
        mode, *others = tile.args
        again.tile[index] = tile._replace(args=(mode[:-1] + _OTHER_ORDER[mode[-1]], *others))
    values |= np.asarray(again)
    return values


def _by_ffmpeg(image: Any, file: IO[bytes]) -> np.ndarray:
    import av

    file.seek(0)
    decoder: Any = av.CodecContext.create(image.format.lower(), "r")
    frame, *_ = decoder.decode(av.Packet(file.read())) or decoder.decode(None)
    return frame.to_ndarray(format="rgb48le" if image.mode == "RGB" else "rgba64le")


def _picture(values: np.ndarray) -> Image.Image:
    picture = Image.fromarray(to_bytes(values))
    if values.shape[2] == 4:
        picture.putalpha(Image.fromarray((values[..., 3] >> 8).astype(np.uint8)))
    return picture

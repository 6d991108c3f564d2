"""Image files as upright 8-bit arrays."""

import io
import logging
import os
import re
import stat
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import Image

from lbf.arrays import as_image, flattened, to_bytes
from lbf.errors import InputError
from lbf.formats import deep_colour
from lbf.formats.orientation import Header

ImageSource = str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes]

MAX_PIXELS = 175_000_000  # just under what Pillow itself refuses
MAX_STREAM_BYTES = 2**30  # a stream that cannot seek is held in memory

# Pillow would also open PostScript and the like, by running other programs. The formats are tried
# in this order: those that Pillow loads at once come first, and TGA, which has no signature, last.
_PILLOW_FORMATS = {
    "JPEG": ".jpg .jpeg .jpe .jfif .jif .mpo",
    "PNG": ".png .apng",
    "BMP": ".bmp",
    "GIF": ".gif",
    "PPM": ".pbm .pgm .ppm .pnm .pfm",
    "TIFF": ".tif .tiff",
    "WEBP": ".webp",
    "AVIF": ".avif",
    "JPEG2000": ".jp2 .j2k .j2c .jpc .jpf .jpx",
    "DDS": ".dds",
    "DIB": ".dib",
    "FITS": ".fits",
    "ICO": ".ico",
    "PCX": ".pcx",
    "PSD": ".psd",
    "QOI": ".qoi",
    "SGI": ".sgi",
    "SUN": ".ras",
    "TGA": ".tga",
}
_SUFFIXES = _PILLOW_FORMATS | {"HEIF": ".heic .heif .hif", "DICOM": ".dcm .dicom .dic .ima"}
IMAGE_SUFFIXES = frozenset(" ".join(_SUFFIXES.values()).split())
# The signature after the preamble or, in a bare data set, one of the tags that come first.
_DICOM = re.compile(rb"(?s).{128}DICM|\x08\x00[\x00\x05\x08\x16]\x00")

_SUBFILE_TYPE_TAG, _ORIENTATION_TAG = 0x00FE, 0x0112
_THUMBNAIL_OR_MASK = 0b101  # bits of a TIFF page's subfile type
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_IGNORE_DECODERS = ("ignore", None, Warning, re.compile(r"(PIL|pydicom)\."), 0)


def read_image(path: ImageSource, *, grey: bool = False) -> np.ndarray:
    """Read a file, a file's bytes or an open binary file, turned upright by its EXIF orientation.

    Returns uint8: (H, W) for a grey file or with `grey`, else (H, W, 3) RGB.
    Raises InputError if the file is missing, damaged, or larger than `MAX_PIXELS`.
    """
    with _opened(path) as (image, file):
        orientation = _orientation(image)
        if grey:
            image.draft("L", None)  # a JPEG's colour is then never decoded
        plain = flattened(
            deep_colour.read(image, file) if deep_colour.is_deep(image) else image, grey
        )
        pixels = np.array(plain.transpose(_TURNS[orientation]) if orientation > 1 else plain)
        if _has_more_pages(image):
            message = "%s: it has more than one page or frame, and only the first was read"
            logging.getLogger("lbf").warning(message, _name(path))
        return pixels


def read_grey(source: Path | np.ndarray) -> np.ndarray:
    """An image file or array as the kernels see it, (H, W) uint8."""
    if isinstance(source, Path):
        return read_image(source, grey=True)
    return np.asarray(Image.fromarray(to_bytes(as_image(source))).convert("L"))


def read_header(path: ImageSource) -> Header:
    """The size, orientation and format of an image, without decoding it."""
    with _opened(path) as (image, _):
        format = "JPEG" if image.format == "MPO" else str(image.format)
        suffix = _SUFFIXES[format].split()[0]
        return Header(image.size, _orientation(image), suffix, getattr(image, "spacing", None))


def image_size(path: ImageSource) -> tuple[int, int]:
    """The width and height of the upright image, from the file's header alone."""
    return read_header(path).shown_size


def is_dicom(file: IO[bytes]) -> bool:
    file.seek(0)
    return bool(_DICOM.match(file.read(132)))


def _name(source: Any) -> str:
    """What messages call a source. Never its data, even if that is given in place of a path."""
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    if not isinstance(name, str | os.PathLike):
        return "the image in memory"
    name = os.fsdecode(name)
    return name if len(name) <= 1024 else f"a path of {len(name):,} characters"


@contextmanager
def _seekable(source: Any) -> Iterator[IO[bytes]]:
    """The source as a binary file. One that the caller opened stays open."""
    if isinstance(source, str | os.PathLike):
        if not stat.S_ISREG(Path(source).stat().st_mode):  # opening a pipe would wait for ever
            raise InputError("a folder, pipe or device, not an image file")
        with Path(source).open("rb") as file:
            yield file
    elif isinstance(source, bytes | bytearray | memoryview):
        yield io.BytesIO(source)
    elif not hasattr(source, "read"):
        raise InputError(f"needs a path, bytes or an open file, not {type(source).__name__}")
    elif getattr(source, "closed", False) or not isinstance(source.read(0), bytes):
        raise InputError('the file must be open in binary mode, "rb"')
    elif hasattr(source, "seekable") and source.seekable():
        yield source
    else:
        held = io.BytesIO()
        while held.write(source.read(2**20)):
            if held.tell() > MAX_STREAM_BYTES:
                raise InputError(f"a stream over the limit of {MAX_STREAM_BYTES >> 20:,} MiB")
        yield held


@contextmanager
def _opened(source: ImageSource) -> Iterator[tuple[Image.Image, IO[bytes]]]:
    """Yield the undecoded image and its file. Whatever goes wrong becomes an InputError."""
    # `warnings.catch_warnings` is not thread-safe; adding and removing one entry is.
    filters: Any = warnings.filters
    filters.insert(0, _IGNORE_DECODERS)
    try:
        # Given a path, Pillow maps raw TIFFs into memory, and scrambles those that are turned.
        with _seekable(source) as file, _identify(file) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image, file
        return
    except InputError as error:
        cause = str(error)
    except Image.DecompressionBombError:
        cause = f"over the limit of {MAX_PIXELS // 10**6} megapixels"
    except Image.UnidentifiedImageError:
        cause = "not an image, or of a kind that cannot be read"
    except MemoryError:
        raise
    except Exception as error:  # decoders raise all kinds of errors on damaged data
        cause = getattr(error, "strerror", None) or f"damaged image ({str(error).strip():.200})"
    finally:
        with suppress(ValueError):
            filters.remove(_IGNORE_DECODERS)
    raise InputError(f"{_name(source)}: {cause}")


def _identify(file: IO[bytes]) -> Image.Image:
    if is_dicom(file):  # before Pillow, since its preamble can be that of a TIFF
        from lbf.formats.dicom import DicomImage

        return DicomImage(file)
    try:
        return Image.open(file, formats=list(_PILLOW_FORMATS))
    except Image.UnidentifiedImageError:
        file.seek(0)
        if not re.match(rb"(?s)....ftyp(he[iv].|m[is]f1)", file.read(12)):
            raise
    from pillow_heif import HeifImageFile  # not registered: the caller's Pillow stays as it is

    file.seek(0)
    return HeifImageFile(file)


def _orientation(image: Image.Image) -> int:
    """The EXIF orientation that is still to be applied."""
    if image.format == "TIFF":  # Pillow turns these itself
        return 1
    with suppress(Exception):  # damaged EXIF data does not spoil the picture
        # The base method, since PNG's own decodes the image in search of misplaced data.
        if (value := Image.Image.getexif(image).get(_ORIENTATION_TAG)) in _TURNS:
            return int(value)
    return 1


def _has_more_pages(image: Any) -> bool:
    """Whether the file holds other pictures than previews, depth maps and layers of this one."""
    if image.format in ("MPO", "PSD") or not getattr(image, "is_animated", False):
        return False
    if image.format == "TIFF":
        with suppress(Exception):  # a damaged page is one that was not read, too
            for page in range(1, 32):  # no pyramid of previews has more levels
                try:
                    image.seek(page)
                except EOFError:
                    return False
                if not image.tag_v2.get(_SUBFILE_TYPE_TAG, 0) & _THUMBNAIL_OR_MASK:
                    break
    return True

"""Images in a form that LabelMe and CVAT show just as lbf reads them."""

import io
from contextlib import suppress
from pathlib import Path

from PIL import Image

from lbf.formats.images import read_header, read_image

# By suffix: the format that it must hold, and the modes of it that LabelMe opens.
_PLAIN = ("L", "RGB")
_VIEWABLE = {
    ".jpg": ("JPEG", _PLAIN),
    ".jpeg": ("JPEG", _PLAIN),
    ".png": ("PNG", (*_PLAIN, "1", "P", "LA", "RGBA")),
    ".bmp": ("BMP", _PLAIN),
    ".tif": ("TIFF", _PLAIN),
    ".tiff": ("TIFF", _PLAIN),
}


def is_viewable(image: Path) -> bool:
    """The tools obey the EXIF orientation of a JPEG, but not reliably that of other files."""
    header = read_header(image)
    format, modes = _VIEWABLE.get(image.suffix.lower(), ("", ()))
    if format == "JPEG" or (format and header.orientation == 1 and header.suffix != ".dcm"):
        with suppress(Image.UnidentifiedImageError), Image.open(image, formats=[format]) as opened:
            return opened.mode in modes
    return False


def viewable_copy(image: Path) -> tuple[bytes, str]:
    """The content and suffix of the file itself, or else of a PNG of it."""
    if is_viewable(image):
        return image.read_bytes(), image.suffix
    file = io.BytesIO()
    Image.fromarray(read_image(image)).save(file, "PNG", compress_level=1)
    return file.getvalue(), ".png"

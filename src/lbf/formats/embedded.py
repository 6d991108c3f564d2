"""Images that come inside an annotation file, as LabelMe's do."""

import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageChops

from lbf.errors import InputError
from lbf.formats.images import read_header, read_image

# Grey levels by which the mean of 8 x 8 pixels may differ. LabelMe may have saved its copy as a
# JPEG of quality 75, which keeps those means to a level or two.
_SAME = 6


def extract(content: bytes, stem: str) -> Path:
    """Put the image in a file that lasts as long as this process, so that it takes no memory."""
    try:
        suffix = read_header(content).suffix
    except InputError:
        raise ValueError("the embedded image cannot be read") from None
    path = Path(tempfile.mkdtemp(dir=_folder().name), stem + suffix)
    path.write_bytes(content)
    return path


def is_extracted(image: Path) -> bool:
    """Whether the file came from `extract`, and so will not last."""
    return image.parent.parent.name.startswith("lbf-embedded-")


def shows_the_same(one: Path, other: Path) -> bool:
    """Whether two files hold the same picture, though perhaps compressed again."""
    try:
        first, second = (Image.fromarray(read_image(path, grey=True)) for path in (one, other))
    except InputError:
        return False
    if first.size != second.size:
        return False
    return bool(np.asarray(ImageChops.difference(first.reduce(8), second.reduce(8))).max() <= _SAME)


@cache
def _folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="lbf-embedded-", ignore_cleanup_errors=True)

"""Telling that two images are the same one, as labelling tools work on copies."""

import hashlib
from pathlib import Path

import numpy as np

from lbf.errors import InputError
from lbf.formats.images import read_grey


def fingerprint(grey: np.ndarray) -> bytes:
    """A checksum of the pixels, which a copy keeps under any name and in any lossless format."""
    digest = hashlib.sha256(repr(grey.shape).encode())
    digest.update(np.ascontiguousarray(grey).data)
    return digest.digest()


def fingerprint_of(source: Path | np.ndarray) -> bytes | None:
    """None for an image that cannot be read."""
    try:
        return fingerprint(read_grey(source))
    except InputError:
        return None

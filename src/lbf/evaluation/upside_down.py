"""Whether y counts from the wrong edge of the images.

Around a landmark, the images of a data set look alike. If they look much more alike around the
points flipped top to bottom, those are the true ones.
"""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from lbf.errors import InputError
from lbf.formats.dataset import Sample
from lbf.formats.images import read_grey
from lbf.formats.orientation import flip_y

_IMAGES = 16
_MIN_IMAGES = 6
_STEPS_ACROSS = 40  # an object's size, in steps between the pixels of a patch
_GRID = (np.arange(-4, 5) + 1j * np.arange(-4, 5)[:, None]).ravel()


def is_upside_down(samples: Sequence[Sample]) -> bool:
    """Decide from a few images. In doubt, no."""
    given, flipped = _likeness(samples)
    return flipped > max(1.5 * given, given + 0.1)


def _likeness(samples: Sequence[Sample]) -> tuple[float, float]:
    """The mean correlation of patches across images, at the points as they are and flipped."""
    patches = []
    references: list[np.ndarray] = []
    for sample in samples[:: max(len(samples) // _IMAGES, 1)][:_IMAGES]:
        try:
            image = Image.fromarray(read_grey(sample.source))
        except InputError:
            continue
        size = np.nanmax(np.nanmax(sample.points, axis=0) - np.nanmin(sample.points, axis=0))
        shrink = max(int(size / _STEPS_ACROSS), 1)
        pixels = np.asarray(image.reduce(min(shrink, *image.size)), np.float32)
        both = sample.points, flip_y(sample.points, image.height)
        shapes = [(points + 0.5) @ [1, 1j] / shrink for points in both]
        references = references or shapes
        step = size / _STEPS_ACROSS / shrink
        patches.append(
            [_patches(pixels, *pair, step) for pair in zip(shapes, references, strict=True)]
        )
    if len(patches) < _MIN_IMAGES:
        return 0, 0
    stack = np.array(patches)  # (images, 2, L, pixels)
    products = (stack.sum(axis=0) ** 2).sum(axis=(1, 2)) - (stack**2).sum(axis=(0, 2, 3))
    given, flipped = products / (len(stack) * (len(stack) - 1) * stack.shape[2])
    return float(given), float(flipped)


def _patches(
    pixels: np.ndarray, shape: np.ndarray, reference: np.ndarray, step: float
) -> np.ndarray:
    """Unit-length patches (L, pixels), turned as `shape` is from `reference`; 0 if missing."""
    turn = np.nansum((shape - np.nanmean(shape)) * (reference - np.nanmean(reference)).conj())
    places = np.nan_to_num(shape)[:, None] + _GRID * step * np.exp(1j * np.angle(turn))
    rows = places.imag.astype(int).clip(0, pixels.shape[0] - 1)
    patches = pixels[rows, places.real.astype(int).clip(0, pixels.shape[1] - 1)]
    patches = (patches - patches.mean(axis=1, keepdims=True)) * np.isfinite(shape)[:, None]
    # The constant keeps a plain background's faint shading from counting as likeness.
    return patches / np.sqrt((patches**2).sum(axis=1, keepdims=True) + 9 * len(_GRID))

"""What a studio leaves out: clutter behind the object, and the hard shadows of other things."""

import numpy as np

from lbf.training.augmentation.covers import draw_looks, paint_about
from lbf.training.augmentation.kernels import HULL, blur
from lbf.training.augmentation.shapes import normal_points

# Lengths are in object sizes.
_THINGS, _THING_SIZE = 10, 0.25  # to an image: they then fill most of it, and several edges show
_MARGINS = 0.02, 0.2  # about the landmarks' hull, which is kept: the object can reach beyond them
_SHADOWS, _SHADOW_SIZE = 2, 0.3
_SHADOW_GAINS = 0.25, 0.7  # of the grey levels; in sunlight a shadow keeps about a third
_MOST_PENUMBRA = 3  # passes of blur


def add_clutter(
    images: np.ndarray, shapes: np.ndarray, scale: float, share: float, rng: np.random.Generator
) -> None:
    """Paint things behind the objects, whose `shapes` are (N, L), in a `share` of the images."""
    chosen = np.flatnonzero(rng.random(len(images)) < share)
    own = images[chosen]
    cluttered, everyone = own.copy(), np.arange(len(own))
    for _ in range(_THINGS):
        looks = draw_looks(everyone, scale, 0, 255, 1.5, rng)
        paint_about(cluttered, looks, *_draw_blobs(own.shape, _THING_SIZE * scale, rng))
    kept = np.zeros_like(own)
    margins = scale * rng.uniform(*_MARGINS, (len(own), 1))
    paint_about(kept, _flat(np.full(len(own), 255)), shapes[chosen], margins)
    images[chosen] = _scaled(own, kept) + _scaled(cluttered, 255 - kept)


def cast_shadows(images: np.ndarray, scale: float, share: float, rng: np.random.Generator) -> None:
    """Darken patches with sharp edges, in a `share` of the images."""
    chosen = np.flatnonzero(rng.random(len(images)) < share)
    light = np.full_like(images[chosen], 255)
    looks = _flat(255 * rng.uniform(*_SHADOW_GAINS, len(chosen)))
    for _ in range(_SHADOWS):
        paint_about(light, looks, *_draw_blobs(light.shape, _SHADOW_SIZE * scale, rng))
    blur(
        light, rng.integers(_MOST_PENUMBRA + 1, size=len(chosen)), np.empty_like(images[0]).ravel()
    )
    images[chosen] = _scaled(images[chosen], light)


def _draw_blobs(
    shape: tuple[int, ...], size: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A rounded triangle somewhere in each of images (N, H, W): its corners, and its margin."""
    count, height, width = shape
    centres = width * rng.random((count, 1)) + 1j * height * rng.random((count, 1))
    corners = centres + size * normal_points(rng, 3 * count).reshape(count, 3)
    return corners, size * rng.random((count, 1)) ** 2


def _flat(levels: np.ndarray) -> np.ndarray:
    """A `HullRecord` of one plain grey level for each image."""
    looks = np.zeros(len(levels), HULL)
    looks["image"], looks["level"] = np.arange(len(levels)), levels
    return looks


def _scaled(images: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """`images` times uint8 `gains`, in which 255 stands for 1."""
    return (images.astype(np.uint16) * gains // 255).astype(np.uint8)

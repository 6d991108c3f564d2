"""The aligned crop."""

from collections.abc import Sequence
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from lbf.arrays import as_image, to_bytes
from lbf.compiler.loading import native
from lbf.errors import InputError
from lbf.geometry.boxes import bounds
from lbf.geometry.known_layouts import framings_of
from lbf.geometry.layout import Layout
from lbf.geometry.similarity import Pose, fit_pose, to_complex, to_points
from lbf.kernels.constants import WARP_MARGIN

MAX_SIZE = 8192
_BICUBIC_REACH = np.array([-2, -2, 3, 3])  # source pixels around a box that the filter reads


class Framing(NamedTuple):
    """Where some landmarks go in a crop: the means of `groups` at the complex `places`.

    The places lie in a square from 0 to 1, with `padding` more on each side. size: the crop's own.
    fits_shape: whether the shape is fitted onto the places, or else those onto the shape. For a
    turned head, the first gives a wider crop.
    inclusive: whether the square, like a dlib rectangle, runs from the centre of its first pixel to
    that of its last, both in the image and in the crop.
    """

    groups: Sequence[Sequence[int]]
    places: np.ndarray
    padding: float
    size: int
    fits_shape: bool = False
    inclusive: bool = False


def choose_framing(name: str | None, layout: Layout, mean: np.ndarray) -> Framing:
    """A framing of the layout's or, without a `name`, the complex `mean` shape in the middle."""
    if name is None:
        places = mean / np.ptp(to_points(mean), axis=0).max() + (0.5 + 0.5j)
        return Framing([[i] for i in range(len(mean))], places, 0.25, 150)
    known = framings_of(layout)
    if name not in known:
        choices = " or ".join(map(repr, known)) or "none for these landmarks"
        raise InputError(f"there is no framing {name!r}: there is {choices}")
    return Framing(**known[name] | {"places": to_complex(np.array(known[name]["places"]))})


def aligned_crop(
    image: Any, shape: np.ndarray, framing: Framing, size: int | None, padding: float | None
) -> np.ndarray:
    """(size, size) or (size, size, 3) uint8, turned and scaled so that `shape` lies as framed.

    What lies beyond the image is black.
    """
    size = framing.size if size is None else size
    padding = framing.padding if padding is None else padding
    if not (1 <= size <= MAX_SIZE and -0.5 < padding <= 10):
        raise InputError(f"a crop needs a size from 1 to {MAX_SIZE} and a padding from -0.5 to 10")
    points = shape.tolist()
    anchors = np.array([sum(points[i] for i in group) / len(group) for group in framing.groups])
    anchors += 0.5 + 0.5j  # from the corners of pixels, as the places count
    if framing.fits_shape:
        square = Pose(1, 0).within(fit_pose(anchors, framing.places).item())
    else:
        square = fit_pose(framing.places, anchors).item()
    crop = Pose((1 + 2 * padding) / size, -padding * (1 + 1j)).then(square)
    if framing.inclusive and min(size, crop.size * size) > 2:
        zoom = (size - 1 / crop.size) / (size - 1)
        crop = Pose(zoom, (1 - zoom) * complex(size, size) / 2).then(crop)
    return _resample(as_image(image), crop, size)


def _resample(image: np.ndarray, pose: Pose, size: int) -> np.ndarray:
    """The square at `pose`, which counts from the corners of pixels, as Pillow does."""
    shrink, limit = max(pose.size, 1), np.array(image.shape[1::-1])
    corners = pose.to_image(size * np.array([0, 1, 1j, 1 + 1j]))
    reach = bounds(to_points(corners)) + _BICUBIC_REACH * shrink
    low = reach[:2].clip(0, limit - 1).astype(int)
    high = reach[2:].clip(low + 1, limit).astype(int)
    region = Image.fromarray(to_bytes(image, np.s_[low[1] : high[1], low[0] : high[0]]))
    # Shrinking first averages the pixels that a plain warp would skip.
    width, height = (max(ceil(side / shrink), 1) for side in region.size)
    zoom = np.divide((width, height), region.size)
    columns = np.array([pose.axis, 1j * pose.axis, pose.origin - to_complex(low)])
    matrix = to_points(columns).T * zoom[:, None]
    region = region.resize((width, height), Image.Resampling.BICUBIC)
    colours = len(region.getbands())
    margins = (WARP_MARGIN, WARP_MARGIN + 1), (WARP_MARGIN, WARP_MARGIN), (0, 0)  # and a spare row
    source = np.pad(np.asarray(region).reshape(height, width, colours), margins, "edge")
    crop = np.empty(size * size * colours + 4, np.uint8)
    native.warp_picture(source, width, height, colours, matrix.flatten(), size, crop)
    return crop[:-4].reshape((size, size, 3) if colours == 3 else (size, size))

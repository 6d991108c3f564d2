"""What training keeps of each image: a grey crop about the object, no finer than it needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from lbf.cores import spread
from lbf.formats.dataset import by_image
from lbf.formats.images import read_grey
from lbf.geometry.similarity import box_pose, to_complex

CONTEXT = 0.7  # kept on each side of an object, in object sizes


@dataclass(frozen=True, eq=False)
class Crops:
    """pixels: all crops, end to end. places: (N, 3) each one's start, height and width.

    zoom, origin: (N, 1) complex. The point z of an image is (z - origin) * zoom in its crop.
    """

    pixels: np.ndarray
    places: np.ndarray
    zoom: np.ndarray
    origin: np.ndarray

    def __getitem__(self, index: int) -> np.ndarray:
        start, height, width = self.places[index]
        return self.pixels[start : start + height * width].reshape(height, width)

    def select(self, indices: np.ndarray) -> "Crops":
        return Crops(self.pixels, self.places[indices], self.zoom[indices], self.origin[indices])


def cut_crops(
    sources: Sequence[Path | np.ndarray],
    boxes: np.ndarray,
    size: float,
    budget: float,
    threads: int | None,
) -> Crops:
    """Crops about `boxes` (N, 4), with objects of `size`, or less to fit `budget` bytes."""
    sizes = box_pose(boxes)[0]
    wide = boxes + CONTEXT * sizes * np.array([-1, -1, 1, 1])
    shares = ((wide[:, 2:] - wide[:, :2]) / sizes).prod(axis=1)
    zoom = np.minimum(min(size, np.sqrt(budget / shares.sum())) / sizes, 1)
    corner = np.floor(wide[:, :2])
    sides = np.maximum(np.ceil((wide[:, 2:] - corner) * zoom), 2).astype(np.int64)
    ends = np.cumsum(sides.prod(axis=1))
    places = np.column_stack([ends - sides.prod(axis=1), sides[:, ::-1]])
    origin = to_complex(corner - 0.5 + 0.5 / zoom)[:, None]
    crops = Crops(np.zeros(ends[-1] + 4, np.uint8), places, zoom, origin)

    def fill(indices: list[int]) -> None:
        image = Image.fromarray(read_grey(sources[indices[0]]))
        for i in indices:
            crops[i][:] = _shrink(image, corner[i], sides[i], zoom[i, 0])

    spread(fill, by_image(sources), threads)
    return crops


def _shrink(image: Image.Image, corner: np.ndarray, sides: np.ndarray, zoom: float) -> np.ndarray:
    """The region from `corner` on, as `sides` pixels. Beyond the image its edge repeats."""
    low = np.ceil(-corner * zoom).clip(0, sides).astype(int)
    high = np.floor((image.size - corner) * zoom).clip(0, sides).astype(int)
    if (high <= low).any():
        return np.zeros(sides[::-1], np.uint8)
    region = np.clip([corner + low / zoom, corner + high / zoom], 0, image.size)
    inside = image.resize(
        tuple(high - low),
        Image.Resampling.BOX if zoom > 0.999 else Image.Resampling.HAMMING,
        tuple(region.ravel()),
    )
    return np.pad(np.asarray(inside), np.column_stack([low, sides - high])[::-1], mode="edge")

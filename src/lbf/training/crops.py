"""What training keeps of each image: a grey crop about the object, no finer than it needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from lbf.cores import spread
from lbf.formats.dataset import Sample
from lbf.formats.images import read_image
from lbf.geometry.similarity import box_pose, object_boxes, to_complex
from lbf.model.jobs import as_image, levels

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


def read_grey(source: Path | np.ndarray) -> np.ndarray:
    """An image as the kernels see it, (H, W) uint8."""
    if not isinstance(source, np.ndarray):
        return read_image(source, grey=True)
    image = as_image(source)
    if image.dtype != np.uint8:
        black, gain = levels(image)
        image = np.nan_to_num((image - black) * gain + 0.5).clip(0, 255).astype(np.uint8)
    if image.ndim == 3 and image.shape[2] > 2:
        return np.asarray(Image.fromarray(image[..., :3]).convert("L"))
    return image.reshape(*image.shape[:2], -1)[..., 0]


def cut_crops(
    sources: Sequence[Path | np.ndarray],
    boxes: np.ndarray,
    size: float,
    budget: float,
    threads: int | None,
) -> Crops:
    """Crops about `boxes` (N, 4), shrunk to an object size of `size`, or less to fit `budget` bytes."""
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
    sharing: dict[object, list[int]] = {}
    for i, source in enumerate(sources):
        sharing.setdefault(id(source) if isinstance(source, np.ndarray) else source, []).append(i)

    def fill(indices: list[int]) -> None:
        image = Image.fromarray(read_grey(sources[indices[0]]))
        for i in indices:
            crops[i][:] = _shrink(image, corner[i], sides[i], zoom[i, 0])

    spread(fill, sharing.values(), threads)
    return crops


def _shrink(image: Image.Image, corner: np.ndarray, sides: np.ndarray, zoom: float) -> np.ndarray:
    """The region from `corner` on, as `sides` pixels. Beyond the image its edge repeats."""
    low = np.ceil(-corner * zoom).clip(0, sides).astype(int)
    high = np.floor((image.size - corner) * zoom).clip(0, sides).astype(int)
    if (high <= low).any():
        return np.zeros(sides[::-1], np.uint8)
    region = np.clip([corner + low / zoom, corner + high / zoom], 0, image.size)
    inside = image.resize(tuple(high - low), Image.Resampling.BOX if zoom > 0.999 else Image.Resampling.HAMMING, tuple(region.ravel()))
    return np.pad(np.asarray(inside), np.column_stack([low, sides - high])[::-1], mode="edge")

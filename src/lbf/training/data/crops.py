"""What training keeps of each image: a grey crop about the object, no finer than it needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from lbf.cores import parallel_map
from lbf.formats.dataset import by_image
from lbf.formats.images import read_grey
from lbf.geometry.similarity import Pose, to_complex
from lbf.native.images import ImageRefs
from lbf.training.augmentation.kernels import CROP, CROP_SPARE_BYTES

CONTEXT = 0.7  # object sizes that are kept on each side: what a patch sees from a bad start


@dataclass(frozen=True, eq=False)
class Crops:
    """pixels: all crops, end to end. places: (N,) a `CropRecord` for each.

    poses: where each crop's pixels lie in its image.
    """

    pixels: np.ndarray
    places: np.ndarray
    poses: Pose

    def image(self, index: int) -> np.ndarray:
        start, height, width = self.places[index].tolist()
        return self.pixels[start : start + height * width].reshape(height, width)

    def references(self) -> ImageRefs:
        return ImageRefs.of_many([self.image(i) for i in range(len(self.places))])

    def select(self, indices: np.ndarray) -> "Crops":
        return Crops(self.pixels, self.places[indices], self.poses[indices])

    def copied(self, flipped: np.ndarray) -> "Crops":
        """A copy of the crops, each mirrored where `flipped` (N,). The poses do not follow."""
        images = [self.image(i)[:, :: -1 if flip else 1].ravel() for i, flip in enumerate(flipped)]
        places = self.places.copy()
        places["start"] = np.cumsum([0, *map(len, images[:-1])])
        return Crops(
            np.concatenate([*images, np.zeros(CROP_SPARE_BYTES, np.uint8)]), places, self.poses
        )


def cut_crops(
    sources: Sequence[Path | np.ndarray],
    boxes: np.ndarray,
    size: float,
    budget: float,
    threads: int | None,
) -> Crops:
    """Crops about `boxes` (N, 4), with objects of `size`, or less to fit `budget` bytes."""
    sizes = Pose.of_boxes(boxes).size[:, None]
    wide = boxes + CONTEXT * sizes * np.array([-1, -1, 1, 1])
    areas = ((wide[:, 2:] - wide[:, :2]) / sizes).prod(axis=1)  # in squared object sizes
    while (areas * np.minimum(sizes[:, 0], size) ** 2).sum() > budget:
        size *= 0.95
    zoom = np.minimum(size / sizes, 1)
    corner = np.floor(wide[:, :2])
    sides = np.maximum(np.ceil((wide[:, 2:] - corner) * zoom), 2).astype(np.int64)
    ends = np.cumsum(sides.prod(axis=1))
    places = np.empty(len(boxes), CROP)
    places["start"], (places["width"], places["height"]) = ends - sides.prod(axis=1), sides.T
    poses = Pose(1 / zoom[:, 0], to_complex(corner - 0.5 + 0.5 / zoom))
    crops = Crops(np.zeros(ends[-1] + CROP_SPARE_BYTES, np.uint8), places, poses)

    def fill(indices: list[int]) -> None:
        image = Image.fromarray(read_grey(sources[indices[0]]))
        for i in indices:
            crops.image(i)[:] = _shrink(image, corner[i], sides[i], zoom[i, 0])

    parallel_map(fill, by_image(sources), threads)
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

"""Images in which every object is marked, so that the rest of each is background."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from lbf.cached import cached_property
from lbf.cores import parallel_map
from lbf.formats.dataset import Dataset, by_image
from lbf.formats.images import read_grey
from lbf.geometry.boxes import area, bounds, intersection
from lbf.geometry.similarity import Pose
from lbf.native.images import ImageRefs
from lbf.training.data.extras import Extras

# Scenes share half a gigabyte, but each keeps a small photo's pixels: at most 1.2 GB in all.
_MOST_SCENES, _MOST_LABELLED, _BUDGET_BYTES, _LEAST_PIXELS = 3000, 600, 5e8, 4e5
_OVERLAP = 0.22  # of the larger box: from about half a size away, a window shows no object


@dataclass(frozen=True, eq=False)
class Scene:
    """pixels: (H, W) uint8. boxes: (N, 4), its objects."""

    pixels: np.ndarray
    boxes: np.ndarray

    @cached_property
    def image(self) -> ImageRefs:
        return ImageRefs.of(self.pixels)

    def flips(self) -> list["Scene"]:
        """The scene and its mirror image, each also upside down. They share its pixels."""
        height, width = self.pixels.shape
        xs, ys = self.boxes[:, 0::2], self.boxes[:, 1::2]
        return [
            Scene(self.pixels[::down, ::across], np.stack([x, y], axis=-1).reshape(-1, 4))
            for down, y in ((1, ys), (-1, height - 1 - ys[:, ::-1]))
            for across, x in ((1, xs), (-1, width - 1 - xs[:, ::-1]))
        ]

    def is_background(self, poses: Pose) -> np.ndarray:
        """Whether square windows at `poses` (N,) show none of the objects.

        A window that is much smaller or larger than an object does not show it.
        """
        x, y, half = poses.origin.real, poses.origin.imag, poses.size / 2
        windows = np.column_stack([x - half, y - half, x + half, y + half])
        larger = np.maximum(area(windows)[:, None], area(self.boxes))
        return (intersection(windows, self.boxes) < _OVERLAP * larger).all(axis=1)


def load_scenes(
    data: Dataset, learns: np.ndarray, extras: Extras, threads: int | None
) -> list[Scene]:
    """An even choice of the extras' scenes and backgrounds, or else of the data's images.

    Of those, only the ones count that show a sample which is to be learned, by `learns` (N,).
    """
    marked: list[tuple[Path | np.ndarray, np.ndarray]]
    marked = [(each.source, np.concatenate([each.boxes, each.ignored])) for each in extras.scenes]
    marked += [(path, np.empty((0, 4))) for path in extras.backgrounds]
    if not marked:
        boxes, groups = bounds(data.points), by_image(sample.source for sample in data)
        groups = [group for group in groups if learns[group].any()]
        groups = groups[:: len(groups) // _MOST_LABELLED + 1]
        marked = [(data[group[0]].source, boxes[group]) for group in groups]
    marked = marked[:: len(marked) // _MOST_SCENES + 1]
    most_pixels = max(_BUDGET_BYTES / len(marked), _LEAST_PIXELS)

    def load(pair: tuple[Path | np.ndarray, np.ndarray]) -> Scene:
        source, boxes = pair
        image = Image.fromarray(read_grey(source))
        zoom = min(np.sqrt(most_pixels / (image.width * image.height)), 1)
        size = max(round(image.width * zoom), 1), max(round(image.height * zoom), 1)
        return Scene(np.asarray(image.resize(size, Image.Resampling.HAMMING)), boxes * zoom)

    # What surrounds the objects is the likeliest to fool a search, so it counts several times.
    scenes = parallel_map(load, marked, threads)
    return [each for scene in scenes for each in (scene.flips() if len(scene.boxes) else [scene])]

"""Images in which every object is marked, so that the rest of each is background."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from lbf.cores import spread
from lbf.formats.images import read_grey
from lbf.geometry.boxes import area, intersection
from lbf.model.jobs import fill_job, new_jobs

_BUDGET = 5e8  # bytes for all scenes
_MOST = 2500


@dataclass(frozen=True, eq=False)
class Scene:
    """image: (H, W) uint8. boxes: (N, 4), its objects. job: the image, for the kernels."""

    image: np.ndarray
    boxes: np.ndarray
    job: np.ndarray

    @classmethod
    def of(cls, image: np.ndarray, boxes: np.ndarray) -> "Scene":
        job = new_jobs(1)
        return cls(fill_job(job, 0, image), boxes, job)

    def variants(self) -> list["Scene"]:
        """The scene and its mirror image, each also upside down. They share its pixels."""
        height, width = self.image.shape
        xs, ys = self.boxes[:, 0::2], self.boxes[:, 1::2]
        return [
            Scene.of(self.image[::down, ::across], np.stack([x, y], axis=-1).reshape(-1, 4))
            for down, y in ((1, ys), (-1, height - 1 - ys[:, ::-1]))
            for across, x in ((1, xs), (-1, width - 1 - xs[:, ::-1]))
        ]

    def is_background(self, a: np.ndarray, t: np.ndarray) -> np.ndarray:
        """Whether square windows with the poses a and t, each (N,), show none of the objects.

        A window that is much smaller or larger than an object does not show it.
        """
        half = abs(a) / 2
        windows = np.column_stack([t.real - half, t.imag - half, t.real + half, t.imag + half])
        larger = np.maximum(area(windows)[:, None], area(self.boxes))
        return (intersection(windows, self.boxes) < 0.22 * larger).all(axis=1)


def load_scenes(
    marked: Sequence[tuple[Path | np.ndarray, np.ndarray]], threads: int | None
) -> list[Scene]:
    """Read an even choice of (image, boxes) pairs, shrunk where they would not fit in memory."""
    chosen = marked[:: len(marked) // _MOST + 1]

    def load(pair: tuple[Path | np.ndarray, np.ndarray]) -> Scene:
        image = Image.fromarray(read_grey(pair[0]))
        pixels = max(_BUDGET / len(chosen), 7e5 if len(chosen) < 2000 else 0)
        zoom = min(np.sqrt(pixels / (image.width * image.height)), 1)
        size = max(round(image.width * zoom), 1), max(round(image.height * zoom), 1)
        return Scene.of(np.asarray(image.resize(size, Image.Resampling.HAMMING)), pair[1] * zoom)

    return spread(load, chosen, threads)

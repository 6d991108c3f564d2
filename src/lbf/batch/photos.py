"""Landmarks for many photos."""

import os
from collections.abc import Generator, Iterable
from dataclasses import dataclass, field
from itertools import count, takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from lbf.batch.inputs import CROP, DRAWING, PathName, Photos, relocated
from lbf.batch.pools import map_on_cluster, map_on_threads
from lbf.errors import InputError
from lbf.formats.atomic import check_folder, replacing
from lbf.formats.images import read_image
from lbf.geometry.boxes import Box
from lbf.model.shape import Shape

if TYPE_CHECKING:
    from lbf.model.model import Model

_JPEG_SIDE = 65_500  # pixels: libjpeg's limit


@dataclass(frozen=True)
class Result:
    """One photo's shapes, best first, and the pictures that were saved of it.

    error: why it could not be read, or one of its pictures not be saved.
    """

    path: Path
    shapes: list[Shape]
    error: str | None = None
    pictures: tuple[Path, ...] = ()


@dataclass(frozen=True)
class Job:
    """What to do with each photo. It pickles, and threads can share it.

    root: the folder whose structure `draw` and `crops` mirror.
    search: keyword arguments for `model.find`, which is used if there is no `box`.
    """

    model: "Model"
    root: Path | None
    box: Box | None = None
    search: dict[str, Any] = field(default_factory=dict)
    draw: Path | None = None
    crops: Path | None = None
    crop_size: int | None = None
    framing: str | None = None
    cwd: Path = field(default_factory=Path.cwd)  # a cluster's workers have their own

    def settings(self) -> dict[str, object]:
        """All that the results depend on, beside the photos."""
        pictures = {"draw": self.draw, "crops": self.crops}
        folders = {name: (self.root, self.cwd / path) for name, path in pictures.items() if path}
        fit = {"model": self.model.fingerprint, "box": self.box}
        crop = {"crop_size": self.crop_size, "framing": self.framing}
        return fit | crop | self.search | folders

    def run(
        self, photos: Iterable[Path], workers: int | None = None, scheduler: str | None = None
    ) -> Generator[Result]:
        for folder in filter(None, (self.draw, self.crops)):
            check_folder(folder)
        if scheduler:
            return map_on_cluster(self, photos, scheduler, _fatal)
        return map_on_threads(self, photos, workers)

    def __call__(self, photo: Path) -> Result:
        """What is wrong with this photo is in the result. Wrong options raise InputError."""
        try:
            return self._process(photo)
        except MemoryError:
            return Result(photo, [], f"{photo}: out of memory")

    def _process(self, photo: Path) -> Result:
        try:
            # The fit always sees the grey decoding, so asking for pictures never moves a point.
            grey = read_image(self.cwd / photo, grey=True)
            colour = read_image(self.cwd / photo) if self.draw or self.crops else grey
        except InputError as error:
            return Result(photo, [], str(error).replace(str(self.cwd / photo), str(photo), 1))
        if self.box is None:
            shapes = self.model.find(grey, **self.search)
        else:
            shapes = [self.model.align(grey, self.box)]
        size, cropped = self.crop_size, shapes if self.crops else []
        crops = [
            self.model.crop(colour, shape, size=size, framing=self.framing) for shape in cropped
        ]
        try:
            saved = self._save_crops(photo, crops, self.crops) if self.crops else []
            saved += [self._save_drawing(photo, colour, shapes, self.draw)] if self.draw else []
        except (InputError, OSError) as error:
            cause = getattr(error, "strerror", None) or error
            return Result(photo, shapes, f"{photo}: its picture was not saved: {cause}")
        return Result(photo, shapes, pictures=tuple(saved))

    def _save_drawing(
        self, photo: Path, image: np.ndarray, shapes: list[Shape], folder: Path
    ) -> Path:
        from lbf.drawing.overlay import draw

        if max(image.shape) > _JPEG_SIDE:
            raise InputError(f"a JPEG's sides are at most {_JPEG_SIDE:,} pixels")
        path = relocated(self.cwd / photo, self.root, folder, DRAWING)
        with replacing(self.cwd / path) as scratch:
            draw(image, shapes, self.model.layout).save(scratch, quality=92, subsampling=0)
        return path

    def _save_crops(self, photo: Path, crops: list[np.ndarray], folder: Path) -> list[Path]:
        paths = (relocated(self.cwd / photo, self.root, folder, CROP.format(n)) for n in count())
        saved = []
        for crop, path in zip(crops, paths, strict=False):
            with replacing(self.cwd / path) as scratch:
                Image.fromarray(crop).save(scratch, compress_level=1)
            saved.append(path)
        for stale in takewhile(os.path.exists, (self.cwd / path for path in paths)):
            stale.unlink()  # from an earlier run that found more
        return saved


def _fatal(photo: Path) -> Result:
    return Result(photo, [], f"{photo}: workers died on it, perhaps for lack of memory")


def predict(
    model: "Model",
    paths: PathName | Iterable[PathName],
    *,
    box: Box | None = None,
    draw: PathName | None = None,
    crops: PathName | None = None,
    crop_size: int | None = None,
    framing: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    **search: Any,
) -> Generator[Result]:
    """Yield a Result for each photo in `paths`, which are files and folders, in their order.

    box: fit in this box on every photo. Without it, `model.find(image, **search)` is called.
    draw, crops: folders for the drawn photos, and for each shape's aligned crop.
    crop_size, framing: the `size` and `framing` of `model.crop`.
    workers: the number of threads; by default, one for each core.
    scheduler: the address of a Dask cluster to run on, whose workers see the same files.
    """
    photos = Photos(paths)
    drawn, cropped = (None if folder is None else Path(folder) for folder in (draw, crops))
    job = Job(model, photos.root, box, search, drawn, cropped, crop_size, framing)
    return job.run(photos, workers, scheduler)

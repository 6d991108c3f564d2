"""Landmarks for many photos."""

from collections.abc import Generator, Iterable
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from lbf.batch.inputs import CROP, DRAWING, PathName, Photos, relocated
from lbf.batch.pools import map_on_cluster, map_on_threads
from lbf.errors import InputError
from lbf.formats.images import read_image
from lbf.geometry.boxes import Box
from lbf.model.shape import Shape

if TYPE_CHECKING:
    from lbf.model.model import Model


@dataclass(frozen=True)
class Result:
    """One photo's shapes, best first. If it could not be read, `error` says why."""

    path: Path
    shapes: list[Shape]
    error: str | None = None


@dataclass(frozen=True)
class Job:
    """What to do with each photo. It pickles, and threads can share it.

    root: the folder whose structure `draw` and `crops` mirror.
    search: keyword arguments for `model.find`, which is used if there is no `box`.
    """

    model: "Model"
    root: Path
    box: Box | None = None
    search: dict[str, Any] = field(default_factory=dict)
    draw: Path | None = None
    crops: Path | None = None
    crop_size: int = 150
    cwd: Path = field(default_factory=Path.cwd)  # a cluster's workers have their own

    def settings(self) -> dict[str, object]:
        """All that the results depend on, beside the photos."""
        pictures = {"draw": self.draw, "crops": self.crops}
        folders = {name: (self.root, self.cwd / path) for name, path in pictures.items() if path}
        fit = {"model": self.model.fingerprint, "box": self.box, "crop_size": self.crop_size}
        return fit | self.search | folders

    def run(
        self, photos: Iterable[Path], workers: int | None = None, scheduler: str | None = None
    ) -> Generator[Result]:
        if scheduler:
            return map_on_cluster(self, photos, scheduler)
        return map_on_threads(self, photos, workers)

    def __call__(self, photo: Path) -> Result:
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
        if self.draw:
            from lbf.drawing.overlay import draw

            picture = draw(colour, shapes, self.model.layout)
            picture.save(self._place(photo, self.draw, DRAWING), quality=92, subsampling=0)
        if self.crops:
            self._save_crops(photo, colour, shapes, self.crops)
        return Result(photo, shapes)

    def _save_crops(
        self, photo: Path, image: np.ndarray, shapes: list[Shape], folder: Path
    ) -> None:
        for number in count():
            path = self._place(photo, folder, CROP.format(number))
            if number < len(shapes):
                crop = self.model.crop(image, shapes[number], size=self.crop_size)
                Image.fromarray(crop).save(path, compress_level=1)
            elif path.exists():
                path.unlink()  # from an earlier run that found more
            else:
                break

    def _place(self, photo: Path, folder: Path, ending: str) -> Path:
        path = relocated(self.cwd / photo, self.root, self.cwd / folder, ending)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


def predict(
    model: "Model",
    paths: PathName | Iterable[PathName],
    *,
    box: Box | None = None,
    draw: PathName | None = None,
    crops: PathName | None = None,
    crop_size: int = 150,
    workers: int | None = None,
    scheduler: str | None = None,
    **search: Any,
) -> Generator[Result]:
    """Yield a Result for each photo in `paths`, which are files and folders, in their order.

    box: fit in this box on every photo. Without it, `model.find(image, **search)` is called.
    draw, crops: folders for the drawn photos, and for each shape's aligned crop.
    workers: the number of threads; by default, one for each core.
    scheduler: the address of a Dask cluster to run on, whose workers see the same files.
    """
    photos = Photos(paths)
    drawn, cropped = (None if folder is None else Path(folder) for folder in (draw, crops))
    job = Job(model, photos.root, box, search, drawn, cropped, crop_size)
    return job.run(photos, workers, scheduler)

"""What every writer is given, and how its files reach the disk."""

import os
import shutil
import tempfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import TextIO

import numpy as np

from lbf.errors import InputError
from lbf.formats.atomic import replacing
from lbf.formats.dataset import Sample
from lbf.geometry.boxes import bounds
from lbf.geometry.layout import Layout


@dataclass
class Output:
    """One run of a writer.

    photos: each image's real path and its objects, perhaps none. It can be read only once.
    fields: "box", and the keys of `extra`, that samples may have.
    losses: counts of what the format could not hold, by description.
    """

    path: Path
    layout: Layout
    photos: Iterator[tuple[Path, list[Sample]]]
    fields: list[str]
    losses: Counter[str] = field(default_factory=Counter)

    def name(self, image: Path) -> str:
        """The image's path, as seen from the output file."""
        try:
            return Path(os.path.relpath(image, self.path.parent.resolve())).as_posix()
        except ValueError:  # on another drive
            return image.as_posix()

    @contextmanager
    def file(self) -> Iterator[TextIO]:
        """The output as a text file, which appears once it is whole."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with (
            replacing(self.path) as scratch,
            scratch.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file,
        ):
            yield file

    @contextmanager
    def folder(self) -> Iterator[Path]:
        """A scratch folder, whose files move into the output folder once all are written."""
        is_new = not self.path.exists()
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            with tempfile.TemporaryDirectory(".part", ".", self.path) as scratch:
                yield Path(scratch)
                _move(Path(scratch), self.path)
        except BaseException:
            if is_new:
                with suppress(OSError):
                    self.path.rmdir()
            raise


def box_or_bounds(sample: Sample) -> np.ndarray:
    """A box for the formats that must have one."""
    return np.array(sample.box or bounds(sample.points), np.float64)


def score_of(sample: Sample) -> float | None:
    """A prediction's score, for the formats that hold it as a number."""
    with suppress(KeyError, ValueError):
        if np.isfinite(score := float(sample.extra["score"])):
            return score
    return None


def link_image(image: Path, folder: Path, is_taken: Callable[[str], bool]) -> str:
    """Link or copy an image into `folder` under a stem that is not taken, and return the stem."""
    if not image.is_file():
        raise InputError(f"{image}: no such image, and this format needs it beside its labels")
    stem = plain = image.stem.lstrip(".") or "image"
    salts = count()
    while is_taken(stem):
        stem = f"{plain}-{zlib.crc32(os.fsencode(image), next(salts)):08x}"
    link = folder / (stem + image.suffix)
    try:
        link.symlink_to(image)
    except FileExistsError:
        raise
    except OSError:  # Windows, or a file system without links
        shutil.copyfile(image, link)
    return stem


def _move(source: Path, target: Path) -> None:
    for entry in source.iterdir():
        goal = target / entry.name
        if not os.path.lexists(goal):
            entry.rename(goal)
        elif entry.is_dir() and goal.is_dir():
            _move(entry, goal)
        else:
            raise InputError(f"{goal} exists, and is not overwritten")

"""What every writer is given, and how its files reach the disk."""

import filecmp
import logging
import os
import re
import shutil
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
from lbf.formats import embedded
from lbf.formats.atomic import beside, replacing
from lbf.formats.dataset import Sample
from lbf.geometry.boxes import bounds
from lbf.geometry.layout import Layout

# Control characters, and the surrogates that stand for a name's bytes that are not UTF-8.
NOT_TEXT = r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]"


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

    def relative(self, path: Path) -> str:
        """The path as seen from the output file."""
        try:
            return Path(os.path.relpath(path, self.path.parent.resolve())).as_posix()
        except ValueError:  # on another drive
            return path.as_posix()

    def lasting(self, image: Path, unfit: str = NOT_TEXT) -> Path:
        """The image, or a copy in a folder beside the output if the file cannot name the image.

        That is so if it was embedded in its labels, or if the pattern `unfit` is in its path.
        """
        if not embedded.is_extracted(image) and not re.search(unfit, self.relative(image)):
            return image
        folder = beside(self.path.parent.resolve() / re.sub(unfit, "_", self.path.stem), "-images")

        def copy(stem: str) -> Path:
            return folder / re.sub(unfit, "_", stem + image.suffix)

        stem = free_stem(image, lambda s: copy(s).exists() and not filecmp.cmp(copy(s), image))
        if not folder.exists():
            logging.getLogger("lbf").warning(
                "Images that %s cannot name are copied to %s.", self.path, folder
            )
        with replacing(copy(stem)) as scratch:
            shutil.copyfile(image, scratch)
        return copy(stem)

    def name(self, image: Path, unfit: str = NOT_TEXT) -> str:
        """What the output file calls the image."""
        return self.relative(self.lasting(image, unfit))

    @contextmanager
    def file(self) -> Iterator[TextIO]:
        """The output as a text file, which appears once it is whole."""
        with (
            replacing(self.path) as scratch,
            scratch.open("w", encoding="utf-8", newline="") as file,
        ):
            yield file


def box_or_bounds(sample: Sample) -> np.ndarray:
    """A box for the formats that must have one."""
    return np.array(sample.box or bounds(sample.points), np.float64)


def score_of(sample: Sample) -> float | None:
    """A prediction's score, for the formats that hold it as a number."""
    with suppress(KeyError, ValueError):
        if np.isfinite(score := float(sample.extra["score"])):
            return score
    return None


def free_stem(image: Path, is_taken: Callable[[str], bool]) -> str:
    """A stem for a copy of the image: its own, with a hash added if that is taken."""
    if not image.is_file():
        raise InputError(f"{image}: no such image, and this format needs it beside its labels")
    stem = plain = image.stem.lstrip(".") or "image"
    salts = count()
    while is_taken(stem):
        stem = f"{plain}-{zlib.crc32(os.fsencode(image), next(salts)):08x}"
    return stem

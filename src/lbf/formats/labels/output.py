"""What every writer is given, and how its files reach the disk."""

import filecmp
import logging
import os
import re
import shutil
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from lbf.errors import InputError
from lbf.formats import embedded
from lbf.formats.atomic import beside, replacing
from lbf.formats.dataset import Sample
from lbf.formats.images import IMAGE_SUFFIXES, read_header
from lbf.geometry.boxes import bounds
from lbf.geometry.layout import Layout

# Control characters, and the surrogates that stand for a name's bytes that are not UTF-8.
_NOT_TEXT = r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]"
# Readers also take a backslash for Windows' separator, and strip spaces and quotes from a name.
UNFIT_IN_PATH = rf'{_NOT_TEXT}|\\|^[\s"]|[\s"]$'
# Of the 255 bytes of a name, this leaves room for a hash, an object's number and a suffix.
MAX_STEM_BYTES = 230


@dataclass
class Output:
    """One run of a writer.

    photos: each image's real path and its objects, perhaps none. It can be read only once.
    fields: "box", and the keys of `extra`, that samples may have.
    has_visible: whether samples may have `visible`.
    losses: counts of what the format could not hold, by description.
    label: what the objects are called, in the formats that name them.
    """

    path: Path
    layout: Layout
    photos: Iterator[tuple[Path, list[Sample]]]
    fields: list[str]
    has_visible: bool = False
    losses: Counter[str] = field(default_factory=Counter)
    label: str = "object"

    def label_of(self, sample: Sample) -> str:
        return sample.extra.get("class") or self.label

    def relative(self, path: Path) -> str:
        """The path as seen from the output file."""
        try:
            return Path(os.path.relpath(path, self.path.parent.resolve())).as_posix()
        except ValueError:  # on another drive
            return path.as_posix()

    def nameable(self, image: Path, unfit: str = UNFIT_IN_PATH) -> Path:
        """The image, or a copy in a folder beside the output if the file cannot name the image.

        That is so if it was embedded in its labels, or if the pattern `unfit` is in its path.
        """
        if not embedded.is_extracted(image) and not re.search(unfit, self.relative(image)):
            return image
        folder = beside(self.path.parent.resolve() / re.sub(unfit, "_", self.path.stem), "-images")
        if not folder.exists():
            logging.getLogger("lbf").warning(
                "Images that %s cannot name are copied to %s.", self.path, folder
            )

        def fitted(name: Path) -> Path:
            return folder / re.sub(unfit, "_", str(name))

        def is_taken(name: Path) -> bool:
            return fitted(name).exists() and not filecmp.cmp(fitted(name), image)

        copy = fitted(free_name(image, is_taken))
        with replacing(copy) as scratch:
            shutil.copyfile(image, scratch)
        return copy

    def name(self, image: Path, unfit: str = UNFIT_IN_PATH) -> str:
        """What the output file calls the image."""
        return self.relative(self.nameable(image, unfit))

    @contextmanager
    def file(self) -> Iterator[TextIO]:
        """The output as a text file, which appears once it is whole."""
        with (
            replacing(self.path) as scratch,
            scratch.open("w", encoding="utf-8", newline="") as file,
        ):
            yield file


class CommonFolder:
    """The innermost folder that holds all images so far.

    Datumaro refuses a name with "..", and CVAT needs it to be the end of the name that it knows.
    So in their formats names count from this folder.
    """

    def __init__(self) -> None:
        self._folders: set[str] = set()  # two of them, if the images are on several drives

    def add(self, image: Path) -> None:
        folders = {*self._folders, str(image.parent)}
        try:
            self._folders = {os.path.commonpath(list(folders))}
        except ValueError:
            self._folders = {min(folders), max(folders)}

    @property
    def path(self) -> Path | None:
        return Path(*self._folders) if len(self._folders) == 1 else None

    def name(self, image: Path) -> str:
        return (image.relative_to(self.path) if self.path else image).as_posix()


def can_label_in_place(image: Path, root: Path) -> bool:
    """Whether a label file fits beside the image, where reading `root` would find them both."""
    return (
        image.is_relative_to(root)
        and not any(part.startswith(".") for part in image.relative_to(root).parts)
        and image.suffix.lower() in IMAGE_SUFFIXES
        and len(os.fsencode(image.stem)) <= MAX_STEM_BYTES
        and not embedded.is_extracted(image)
    )


def fit_name(name: str) -> str:
    """A file's name without the characters that would not read back."""
    return re.sub(UNFIT_IN_PATH, "_", name)


def box_or_bounds(sample: Sample) -> np.ndarray:
    """A box for the formats that must have one."""
    return np.array(sample.box or bounds(sample.points), np.float64)


def score_of(sample: Sample) -> float | None:
    """A prediction's score, for the formats that hold it as a number."""
    with suppress(KeyError, ValueError):
        if np.isfinite(score := float(sample.extra["score"])):
            return score
    return None


def rounded(values: np.ndarray | Sequence[float]) -> Any:
    """Nested lists of floats that print short, to a thousandth of a pixel."""
    return (np.asarray(values, np.float64).round(3) + 0.0).tolist()


def one_line(text: str) -> str:
    """The text, for a format that cannot hold control characters."""
    if re.search(_NOT_TEXT, text):
        raise InputError(f"{text!r} has a control character, which this format cannot hold")
    return text


def free_name(image: Path, is_taken: Callable[[Path], bool]) -> Path:
    """A name for a copy of the image: its own, with a hash added if that is taken."""
    if not image.is_file():
        raise InputError(f"{image}: no such image, and this format needs it beside its labels")
    stem = os.fsencode(image.stem)[:MAX_STEM_BYTES].decode(errors="ignore").lstrip(".") or "image"
    suffix = image.suffix if image.suffix.lower() in IMAGE_SUFFIXES else read_header(image).suffix
    name, salts = Path(stem + suffix), count()
    while is_taken(name):
        name = Path(f"{stem}-{zlib.crc32(os.fsencode(image), next(salts)):08x}{suffix}")
    return name

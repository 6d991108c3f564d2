"""What every reader is given, and what it yields."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

import numpy as np

from lbf.errors import InputError
from lbf.formats.listing import list_files
from lbf.formats.parsing.text import blaming
from lbf.geometry.layout import Layout

MAX_BAD_ENTRIES = 100_000  # a file with more is junk, and is not read to its end


@dataclass(slots=True)
class Entry:
    """One object as its file states it, before it is checked and becomes a Sample.

    image: the name in the file or, if `is_located`, the image's path.
    names: each point's name, where these can differ from entry to entry. Else see `layout`.
    class_name: the kind of object; empty if the file does not say.
    image_size: the width and height that the file states for the image.
    flags: (L,) as `formats.visibility` has them, if the format has any.
    folder: the one that `image` counts from, if that is not the data set's own.
    ignores_exif: the coordinates are of the pixels as they are stored, not as they are shown.
    """

    image: Path
    place: str
    points: np.ndarray
    box: Sequence[float] | None = None
    layout: Layout | None = None
    names: Sequence[str] = ()
    class_name: str = ""
    image_size: tuple[int, int] | None = None
    extra: dict[str, str] = field(default_factory=dict)
    flags: np.ndarray | None = None
    is_located: bool = False
    folder: Path | None = None
    ignores_exif: bool = False


@dataclass
class Reading:
    """One run of a reader.

    images: the folder of the images, if the user named one.
    curves: whether a TPS file's curves become landmarks.
    files: the annotation files that were read.
    bad: a message for each entry that cannot be used.
    """

    images: Path | None = None
    curves: bool = True
    files: list[Path] = field(default_factory=list)
    bad: list[str] = field(default_factory=list)

    @contextmanager
    def entry(self, place: object) -> Iterator[None]:
        """Note an error in the block as that of one bad entry, and go on after the block."""
        try:
            with blaming(place):
                yield
        except InputError as error:
            self.reject(str(error))

    def label_files(self, path: Path, suffixes: frozenset[str]) -> Iterator[Path]:
        """The file `path`, or those in that folder. One that cannot be searched is a bad entry."""
        for file in list_files(path, suffixes, self.reject) if path.is_dir() else [path]:
            self.files.append(file)
            yield file

    def reject(self, message: str) -> None:
        self.bad.append(message)
        if len(self.bad) > MAX_BAD_ENTRIES:
            raise InputError(f"{self.bad[0]} (over the limit of {MAX_BAD_ENTRIES:,} bad entries)")


def refuse(bad: Sequence[str], advice: str = "") -> NoReturn:
    """Raise an error that shows the messages of the first few bad entries."""
    more = [f"and {len(bad) - 5:,} more"] if len(bad) > 5 else []
    raise InputError("\n".join([*bad[:5], *more, advice]).strip())


def stated_size(width: object, height: object) -> tuple[int, int] | None:
    """An image's size as a file gives it. Tools that do not know it write nothing, 0 or -1."""
    sides = [float(str(side or 0)) for side in (width, height)]
    return (round(sides[0]), round(sides[1])) if all(side > 0 for side in sides) else None

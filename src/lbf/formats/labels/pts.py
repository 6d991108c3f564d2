"""One .pts file for each object, beside its image, counting pixels from 1 (300-W, Menpo)."""

import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from lbf.errors import InputError
from lbf.formats import embedded
from lbf.formats.atomic import adding
from lbf.formats.labels.output import Output, can_label_in_place, free_name, rounded
from lbf.formats.listing import list_files
from lbf.formats.parsing.entries import Entry, Reading, stated_size
from lbf.formats.parsing.paths import ImageIndex
from lbf.formats.parsing.text import point, read_text

SUFFIXES = frozenset({".pts"})
MAX_BYTES = 10**6  # 100 for each of 10,000 landmarks


def read(path: Path, reading: Reading) -> Iterator[Entry]:
    root, index = path if path.is_dir() else path.parent, ImageIndex()
    for file in reading.label_files(path, SUFFIXES):
        folder = (reading.images or root) / file.parent.relative_to(root)
        with reading.entry(file):
            image = index.find(folder / file.stem) or index.find(
                folder / re.sub(r"_\d+$", "", file.stem)
            )
            yield _entry(file, image or folder / f"{file.stem}.jpg")


def _entry(file: Path, image: Path) -> Entry:
    head, _, rest = read_text(file, limit=MAX_BYTES).partition("{")
    body, closed, tail = rest.partition("}")
    if not closed or re.search(r"\d", tail):
        raise InputError(f"{file}: expected one list of points between {{ and }}")
    lines = enumerate(body.split("\n"), head.count("\n") + 1)
    points = [point(line, f"{file}, line {number}") for number, line in lines if line.strip()]
    stated = dict(re.findall(r"\b(\w+)\s*:\s*0*(\d+)", head.lower()))
    if (count := stated.get("n_points")) not in (None, str(len(points))):
        raise ValueError(f"n_points is {count:.20}, but it has {len(points)} points")
    size = stated_size(stated.get("image_size_x"), stated.get("image_size_y"))
    from_zero = np.reshape(points, (-1, 2)) - 1
    return Entry(image, str(file), from_zero, image_size=size, is_located=True)


def write(output: Output) -> None:
    root = output.path.resolve()
    index = ImageIndex()
    with adding(output.path) as scratch:
        if old := next(list_files(output.path, SUFFIXES), None):
            raise InputError(f"{old} exists, and labels are not overwritten; choose another folder")
        for image, samples in output.photos:
            if not samples:
                continue
            tails = [f"_{n}" for n in range(1, len(samples) + 1)] if samples[1:] else [""]
            stem = _place(image, tails, root, scratch, index)
            for tail, sample in zip(tails, samples, strict=True):
                lines = "".join(f"{x} {y}\n" for x, y in rounded(sample.points + np.float64(1)))
                with Path(f"{stem}{tail}.pts").open("x", encoding="ascii") as file:
                    file.write(f"version: 1\nn_points: {len(sample.points)}\n{{\n{lines}}}\n")


def _place(image: Path, tails: list[str], root: Path, scratch: Path, index: ImageIndex) -> Path:
    """The start of the names of an image's .pts files, such that they lead to no other image."""
    if can_label_in_place(image, root):
        folder = scratch / image.parent.relative_to(root)
        folder.mkdir(parents=True, exist_ok=True)
        named = {m for t in ("", *tails) for m in index.matches(image.with_name(image.stem + t))}
        return folder / (image.stem if named <= {image} else image.name)

    def is_taken(name: Path) -> bool:
        stem = name.stem
        stems = [stem + tail for tail in ("", *tails)]
        labelled = any((scratch / f"{s}{t}.pts").exists() for s in stems for t in ("", "_1"))
        shadows = index.matches(root / re.sub(r"_\d+$", "", stem))
        return labelled or bool(shadows) or any(index.matches(root / s) for s in stems)

    link = scratch / free_name(image, is_taken)
    if not embedded.is_extracted(image):
        with suppress(OSError):  # Windows, or a file system without links
            link.symlink_to(image)
    if not link.exists():
        shutil.copyfile(image, link)
    return link.with_suffix("")

"""One .pts file for each object, beside its image, counting pixels from 1 (300-W, Menpo)."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from lbf.errors import InputError
from lbf.formats.dataset import Sample
from lbf.formats.labels.output import Output, link_image
from lbf.formats.listing import list_files
from lbf.formats.parsing.paths import ImageIndex
from lbf.formats.parsing.text import point, read_text, rounded

SUFFIXES = frozenset({".pts"})


def read(path: Path, images: Path | None) -> Iterator[Sample]:
    root, files = (path, list_files(path, SUFFIXES)) if path.is_dir() else (path.parent, [path])
    index = ImageIndex()
    for file in files:
        folder = images / file.parent.relative_to(root) if images else file.parent
        image = index.find(folder / file.stem) or index.find(
            folder / re.sub(r"_\d+$", "", file.stem)
        )
        yield Sample(image or folder / f"{file.stem}.jpg", _points(file) - 1, origin=str(file))


def _points(file: Path) -> np.ndarray:
    head, _, rest = read_text(file).partition("{")
    body, closed, tail = rest.partition("}")
    if not closed or re.search(r"\d", tail):
        raise InputError(f"{file}: expected one list of points between {{ and }}")
    lines = enumerate(body.split("\n"), head.count("\n") + 1)
    points = [point(line, f"{file}, line {number}") for number, line in lines if line.strip()]
    stated = re.search(r"n_points\s*:\s*0*(\d+)", head, re.IGNORECASE)
    if stated and stated[1] != str(len(points)):
        raise InputError(f"{file}: n_points is {stated[1][:20]}, but it has {len(points)} points")
    return np.reshape(points, (-1, 2))


def write(output: Output) -> None:
    root = output.path.resolve()
    if root.is_dir() and (old := next(list_files(output.path, SUFFIXES), None)):
        raise InputError(f"{old} exists, and labels are not overwritten; choose another folder")
    index = ImageIndex()
    with output.folder() as scratch:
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
    if image.is_relative_to(root):
        folder = scratch / image.parent.relative_to(root)
        folder.mkdir(parents=True, exist_ok=True)
        named = {m for t in ("", *tails) for m in index.matches(image.with_name(image.stem + t))}
        return folder / (image.stem if named <= {image} else image.name)

    def is_taken(stem: str) -> bool:
        stems = [stem + tail for tail in ("", *tails)]
        labelled = any((scratch / f"{s}{t}.pts").exists() for s in stems for t in ("", "_1"))
        shadows = index.matches(root / re.sub(r"_\d+$", "", stem))
        return labelled or bool(shadows) or any(index.matches(root / s) for s in stems)

    return scratch / link_image(image, scratch, is_taken)

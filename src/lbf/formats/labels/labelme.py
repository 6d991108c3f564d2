"""LabelMe: one JSON file for each image."""

from base64 import b64decode
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from lbf.formats import embedded
from lbf.formats.parsing.entries import Entry, Reading, stated_size
from lbf.formats.parsing.grouping import Mark, gather
from lbf.formats.parsing.paths import ImageIndex, real_path, written_path
from lbf.formats.parsing.text import read_json
from lbf.formats.visibility import COVERED, SEEN
from lbf.geometry.boxes import bounds
from lbf.geometry.layout import Layout

SUFFIXES = frozenset({".json"})
_COVERED = ("occluded", "covered", "hidden")  # what users call a point's flag


def read(path: Path, reading: Reading) -> Iterator[Entry]:
    root, index = path if path.is_dir() else path.parent, ImageIndex()
    layouts: dict[tuple[str, ...], Layout] = {}
    for file in reading.label_files(path, SUFFIXES):
        with reading.entry(file):
            document = read_json(file)
            if not isinstance(document, dict) or "shapes" not in document:
                continue
            points, boxes = _marks(document["shapes"])
            if not points:
                continue
            inner = file.parent.relative_to(root)
            name = inner / written_path(document.get("imagePath") or file.stem)
            named = (reading.images or root) / name
            image = _image(file, named, b64decode(document.get("imageData") or ""), index)
            size = stated_size(document.get("imageWidth"), document.get("imageHeight"))
            blank = Entry(
                image or name, str(file), np.empty((0, 2)), image_size=size, is_located=bool(image)
            )
            if isinstance(names := document.get("landmarks"), list):  # in files that lbf wrote
                names = tuple(dict.fromkeys(name for name in names if isinstance(name, str)))
                blank.layout = layouts.setdefault(names, Layout(names)) if names else None
            yield from gather(blank, points, boxes)


def _marks(shapes: list[dict[str, Any]]) -> tuple[list[Mark], list[Mark]]:
    """The points and the boxes."""
    points, boxes = [], []
    for shape in shapes:
        label, group = shape["label"], shape.get("group_id")
        label = "" if label is None else str(label).strip()
        if len(shape["points"]) == 1:
            if not label:
                raise ValueError("a point has no label")
            ((x, y),) = shape["points"]
            flags = shape.get("flags") or {}
            is_covered = any(on and name.lower() in _COVERED for name, on in flags.items())
            points.append(Mark(label, group, (float(x), float(y)), COVERED if is_covered else SEEN))
        elif shape.get("shape_type") == "rectangle":
            boxes.append(Mark(label, group, bounds(np.array(shape["points"], float)).tolist()))
    return points, boxes


def _image(file: Path, named: Path, content: bytes, index: ImageIndex) -> Path | None:
    """The image that `file` labels, or None to go by its imagePath, which leads to `named`.

    Renaming an image and its JSON file leaves imagePath stale, so the image with the JSON file's
    name is a candidate too. `content`, the embedded image, is what LabelMe showed, and decides.
    """
    named = real_path(named) if ".." in named.parts else named
    namesakes = index.matches(named.with_name(file.stem)) + index.matches(file.with_suffix(""))
    if content:
        candidates = [*index.matches(named), *namesakes]
        for image in candidates:
            if image.stat().st_size == len(content) and image.read_bytes() == content:
                return image
        copy = embedded.extract(content, file.stem)
        if same := next((c for c in candidates if embedded.shows_the_same(c, copy)), None):
            copy.unlink()
        return same or copy
    if not namesakes or file.stem.casefold() in (named.stem.casefold(), named.name.casefold()):
        return None
    if index.holds(named):
        raise ValueError(
            f"its imagePath is {named.name}, but it is named after {namesakes[0].name};"
            " mend the one that is wrong"
        )
    return index.find(namesakes[0].with_suffix(""))

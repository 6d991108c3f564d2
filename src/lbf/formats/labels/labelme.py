"""LabelMe: one JSON file for each image."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from lbf.formats.dataset import Sample
from lbf.formats.listing import list_files
from lbf.formats.parsing.naming import Mark, NamedObject, all_names, gather, to_samples
from lbf.formats.parsing.paths import written_path
from lbf.formats.parsing.text import read_json, reading
from lbf.geometry.boxes import bounds

SUFFIXES = frozenset({".json"})


def read(path: Path) -> Iterator[Sample]:
    root, files = (path, list_files(path, SUFFIXES)) if path.is_dir() else (path.parent, [path])
    objects = []
    for file in files:
        document = read_json(file)
        if isinstance(document, dict) and "shapes" in document:
            with reading(file):
                source = file.parent.relative_to(root) / written_path(document["imagePath"])
                objects += _objects(document["shapes"], source, str(file))
    return to_samples(objects, all_names(objects))


def _objects(shapes: list[dict[str, Any]], source: Path, place: str) -> list[NamedObject]:
    points, boxes = [], []
    for shape in shapes:
        label, group = str(shape["label"]).strip(), shape.get("group_id")
        if len(shape["points"]) == 1:
            ((x, y),) = shape["points"]
            points.append(Mark(label, group, (float(x), float(y))))
        elif shape.get("shape_type") == "rectangle":
            boxes.append(Mark(label, group, bounds(np.array(shape["points"], float)).tolist()))
    return gather(source, place, points, boxes)

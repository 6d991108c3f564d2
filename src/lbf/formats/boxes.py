"""Boxes without landmarks, to train and test a detector on."""

import os
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lbf.errors import InputError
from lbf.formats.parsing.entries import Reading, refuse
from lbf.formats.parsing.paths import ImageIndex, locate, written_path
from lbf.formats.parsing.table import Table, column_key
from lbf.formats.parsing.text import blaming, flag

_COLUMNS = ("image", "left", "top", "right", "bottom")


@dataclass(frozen=True, eq=False)
class BoxedImage:
    """An image with its objects' `boxes` (N, 4), and the `ignored` ones (M, 4)."""

    source: Path
    boxes: np.ndarray
    ignored: np.ndarray


def read_boxes(path: str | os.PathLike[str]) -> list[BoxedImage]:
    """Read a CSV file with the columns image, left, top, right, bottom and, if wanted, ignore.

    A row with a blank box stands for an image with no object.
    """
    path, reading, index = Path(path), Reading(), ImageIndex()
    images: dict[Path, tuple[list[np.ndarray], list[np.ndarray]]] = defaultdict(lambda: ([], []))
    with blaming(path):
        wanted = ", ".join(_COLUMNS)
        table = Table(path, lambda row: {*_COLUMNS} <= {*map(column_key, row)}, wanted, reading)
        keys = [column_key(title) for title in table.header]
        for place, cells in table.rows():
            with reading.entry(place):
                row = dict(zip(keys, cells, strict=True))
                lists = images[written_path(row["image"])]
                box = table.numbers([row[side] for side in _COLUMNS[1:]], place)
                if np.isnan(box).all():
                    continue
                ignore = flag(row.get("ignore", "")) > 0
                if not np.isfinite(box).all() or not (ignore or (box[2:] > box[:2]).all()):
                    raise ValueError(f"the box {box.tolist()} is empty or incomplete")
                lists[ignore].append(box)
        if reading.bad:
            refuse(reading.bad)
        if not images:
            raise InputError(f"{path}: no rows below the header")
        found = {n: index.find(at) or at for n, at in locate(images, path, None, index).items()}
    return [
        BoxedImage(found[name], np.reshape(boxes, (-1, 4)), np.reshape(ignored, (-1, 4)))
        for name, (boxes, ignored) in images.items()
    ]

"""DeepLabCut's labels: a CSV file for each video, whose header has three or four rows."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from lbf.errors import InputError
from lbf.formats.parsing.entries import Entry, Reading
from lbf.formats.parsing.paths import written_path
from lbf.formats.parsing.table import Table
from lbf.geometry.layout import Layout

_SCENERY = "single"  # the individual that holds the "unique body parts", which are of no animal
_PROJECT_LEVELS = 4  # the deepest of its files, in training-datasets, lie so far below the project

Parts = dict[str, dict[str, int]]  # by body part, the columns of its "x" and "y"


def find_files(folder: Path) -> list[Path]:
    """The label files of a project, of its labeled-data, or of one video's folder in that."""
    for inner in "", "labeled-data/[!.]*/", "[!.]*/":
        if files := sorted(folder.glob(f"{inner}CollectedData_*.csv")):
            return files
    return []


def read(path: Path, reading: Reading) -> Iterator[Entry]:
    files = find_files(path) if path.is_dir() else [path]
    firsts: dict[Path, Path] = {}
    for file in files:
        if (first := firsts.setdefault(file.parent, file)) != file:
            raise InputError(f"{first} and {file.name} are by two scorers; name one of the files")
    reading.files += files
    for file in files:
        with reading.entry(file):
            yield from _entries(file, reading)


def _entries(file: Path, reading: Reading) -> Iterator[Entry]:
    table = Table(file, lambda row: row[0].lower() == "coords", "coords, x, y", reading)
    animals = _animals(table)
    if len(animals) > 1 and (scenery := animals.pop(_SCENERY, None)):
        message = "Unique body parts belong to no animal, and are left out: %s."
        logging.getLogger("lbf").warning(message, ", ".join(scenery))
    layouts = {animal: Layout(tuple(parts)) for animal, parts in animals.items()}
    path_columns = [title.lower() for title in table.header].index("x")
    folder = None
    for place, row in table.rows():
        with reading.entry(place):
            image = written_path("/".join(filter(None, row[:path_columns])))
            if str(image).isdecimal():
                raise ValueError("the row is of a video's frame; give the CollectedData file")
            folder = folder or _project(file, image)
            for animal, parts in animals.items():
                cells = [row[axes[axis]] for axes in parts.values() for axis in "xy"]
                yield Entry(
                    image,
                    f"{place}, {animal}" if animal else place,
                    np.reshape(table.numbers(cells, place), (-1, 2)),
                    layout=layouts[animal],
                    names=layouts[animal].names,
                    extra={"individual": animal} if animal else {},
                    folder=folder,
                )


def _animals(table: Table) -> dict[str, Parts]:
    """Each individual's columns. A file of one animal has an individual without a name."""
    width = len(table.header)
    levels = {row[0].lower(): _unmerged(row, width) for row in table.above if row}
    if "bodyparts" not in levels:
        raise ValueError("the header has no row of bodyparts")
    animals: dict[str, Parts] = defaultdict(lambda: defaultdict(dict))
    titles = levels.get("individuals", [""] * width), levels["bodyparts"], table.header
    for column, (animal, part, axis) in enumerate(zip(*titles, strict=True)):
        if axis.lower() == "z":
            raise ValueError("it has 3-D points; only 2-D ones can be read")
        is_axis = axis.lower() in ("x", "y")
        if is_axis and animals[animal][part].setdefault(axis.lower(), column) != column:
            raise ValueError(f"the header has two {axis} columns for {part!r}")
    for part in (p for parts in animals.values() for p, axes in parts.items() if len(axes) < 2):
        raise ValueError(f"the header lacks the x or the y of {part!r}")
    if not animals:
        raise ValueError("the header has no x and y")
    return animals


def _unmerged(row: list[str], width: int) -> list[str]:
    """A spreadsheet saves merged cells as blanks, but for the first."""
    cells = (row + [""] * width)[:width]
    for column in range(1, width):
        cells[column] = cells[column] or cells[column - 1]
    return cells


def _project(file: Path, image: Path) -> Path:
    """The folder that names count from or, if the file has left its project, the file's own."""
    above = file.resolve().parents[:_PROJECT_LEVELS]
    return next((folder for folder in above if (folder / image).is_file()), file.parent)

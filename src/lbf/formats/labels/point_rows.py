"""Tables with a row for each point: Fiji's Results, or one like specimen,landmark,x,y."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePath

import numpy as np

from lbf.formats.images import IMAGE_SUFFIXES
from lbf.formats.labels.csv_columns import has_points
from lbf.formats.parsing.entries import Entry, Reading, stated_size
from lbf.formats.parsing.paths import ImageIndex, written_path
from lbf.formats.parsing.table import Table, column_key
from lbf.formats.parsing.text import flag
from lbf.geometry.layout import Layout

# Titles, as `column_key` gives them. Where there are several patterns, the first one found counts.
_POINT = "landmark|lm|point|pt|keypoint|bodypart|part|node|marker"
_AROUND_AXIS = f"({_POINT}|pos|position|coord|coordinate|px|pixels?)?"
_NUMBER = "(name|label|id|number|num|no|nr|index)?"
_IMAGE = "(image|img|photo|picture|file|path)+(name|id)?"
_SPECIMEN = f"(specimen|individual|object|instance|animal|subject|sample|track){_NUMBER}"
_LANDMARK = f"({_POINT}){_NUMBER}"
_FIJI_SUMMARIES = ("Mean", "SD", "Min", "Max")  # the labels of the rows that Summarize adds


@dataclass
class _Columns:
    """Indices into a row, or None for what the table lacks."""

    x: int
    y: int
    image: int | None
    landmark: int | None
    specimen: int | None
    visibility: int | None
    slice: int | None


def is_header(header: list[str]) -> bool:
    keys = [column_key(title) for title in header]
    x, y = _axes(keys)
    if x is None or y is None or keys.count(keys[x]) > 1:
        return False
    # Fiji's FeretX and FeretY are measurements.
    others = [t for i, t in enumerate(header) if i not in (x, y) and not t.startswith("Feret")]
    if has_points(others):
        return False
    is_box = ({"w", "h"} <= {*keys} or {"width", "height"} <= {*keys}) and "bx" not in keys
    return _find(keys, _LANDMARK) is not None or not (is_box or has_points([header[x], header[y]]))


def read(path: Path, reading: Reading) -> Iterator[Entry]:
    """A folder of such tables, as Fiji's users save one for each image."""
    for file in reading.label_files(path, frozenset({".csv"})):
        with reading.entry(file):
            table = Table(file, is_header, "X and Y", reading)
            for entry in entries(table, file, reading):
                entry.folder = file.parent
                yield entry


def entries(table: Table, file: Path, reading: Reading) -> Iterator[Entry]:
    keys = [column_key(title) for title in table.header]
    if not (listed := list(table.rows())):
        return
    columns = _columns(keys, [row for _, row in listed])
    image, specimen = "" if columns.image is not None else _namesake(file, reading), ""
    objects: dict[tuple[str, str], list[tuple[str, list[str], np.ndarray]]] = defaultdict(list)
    for place, row in listed:
        with reading.entry(place):
            # A name that is typed once holds for the rows below it.
            if name := _cell(row, columns.image):
                if name in _FIJI_SUMMARIES and not keys[0]:
                    continue
                if (name := _image_name(name)) != image:
                    image, specimen = name, ""
            specimen = _cell(row, columns.specimen) or specimen
            point = table.numbers([row[columns.x], row[columns.y]], place)
            objects[image, specimen].append((place, row, point))
    table.check_decimal_marks()
    found = []
    for (image, _), members in objects.items():
        places, rows, points = zip(*members, strict=True)
        with reading.entry(places[0]):
            entry = Entry(written_path(image), places[0], np.array(points))
            found.append(_completed(entry, rows, table.header, columns))
    # Names keep the order in which most objects list them, and numbers their own.
    for usual, _ in Counter(tuple(entry.names) for entry in found).most_common(1):
        if not all(map(str.isdecimal, usual)):
            found[0].layout = Layout(tuple(dict.fromkeys(usual)))
    yield from found


def _completed(
    entry: Entry, rows: tuple[list[str], ...], header: list[str], columns: _Columns
) -> Entry:
    """The entry, with what its rows say beside the places."""
    if len({_cell(row, columns.slice) for row in rows}) > 1:
        raise ValueError(f"{entry.image} has points on several slices; only 2-D ones can be read")
    if columns.landmark is not None:
        entry.names = [row[columns.landmark] for row in rows]
        if not all(entry.names):
            raise ValueError("a point of this object has no name")
    if columns.visibility is not None:
        entry.flags = np.array([flag(row[columns.visibility]) for row in rows])
        entry.points[entry.flags <= 0] = np.nan
    taken = columns.x, columns.y, columns.image, columns.landmark, columns.visibility
    for index, title in enumerate(header):
        cells = {row[index] for row in rows} - {""}
        if title and index not in taken and len(cells) == 1:
            entry.extra[title.lower()] = cells.pop()
    stated = {column_key(title): cell for title, cell in entry.extra.items()}
    entry.class_name = stated.get("class") or stated.get("category", "")
    entry.image_size = stated_size(stated.get("imagewidth"), stated.get("imageheight"))
    return entry


def _columns(keys: list[str], rows: list[list[str]]) -> _Columns:
    """The image's column is the one that holds an image's name, or else is titled like it."""
    x, y = _axes(keys)
    assert x is not None and y is not None
    image = next(
        (index for index, cell in enumerate(rows[0]) if _is_image(_image_name(cell))), None
    )
    if image is None:
        image = _find(keys, _IMAGE, _SPECIMEN, "id", "name", "label")
    free = ["" if index == image else key for index, key in enumerate(keys)]
    is_fiji = not keys[0] and "label" in keys  # its other columns are measurements
    landmark = _find(free, _LANDMARK, *() if is_fiji else ("label", "name"))
    # An id can count rows or landmarks. It counts objects if an image has a landmark twice.
    points = {(_cell(row, image), _cell(row, landmark)) for row in rows}
    has_repeats = landmark is not None and len(points) < len(rows) and all(map(all, points))
    return _Columns(
        x,
        y,
        image,
        landmark,
        _find(free, _SPECIMEN, *("id",) * has_repeats),
        _find(free, "v|vis|visible|visibility"),
        _find(free, "slice|z"),
    )


def _axes(keys: list[str]) -> list[int | None]:
    return [_find(keys, axis, _AROUND_AXIS + axis + _AROUND_AXIS) for axis in "xy"]


def _find(keys: list[str], *patterns: str) -> int | None:
    found = (i for pattern in patterns for i, key in enumerate(keys) if re.fullmatch(pattern, key))
    return next(found, None)


def _cell(row: list[str], column: int | None) -> str:
    return "" if column is None else row[column]


def _is_image(name: str) -> bool:
    return PurePath(name).suffix.lower() in IMAGE_SUFFIXES


def _image_name(label: str) -> str:
    """Fiji joins the window's title, the selection's name and the slice's label with colons."""
    parts = re.split(r":(?![\\/])", label)
    return next(filter(_is_image, reversed(parts)), label) if parts[1:] else label


def _namesake(file: Path, reading: Reading) -> str:
    """The image of a table that names none."""
    if not ImageIndex().holds((reading.images or file.parent) / file.stem):
        raise ValueError(
            "no column names the image, and no image is named like the file."
            " In Fiji, tick 'Display label' under Analyze > Set Measurements"
        )
    return file.stem

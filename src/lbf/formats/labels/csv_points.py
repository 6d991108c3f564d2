"""CSV with a header and one object a row. One with a point a row is handed to `point_rows`."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from lbf.errors import InputError
from lbf.formats.labels import point_rows
from lbf.formats.labels.csv_columns import (
    Columns,
    find_columns,
    has_points,
    image_column,
    point_titles,
)
from lbf.formats.labels.output import Output, rounded
from lbf.formats.parsing.entries import Entry, Reading, stated_size
from lbf.formats.parsing.paths import written_path
from lbf.formats.parsing.table import Table, escape, unescape
from lbf.formats.parsing.text import flag
from lbf.formats.visibility import to_flags
from lbf.geometry.layout import Layout


def read(path: Path, reading: Reading) -> Iterator[Entry]:
    wanted = "coordinates such as x0, y0 or nose_x, nose_y or, for a point a row, x, y"
    table = Table(path, lambda row: has_points(row) or point_rows.is_header(row), wanted, reading)
    if point_rows.is_header(table.header):
        return point_rows.entries(table, path, reading)
    return _entries(table, reading)


def _entries(table: Table, reading: Reading) -> Iterator[Entry]:
    columns = find_columns(table.header)
    layout, image = Layout(columns.names), None
    for place, row in table.rows():
        with reading.entry(place):
            points = table.numbers([row[index] for index in columns.points], place).reshape(-1, 2)
            flags = np.full(len(points), np.nan)
            flags[list(columns.visibility)] = [flag(row[at]) for at in columns.visibility.values()]
            points[flags <= 0] = np.nan
            if np.isnan(points).all():
                continue
            box = table.numbers([row[index] for index in columns.box], place)
            if columns.box_has_size:
                box[2:] += box[:2]
            column = image_column(table.header, row, columns.others) if image is None else image
            name = written_path(row[column])
            image = column
            extra = {table.header[i].lower(): row[i] for i in columns.others if i != image}
            yield Entry(
                name,
                place,
                points,
                None if np.isnan(box).all() else box.tolist(),
                layout,
                flags=flags if columns.visibility else None,
                class_name="" if columns.class_name is None else row[columns.class_name],
                image_size=_image_size(row, columns, points),
                extra={title: cell for title, cell in extra.items() if title and cell},
            )


def _image_size(row: list[str], columns: Columns, points: np.ndarray) -> tuple[int, int] | None:
    """A bare width and height may be the specimen's, so they count only if they hold the points."""
    cells = [re.sub(r"[.,]0+$", "", row[index]) for index in columns.image_size]
    size = stated_size(*cells) if cells and all(map(str.isdecimal, cells)) else None
    return None if size and columns.size_is_bare and (points > size).any() else size


def write(output: Output) -> None:
    titles = point_titles(output.layout, "xy") + point_titles(
        output.layout, "v" * output.has_visible
    )
    sides = ["left", "top", "right", "bottom"] if "box" in output.fields else []
    keys = [key for key in output.fields if key not in ("image", "box", "curves")]
    header = [escape(title) for title in ("image", *keys, *sides, *titles)]
    if titles and _names_in(header) != output.layout.names:
        raise InputError(f"{output.path}: these landmark names would not read back from CSV")
    with output.file() as file:
        writer = csv.writer(file)
        writer.writerow(header)
        for image, samples in output.photos:
            name = escape(output.name(image))
            if not samples:
                writer.writerow([name] + [""] * (len(header) - 1))
            for sample in samples:
                extra = [escape(sample.extra.get(key, "")) for key in keys]
                values = rounded(np.append(sample.box or [np.nan] * len(sides), sample.points))
                if output.has_visible:
                    values += to_flags(sample.points, sample.visible).tolist()
                writer.writerow([name, *extra, *("" if v != v else v for v in values)])


def _names_in(header: list[str]) -> tuple[str, ...]:
    with suppress(ValueError):
        return find_columns([unescape(title) for title in header]).names
    return ()

"""CSV with a header and one object a row."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from lbf.errors import InputError
from lbf.formats.dataset import Sample, is_numbered
from lbf.formats.labels.csv_columns import find_columns, has_points, image_column
from lbf.formats.labels.output import Output
from lbf.formats.parsing.paths import written_path
from lbf.formats.parsing.table import Table, escape, unescape
from lbf.formats.parsing.text import reading, rounded
from lbf.geometry.layout import Layout


def read(path: Path) -> Iterator[Sample]:
    table = Table(path, has_points, "coordinates such as x0, y0 or nose_x, nose_y")
    with reading(path):
        columns = find_columns(table.header)
    layout, image = Layout(columns.names), None
    for place, row in table.rows():
        points = table.numbers([row[index] for index in columns.points], place).reshape(-1, 2)
        if np.isnan(points).all():
            continue
        box = table.numbers([row[index] for index in columns.box], place)
        if columns.box_has_size:
            box[2:] += box[:2]
        with reading(place):
            if image is None:
                image = image_column(table.header, row, columns.others)
            source = written_path(row[image])
        extra = {table.header[i].lower(): row[i] for i in columns.others if i != image and row[i]}
        extra.pop("", None)
        yield Sample(source, points, None if np.isnan(box).all() else box, layout, place, extra)


def write(output: Output) -> None:
    style = "{1}{0}" if is_numbered(output.layout) else "{0}_{1}"
    titles = [style.format(name, axis) for name in output.layout.names for axis in "xy"]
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
                writer.writerow([name, *extra, *("" if v != v else v for v in values)])


def _names_in(header: list[str]) -> tuple[str, ...]:
    with suppress(ValueError):
        return find_columns([unescape(title) for title in header]).names
    return ()

"""WFLW's lists: 98 points, a box, six flags and the image on each line."""

from collections.abc import Iterator
from pathlib import Path

from lbf.formats.parsing.entries import Entry, Reading
from lbf.formats.parsing.paths import written_path
from lbf.formats.parsing.text import numbers, read_lines

_FLAGS = ("pose", "expression", "illumination", "make-up", "occlusion", "blur")


def read(path: Path, reading: Reading) -> Iterator[Entry]:
    for place, line in read_lines(path):
        with reading.entry(place):
            *cells, name = line.split(maxsplit=206)
            if len(cells) != 206:
                raise ValueError(f"{len(cells) + 1} fields, but a WFLW line has 207")
            values = numbers(cells, place)
            points, box = values[:196].reshape(-1, 2), values[196:200].tolist()
            flags = dict(zip(_FLAGS, cells[200:], strict=True))
            yield Entry(written_path(name), place, points, box, extra=flags)

"""WFLW's lists: 98 points, a box, six flags and the image on each line."""

from collections.abc import Iterator
from pathlib import Path

from lbf.errors import InputError
from lbf.formats.dataset import Sample
from lbf.formats.parsing.paths import written_path
from lbf.formats.parsing.text import numbers, read_lines, reading

_FLAGS = ("pose", "expression", "illumination", "make-up", "occlusion", "blur")


def read(path: Path) -> Iterator[Sample]:
    for place, line in read_lines(path):
        *cells, name = line.split(maxsplit=206)
        if len(cells) != 206:
            raise InputError(f"{place}: {len(cells) + 1} fields, but a WFLW line has 207")
        values = numbers(cells, place)
        flags = dict(zip(_FLAGS, cells[200:], strict=True))
        with reading(place):
            source = written_path(name)
        yield Sample(source, values[:196].reshape(-1, 2), values[196:200], None, place, flags)

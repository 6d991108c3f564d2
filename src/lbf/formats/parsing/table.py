"""CSV as spreadsheets save it: any usual separator, title rows, empty rows, decimal commas."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from lbf.errors import InputError
from lbf.formats.parsing.text import numbers, read_text

_HEADER_WITHIN = 50  # rows
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d*)?")
_THOUSANDS = re.compile(r"-?[1-9]\d?[.,]\d{3}")


def escape(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unescape(cell: str) -> str:
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def column_key(title: str) -> str:
    """A column's title without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", title.lower())


class Table:
    """The rows below the first one that `is_header` accepts. `wanted` describes that one."""

    def __init__(self, path: Path, is_header: Callable[[list[str]], bool], wanted: str) -> None:
        self._path, self._text = path, read_text(path)
        self._marks: dict[str, str] = {}  # where each decimal mark was first seen
        self._only_thousands, self._has_hundreds = True, False
        headers = []
        for separator in ",;\t|":
            try:
                for line, row in islice(self._split(separator, strict=False), _HEADER_WITHIN):
                    if len(row) > 1 and is_header(titles := [unescape(cell) for cell in row]):
                        headers.append((len(row), separator, line, titles))
                        break
            except InputError:
                continue  # the wrong separator can make a cell too long
        if not headers:
            raise InputError(f"{path}: found no header row with {wanted}")
        _, self._separator, self._header_line, self.header = max(headers)
        while not self.header[-1]:
            self.header.pop()

    def rows(self) -> Iterator[tuple[str, list[str]]]:
        """Each row's place and cells. Empty rows and repeats of the header are left out."""
        width = len(self.header)
        for line, row in self._split(self._separator, strict=True):
            place, cells = f"{self._path}, line {line}", [unescape(cell) for cell in row]
            if line <= self._header_line or not any(cells) or cells[:width] == self.header:
                continue
            if len(cells) < width or any(cells[width:]):
                raise InputError(f"{place}: {len(cells)} cells, but the header has {width}")
            yield place, cells[:width]
        for mark, first in self._marks.items():
            plain = mark == "." and self._separator == ","
            if self._only_thousands and self._has_hundreds and not plain:
                raise InputError(f"{first} could be thousands; save without digit grouping")

    def numbers(self, cells: Sequence[str], place: str) -> np.ndarray:
        """Parse cells, and see that no decimal mark of the file may be a thousands separator."""
        values = numbers(cells, place)
        joined = "".join(cells)
        for mark in ".,":
            if mark in joined and mark not in self._marks:
                self._marks[mark] = f"{place}: {next(cell for cell in cells if mark in cell)!r}"
        if len(self._marks) > 1:
            first, second = self._marks.values()
            raise InputError(f"{second} has another decimal mark than {first}")
        if self._only_thousands:
            marked = (cell for cell in cells if "." in cell or "," in cell)
            self._only_thousands = all(map(_THOUSANDS.fullmatch, marked))
            self._has_hundreds |= bool((values >= 100).any())
        return values

    def _split(self, separator: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
        lines = io.StringIO(self._text)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
        try:
            for row in reader:
                yield reader.line_num, row
        except csv.Error as error:
            raise InputError(f"{self._path}, line {reader.line_num}: {error}") from None

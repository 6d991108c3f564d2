"""CSV as spreadsheets save it: any usual separator, title rows, empty rows, decimal commas."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np

from lbf.errors import InputError
from lbf.formats.parsing.entries import Reading
from lbf.formats.parsing.text import numbers, read_text, split_lines

_HEADER_WITHIN = 50  # rows
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d*)?")
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|mean|average|median):?", re.IGNORECASE)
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
        self._path = path
        self._marks: dict[str, str] = {}  # where each decimal mark was first seen
        self._only_thousands, self._has_hundreds = True, False
        head, headers = read_text(path, head=True), []
        for separator in ",;\t|":
            with suppress(InputError):  # the wrong separator can make a cell too long
                for line, row in islice(self._split(head, separator, False), _HEADER_WITHIN):
                    if len(row) > 1 and is_header(row):
                        headers.append((len(row), separator, line))
                        break
        if not headers:
            raise InputError(f"{path}: found no header row with {wanted}")
        _, self._separator, header_line = max(headers)
        self._rows = self._split(read_text(path), self._separator, True)
        self.header = next(row for line, row in self._rows if line >= header_line)
        while not self.header[-1]:
            self.header.pop()

    def rows(self, reading: Reading) -> Iterator[tuple[str, list[str]]]:
        """Each row's place and cells. Empty rows and repeats of the header are left out."""
        width = len(self.header)
        for line, cells in self._rows:
            place = f"{self._path}, line {line}"
            if not any(cells) or cells[:width] == self.header:
                continue
            if len(cells) < width or any(cells[width:]):
                reading.reject(f"{place}: {len(cells)} cells, but the header has {width}")
            elif _SUMMARY.fullmatch(title := next(filter(None, cells))):
                reading.reject(f"{place}: {title!r} starts a row of summary figures; delete it")
            else:
                yield place, cells[:width]
        if len(self._marks) > 1:
            first, second = self._marks.values()
            raise InputError(f"{second} has another decimal mark than {first}")
        for mark, first in self._marks.items():
            plain = mark == "." and self._separator == ","
            if self._only_thousands and self._has_hundreds and not plain:
                raise InputError(f"{first} could be thousands; save without digit grouping")

    def numbers(self, cells: Sequence[str], place: str) -> np.ndarray:
        """Parse cells. Their decimal marks are noted, for `rows` to check at its end."""
        values = numbers(cells, place)
        joined = "".join(cells)
        for mark in ".,":
            if mark in joined and mark not in self._marks:
                self._marks[mark] = f"{place}: {next(cell for cell in cells if mark in cell)!r}"
        if self._only_thousands:
            marked = (cell for cell in cells if "." in cell or "," in cell)
            self._only_thousands = all(map(_THOUSANDS.fullmatch, marked))
            self._has_hundreds |= bool((values >= 100).any())
        return values

    def _split(self, text: str, separator: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
        lines = split_lines(text)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
        try:
            for row in reader:
                yield reader.line_num, [unescape(cell) for cell in row]
        except csv.Error as error:
            raise InputError(f"{self._path}, line {reader.line_num}: {error}") from None

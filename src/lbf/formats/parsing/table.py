"""CSV as spreadsheets save it: any usual separator, title rows, empty rows, decimal commas."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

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


def _reader(lines: Iterator[str], separator: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


class Table:
    """The rows below the first one that `is_header` accepts. `wanted` describes that one.

    header: its cells. above: those of the rows before it.
    """

    def __init__(
        self, path: Path, is_header: Callable[[list[str]], bool], wanted: str, reading: Reading
    ) -> None:
        self._path, self._reading = path, reading
        self._marks: dict[str, str] = {}  # where each decimal mark was first seen
        self._only_thousands, self._has_hundreds = True, False
        head, headers = read_text(path, head=True), []
        for separator in ",;\t|":
            reader = _reader(split_lines(head), separator)
            with suppress(csv.Error):  # the wrong separator can make a cell too long
                for row in islice(reader, _HEADER_WITHIN):
                    if len(row) > 1 and is_header(list(map(unescape, row))):
                        headers.append((len(row), separator, reader.line_num))
                        break
        if not headers:
            raise InputError(f"{path}: found no header row with {wanted}")
        _, self._separator, self._header_line = max(headers)
        # The header is parsed again, since only the whole file shows the encoding.
        self._lines = split_lines(read_text(path))
        top = _reader(islice(self._lines, self._header_line), self._separator)
        *self.above, self.header = (list(map(unescape, row)) for row in top)
        while not self.header[-1]:
            self.header.pop()

    def rows(self) -> Iterator[tuple[str, list[str]]]:
        """Each row's place and cells. Empty rows and repeats of the header are left out."""
        width = len(self.header)
        for place, cells in self._split():
            if not any(cells) or cells[:width] == self.header:
                continue
            if len(cells) < width or any(cells[width:]):
                self._reading.reject(f"{place}: {len(cells)} cells, but the header has {width}")
            elif _SUMMARY.fullmatch(title := next(filter(None, cells))):
                cause = f"{title!r} starts a row of summary figures; delete it"
                self._reading.reject(f"{place}: {cause}")
            else:
                yield place, cells[:width]
        self.check_decimal_marks()

    def check_decimal_marks(self) -> None:
        """Raise InputError if the `numbers` so far could mean others. `rows` ends with this."""
        if len(self._marks) > 1:
            first, second = self._marks.values()
            raise InputError(f"{second} has another decimal mark than {first}")
        for mark, first in self._marks.items():
            plain = mark == "." and self._separator == ","
            if self._only_thousands and self._has_hundreds and not plain:
                raise InputError(f"{first} could be thousands; save without digit grouping")

    def numbers(self, cells: Sequence[str], place: str) -> np.ndarray:
        """Parse cells. Their decimal marks are noted, for `check_decimal_marks`."""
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

    def _split(self) -> Iterator[tuple[str, list[str]]]:
        reader = _reader(self._lines, self._separator, strict=True)
        while True:
            start = reader.line_num + 1
            place = f"{self._path}, line {self._header_line + start}"
            try:
                yield place, list(map(unescape, next(reader)))
            except StopIteration:
                return
            except csv.Error as error:
                if reader.line_num > start:  # an open quote has swallowed other rows
                    raise InputError(f"{place}: a quote is not closed ({error})") from None
                self._reading.reject(f"{place}: {error}")

"""Text, JSON and numbers, as the annotation formats share them."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from lbf.errors import InputError

_ABSENT = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "null", "none"})


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text; save it as UTF-8") from None


def read_lines(path: Path) -> Iterator[tuple[str, str]]:
    """The place and the stripped text of each line that is not blank."""
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line := line.strip():
            yield f"{path}, line {number}", line


def read_json(path: Path) -> Any:
    text = read_text(path)
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON: {error}") from None


@contextmanager
def reading(place: object) -> Iterator[None]:
    """Blame the errors that a malformed record causes on its `place`."""
    try:
        yield
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"{place}: {error} is missing") from None
    except ValueError as error:
        raise InputError(f"{place}: {error}") from None
    except (TypeError, AttributeError, IndexError, OverflowError) as error:
        raise InputError(f"{place}: malformed ({error})") from None


def numbers(cells: Sequence[str], place: str) -> np.ndarray:
    """Parse numbers with a decimal point or comma. A blank, NA and the like give NaN."""
    values = []
    for cell in cells:
        try:
            values.append(float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-")))
        except ValueError:
            if cell.strip().lower() not in _ABSENT:
                raise InputError(f"{place}: {cell[:40]!r} is not a plain number") from None
            values.append(np.nan)
    return np.array(values)


def point(line: str, place: str) -> np.ndarray:
    """Parse a line that holds x and y."""
    cells = line.split()
    if len(cells) != 2:
        raise InputError(f"{place}: expected x and y, found {line[:40]!r}")
    return numbers([cell.rstrip(",") for cell in cells], place)


def rounded(values: np.ndarray | Sequence[float]) -> Any:
    """Nested lists of floats that print short, to a thousandth of a pixel."""
    return (np.asarray(values, np.float64).round(3) + 0.0).tolist()


def natural_key(name: str) -> tuple[list[str | tuple[int, str]], str]:
    """A key that sorts "2" before "10"."""
    parts = re.split(r"0*([0-9]+)", name)
    return [(len(part), part) if odd % 2 else part for odd, part in enumerate(parts)], name


def one_line(text: str) -> str:
    """The text, for a format that cannot hold control characters."""
    if re.search(r"[\x00-\x1f\ufffe\uffff]", text):
        raise InputError(f"{text!r} has a control character, which this format cannot hold")
    return text

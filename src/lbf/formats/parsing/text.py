"""Text, JSON and numbers, as the annotation formats share them."""

import json
import re
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from lbf.errors import InputError

MAX_BYTES = 10**9  # four times COCO's own person_keypoints_train2017.json
HEAD_BYTES = 10**6  # a file's format shows in these, even a CSV header of 10,000 landmarks
_ABSENT = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "null", "none"})


def read_text(path: Path, *, limit: int = MAX_BYTES, head: bool = False) -> str:
    """A file of at most `limit` bytes or, with `head`, just its start. Lines end with \\n."""
    from bs4.dammit import UnicodeDammit

    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{path}: not a regular file")
    if status.st_size > limit:
        raise InputError(f"{path}: over the limit of {limit / 10**6:,g} MB for such a file")
    with path.open("rb") as file:
        if not (raw := file.read(HEAD_BYTES if head else -1)):
            return ""
    # A byte-order mark decides. Without one, the first of these encodings that fits is taken.
    text = UnicodeDammit(raw, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def split_lines(text: str) -> Iterator[str]:
    """The lines with their ends, one at a time, so that a refusal need not wait for the rest."""
    return (match[0] for match in re.finditer(r".*\n|.+", text))


def read_lines(path: Path) -> Iterator[tuple[str, str]]:
    """The place and the stripped text of each line that is not blank."""
    for number, line in enumerate(split_lines(read_text(path)), 1):
        if line := line.strip():
            yield f"{path}, line {number}", line


def read_json(path: Path) -> Any:
    text = read_text(path)
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON: {error}") from None


@contextmanager
def blaming(place: object) -> Iterator[None]:
    """Blame the errors that a malformed record causes on its `place`."""
    try:
        yield
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{error.filename or place}: {error.strerror}") from None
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


def flag(cell: str) -> float:
    """Parse yes or no, as a word or a number. Yes is above 0, and a blank gives NaN."""
    if (word := cell.lower()) in ("true", "yes", "visible", "false", "no"):
        return float(word not in ("false", "no"))
    try:
        return np.nan if word in _ABSENT else float(word.replace(",", "."))
    except ValueError:
        raise ValueError(f"{cell[:40]!r} is not 0, 1, true or false") from None


def natural_key(name: str) -> tuple[list[str | tuple[int, str]], str]:
    """A key that sorts "2" before "10"."""
    parts = re.split(r"0*([0-9]+)", name)
    return [(len(part), part) if odd % 2 else part for odd, part in enumerate(parts)], name

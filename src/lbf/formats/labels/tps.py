"""TPS, from morphometrics. `read` leaves y pointing up, as the images are not yet found."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from lbf.errors import InputError
from lbf.formats.labels.output import Output, one_line, rounded
from lbf.formats.orientation import flip_y
from lbf.formats.parsing.entries import Entry, Reading
from lbf.formats.parsing.paths import written_path
from lbf.formats.parsing.text import point, read_lines

_CURVE_KEYS = ("curves", "outlines", "points")


def read(path: Path, reading: Reading) -> Iterator[Entry]:
    for lines in _specimens(path, reading):
        with reading.entry(lines[0][0]):
            yield _entry(iter(lines))


def _specimens(path: Path, reading: Reading) -> Iterator[list[tuple[str, str]]]:
    """The places and texts of the lines from each LM= to the next."""
    lines: list[tuple[str, str]] = []
    for place, line in read_lines(path):
        if line.startswith(("#", '"')):
            continue
        if re.match(r"(?i)lm3?\s*=", line):
            if lines:
                yield lines
            lines = [(place, line)]
        elif lines:
            lines.append((place, line))
        else:
            reading.reject(f"{place}: expected LM=, found {line[:40]!r}")
    if lines:
        yield lines


def _entry(lines: Iterator[tuple[str, str]]) -> Entry:
    start, head = next(lines)
    if head.lower().startswith("lm3"):
        raise ValueError("LM3= marks 3-D landmarks; only 2-D ones can be read")
    points = np.reshape([point(*row) for row in _block(lines, head, start)], (-1, 2))
    points[(points == -1).all(axis=1)] = np.nan
    keys: dict[str, str] = {}
    for place, line in lines:
        key, equals, value = (part.strip() for part in line.partition("="))
        key = key.lower()
        if not equals:
            raise InputError(
                f"{place}: expected KEY=value after {len(points)} points, found {line[:40]!r}"
            )
        if key in _CURVE_KEYS:
            rows = [text for text, _ in _block(lines, line, place)] if key == "points" else []
            block = "".join(f"{row}\n" for row in [f"{key.upper()}={value}", *rows])
            keys["curves"] = keys.get("curves", "") + block.replace(",", ".")
        elif key in keys and key == "image":
            raise InputError(f"{place}: a second IMAGE= for one LM=")
        else:
            keys[key] = value.replace(",", ".") if key == "scale" else value
    if not len(points) and "POINTS=" in keys.get("curves", ""):
        raise ValueError("only curves; append them to the landmarks, as tpsUtil can")
    if not (name := keys.pop("image", "") or keys.get("id")):
        raise ValueError("the specimen has no IMAGE=")
    return Entry(written_path(name.strip('"')), start, points, extra=keys)


def _block(lines: Iterator[tuple[str, str]], head: str, place: str) -> Iterator[tuple[str, str]]:
    """The text and place of the lines that a `head` such as LM=12 announces."""
    count = head.partition("=")[2].strip()
    if not count.isdecimal() or len(count) > 6:
        raise InputError(f"{place}: {head[:40]!r} does not give a usable number of points")
    found = 0
    for row_place, line in islice(lines, int(count)):
        if "=" in line:
            break
        found += 1
        yield line, row_place
    if found < int(count):
        raise InputError(f"{place}: {head}, but {found} points follow")


def write(output: Output) -> None:
    specimens = ((image, sample) for image, samples in output.photos for sample in samples)
    with output.file() as file:
        for number, (image, sample) in enumerate(specimens):
            points = np.array(rounded(flip_y(sample.points, sample.image_size[1])))
            points[(points == -1).all(axis=1)] -= 0.001  # a real point must not read as missing
            file.write(f"LM={len(points)}\n")
            file.writelines(f"{x} {y}\n" for x, y in rounded(np.nan_to_num(points, nan=-1)))
            file.write(sample.extra.get("curves", ""))
            keys = {"image": output.name(image), "id": str(number)}
            if "score" in sample.extra:
                keys["comment"] = f"score {sample.extra['score']}"
            keys |= {k: v for k, v in sample.extra.items() if k in ("id", "scale", "comment")}
            file.writelines(f"{key.upper()}={one_line(value)}\n" for key, value in keys.items())

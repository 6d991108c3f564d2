"""TPS, from morphometrics. `read` leaves y pointing up, as the images are not yet found."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from lbf.errors import InputError
from lbf.formats.labels.output import Output, one_line, rounded
from lbf.formats.labels.semilandmarks import Curves, curve_counts, with_curves
from lbf.formats.orientation import flip_y
from lbf.formats.parsing.entries import Entry, Reading
from lbf.formats.parsing.paths import ImageIndex, written_path
from lbf.formats.parsing.text import point, read_lines

SUFFIXES = frozenset({".tps"})


def read(path: Path, reading: Reading) -> Iterator[Entry]:
    specimens, index = [], ImageIndex()
    for file in reading.label_files(path, SUFFIXES):
        with reading.entry(file):
            blocks = list(_specimens(file, reading))
            # Of several specimens, each one's ID is the likelier name of its image.
            has_namesake = len(blocks) == 1 and index.holds(
                (reading.images or file.parent) / file.stem
            )
            for lines in blocks:
                with reading.entry(lines[0][0]):
                    entry, curves = _entry(iter(lines), file.stem * has_namesake, reading.curves)
                    entry.folder = None if file == path else file.parent
                    specimens.append((entry, curves))
    return with_curves(specimens, reading)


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


def _entry(lines: Iterator[tuple[str, str]], namesake: str, curves: bool) -> tuple[Entry, Curves]:
    """A specimen and, if they are wanted, its curves. Outlines and other curves are kept as text.

    namesake: the image to take if the specimen names none. It can be empty.
    """
    start, head = next(lines)
    if head.lower().startswith("lm3"):
        raise ValueError("LM3= marks 3-D landmarks; only 2-D ones can be read")
    points, found, takes_points = _points(lines, head, start), [], curves
    keys: dict[str, str] = {}
    for place, line in lines:
        key, equals, value = (part.strip() for part in line.partition("="))
        key = key.lower()
        if not equals:
            raise InputError(
                f"{place}: expected KEY=value after {len(points)} points, found {line[:40]!r}"
            )
        if key in ("curves", "outlines"):
            takes_points = curves and key == "curves"
        if key in ("curves", "outlines", "points") and not takes_points:
            rows = [text for text, _ in _block(lines, line, place)] if key == "points" else []
            block = "".join(f"{row}\n" for row in [f"{key.upper()}={value}", *rows])
            keys["curves"] = keys.get("curves", "") + block.replace(",", ".")
        elif key == "points":
            found.append(_points(lines, line, place))
        elif key in keys and key == "image":
            raise InputError(f"{place}: a second IMAGE= for one LM=")
        elif key != "curves":
            keys[key] = value.replace(",", ".") if key == "scale" else value
    found = [curve for curve in found if len(curve)]
    if not len(points) and not found and "POINTS=" in keys.get("curves", ""):
        raise ValueError("no landmarks, but only outlines or curves that are not read as such")
    if not (name := keys.pop("image", "") or namesake or keys.get("id")):
        raise ValueError("the specimen has no IMAGE=")
    return Entry(written_path(name.strip('"')), start, points, extra=keys), found


def _points(lines: Iterator[tuple[str, str]], head: str, place: str) -> np.ndarray:
    points = np.reshape([point(*row) for row in _block(lines, head, place)], (-1, 2))
    points[(points == -1).all(axis=1)] = np.nan
    return points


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
    counts = curve_counts(output.layout)
    fixed = len(output.layout) - sum(counts)
    if counts:
        del output.losses["landmark names"]  # they come back from the curves
    with output.file() as file:
        for number, (image, sample) in enumerate(specimens):
            points = np.array(rounded(flip_y(sample.points, sample.image_size[1])))
            points[(points == -1).all(axis=1)] -= 0.001  # a real point must not read as missing
            rows = (f"{x} {y}\n" for x, y in rounded(np.nan_to_num(points, nan=-1)))
            file.writelines([f"LM={fixed}\n", *islice(rows, fixed)])
            if counts:
                file.write(f"CURVES={len(counts)}\n")
            for count in counts:
                file.writelines([f"POINTS={count}\n", *islice(rows, count)])
            file.write(sample.extra.get("curves", ""))
            keys = {"image": output.name(image), "id": str(number)}
            if "score" in sample.extra:
                keys["comment"] = f"score {sample.extra['score']}"
            keys |= {k: v for k, v in sample.extra.items() if k in ("id", "scale", "comment")}
            file.writelines(f"{key.upper()}={one_line(value)}\n" for key, value in keys.items())

"""dlib's imglab XML."""

import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element
from xml.sax.saxutils import quoteattr

import numpy as np

from lbf.formats.dataset import Sample
from lbf.formats.labels.output import Output, box_or_bounds, score_of
from lbf.formats.parsing.markup import elements
from lbf.formats.parsing.naming import NamedObject, all_names, to_samples
from lbf.formats.parsing.paths import written_path
from lbf.formats.parsing.text import natural_key, numbers, one_line, reading, rounded
from lbf.geometry.layout import Layout


def read(path: Path) -> Iterator[Sample]:
    objects = []
    for number, image in enumerate(elements(path, "image"), 1):
        for count, box in enumerate(image.iterfind("box"), 1):
            if box.get("ignore", "").lower() in ("1", "true") or box.find("part") is None:
                continue
            with reading(place := f"{path}, image {number}, box {count}"):
                objects.append(_object(written_path(image.attrib["file"]), box, place))
    names = all_names(objects)
    return to_samples(objects, names, Layout(_plain_names(names)))


def _object(source: Path, box: Element, place: str) -> NamedObject:
    parts = [part.attrib for part in box.iterfind("part")]
    cells = [c for p in parts for c in (p["x"], p["y"], p.get("dx", "0"), p.get("dy", "0"))]
    points = numbers(cells, place).reshape(-1, 2, 2).sum(axis=1)
    item = NamedObject(source, place, [sys.intern(part["name"]) for part in parts], points)
    sides = [box.attrib[side] for side in ("left", "top", "width", "height")]
    left, top, width, height = numbers(sides, place)
    if not (width <= 1 or height <= 1 or box.get("from_points")):
        item.box = left, top, left + width - 1, top + height - 1
    if score := box.get("detection_score"):
        item.extra = {"score": score}
    return item


def _plain_names(names: Sequence[str]) -> tuple[str, ...]:
    """The names without what `_sorting_names` adds."""
    for padding in (r"0*([0-9]+)", r"[0-9]+:(.+)"):
        plain = tuple(match[1] for name in names if (match := re.fullmatch(padding, name)))
        if len(set(plain)) == len(names):
            return plain
    return tuple(names)


def _sorting_names(names: tuple[str, ...]) -> list[str]:
    """Names that keep their order when dlib sorts them as text: "07" or, if need be, "07:nose"."""
    width = max(map(len, names), default=0)
    for tried in (list(names), [name.zfill(width) if name.isdigit() else name for name in names]):
        if (
            tried == sorted(tried) == sorted(tried, key=natural_key)
            and _plain_names(tried) == names
        ):
            return tried
    return [f"{place:0{len(str(len(names)))}}:{name}" for place, name in enumerate(names)]


def write(output: Output) -> None:
    names = [quoteattr(one_line(name)) for name in _sorting_names(output.layout.names)]
    with output.file() as file:
        file.write('<?xml version="1.0" encoding="UTF-8"?>\n<dataset>\n<images>\n')
        for image, samples in output.photos:
            file.write(f"  <image file={quoteattr(one_line(output.name(image)))}>\n")
            for sample in samples:
                file.writelines(_box_lines(sample, names))
            file.write("  </image>\n")
        file.write("</images>\n</dataset>\n")


def _box_lines(sample: Sample, names: list[str]) -> Iterator[str]:
    """dlib refuses fractions and skips unknown attributes, so dx and dy hold the fractions."""
    left, top, right, bottom = map(round, box_or_bounds(sample))
    more = "" if sample.box else ' from_points="1"'
    if (score := score_of(sample)) is not None:
        more += f' detection_score="{score}"'
    size = f'width="{right - left + 1}" height="{bottom - top + 1}"'
    yield f'    <box top="{top}" left="{left}" {size}{more}>\n'
    whole = sample.points.round()
    for name, (x, y), (dx, dy) in zip(names, whole, rounded(sample.points - whole), strict=True):
        if not np.isnan(x):
            rest = f' dx="{dx}" dy="{dy}"' if dx or dy else ""
            yield f'      <part name={name} x="{int(x)}" y="{int(y)}"{rest}/>\n'
    yield "    </box>\n"

"""dlib's imglab XML. dlib ignores EXIF, so its coordinates are of the pixels as stored."""

import logging
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element
from xml.sax.saxutils import quoteattr

import numpy as np

from lbf.errors import InputError
from lbf.formats.dataset import Sample
from lbf.formats.images import read_header
from lbf.formats.labels.output import (
    UNFIT_IN_PATH,
    Output,
    box_or_bounds,
    one_line,
    rounded,
    score_of,
)
from lbf.formats.parsing.entries import Entry, Reading, stated_size
from lbf.formats.parsing.markup import ENTITY, elements
from lbf.formats.parsing.paths import written_path
from lbf.formats.parsing.text import natural_key, numbers, read_text
from lbf.geometry.layout import Layout

# dlib decodes no entities in attributes, so it cannot be given a path that would need one.
_UNFIT = rf"""{UNFIT_IN_PATH}|[<>]|"(?=.*')|'(?=.*")|{ENTITY}"""
_START = '<?xml version="1.0" encoding="UTF-8"?>\n<dataset>\n<images>\n'


def read(path: Path, reading: Reading) -> Iterator[Entry]:
    # Where a file of lbf's own states no size, its writer did not know how the photo is stored.
    is_own = read_text(path, head=True).startswith(f"{_START}  <image file=")
    entries = []
    for number, image in enumerate(elements(path, "image"), 1):
        for count, box in enumerate(image.iterfind("box"), 1):
            if box.get("ignore", "").lower() in ("1", "true") or box.find("part") is None:
                continue
            with reading.entry(place := f"{path}, image {number}, box {count}"):
                entries.append(_entry(image, box, place, is_own))
    names = sorted({name for entry in entries for name in entry.names}, key=natural_key)
    plain = dict(zip(names, _plain_names(names), strict=True))
    # Names with a number before them keep its order.
    layout = Layout(tuple(plain.values())) if any(":" in name for name in names) else None
    for entry in entries:
        yield replace(entry, names=[plain[name] for name in entry.names], layout=layout)


def _entry(image: Element, box: Element, place: str, is_own: bool) -> Entry:
    parts = [part.attrib for part in box.iterfind("part")]
    cells = [c for p in parts for c in (p["x"], p["y"], p.get("dx", "0"), p.get("dy", "0"))]
    entry = Entry(
        written_path(image.attrib["file"]),
        place,
        numbers(cells, place).reshape(-1, 2, 2).sum(axis=1),
        names=[sys.intern(part["name"]) for part in parts],
        class_name=box.findtext("label", "").strip(),
        image_size=stated_size(image.get("width"), image.get("height")),
        ignores_exif=not is_own or "width" in image.attrib,
    )
    sides = [box.attrib[side] for side in ("left", "top", "width", "height")]
    left, top, width, height = numbers(sides, place)
    if not (width <= 1 or height <= 1 or box.get("from_points")):
        entry.box = left, top, left + width - 1, top + height - 1
    if score := box.get("detection_score"):
        entry.extra = {"score": score}
    return entry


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
            and all(quoteattr(name)[1:-1] == name for name in tried)  # dlib sorts them escaped
        ):
            return tried
    return [f"{place:0{len(str(len(names)))}}:{name}" for place, name in enumerate(names)]


def write(output: Output) -> None:
    names = [quoteattr(one_line(name)) for name in _sorting_names(output.layout.names)]
    unread = 0
    with output.file() as file:
        file.write(_START)
        for image, samples in output.photos:
            name, size = output.name(image, _UNFIT), ""
            try:
                header = read_header(image)
                samples = [sample.moved(header.to_stored) for sample in samples]
                size = ' width="{}" height="{}"'.format(*header.stored_size)
            except InputError:  # labels can be converted without their images
                unread += bool(samples)
            quote = "'" if '"' in name else '"'
            file.write(f"  <image file={quote}{name}{quote}{size}>\n")
            for sample in samples:
                file.writelines(_box_lines(sample, names))
            file.write("  </image>\n")
        file.write("</images>\n</dataset>\n")
    if unread:
        logging.getLogger("lbf").warning(
            "%d images cannot be read, so their points were written as if no EXIF tag turned them.",
            unread,
        )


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

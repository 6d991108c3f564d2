"""CVAT for images 1.1."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from lbf.errors import InputError
from lbf.formats.parsing.entries import Entry, Reading, stated_size
from lbf.formats.parsing.grouping import Mark, box_of, gather
from lbf.formats.parsing.markup import elements
from lbf.formats.parsing.paths import written_path
from lbf.formats.parsing.text import numbers
from lbf.formats.visibility import COVERED, MISSING, SEEN
from lbf.geometry.layout import Layout

_SIDES = ("xtl", "ytl", "xbr", "ybr")


def read(path: Path, reading: Reading) -> Iterator[Entry]:
    declared: dict[str, list[str]] = defaultdict(list)  # each skeleton's points, in their order
    root = Path()  # that the images' names count from, which files that lbf wrote state
    for element in elements(path, "label", "image_folder", "image", "track"):
        if element.tag == "track":
            raise InputError(f"{path}: holds video tracks; export it as 'CVAT for images'")
        if element.tag == "image":
            with reading.entry(place := f"{path}, image {element.get('name')}"):
                yield from _entries(element, root, place, declared, reading)
        elif element.tag == "image_folder":
            root = root if reading.images else written_path(element.text or ".")
        elif parent := element.findtext("parent", "").strip():
            declared[parent].append(element.findtext("name", "").strip())


def _entries(
    image: Element, root: Path, place: str, declared: dict[str, list[str]], reading: Reading
) -> Iterator[Entry]:
    size = stated_size(image.get("width"), image.get("height"))
    name = root / written_path(image.attrib["name"])
    blank = Entry(name, place, np.empty((0, 2)), image_size=size)
    boxes = [
        Mark(box.get("label", ""), _group(box), [float(box.attrib[side]) for side in _SIDES])
        for box in image.iterfind("box")
    ]
    loose = []
    for shape in image:
        if shape.tag not in ("skeleton", "points") or shape.get("outside") == "1":
            continue
        with reading.entry(place):
            label = shape.get("label", "")
            entry = replace(blank, class_name=label)
            if shape.tag == "skeleton":
                parts = shape.findall("points")
                entry.points = np.reshape([_points(part, place)[0] for part in parts], (-1, 2))
                entry.flags = np.array([_flag(part) for part in parts])
                entry.names = [part.attrib["label"] for part in parts]
                entry.layout = Layout(tuple(dict.fromkeys(declared[label])))
            elif len(points := _points(shape, place)) > 1:
                entry.points = points  # its `occluded` does not say which of them
            else:
                loose.append(Mark(label, _group(shape), points[0].tolist(), _flag(shape)))
                continue
            if box := box_of(entry.points, _group(shape), boxes):
                entry.box = box.values
            yield entry
    yield from gather(blank, loose, boxes)


def _group(shape: Element) -> str | None:
    return None if shape.get("group_id") == "0" else shape.get("group_id")


def _flag(point: Element) -> int:
    if point.get("outside") == "1":
        return MISSING
    return COVERED if point.get("occluded") == "1" else SEEN


def _points(shape: Element, place: str) -> np.ndarray:
    pairs = [pair.split(",") for pair in shape.attrib["points"].strip("; ").split(";")]
    if any(len(pair) != 2 for pair in pairs):
        raise InputError(f"{place}: points must be written as x,y;x,y")
    points = np.array([numbers(pair, place) for pair in pairs])
    return points * np.nan if shape.get("outside") == "1" else points

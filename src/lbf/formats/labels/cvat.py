"""CVAT for images 1.1."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from lbf.errors import InputError
from lbf.formats.dataset import Sample
from lbf.formats.parsing.markup import elements
from lbf.formats.parsing.naming import Mark, NamedObject, all_names, box_of, gather, to_samples
from lbf.formats.parsing.paths import written_path
from lbf.formats.parsing.text import numbers, reading


def read(path: Path) -> Iterator[Sample]:
    declared: dict[str, int] = {}  # the order of the skeletons' points in the task
    counts: dict[str, int] = {}
    objects: list[NamedObject] = []
    for element in elements(path, "label", "image", "track"):
        if element.tag == "track":
            raise InputError(f"{path}: holds video tracks; export it as 'CVAT for images'")
        if element.tag == "image":
            with reading(place := f"{path}, image {element.get('name')}"):
                objects += _objects(element, place, counts)
        elif element.find("parent") is not None:
            declared.setdefault(element.findtext("name", "").strip(), len(declared))
    names = sorted(all_names(objects), key=lambda name: declared.get(name, len(declared)))
    return to_samples(objects, names)


def _objects(image: Element, place: str, counts: dict[str, int]) -> Iterator[NamedObject]:
    """`counts` holds the number of points that each label has had so far."""
    source = written_path(image.attrib["name"])
    boxes = [
        Mark("", _group(box), [float(box.attrib[side]) for side in ("xtl", "ytl", "xbr", "ybr")])
        for box in image.iterfind("box")
    ]
    for skeleton in image.iterfind("skeleton"):
        if (parts := skeleton.findall("points")) and skeleton.get("outside") != "1":
            names = [part.attrib["label"] for part in parts]
            points = np.array([_points(part, place)[0] for part in parts])
            yield NamedObject(source, place, names, points, box_of(points, _group(skeleton), boxes))
    loose = []
    for shape in image.iterfind("points"):
        label, points = shape.get("label", ""), _points(shape, place)
        if counts.setdefault(label, len(points)) != len(points):
            raise InputError(f"{place}: {len(points)} points, but {label!r} had {counts[label]}")
        if len(points) == 1:
            loose.append(Mark(label, _group(shape), points[0].tolist()))
            continue
        if other := next((name for name in counts if name != label), None):
            raise InputError(
                f"{place}: lists of points must all have one label, not {other!r} and {label!r}"
            )
        names = list(map(str, range(len(points))))
        yield NamedObject(source, place, names, points, box_of(points, _group(shape), boxes))
    yield from gather(source, place, loose, boxes)


def _group(shape: Element) -> str | None:
    return None if shape.get("group_id") == "0" else shape.get("group_id")


def _points(shape: Element, place: str) -> np.ndarray:
    pairs = [pair.split(",") for pair in shape.attrib["points"].strip("; ").split(";")]
    if any(len(pair) != 2 for pair in pairs):
        raise InputError(f"{place}: points must be written as x,y;x,y")
    points = np.array([numbers(pair, place) for pair in pairs])
    return points * np.nan if shape.get("outside") == "1" else points

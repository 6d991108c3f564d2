"""Writing CVAT for images 1.1, with a skeleton for each object."""

import json
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from html import escape
from itertools import pairwise
from pathlib import Path
from typing import Any, TextIO
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from lbf.errors import InputError
from lbf.formats.atomic import adding
from lbf.formats.dataset import Sample
from lbf.formats.images import image_size
from lbf.formats.labels.output import (
    CommonFolder,
    Output,
    fit_name,
    free_name,
    one_line,
    rounded,
)
from lbf.formats.labels.viewable import viewable_copy
from lbf.formats.parsing.text import read_text
from lbf.formats.visibility import COVERED, MISSING, to_flags
from lbf.geometry.boxes import bounds, centre
from lbf.geometry.layout import Layout

_ANNOTATIONS, _LABELS, _IMAGES = "annotations.xml", "labels.txt", "images"
_BOX = "{} box"  # a label is for one kind of shape, so boxes need their own
_SKETCH_SIZE, _SKETCH_CENTRE = 90, 50  # CVAT draws a label's skeleton in a square of 100


def write(output: Output) -> None:
    """The XML file alone, for a task that has its images and labels."""
    head = read_text(output.path, head=True) if output.path.is_file() else ""
    if "<annotations" in head and "<dumped>" in head:
        raise InputError(f"{output.path} was saved by CVAT, and such labels are not overwritten")
    with output.file() as file:
        _write_xml(output, file, output.nameable, output.path.parent)


def write_folder(output: Output) -> None:
    """All that a new task needs: the images, the labels' definition, and the XML file."""
    with adding(output.path) as scratch:
        for name in _ANNOTATIONS, _LABELS, _IMAGES:
            if (output.path / name).exists():
                raise InputError(
                    f"{output.path / name} exists, and is not overwritten; choose another folder"
                )
        (scratch / _IMAGES).mkdir()
        stems: set[str] = set()  # CVAT tells images apart without their suffixes

        def copied(image: Path) -> Path:
            content, suffix = viewable_copy(image)
            name = free_name(image, lambda name: fit_name(name.stem).casefold() in stems)
            stems.add((stem := fit_name(name.stem)).casefold())
            (copy := scratch / _IMAGES / (stem + suffix)).write_bytes(content)
            return copy

        with (scratch / _ANNOTATIONS).open("w", encoding="utf-8") as file:
            labels = _write_xml(output, file, copied, scratch, _IMAGES)
        (scratch / _LABELS).write_text(json.dumps(labels, indent=2), "ascii")


def _write_xml(
    output: Output,
    file: TextIO,
    placed: Callable[[Path], Path],
    spool_folder: Path,
    image_folder: str | None = None,
) -> list[dict[str, Any]]:
    """Returns the labels, as CVAT's Raw editor takes them.

    placed: gives the file to name for an image.
    image_folder: the way to the images, if the output is a folder.
    """
    layout, folder = output.layout, CommonFolder()
    for name in (*layout.names, output.label):
        one_line(name)
    kinds: dict[str, bool] = {}  # for each label, whether any of its objects has a box
    sketch = np.full((len(layout), 2), np.nan)
    # The head and the images' names depend on all that follows, so that waits in a file.
    with tempfile.TemporaryFile("w+", dir=spool_folder) as spool:
        for image, samples in output.photos:
            folder.add(image := placed(image))
            shapes = []
            for group, sample in enumerate(samples, 1):
                label = one_line(output.label_of(sample))
                kinds[label] = kinds.get(label, False) or bool(sample.box)
                shapes += [_text(shape, 2) for shape in _shapes(sample, label, group, layout)]
                sketch = min(sketch, sample.points, key=lambda points: np.isnan(points).sum())
            spool.write(json.dumps([str(image), "".join(shapes)]) + "\n")
        labels = list(_labels(kinds or {output.label: False}, layout, sketch))
        way = image_folder or (output.relative(folder.path) if folder.path else None)
        file.write('<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n')
        file.write(f"  <version>1.1</version>\n{_text(_meta(labels, way), 1)}")
        spool.seek(0)
        for number, (path, shapes) in enumerate(map(json.loads, spool)):
            size = ""
            with suppress(InputError):  # labels can be converted without their images
                size = ' width="{}" height="{}"'.format(*image_size(path))
            name = escape(folder.name(Path(path)))
            file.write(f'  <image id="{number}" name="{name}"{size}>\n{shapes}  </image>\n')
        file.write("</annotations>\n")
    return labels


def _shapes(sample: Sample, label: str, group: int, layout: Layout) -> Iterator[Element]:
    shared = {"source": "auto" if "score" in sample.extra else "manual", "group_id": str(group)}
    if sample.box:
        sides = zip(("xtl", "ytl", "xbr", "ybr"), map(str, rounded(sample.box)), strict=True)
        yield Element(
            "box", {"label": _BOX.format(label), **shared, "occluded": "0", **dict(sides)}
        )
    skeleton = Element("skeleton", {"label": label, **shared})
    # A missing point needs a place too. It appears there if the user switches it on.
    places = np.where(np.isnan(sample.points), centre(bounds(sample.points)), sample.points)
    flags = to_flags(sample.points, sample.visible).tolist()
    for name, (x, y), flag in zip(layout.names, rounded(places), flags, strict=True):
        marks = {"outside": str(int(flag == MISSING)), "occluded": str(int(flag == COVERED))}
        SubElement(skeleton, "points", {"label": name, **shared, **marks, "points": f"{x},{y}"})
    yield skeleton


def _labels(kinds: dict[str, bool], layout: Layout, sketch: np.ndarray) -> Iterator[dict[str, Any]]:
    points = [{"name": name, "type": "points", "attributes": []} for name in layout.names]
    skeleton = {"type": "skeleton", "attributes": [], "sublabels": points}
    for label, has_boxes in kinds.items():
        yield {"name": label, **skeleton, "svg": _svg(layout, sketch)}
        if has_boxes:
            yield {"name": _BOX.format(label), "type": "rectangle", "attributes": []}


def _svg(layout: Layout, sketch: np.ndarray) -> str:
    """The shape that a new skeleton starts from. Points that `sketch` lacks lie on a ring."""
    angles = np.linspace(0, 2 * np.pi, len(layout), endpoint=False)
    unit = np.column_stack([np.cos(angles), np.sin(angles)]) / 2
    if (known := ~np.isnan(sketch[:, 0])).any():
        extent = max(np.ptp(sketch[known], axis=0).max(), 1)
        unit[known] = (sketch[known] - centre(bounds(sketch))) / extent
    places = rounded(_SKETCH_CENTRE + _SKETCH_SIZE * unit)
    edges = [
        '<line x1="{}" y1="{}" x2="{}" y2="{}"'.format(*places[start], *places[end])
        + f' data-type="edge" data-node-from="{start + 1}" data-node-to="{end + 1}"></line>'
        for line in layout.outlines
        for start, end in pairwise(line)
    ]
    nodes = [
        f'<circle r="0.75" cx="{x}" cy="{y}" data-type="element node" data-element-id="{number}"'
        f' data-node-id="{number}" data-label-name="{escape(name)}"></circle>'
        for number, (name, (x, y)) in enumerate(zip(layout.names, places, strict=True), 1)
    ]
    return "\n".join(edges + nodes)


def _meta(labels: list[dict[str, Any]], image_folder: str | None) -> Element:
    meta = Element("meta")
    listed = SubElement(SubElement(meta, "task"), "labels")
    for label in labels:
        for each in label, *({**p, "parent": label["name"]} for p in label.get("sublabels", ())):
            element = SubElement(listed, "label")
            for key in ("name", "type", "svg", "parent"):
                if key in each:
                    SubElement(element, key).text = each[key]
    if image_folder:
        SubElement(meta, "image_folder").text = image_folder
    return meta


def _text(element: Element, level: int) -> str:
    indent(element, level=level)
    return "  " * level + tostring(element, encoding="unicode") + "\n"

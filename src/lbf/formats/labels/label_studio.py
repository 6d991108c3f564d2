"""Label Studio's JSON and JSON-MIN exports: a list of tasks, with places in percent."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

import numpy as np

from lbf.formats.images import IMAGE_SUFFIXES
from lbf.formats.parsing.entries import Entry, Reading, stated_size
from lbf.formats.parsing.grouping import Mark, gather
from lbf.formats.parsing.paths import ImageIndex, locate, written_path
from lbf.formats.parsing.text import read_json
from lbf.geometry.boxes import bounds
from lbf.geometry.similarity import to_points

_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")
Record = dict[str, Any]


def read(path: Path, reading: Reading) -> Iterator[Entry]:
    entries: list[Entry] = []
    for place, data, regions in _tasks(path, reading):
        with reading.entry(place):
            entries += _entries(place, data, regions)
    originals = _originals({entry.image for entry in entries}, path, reading.images)
    for entry in entries:
        if original := originals.get(entry.image):
            entry.image, entry.is_located = original, True
        yield entry


def _tasks(path: Path, reading: Reading) -> Iterator[tuple[str, Record, list[Record]]]:
    """Each task's place, data and regions. Of several annotations, one is chosen."""
    tasks: dict[object, tuple[str, Record, list[Record]]] = {}
    passed_over = 0
    for number, task in enumerate(read_json(path), 1):
        with reading.entry(place := f"{path}, task {number}"):
            if "data" in task:
                given = task.get("annotations") or task.get("completions") or ()
                done = [each for each in given if not each.get("was_cancelled")]
                done.sort(key=lambda each: (bool(each.get("ground_truth")), each.get("id") or 0))
                passed_over += len(done[1:])
                regions = [r | r.get("value", {}) for each in done[-1:] for r in each["result"]]
                tasks[place] = place, task["data"], regions
            else:  # JSON-MIN has a record for each annotation, with a list for each tool
                lists = (value for value in task.values() if isinstance(value, list))
                regions = [each for some in lists for each in some if isinstance(each, dict)]
                passed_over += (key := task.get("id", place)) in tasks
                tasks[key] = place, task, regions
    if passed_over:
        logging.getLogger("lbf").warning(
            "%s: where a task has several annotations, only the ground truth or else the last one"
            " is read. That leaves out %d.",
            path,
            passed_over,
        )
    yield from tasks.values()


def _entries(place: str, data: Record, regions: list[Record]) -> list[Entry]:
    parents = {region.get("parentID") for region in regions} - {None}
    labelled = {region.get("id") for region in regions if _label(region)} - {None}
    points, boxes, size = [], [], None
    for region in regions:
        # A tool without labels of its own gives a region twice: once bare, and once with them.
        is_bare_twin = not _label(region) and region.get("id") in labelled
        if "x" not in region or "radiusX" in region or is_bare_twin:
            continue
        size = stated_size(region.get("original_width"), region.get("original_height"))
        if not size:
            raise ValueError("a region lacks original_width or original_height")
        unit = np.divide(size, 100)
        corner = unit * (float(region["x"]), float(region["y"]))
        group = region.get("parentID") or (region["id"] if region.get("id") in parents else None)
        if "height" in region:
            width, height = unit * (float(region["width"]), float(region["height"]))
            turn = np.exp(1j * np.radians(float(region.get("rotation") or 0)))  # about the corner
            corners = to_points(turn * np.array([0, width, 1j * height, width + 1j * height]))
            boxes.append(Mark(_label(region), group, bounds(corner + corners).tolist()))
        elif _label(region):
            points.append(Mark(_label(region), group, corner.tolist()))
        else:
            raise ValueError("a point has no label")
    if not points:
        return []
    return list(
        gather(Entry(_image(data), place, np.empty((0, 2)), image_size=size), points, boxes)
    )


def _label(region: Record) -> str:
    labels = region.get("keypointlabels") or region.get("rectanglelabels") or region.get("labels")
    return str(labels[0]).strip() if labels else ""


def _image(data: Record) -> Path:
    """The task's image. The project's own configuration chooses its key."""
    paths = {key: _path(value) for key, value in data.items() if value and isinstance(value, str)}
    named = [path for key, path in paths.items() if key in ("image", "img")]
    found = named or [
        path for path in paths.values() if Path(path).suffix.lower() in IMAGE_SUFFIXES
    ]
    if len(set(found)) != 1:
        raise ValueError(f"the task names {len(set(found))} images, not one")
    return written_path(found[0])


def _path(address: str) -> str:
    """The path in an address such as /data/local-files/?d=a.png or s3://bucket/a.png."""
    if not re.match(r"/data/|\w\w+://", address):
        return address
    parts = urlsplit(address)
    return parse_qs(parts.query).get("d", [unquote(parts.path)])[0]


def _originals(names: set[Path], file: Path, images: Path | None) -> dict[Path, Path]:
    """The user's own files, for those uploads that are not found under the names that they got.

    An upload gets a prefix, and loses the characters that Django does not allow in a name.
    """
    index = ImageIndex()
    uploads = sorted(name for name in names if _UPLOAD_PREFIX.match(name.name))
    lost = [n for n, at in locate(uploads, file, images, index).items() if not index.holds(at)]
    plain = {name: _UPLOAD_PREFIX.sub("", name.name) for name in lost}
    uses = Counter(plain.values())  # two uploads of one name were two files
    places = locate([Path(name) for name in uses], file, images, index)
    folders = {place.parent for place in places.values()} | {images or file.parent / "images"}
    renamed = _by_uploaded_name(folders)
    found = {
        name: index.find(places[Path(own)]) or renamed.get(own)
        for name, own in plain.items()
        if uses[own] == 1
    }
    return {name: image for name, image in found.items() if image}


def _by_uploaded_name(folders: Iterable[Path]) -> dict[str, Path | None]:
    """The folders' files, or None where two of them would get the same name."""
    files: dict[str, Path | None] = {}
    for file in (file for folder in folders for file in folder.glob("*")):
        name = re.sub(r"[^-\w.]", "", file.name.strip().replace(" ", "_"))
        files[name] = None if name in files else file
    return files

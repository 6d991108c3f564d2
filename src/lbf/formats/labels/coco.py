"""COCO keypoints."""

import json
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from lbf.errors import InputError
from lbf.formats.dataset import Sample
from lbf.formats.images import image_size
from lbf.formats.labels.output import Output, box_or_bounds, score_of
from lbf.formats.parsing.naming import mirror_map
from lbf.formats.parsing.paths import written_path
from lbf.formats.parsing.text import read_json, reading, rounded
from lbf.geometry.layout import Layout


def read(path: Path) -> Iterator[Sample]:
    document = read_json(path)
    if not isinstance(document, dict) or not {"images", "annotations"} <= document.keys():
        raise InputError(f"{path}: neither COCO (images and annotations) nor LabelMe (shapes)")
    files: dict[str, Path] = {}
    with reading(f"{path}, images"):
        for image in document["images"]:
            name = written_path(image["file_name"])
            if files.setdefault(str(image["id"]), name) != name:
                raise InputError(f"{path}: two images have the id {image['id']}")
    with reading(f"{path}, categories"):
        categories = {str(kind["id"]): kind for kind in document.get("categories") or ()}
    with reading(f"{path}, annotations"):
        entries = list(document["annotations"])
    layouts: dict[tuple[str, int], Layout] = {}
    for number, entry in enumerate(entries, 1):
        place = f"{path}, annotation {number}"
        with reading(place):
            if not entry.get("keypoints") or entry.get("iscrowd") in (1, "1"):
                continue
            if (source := files.get(str(entry["image_id"]))) is None:
                raise InputError(f"{place}: no image has the id {entry['image_id']}")
            values = np.array(entry["keypoints"], np.float64)
            if values.size % 3:
                raise InputError(f"{place}: {values.size} numbers are not triples of x, y, v")
            values = values.reshape(-1, 3)
            kind = str(entry.get("category_id")), len(values)
            if kind not in layouts:
                layouts[kind] = _layout(categories.get(kind[0], {}), len(values), place)
            points = np.where(values[:, 2:] > 0, values[:, :2], np.nan)
            extra = {} if entry.get("score") is None else {"score": entry["score"]}
            yield Sample(source, points, _box(entry), layouts[kind], place, extra)


def _box(entry: dict[str, Any]) -> Sequence[float] | None:
    if not entry.get("bbox") or entry.get("bbox_from_points"):
        return None
    left, top, width, height = map(float, entry["bbox"])
    return (left, top, left + width, top + height) if width > 0 and height > 0 else None


def _layout(category: dict[str, Any], count: int, place: str) -> Layout:
    names = tuple(map(str, category.get("keypoints") or range(count)))
    edges = [tuple(map(int, edge)) for edge in category.get("skeleton") or () if len(edge) == 2]
    first = 0 if any(0 in edge for edge in edges) else 1  # COCO counts from 1; some tools do not
    lines: list[tuple[int, ...]] = []
    for start, end in ((start - first, end - first) for start, end in edges):
        if not (0 <= start < count and 0 <= end < count):
            continue
        if lines and lines[-1][-1] == start:
            lines[-1] += (end,)
        else:
            lines.append((start, end))
    return Layout(names, mirror_map(category.get("flip_idx"), count, place), outlines=tuple(lines))


def write(output: Output) -> None:
    layout = output.layout
    category = {
        "id": 1,
        "name": "object",
        "keypoints": layout.names,
        "skeleton": [[a + 1, b + 1] for line in layout.outlines for a, b in pairwise(line)],
    } | ({"flip_idx": layout.mirror} if layout.mirror else {})
    written = 0
    with output.file() as file, tempfile.TemporaryFile("w+", dir=output.path.parent) as later:
        file.write(f'{{"info": {{}}, "categories": [{json.dumps(category)}],\n"images": [')
        for number, (image, samples) in enumerate(output.photos, 1):
            entry = {"id": number, "file_name": output.name(image)}
            with suppress(InputError):  # labels can be converted without their images
                entry["width"], entry["height"] = image_size(image)
            file.write(("\n" if number == 1 else ",\n") + json.dumps(entry))
            for sample in samples:
                written += 1
                entry = {"id": written, "image_id": number} | _annotation(sample)
                later.write(("\n" if written == 1 else ",\n") + json.dumps(entry))
        file.write('\n],\n"annotations": [')
        later.seek(0)
        shutil.copyfileobj(later, file)
        file.write("\n]}\n")


def _annotation(sample: Sample) -> dict[str, Any]:
    left, top, right, bottom = box_or_bounds(sample)
    triples = [(0, 0, 0) if np.isnan(x) else (x, y, 2) for x, y in rounded(sample.points)]
    entry = {
        "category_id": 1,
        "iscrowd": 0,
        "bbox": rounded([left, top, right - left, bottom - top]),
        "area": round((right - left) * (bottom - top), 3),
        "num_keypoints": sum(v > 0 for _, _, v in triples),
        "keypoints": [value for triple in triples for value in triple],
    }
    if sample.box is None:
        entry["bbox_from_points"] = True
    if (score := score_of(sample)) is not None:
        entry["score"] = score
    return entry

"""COCO keypoints."""

import json
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from lbf.errors import InputError
from lbf.formats.dataset import Sample
from lbf.formats.images import image_size
from lbf.formats.labels.output import CommonFolder, Output, box_or_bounds, rounded, score_of
from lbf.formats.parsing.entries import Entry, Reading, stated_size
from lbf.formats.parsing.naming import mirror_map
from lbf.formats.parsing.paths import written_path
from lbf.formats.parsing.text import blaming, read_json
from lbf.formats.visibility import to_flags
from lbf.geometry.layout import Layout


def read(path: Path, reading: Reading) -> Iterator[Entry]:
    document = read_json(path)
    if not {"images", "annotations"} <= document.keys():
        raise InputError(f"{path}: neither COCO (images and annotations) nor LabelMe (shapes)")
    info = document.get("info")
    folder = info.get("image_folder") if isinstance(info, dict) and not reading.images else None
    root = written_path(folder or ".")
    images: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for number, image in enumerate(document["images"], 1):
        with reading.entry(f"{path}, image {number}"):
            images[str(image["id"])].append(image)
    with blaming(f"{path}, categories"):
        categories = {str(kind["id"]): kind for kind in document.get("categories") or ()}
    layouts: dict[tuple[str, int], Layout] = {}
    for number, annotation in enumerate(document["annotations"], 1):
        with reading.entry(place := f"{path}, annotation {number}"):
            if not annotation.get("keypoints") or annotation.get("iscrowd") in (1, "1"):
                continue
            if not (found := images.get(image_id := str(annotation["image_id"]))):
                raise ValueError(f"no image has the id {image_id}")
            if any(other["file_name"] != found[0]["file_name"] for other in found):
                raise ValueError(f"two images have the id {image_id}")
            points, flags = _points(annotation["keypoints"])
            category_id = str(annotation.get("category_id", ""))
            category = categories.get(category_id, {})
            if (key := (category_id, len(points))) not in layouts:
                layouts[key] = _layout(category, len(points), place)
            yield Entry(
                root / written_path(found[0]["file_name"]),
                place,
                points,
                _box(annotation),
                layouts[key],
                flags=flags,
                class_name=str(category.get("name") or category_id),
                image_size=stated_size(found[0].get("width"), found[0].get("height")),
                extra={} if annotation.get("score") is None else {"score": annotation["score"]},
            )


def _points(keypoints: list[float]) -> tuple[np.ndarray, np.ndarray]:
    values = np.array(keypoints, np.float64)
    if values.size % 3:
        raise ValueError(f"{values.size} numbers are not triples of x, y, v")
    values = values.reshape(-1, 3)
    return np.where(values[:, 2:] > 0, values[:, :2], np.nan), values[:, 2]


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
        "name": output.label,
        "supercategory": "",
        "keypoints": layout.names,
        "skeleton": [[a + 1, b + 1] for line in layout.outlines for a, b in pairwise(line)],
    } | ({"flip_idx": layout.mirror} if layout.mirror else {})
    with output.file() as file, tempfile.TemporaryFile("w+", dir=output.path.parent) as images:
        file.write(f'{{"licenses": [], "categories": [{json.dumps(category)}],\n"annotations": [')
        written, folder = 0, CommonFolder()
        for number, (image, samples) in enumerate(output.photos, 1):
            image = output.nameable(image)
            entry: dict[str, Any] = {"id": number, "file_name": str(image)}
            with suppress(InputError):  # labels can be converted without their images
                entry["width"], entry["height"] = image_size(image)
            images.write(json.dumps(entry) + "\n")
            folder.add(image)
            for sample in samples:
                written += 1
                entry = {"id": written, "image_id": number} | _annotation(sample)
                file.write(("\n" if written == 1 else ",\n") + json.dumps(entry))
        # The images' names depend on their common folder, which is known only now.
        file.write('\n],\n"images": [')
        images.seek(0)
        for entry in map(json.loads, images):
            entry["file_name"] = folder.name(Path(entry["file_name"]))
            file.write(("\n" if entry["id"] == 1 else ",\n") + json.dumps(entry))
        info = {"image_folder": output.relative(folder.path)} if folder.path else {}
        file.write(f'\n],\n"info": {json.dumps(info)}}}\n')


def _annotation(sample: Sample) -> dict[str, Any]:
    left, top, right, bottom = box_or_bounds(sample)
    flags = to_flags(sample.points, sample.visible).tolist()
    triples = [
        (x, y, v) if v else (0, 0, 0)
        for (x, y), v in zip(rounded(sample.points), flags, strict=True)
    ]
    entry = {
        "category_id": 1,
        "iscrowd": 0,
        "segmentation": [],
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

"""Ultralytics YOLO pose: a YAML file, a folder of images and a folder of labels."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from lbf.errors import InputError
from lbf.formats.dataset import Sample
from lbf.formats.images import image_size
from lbf.formats.labels.output import Output, link_image
from lbf.formats.listing import list_files
from lbf.formats.parsing.naming import MAX_LANDMARKS, mirror_map
from lbf.formats.parsing.paths import ImageIndex, real_path, written_path
from lbf.formats.parsing.text import numbers, read_lines, read_text, reading
from lbf.geometry.boxes import bounds
from lbf.geometry.layout import Layout

_LABELS = frozenset({".txt"})


def find_yaml(folder: Path) -> Path | None:
    """The YAML of the data set that `folder` is, or is a split of."""
    real = folder.resolve()
    is_split = {real.name, real.parent.name} & {"images", "labels"} or (real / "labels").is_dir()
    for place in [folder, *real.parents[: 2 if is_split else 0]]:
        for file in sorted(place.glob("[!.]*.y*ml")):
            if b"kpt_shape" in file.read_bytes():
                return file
    return None


def read(path: Path, images: Path | None) -> Iterator[Sample]:
    """Read every split of a YAML file, or the one split that a folder holds."""
    file = (find_yaml(path) or path) if path.is_dir() else path
    settings = _load(file)
    with reading(file):
        count, dims = map(int, settings["kpt_shape"])
        if not 0 < count <= MAX_LANDMARKS or dims not in (2, 3):
            raise InputError(f"{file}: kpt_shape must be [points, 2 or 3], not [{count}, {dims}]")
        names = settings.get("kpt_names") or range(count)
        names = next(iter(names.values())) if isinstance(names, dict) else names
        layout = Layout(tuple(map(str, names)), mirror_map(settings.get("flip_idx"), count, file))
        whole = path in (file, file.parent)
        splits = _splits(settings, file) if whole else {path.resolve(): ""}
    index = ImageIndex()
    for entry, split in splits.items():
        extra = {"split": split} if len(set(splits.values())) > 1 else {}
        for label, image in _pairs(entry, images, index):
            size = None
            for place, line in read_lines(label):
                size = size or image_size(image)
                points, box = _object(line, place, count, dims)
                points, box = points * size, box * np.tile(size, 2)
                made = settings.get("boxes_from_points") and _is_tight(box, points)
                yield Sample(image, points, None if made else box, layout, place, extra)


def _load(file: Path) -> Any:
    text = read_text(file)
    try:
        # Aliases can make a small file stand for a vast one.
        if sum(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text)) > 8:
            raise InputError(f"{file}: too many YAML aliases")
        return yaml.safe_load(text) or {}
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{file}: not valid YAML: {' '.join(str(error).split())}") from None


def _splits(settings: dict[str, Any], file: Path) -> dict[Path, str]:
    """The folders and lists that the splits name. `path` is often that of another computer."""
    root = written_path(str(settings.get("path") or "."))
    roots = [file.parent / root, file.parent, file.parent / root.name]
    found: dict[Path, str] = {}
    for split in ("train", "val", "test"):
        entries = settings.get(split) or []
        for entry in entries if isinstance(entries, list) else [entries]:
            # Roboflow writes ../train/images for a folder that is beside the file.
            names = [written_path(entry.removeprefix("../")), written_path(entry)]
            places = [base / name for base in roots for name in names]
            if place := next((p for p in places if p.exists() or _swap(p).exists()), None):
                found.setdefault(place.resolve(), split)
            elif split == "train":
                raise InputError(f"{file}: the train split, {entry}, is not there")
    return found


def _swap(path: Path, old: str = "images", new: str = "labels") -> Path:
    """The path with its last folder named `old` changed to `new`."""
    head, found, tail = f"/{path.as_posix()}/".rpartition(f"/{old}/")
    return Path(f"{head}/{new}/{tail}"[1:]) if found else path


def _pairs(entry: Path, images: Path | None, index: ImageIndex) -> Iterator[tuple[Path, Path]]:
    """The label files of a split, each with its image."""
    if entry.is_file():
        for _, line in read_lines(entry):
            image = real_path(entry.parent / written_path(line))
            if (label := _swap(image).with_suffix(".txt")).exists():
                yield label, images / image.name if images else image
        return
    if (entry / "labels").is_dir():
        entry /= "labels"
    is_labels = "labels" in entry.parts[-2:]
    labels = entry if is_labels or not _swap(entry).is_dir() else _swap(entry)
    folder = images or (_swap(entry, "labels", "images") if is_labels else entry)
    for label in list_files(labels, _LABELS) if labels.is_dir() else ():
        if label.name != "classes.txt" and label.stat().st_size:
            stem = folder / label.relative_to(labels).with_suffix("")
            if (found := index.find(stem)) is None:
                raise InputError(f"{label}: no image named {stem}; its size is needed")
            yield label, found


def _object(line: str, place: str, count: int, dims: int) -> tuple[np.ndarray, np.ndarray]:
    """A line's points and box, as fractions of the image."""
    values = numbers(line.split(), place)
    if len(values) - (5 + count * dims) not in (0, 1):  # predictions end with their confidence
        raise InputError(f"{place}: {len(values)} numbers, but kpt_shape asks {5 + count * dims}")
    centre, half = values[1:3], values[3:5] / 2
    rows = values[5 : 5 + count * dims].reshape(count, dims)
    absent = rows[:, 2:] <= 0 if dims == 3 else (rows <= 0).all(axis=1, keepdims=True)
    points = np.where(absent, np.nan, rows[:, :2])
    if (np.abs(points) > 3).any():
        raise InputError(f"{place}: the coordinates are not fractions of the image")
    return points, np.concatenate([centre - half, centre + half])


def _is_tight(box: np.ndarray, points: np.ndarray) -> bool:
    return bool(np.isnan(points).all() or np.allclose(box, bounds(points), atol=0.01))


def write(output: Output) -> None:
    if output.path.is_dir() and (old := next(output.path.glob("[!.]*"), None)):
        raise InputError(f"{old} exists; a YOLO data set needs a new or empty folder")
    layout = output.layout
    settings: dict[str, Any] = {
        "train": "images",
        "val": "images",
        "names": {0: "object"},
        "kpt_shape": [len(layout), 3],
        "kpt_names": {0: list(layout.names)},
    } | ({"flip_idx": list(layout.mirror)} if layout.mirror else {})
    with output.folder() as scratch:
        images, labels = scratch / "images", scratch / "labels"
        images.mkdir()
        labels.mkdir()
        for image, samples in output.photos:
            stem = link_image(image, images, lambda stem: (labels / f"{stem}.txt").exists())
            size = np.array(image_size(image))
            lines = [_line(sample, size, output) for sample in samples]
            (labels / f"{stem}.txt").write_text("".join(lines), "ascii")
            if any(sample.box is None for sample in samples):
                settings["boxes_from_points"] = True
        text = yaml.safe_dump(settings, default_flow_style=None, sort_keys=False)
        (scratch / "data.yaml").write_text(text, "utf-8")


def _line(sample: Sample, size: np.ndarray, output: Output) -> str:
    """Ultralytics discards an image if a number is not from 0 to 1, so none is written."""
    points = sample.points / size
    inside = ((points >= 0) & (points <= 1)).all(axis=1)
    output.losses["points outside their image"] += int(np.isfinite(points[~inside, 0]).sum())
    if not inside.any():
        return ""
    box = np.array(sample.box or bounds(sample.points[inside]))
    low, high = (box.reshape(2, 2) / size).clip(0, 1)
    cells = [f"{value:.8f}" for value in (*(low + high) / 2, *(high - low))]
    cells += [
        f"{x:.8f} {y:.8f} 2" if ok else "0 0 0" for (x, y), ok in zip(points, inside, strict=True)
    ]
    return f"0 {' '.join(cells)}\n"

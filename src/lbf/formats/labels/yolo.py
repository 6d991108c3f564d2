"""Ultralytics YOLO pose: a YAML file, a folder of images and a folder of labels."""

import logging
import re
import shutil
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from lbf.errors import InputError
from lbf.formats.atomic import adding
from lbf.formats.dataset import Sample
from lbf.formats.images import image_size
from lbf.formats.labels.output import Output, free_name
from lbf.formats.parsing.entries import Entry, Reading
from lbf.formats.parsing.naming import MAX_LANDMARKS, mirror_map
from lbf.formats.parsing.paths import ImageIndex, real_path, written_path
from lbf.formats.parsing.text import numbers, read_lines, read_text
from lbf.formats.visibility import to_flags
from lbf.geometry.boxes import bounds
from lbf.geometry.layout import Layout

MAX_YAML_BYTES = 500_000  # room to name 10,000 landmarks; PyYAML needs seconds for more
MAX_YAML_DEPTH = 20  # PyYAML's time grows with the square of the depth
MAX_YAML_ALIASES = 8  # aliases can make a small file stand for a vast one
_LABELS = frozenset({".txt"})
_SPLITS = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
_CORNER = 0.5  # Ultralytics counts from the first pixel's corner, and lbf from its centre
# Release 0.1.0 counted from the centre in YOLO too. Its YAML files start so; ours have a comment.
_CENTRE_YAML = re.compile(
    r"train: images\nval: images\nnames: \{0: object\}\nkpt_shape: .*\nkpt_names:\n  0: \["
)
_COMMENT = "# Coordinates count from the corner of the first pixel.\n"


def find_yaml(folder: Path) -> Path | None:
    """The YAML of the data set that `folder` is, or is a split of."""
    real = folder.resolve()
    is_split = {real.name, real.parent.name} & {"images", "labels"} or (real / "labels").is_dir()
    for place in [folder, *real.parents[: 2 if is_split else 0]]:
        for file in sorted(place.glob("[!.]*.y*ml")):
            if "kpt_shape" in read_text(file, head=True):
                return file
    return None


def read(path: Path, reading: Reading) -> Iterator[Entry]:
    """Read every split of a YAML file, or the one split that a folder holds."""
    file = (find_yaml(path) or path) if path.is_dir() else path
    reading.files.append(file)
    settings = _load(file)
    count, dims = map(int, settings["kpt_shape"])
    if not 0 < count <= MAX_LANDMARKS or dims not in (2, 3):
        raise InputError(f"{file}: kpt_shape must be [points, 2 or 3], not [{count}, {dims}]")
    mirror = mirror_map(settings.get("flip_idx"), count, file)
    origin = 0 if _CENTRE_YAML.match(read_text(file)) else _CORNER

    @cache
    def kind(number: float) -> tuple[str, Layout]:
        """The name and the landmarks of a class."""
        classes = settings.get("names") or {number: f"{number:g}"}
        classes = classes.items() if isinstance(classes, dict) else enumerate(classes)
        if (name := {float(key): str(value) for key, value in classes}.get(number)) is None:
            raise ValueError(f"the class {number:g} is not among the names in {file.name}")
        names = settings.get("kpt_names")
        if isinstance(names, dict):
            names = names.get(number) or names.get(f"{number:g}") or names.get(name)
        return name, Layout(tuple(map(str, names or range(count))), mirror)

    is_whole = path in (file, file.parent)
    splits = _splits(settings, file) if is_whole else {path.resolve(): ""}
    for source, split in splits.items():
        extra = {"split": split} if len(set(splits.values())) > 1 else {}
        for label, image in _pairs(source, reading):
            with reading.entry(label):
                lines = list(read_lines(label))
                size = image_size(image) if lines else (0, 0)
                for place, line in lines:
                    with reading.entry(place):
                        number, points, flags, corners = _object(line, place, count, dims)
                        points, box = points * size - origin, (corners * size - origin).ravel()
                        name, layout = kind(number)
                        entry = Entry(image, place, points, box.tolist(), layout, extra=extra)
                        if settings.get("boxes_from_points") and _is_tight(box, points):
                            entry.box = None
                        yield replace(entry, class_name=name, flags=flags, is_located=True)


def _load(file: Path) -> Any:
    text = read_text(file, limit=MAX_YAML_BYTES)
    depth = aliases = 0
    try:
        for event in yaml.parse(text):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            aliases += isinstance(event, yaml.AliasEvent)
            if depth > MAX_YAML_DEPTH:
                raise InputError(f"{file}: nested over the limit of {MAX_YAML_DEPTH} levels")
            if aliases > MAX_YAML_ALIASES:
                raise InputError(f"{file}: over the limit of {MAX_YAML_ALIASES} aliases")
        return yaml.safe_load(text) or {}
    except yaml.YAMLError as error:
        raise InputError(f"{file}: not valid YAML: {' '.join(str(error).split())}") from None


def _splits(settings: dict[str, Any], file: Path) -> dict[Path, str]:
    """The folders and lists that the splits name. `path` is often that of another computer."""
    root = written_path(str(settings.get("path") or "."))
    roots = [file.parent / root, file.parent, file.parent / root.name]
    # CVAT writes a list for each subset, under the name that its user gave it.
    keys = [key for known in _SPLITS for key in settings if str(key).lower() == known]
    keys += [key for key, value in settings.items() if value == f"{key}.txt" and key not in keys]
    if not any(map(settings.get, keys)):
        raise InputError(f"{file}: names no split, such as train: images/train")
    found: dict[Path, str] = {}
    for key in keys:
        split, sources = _SPLITS.get(str(key).lower(), str(key)), settings[key] or []
        for source in sources if isinstance(sources, list) else [sources]:
            # Roboflow writes ../train/images for a folder that is beside the file.
            names = [written_path(source.removeprefix("../")), written_path(source)]
            places = [base / name for base in roots for name in names]
            if place := next((p for p in places if p.exists() or _swap(p).exists()), None):
                found.setdefault(place.resolve(), split)
            elif split == "train":
                raise InputError(f"{file}: the train split, {source}, is not there")
            else:  # often listed, and not downloaded
                logging.getLogger("lbf").warning("%s: %s is not there.", file, source)
    return found


def _swap(path: Path, old: str = "images", new: str = "labels") -> Path:
    """The path with its last folder named `old` changed to `new`."""
    head, found, tail = f"/{path.as_posix()}/".rpartition(f"/{old}/")
    return Path(f"{head}/{new}/{tail}"[1:]) if found else path


def _pairs(source: Path, reading: Reading) -> Iterator[tuple[Path, Path]]:
    """The label files of a split's list or folder, each with its image."""
    images = reading.images
    if source.is_file():
        reading.files.append(source)
        for place, line in read_lines(source):
            # CVAT starts each name with a folder, data/, that it does not make.
            names = line, line.removeprefix("data/")
            paths = [real_path(source.parent / written_path(name)) for name in names]
            labels = {_swap(path).with_suffix(".txt"): path for path in paths}
            if label := next(filter(Path.exists, labels), None):
                reading.files.append(label)
                yield label, images / labels[label].name if images else labels[label]
            elif not images and not any(map(Path.exists, paths)):
                reading.reject(f"{place}: neither {line} nor its labels are there")
        return
    if (source / "labels").is_dir():
        source /= "labels"
    is_labels = "labels" in source.parts[-2:]
    root = source if is_labels or not _swap(source).is_dir() else _swap(source)
    folder = images or (_swap(source, "labels", "images") if is_labels else source)
    index = ImageIndex()
    for label in reading.label_files(root, _LABELS) if root.is_dir() else ():
        with reading.entry(label):
            if not label.stat().st_size:  # an image with no object
                continue
            stem = folder / label.relative_to(root).with_suffix("")
            if image := index.find(stem):
                yield label, image
            elif label.name != "classes.txt":  # labelImg's list of names
                raise ValueError(f"no image named {stem}; its size is needed")


def _object(
    line: str, place: str, count: int, dims: int
) -> tuple[float, np.ndarray, np.ndarray | None, np.ndarray]:
    """A line's class, points, flags and box's corners. Places are fractions of the image."""
    values = numbers(line.split(), place)
    if len(values) - (5 + count * dims) not in (0, 1):  # predictions end with their confidence
        raise InputError(f"{place}: {len(values)} numbers, but kpt_shape asks {5 + count * dims}")
    centre, half = values[1:3], values[3:5] / 2
    rows = values[5 : 5 + count * dims].reshape(count, dims)
    absent = rows[:, 2:] <= 0 if dims == 3 else (rows <= 0).all(axis=1, keepdims=True)
    points = np.where(absent, np.nan, rows[:, :2])
    if (np.abs(points) > 3).any():
        raise InputError(f"{place}: the coordinates are not fractions of the image")
    return (
        values[0],
        points,
        rows[:, 2] if dims == 3 else None,
        np.array([centre - half, centre + half]),
    )


def _is_tight(box: np.ndarray, points: np.ndarray) -> bool:
    return bool(np.isnan(points).all() or np.allclose(box, bounds(points), atol=0.01))


def write(output: Output) -> None:
    layout = output.layout
    settings: dict[str, Any] = {
        "train": "images",
        "val": "images",
        "names": {0: "object"},
        "kpt_shape": [len(layout), 3],
        "kpt_names": {0: list(layout.names)},
    } | ({"flip_idx": list(layout.mirror)} if layout.mirror else {})
    with adding(output.path) as scratch:
        if old := next(output.path.glob("[!.]*"), None):
            raise InputError(f"{old} exists; a YOLO data set needs a new or empty folder")
        images, labels = scratch / "images", scratch / "labels"
        images.mkdir()
        labels.mkdir()
        for image, samples in output.photos:
            name = free_name(image, lambda name: (labels / name.with_suffix(".txt")).exists())
            # Never a link: Ultralytics saves again, in place, a JPEG that it takes for damaged.
            shutil.copyfile(image, images / name)
            size = np.array(image_size(image))
            lines = [_line(sample, size, output) for sample in samples]
            (labels / name.with_suffix(".txt")).write_text("".join(lines), "ascii")
            if any(sample.box is None for sample in samples):
                settings["boxes_from_points"] = True
        text = yaml.safe_dump(settings, default_flow_style=None, sort_keys=False)
        (scratch / "data.yaml").write_text(_COMMENT + text, "utf-8")


def _line(sample: Sample, size: np.ndarray, output: Output) -> str:
    """Ultralytics discards an image if a number is not from 0 to 1, so none is written."""
    points = (sample.points + _CORNER) / size
    inside = ((points >= 0) & (points <= 1)).all(axis=1)
    output.losses["points outside their image"] += int(np.isfinite(points[~inside, 0]).sum())
    if not inside.any():
        return ""
    box = np.array(sample.box or bounds(sample.points[inside]))
    low, high = ((box.reshape(2, 2) + _CORNER) / size).clip(0, 1)
    cells = [f"{value:.8f}" for value in (*(low + high) / 2, *(high - low))]
    flags = (to_flags(points, sample.visible) * inside).tolist()
    cells += [
        f"{x:.8f} {y:.8f} {v}" if v else "0 0 0" for (x, y), v in zip(points, flags, strict=True)
    ]
    return f"0 {' '.join(cells)}\n"

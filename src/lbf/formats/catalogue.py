"""The formats that can be written. This module is light, for the command line's sake."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from lbf.errors import InputError


class Format(NamedTuple):
    """How a format is written, and what it holds.

    module, function: the writer, in `lbf.formats.labels`. suffix: empty for a folder.
    extra: the keys that it keeps; None means any column.
    """

    module: str
    suffix: str
    extra: tuple[str, ...] | None = ()
    has_names: bool = True
    has_boxes: bool = True
    has_flags: bool = False
    function: str = "write"

    def holds(self, key: str, columns: Collection[str]) -> bool:
        return key in columns and key != "curves" if self.extra is None else key in self.extra


_TPS_KEYS = ("score", "id", "scale", "comment", "curves")
WRITABLE = {
    "coco": Format("coco", ".json", extra=("score",), has_flags=True),
    "csv": Format("csv_points", ".csv", extra=None, has_flags=True),
    "dlib": Format("dlib_xml", ".xml", extra=("score",)),
    "tps": Format("tps", ".tps", _TPS_KEYS, has_names=False, has_boxes=False),
    "pts": Format("pts", "", has_names=False, has_boxes=False),
    "yolo": Format("yolo", "", has_flags=True),
    "labelme": Format("labelme_output", "", ("class",), has_flags=True),
    "cvat": Format("cvat_output", ".xml", ("class",), has_flags=True),
    "cvat-folder": Format("cvat_output", "", ("class",), has_flags=True, function="write_folder"),
}


def output_format(path: Path, format: str | None = None) -> str:
    """The name of the format in which to write `path`. A folder gets .pts files by default."""
    if format is None:
        suffix = "" if path.is_dir() or path.suffix.lower() == ".pts" else path.suffix.lower()
        format = next((name for name, kind in WRITABLE.items() if kind.suffix == suffix), suffix)
    if (format := format.lower()) not in WRITABLE:
        known = ", ".join(f"{name} ({kind.suffix or 'folder'})" for name, kind in WRITABLE.items())
        raise InputError(f"{path}: cannot write {format!r}; the formats are {known}")
    if format == "cvat" and (path.is_dir() or path.suffix.lower() != ".xml"):
        format = "cvat-folder"
    if format == "labelme" and path.suffix.lower() == ".json" and not path.is_dir():
        raise InputError(f"{path}: LabelMe has a file for each image, so give a folder")
    if path.exists() and path.is_dir() == bool(WRITABLE[format].suffix):
        needed = "a file" if path.is_dir() else "a folder"
        raise InputError(f"{path}: the {format} format is written as {needed}, which this is not")
    return format

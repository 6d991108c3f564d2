"""Telling the format of a data set from its suffix and content."""

import re
from itertools import islice
from pathlib import Path

from lbf.errors import InputError
from lbf.formats.images import IMAGE_SUFFIXES
from lbf.formats.listing import list_files

_HEAD = 65536  # bytes
_BY_SUFFIX = {
    ".csv": "csv_points",
    ".tsv": "csv_points",
    ".pts": "pts",
    ".tps": "tps",
    ".yaml": "yolo",
    ".yml": "yolo",
}
_FILE_SUFFIXES = (".csv", ".tsv", ".tps", ".json", ".xml")


def detect(path: Path) -> tuple[str, Path]:
    """The module that reads `path`, and the file or folder to give it."""
    if not path.is_dir():
        return _file_format(path), path
    if next(list_files(path, frozenset({".pts"})), None):
        return "pts", path
    from lbf.formats.labels.yolo import find_yaml

    if find_yaml(path):
        return "yolo", path
    if "labelme" in map(_file_format, islice(list_files(path, frozenset({".json"})), 20)):
        return "labelme", path
    files = sorted(file for file in path.glob("[!.]*") if file.suffix.lower() in _FILE_SUFFIXES)
    if len(files) != 1:
        found = ", ".join(file.name for file in files[:5])
        cause = f"name one of its files: {found}" if files else "found no annotation files in it"
        raise InputError(f"{path}: {cause}")
    return detect(files[0])


def _file_format(path: Path) -> str:
    with path.open("rb") as file:
        head = file.read(_HEAD).removeprefix(b"\xef\xbb\xbf").lstrip()
    suffix = path.suffix.lower()
    if suffix in IMAGE_SUFFIXES:
        raise InputError(f"{path}: an image, not an annotation file")
    if head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{path}: a workbook or archive; save it as CSV, or unpack it")
    if suffix == ".jsonl":
        raise InputError(f"{path}: JSON Lines are not read; predict to a .json or .csv file")
    if suffix in _BY_SUFFIX:
        return _BY_SUFFIX[suffix]
    if suffix == ".json" or head.startswith(b"{"):
        is_labelme = re.search(rb'"(shapes|imagePath|imageData)"\s*:', head)
        return "labelme" if is_labelme else "coco"
    if suffix == ".xml" or head.startswith(b"<"):
        return "cvat" if re.search(rb"<annotations[\s>]", head) else "dlib_xml"
    if re.search(rb"(?im)^lm3? *=", head):
        return "tps"
    return "wflw" if re.match(rb"([-+.,\deE]+[ \t]+){196}", head) else "csv_points"

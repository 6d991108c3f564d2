"""Telling the format of a data set from its suffix and content."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from lbf.errors import InputError
from lbf.formats.images import IMAGE_SUFFIXES
from lbf.formats.listing import list_files
from lbf.formats.parsing.text import read_text

_BY_SUFFIX = {
    ".csv": "csv_points",
    ".tsv": "csv_points",
    ".pts": "pts",
    ".tps": "tps",
    ".yaml": "yolo",
    ".yml": "yolo",
}
_PROBES = 20  # JSON files of a folder, among which one of LabelMe's is looked for
_FILE_SUFFIXES = (".csv", ".tsv", ".tps", ".json", ".xml")


def detect(path: Path) -> tuple[str, Path]:
    """The module that reads `path`, and the file or folder to give it."""
    if not path.is_dir():
        return _file_format(path), path
    if next(_files(path, ".pts"), None):
        return "pts", path
    from lbf.formats.labels.yolo import find_yaml

    if find_yaml(path):
        return "yolo", path
    for file in islice(_files(path, ".json"), _PROBES):
        with suppress(InputError, OSError):  # the reader will name a bad file
            if _file_format(file) == "labelme":
                return "labelme", path
    files = sorted(file for file in path.glob("[!.]*") if file.suffix.lower() in _FILE_SUFFIXES)
    if len(files) != 1:
        found = ", ".join(file.name for file in files[:5])
        cause = f"name one of its files: {found}" if files else "found no annotation files in it"
        raise InputError(f"{path}: {cause}")
    return detect(files[0])


def _files(folder: Path, suffix: str) -> Iterator[Path]:
    return list_files(folder, frozenset({suffix}), lambda message: None)  # the reader reports these


def _file_format(path: Path) -> str:
    """Junk is refused here, from its start alone."""
    suffix = path.suffix.lower()
    if suffix in IMAGE_SUFFIXES:
        raise InputError(f"{path}: an image, not an annotation file")
    if suffix == ".jsonl":
        raise InputError(f"{path}: JSON Lines are not read; predict to a .json or .csv file")
    head = read_text(path, head=True).lstrip()
    if "\0" in head:
        raise InputError(
            f"{path}: not text. Unpack an archive; save a workbook as CSV, or other text as UTF-8"
        )
    if suffix in _BY_SUFFIX:
        return _BY_SUFFIX[suffix]
    if re.match(r'\{\s*["}]', head):
        return "labelme" if re.search(r'"(shapes|imagePath|imageData)"\s*:', head) else "coco"
    if head.startswith("<") and (root := re.search(r"<(annotations|dataset|images)[\s/>]", head)):
        return "cvat" if root[1] == "annotations" else "dlib_xml"
    if suffix in (".json", ".xml"):
        kinds = "COCO nor LabelMe" if suffix == ".json" else "dlib's XML nor CVAT's"
        raise InputError(f"{path}: neither {kinds}: it starts with {head[:20]!r}")
    if re.search(r"(?im)^lm3? *=", head):
        return "tps"
    return "wflw" if re.match(r"([-+.,\deE]+[ \t]+){196}", head) else "csv_points"

"""Telling the format of a data set from its suffix and content."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, repeat
from pathlib import Path

from lbf.errors import InputError
from lbf.formats.images import IMAGE_SUFFIXES
from lbf.formats.labels import celeba
from lbf.formats.listing import list_files
from lbf.formats.parsing.paths import ImageIndex
from lbf.formats.parsing.text import read_text

_BY_SUFFIX = {
    ".csv": "csv_points",
    ".tsv": "csv_points",
    ".pts": "pts",
    ".tps": "tps",
    ".yaml": "yolo",
    ".yml": "yolo",
}
_PROBES = 20  # JSON or text files of a folder, among which labels are looked for
_FILE_SUFFIXES = (".csv", ".tsv", ".tps", ".json", ".xml")
# The last row of a table's header, or a key of a project's config.yaml.
_DEEPLABCUT = re.compile(r'(?im)^ *"?coords"? *[,;\t|]|^video_sets:')
_LABEL_STUDIO = re.compile(r'"(keypointlabels|annotations|completions|annotation_id)"\s*:')


def detect(path: Path) -> tuple[str, Path]:
    """The module that reads `path`, and the file or folder to give it."""
    if not path.is_dir():
        format = _file_format(path)
        is_config = format == "deeplabcut" and path.suffix.lower() in (".yaml", ".yml")
        return format, path.parent if is_config else path
    if next(_files(path, ".pts"), None):
        return "pts", path
    from lbf.formats.labels.deeplabcut import find_files
    from lbf.formats.labels.yolo import find_yaml

    if find_files(path):
        return "deeplabcut", path
    if find_yaml(path):
        return "yolo", path
    if any(map(is_labelme, islice(_files(path, ".json"), _PROBES))):
        return "labelme", path
    files = sorted(file for file in path.glob("[!.]*") if file.suffix.lower() in _FILE_SUFFIXES)
    files = files or list(filter(_is_celeba, islice(path.glob("[!.]*.txt"), _PROBES)))
    if len(files) == 1:
        return detect(files[0])
    # A table or two among TPS files are of other things, such as the specimens' groups.
    is_mostly_tps = 2 * sum(file.suffix.lower() == ".tps" for file in files) > len(files)
    if is_mostly_tps or (not files and next(_files(path, ".tps"), None)):
        return "tps", path
    if files and all(map(_is_table_of_an_image, files, repeat(ImageIndex()))):
        return "point_rows", path
    found = ", ".join(file.name for file in files[:5])
    cause = f"name one of its files: {found}" if files else "found no annotation files in it"
    raise InputError(f"{path}: {cause}")


def _is_table_of_an_image(file: Path, index: ImageIndex) -> bool:
    return file.suffix.lower() == ".csv" and bool(index.matches(file.with_suffix("")))


def _is_celeba(file: Path) -> bool:
    return file.is_file() and celeba.is_start(read_text(file, head=True).lstrip())


def is_labelme(file: Path) -> bool:
    with suppress(InputError, OSError):  # the reader will name a bad file
        return _file_format(file) == "labelme"
    return False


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
    if _DEEPLABCUT.search(head):
        return "deeplabcut"
    if suffix in _BY_SUFFIX:
        return _BY_SUFFIX[suffix]
    if re.match(r'\{\s*["}]', head):
        return "labelme" if re.search(r'"(shapes|imagePath|imageData)"\s*:', head) else "coco"
    if re.match(r"\[\s*\{", head) and _LABEL_STUDIO.search(head):
        return "label_studio"
    if head.startswith("<") and (root := re.search(r"<(annotations|dataset|images)[\s/>]", head)):
        return "cvat" if root[1] == "annotations" else "dlib_xml"
    if suffix in (".json", ".xml"):
        kinds = (
            "COCO nor LabelMe nor Label Studio" if suffix == ".json" else "dlib's XML nor CVAT's"
        )
        raise InputError(f"{path}: neither {kinds}: it starts with {head[:20]!r}")
    if re.search(r"(?im)^lm3? *=", head):
        return "tps"
    if celeba.is_start(head):
        return "celeba"
    return "wflw" if re.match(r"([-+.,\deE]+[ \t]+){196}", head) else "csv_points"

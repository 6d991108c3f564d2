"""From the image names in an annotation file to the images."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from lbf.errors import InputError
from lbf.formats.images import IMAGE_SUFFIXES

_PROBES = 24  # names tried in each folder that might hold the images
_MAX_FOLDERS = 200  # subfolders tried in a folder, so that a search stays quick
_IMAGE_FOLDER = re.compile(r".*(image|img|photo|picture)s?", re.IGNORECASE)
_LABEL_FOLDER = re.compile(r"(.*[_-])?(ann|annot\w*|labels?|landmarks?)", re.IGNORECASE)


def written_path(name: str) -> Path:
    """An image's name as a file gives it, perhaps with Windows separators."""
    if not name or "\0" in name:
        raise ValueError(f"{name!r} is not an image's name")
    return Path(name.replace("\\", "/"))


def real_path(path: Path) -> Path:
    """The absolute path through real folders. A link to an image keeps its own name."""
    return path.parent.resolve() / path.name


class ImageIndex:
    """Finds images whatever the case of their names, and with or without their suffix."""

    def __init__(self) -> None:
        self._folders: dict[str, dict[str, list[str]]] = {}

    def matches(self, path: Path) -> list[Path]:
        return [path.with_name(name) for name in self._names(path)]

    def holds(self, path: Path) -> bool:
        return bool(self._names(path)) or os.path.isfile(path)  # noqa: PTH113 (never raises)

    def find(self, path: Path) -> Path | None:
        names = self._names(path)
        if path.name in names or not names:
            return path if self.holds(path) else None
        names = [name for name in names if Path(name).stem == path.name] or names
        if len(names) > 1:
            raise ValueError(f"{path} could be {names[0]} or {names[1]}")
        return path.with_name(names[0])

    def _names(self, path: Path) -> list[str]:
        """The images in the path's folder that it could mean."""
        folder, name = os.path.split(path)  # much faster than pathlib
        if folder not in self._folders:
            index = self._folders[folder] = defaultdict(list)
            for entry in _entries(Path(folder)):
                stem, dot, suffix = _fold(entry.name).rpartition(".")
                if dot + suffix in IMAGE_SUFFIXES:
                    index[stem].append(entry.name)
                    index[stem + dot + suffix].append(entry.name)
        return self._folders[folder].get(_fold(name), [])


def locate(
    names: Iterable[Path], file: Path, images: Path | None, index: ImageIndex
) -> dict[Path, Path]:
    """Where to look, with `index.find`, for each image that is named in `file`.

    Names count from `images`, or else from the file's folder. If none is there, the folders near
    the file are tried, and one is chosen for all names. Leading folders in the names, as from
    another computer, are dropped as long as the names stay distinct.
    """
    base = images or (file if file.is_dir() else file.parent)
    places = {name: base / name for name in names}
    if lost := [n for n in places if (images and n.is_absolute()) or not index.holds(places[n])]:
        roots = [base] if images or len(lost) < len(places) else _nearby(base, file.stem)
        probes = lost[:: max(len(lost) // _PROBES, 1)]
        # Best is the place with most of the images; then `base`, and the longest part of the names.
        ranks = {}
        for depth in range(1, max(len(name.parts) for name in probes) + 1):
            if len({_tail(name, depth) for name in places}) < len(places):
                continue
            for root in roots:
                hits = sum(index.holds(root / _tail(name, depth)) for name in probes)
                # Another folder can hold a few unrelated images with the same names.
                if hits > (0 if root == base else len(probes) / 2):
                    ranks[root, depth] = hits, root == base, depth, _names_folder(file.stem, root)
        if ranks:
            top = max(ranks.values())
            (root, depth), *rivals = (key for key, rank in ranks.items() if rank == top)
            if rivals:
                raise InputError(
                    f"{file}: its images could be those in {root} or in {rivals[0][0]};"
                    " choose with --images"
                )
            places |= {name: root / _tail(name, depth) for name in lost}
    return {name: real_path(path) if ".." in path.parts else path for name, path in places.items()}


def _nearby(base: Path, stem: str) -> list[Path]:
    """The folders in which data sets are seen to keep their images."""
    real = base.resolve()
    roots = [base, *_subfolders(base)]
    if _LABEL_FOLDER.fullmatch(real.name):
        roots += [real.parent, *_subfolders(real.parent)]
    roots += [folder for folder in _subfolders(real.parent) if _names_folder(stem, folder)]
    for above in real.parents[: 2 if _LABEL_FOLDER.fullmatch(real.parent.name) else 1]:
        roots += [folder for folder in _subfolders(above) if _IMAGE_FOLDER.fullmatch(folder.name)]
    for root in [root for root in roots if _IMAGE_FOLDER.fullmatch(root.name)]:
        roots += [folder for folder in _subfolders(root) if _names_folder(stem, folder)]
    distinct: dict[Path, Path] = {}
    for root in roots:
        distinct.setdefault(root.resolve(), root)
    return list(distinct.values())


def _names_folder(stem: str, folder: Path) -> bool:
    """Whether a file's name has the folder's in it, as keypoints_val2017 has val2017."""
    return f"_{folder.name}_".lower() in f"_{stem}_".lower()


def _tail(name: Path, depth: int) -> Path:
    """The last `depth` parts of a name."""
    return Path(*name.parts[bool(name.anchor) :][-depth:])


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        return sorted((e for e in entries if not e.name.startswith(".")), key=lambda e: e.name)
    return []


def _subfolders(folder: Path) -> list[Path]:
    return [folder / entry.name for entry in _entries(folder) if entry.is_dir()][:_MAX_FOLDERS]

"""Which photos a run reads, and where the pictures made from them go."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from lbf.errors import InputError
from lbf.formats.listing import list_images

PathName = str | os.PathLike[str]

# A picture keeps its photo's whole name, so a.jpg and a.png stay apart and neither is replaced.
DRAWING, CROP = ".landmarks.jpg", ".crop{}.png"
_MADE = re.compile(r"\.(?:landmarks\.jpg|crop\d+\.png)(?=\.|$)")


class Photos:
    """The photos in some files and folders, each once, listed anew on every pass.

    Drawings and crops from earlier runs are left out, unless there is nothing else.
    `root` is the innermost folder that holds all of them.
    """

    def __init__(self, paths: PathName | Iterable[PathName]) -> None:
        names = [paths] if isinstance(paths, str | os.PathLike) else paths
        self._is_folder = {path: path.is_dir() for path in map(Path, names)}
        generations = set()
        for photo in self._listed():
            generations.add(_generation(photo))
            if 0 in generations:
                break
        if not generations:
            raise InputError(f"no photos in {', '.join(map(str, self._is_folder)) or 'the list'}")
        self._generation = min(generations)
        homes = {
            _plain(path if folder else path.parent) for path, folder in self._is_folder.items()
        }
        self.root = Path(os.path.commonpath(homes))

    def __iter__(self) -> Iterator[Path]:
        return (photo for photo in self._listed() if _generation(photo) == self._generation)

    def _listed(self) -> Iterator[Path]:
        seen: set[str] = set()
        for path, folder in self._is_folder.items():
            for photo in list_images(path) if folder else [path]:
                if len(self._is_folder) > 1:
                    if (name := _plain(photo)) in seen:
                        continue
                    seen.add(name)
                yield photo


def relocated(photo: Path, root: Path, folder: Path, ending: str) -> Path:
    """The name in `folder` that mirrors the photo's place under `root`, with `ending` added."""
    return folder / (os.path.relpath(photo, root) + ending)


def _generation(path: Path) -> int:
    """0 for a photo, 1 for a picture made from a photo, 2 for one made from that, and so on."""
    return len(_MADE.findall(path.name))


def _plain(path: Path) -> str:
    """Absolute and without "..", but with links left as the user named them."""
    return os.path.normpath(path.absolute())

"""Which photos a run reads, and where the pictures made from them go."""

import logging
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath

from lbf.errors import InputError
from lbf.formats.listing import list_images

PathName = str | os.PathLike[str]

# A picture keeps its photo's whole name, so a.jpg and a.png stay apart and neither is replaced.
DRAWING, CROP = ".landmarks.jpg", ".crop{}.png"
_MADE = re.compile(r"\.(?:landmarks\.jpg|crop\d+\.png)(?=\.|$)")


class Photos:
    """The photos in some files and folders, each once, listed anew on every pass.

    Drawings and crops from earlier runs are left out, unless there is nothing else.
    `root` is the innermost folder that holds all of them, or None if they are on several drives.
    """

    def __init__(self, paths: PathName | Iterable[PathName]) -> None:
        names = [paths] if isinstance(paths, str | os.PathLike) else paths
        # Unlike pathlib's tests, those of os.path do not raise on a name that cannot be looked up.
        self._is_folder = {path: os.path.isdir(path) for path in map(Path, names)}  # noqa: PTH112
        if next(self._listed(), None) is None:
            raise InputError(f"no photos in {', '.join(map(str, self._is_folder)) or 'the list'}")
        generations = set()
        for photo in filter(os.path.isfile, self._listed()):
            generations.add(_generation(photo))
            if 0 in generations:
                break
        self._generation = min(generations, default=0)
        homes = {
            _plain(path if folder else path.parent) for path, folder in self._is_folder.items()
        }
        try:
            self.root: Path | None = Path(os.path.commonpath(homes))
        except ValueError:
            self.root = None

    def __iter__(self) -> Iterator[Path]:
        left_out = False
        for photo in self._listed():
            if _generation(photo) <= self._generation:
                yield photo
            else:
                left_out = True
        if left_out:
            logging.getLogger("lbf").info("Drawings and crops that lbf made are left out.")

    def _listed(self) -> Iterator[Path]:
        seen: set[str] = set()
        for path, folder in self._is_folder.items():
            for photo in list_images(path) if folder else [path]:
                if len(self._is_folder) > 1:
                    if (name := _plain(photo)) in seen:
                        continue
                    seen.add(name)
                yield photo


def relocated(photo: PurePath, root: PurePath | None, folder: Path, ending: str) -> Path:
    """The name in `folder` that mirrors an absolute path's place under `root`, with `ending`.

    Without a root, the drive's letter, or the server and its share, become folders.
    """
    plain = type(photo)(os.path.normpath(photo))
    drive = [] if root else re.findall(r"[^\\/:?]+", plain.drive)
    inner = plain.relative_to(root or plain.anchor).parent
    return folder.joinpath(*drive, *inner.parts, plain.name + ending)


def _generation(path: Path) -> int:
    """0 for a photo, 1 for a picture made from a photo, 2 for one made from that, and so on."""
    return len(_MADE.findall(path.name))


def _plain(path: Path) -> str:
    """Absolute and without "..", but with links left as the user named them."""
    return os.path.normpath(path.absolute())

"""Writing an export's files, and replacing only those that an earlier export left."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from lbf.errors import InputError
from lbf.formats.atomic import adding

MANIFEST = "lbf-export.json"  # the checksum of each file that was written


def check_room(folder: Path, names: Iterable[str], overwrite: bool) -> list[Path]:
    """Raise InputError if one of `names` is taken. Returns the files that are to go."""
    earlier = _earlier_files(folder)
    if earlier and not overwrite:
        raise InputError(f"{folder} holds an export; pass --overwrite to replace it")
    for path in (folder / name for name in (*names, MANIFEST)):
        if path not in earlier and (path.exists() or path.is_symlink()):
            raise InputError(
                f"{path} exists, and is not as an export left it; move it, or choose another folder"
            )
    return earlier


def write_files(folder: Path, files: Mapping[str, bytes], overwrite: bool) -> None:
    checksums = {name: _checksum(content) for name, content in sorted(files.items())}
    with adding(folder) as scratch:
        for name, content in files.items():
            (scratch / name).write_bytes(content)
        (scratch / MANIFEST).write_text(json.dumps(checksums, indent=1) + "\n", "ascii")
        for path in check_room(folder, files, overwrite):
            path.unlink()


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _earlier_files(folder: Path) -> list[Path]:
    """Those that have not changed since. The manifest is last, so that it outlasts the others."""
    try:
        checksums = dict(json.loads((folder / MANIFEST).read_bytes()))
    except (OSError, ValueError, TypeError):
        return []
    listed = (path for path in folder.iterdir() if path.name in checksums and path.is_file())
    same = [path for path in listed if _checksum(path.read_bytes()) == checksums[path.name]]
    return [*same, folder / MANIFEST]

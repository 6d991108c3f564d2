"""The files in a folder and below it, in sorted order, without hidden ones."""

import logging
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from lbf.errors import InputError
from lbf.formats.atomic import UNFINISHED, check_whole
from lbf.formats.images import IMAGE_SUFFIXES, image_size, is_dicom

# Kinds of picture that are not read, and deserve a word: raw files, scientific ones, and others.
_PICTURE_SUFFIX = re.compile(
    r"\.(3fr|arw|cr2|cr3|crw|dng|erf|iiq|kdc|mrw|nef|nrw|orf|pef|raf|raw|rw2|rwl|sr2|srw|x3f"
    r"|czi|lif|lsm|nd2|ndpi|nii|svs"
    r"|eps|exr|hdr|jxl|jxr|pam|psb|svg|xcf)"
)


def list_images(folder: str | os.PathLike[str]) -> Iterator[Path]:
    """The images, and any entry that could not be searched, so that reading it tells why.

    At the end, a warning names the files that look like pictures but were left out.
    """
    firsts: dict[str, Path] = {}  # of the files left out, by suffix
    counts: Counter[str] = Counter()
    for path, error in _walk(Path(folder)):
        suffix = path.suffix.lower()
        if error or suffix in IMAGE_SUFFIXES or _is_bare_dicom(path):
            yield path
        elif _looks_like_picture(path):
            firsts.setdefault(suffix, path)
            counts[suffix] += 1
    for suffix, first in firsts.items():
        names = f"{first} and {counts[suffix] - 1:,} more" if counts[suffix] > 1 else first
        cause = f"{suffix} files" if suffix else "files without a suffix"
        logging.getLogger("lbf").warning(f"{names}: left out, as {cause} in a folder are not read")


def list_files(
    folder: str | os.PathLike[str],
    suffixes: frozenset[str],
    on_error: Callable[[str], object] | None = None,
) -> Iterator[Path]:
    """The label files with these lower-case suffixes. A set that is partly written is refused.

    on_error: gets a message for each entry that cannot be searched. By default that is an error.
    """
    check_whole(Path(folder))
    for path, error in _walk(Path(folder)):
        if path.name == UNFINISHED:
            check_whole(path.parent)
        elif path.suffix.lower() in suffixes:
            yield path
        elif error and on_error:
            on_error(f"{path}: {error.strerror}")
        elif error:
            raise error


def _walk(folder: Path) -> Iterator[tuple[Path, OSError | None]]:
    """Each file, and with its error each entry that cannot be searched. Links are entered once."""
    entered: set[str] = set()
    waiting = [(folder, True)]  # with whether it may be a folder; the next one is last
    while waiting:
        path, may_be_folder = waiting.pop()
        if not may_be_folder:
            yield path, None
        elif (real := os.path.realpath(path)) not in entered:
            try:
                with os.scandir(path) as entries:
                    found = [(e.name, not e.is_file(follow_symlinks=False)) for e in entries]
            except OSError as error:
                # A pipe, a link to a file, or a broken link that is named like a file.
                is_file = isinstance(error, NotADirectoryError) or (
                    isinstance(error, FileNotFoundError) and path.suffix
                )
                yield path, None if is_file and path != folder else error
                continue
            entered.add(real)
            # The marker of a partial set comes first, for those who look at one file only.
            found.sort(key=lambda entry: (entry[0] != UNFINISHED, entry[0]), reverse=True)
            waiting += [(path / name, kind) for name, kind in found if not name.startswith(".")]


def _is_bare_dicom(path: Path) -> bool:
    """Scanners name their files IM0001, or by a number such as 1.2.840.7. DICOMDIR is an index."""
    if not re.fullmatch(r"(\.[0-9]+)?", path.suffix) or path.name.upper() == "DICOMDIR":
        return False
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return is_dicom(file)
    return False


def _looks_like_picture(path: Path) -> bool:
    if path.suffix or not path.is_file():
        return bool(_PICTURE_SUFFIX.fullmatch(path.suffix.lower()))
    try:
        return bool(image_size(path))
    except InputError:
        return False

"""The one way in which output reaches the disk: checked, locked, and whole or not at all.

A command holds `claiming(path, ...)` from before its work until its end. Whatever then writes the
path uses `replacing` for a file, `growing` for a file that is read as it is written, or `adding`
for a set of files. Called without a claim, these take one that allows overwriting.

The lock and the scratch space have fixed names, so the next run clears what a killed one left.
"""

import errno
import json
import os
import shutil
import threading
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import TextIO

from lbf.errors import InputError

# Lies in a folder while a set of files moves in, and lists them.
UNFINISHED = "lbf-unfinished"

_LONGEST_NAME = 255  # bytes, on the usual file systems
_LOCK_SECONDS = 0.1  # enough for a second attempt, once the lock of a dead run is broken
_LOCK_ROOM = 60  # bytes that filelock may add to the name of a lock that it breaks


@dataclass
class Claim:
    """An output that this thread has reserved."""

    target: Path  # with links followed
    scratch: Path
    overwrite: bool


_claims: dict[tuple[int, Path], Claim] = {}  # by thread and target


@contextmanager
def claiming(
    path: Path, *, inputs: Iterable[Path] = (), overwrite: bool = False, folder: bool = False
) -> Iterator[Claim]:
    """Reserve the file `path`, or with `folder` the folder, or raise InputError.

    Refused are a place that cannot be written, one that another run has claimed, any of the
    `inputs`, and an existing file without `overwrite`. Missing folders are made, and go again if
    they stay empty. A thread may claim again what it holds.
    """
    target = Path(os.path.realpath(path))
    key = threading.get_ident(), target
    if key in _claims:
        _check_inputs(path, inputs)
        yield _claims[key]
        return
    with ExitStack() as stack:
        with _explaining(path):
            _check_kind(path, folder)
            if folder:
                lock, scratch = target / ".lbf-lock", target / ".lbf-part"
            else:
                lock = beside(target, ".lbf-lock", ".", _LOCK_ROOM)
                scratch = beside(target, f".lbf-part{path.suffix[:8]}", ".")
            stack.enter_context(_making(lock.parent))
            stack.enter_context(_locking(lock, path))
            if _is_same(scratch, target):  # a killed run was `growing` it
                overwrite = True
            else:
                _remove(scratch)
            if folder:
                _undo_move(target)
            else:
                _check_file(path, inputs, overwrite)
        stack.callback(_remove, scratch)
        _claims[key] = Claim(target, scratch, overwrite)
        stack.callback(_claims.pop, key)
        yield _claims[key]


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch file, with the same suffix, that becomes `path` if the block ends well.

    The old file's permissions and owner are kept. If `path` is a link, its target is replaced.
    """
    with claiming(path, overwrite=True) as claim:
        target, scratch = claim.target, claim.scratch
        _remove(scratch)
        scratch.touch(0o600 if target.exists() else 0o666, exist_ok=False)  # the old may be private
        try:
            yield scratch
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
            _check_file(path, (), claim.overwrite)  # it may have appeared meanwhile
            if target.exists():
                _copy_permissions(target, scratch)
            scratch.replace(target)
            claim.overwrite = True
        except OSError as error:
            if error.filename == str(scratch):
                error.filename, error.filename2 = str(path), None
            raise
        finally:
            _remove(scratch)


@contextmanager
def growing(path: Path, *, repeatable: bool) -> Iterator[TextIO]:
    """Open `path` itself for text, so that it can be read as it grows, and outlives any stop.

    repeatable: the same command would write the same again, so if this run is killed, the next
    may replace the file without `overwrite`.
    """
    with claiming(path, overwrite=True) as claim:
        _check_file(path, (), claim.overwrite)
        _remove(claim.scratch)
        with claim.target.open("w", encoding="utf-8") as file:
            if repeatable:
                with suppress(OSError):  # not every file system has hard links
                    claim.scratch.hardlink_to(claim.target)
            yield file


@contextmanager
def adding(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder, all of whose files move into `folder` if the block ends well.

    Nothing in `folder` is ever replaced. A move that is stopped is undone: at once, or after a
    kill by the next claim, until which `check_whole` refuses the set. So look at what `folder`
    holds only inside this block or a claim.
    """
    with claiming(folder, folder=True) as claim:
        target, scratch = claim.target, claim.scratch
        _remove(scratch)
        scratch.mkdir()
        try:
            yield scratch
            _move_in(scratch, target, folder)
        finally:
            _undo_move(target)
            _remove(scratch)


def check_folder(folder: Path) -> None:
    """Raise InputError if files cannot be made in `folder`, which other runs may share."""
    with _explaining(folder):
        _check_kind(folder, folder=True)
        TemporaryFile(dir=next(filter(Path.exists, (folder, *folder.absolute().parents)))).close()


def check_whole(path: Path) -> None:
    """Raise InputError if `path` is, or lies in, a set of files that is only partly written."""
    real = Path(os.path.realpath(path))
    for folder in real, *real.parents:
        if os.path.lexists(folder / UNFINISHED):
            raise InputError(
                f"{folder}: only part of its files were written; repeat the command that wrote them"
            )


def beside(path: Path, ending: str, start: str = "", room: int = 0) -> Path:
    """`path` with more to its name. A name that would be too long is cut, and stays distinct."""
    name = path.name
    if len(os.fsencode(start + name + ending)) + room > _LONGEST_NAME:
        # A character takes up to 4 bytes, which leaves 60 for the checksum and the additions.
        name = f"{name[:35]}~{zlib.crc32(os.fsencode(name)):08x}"
    return path.with_name(start + name + ending)


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None


def _check_kind(path: Path, folder: bool) -> None:
    with suppress(FileNotFoundError):
        path.stat()  # fails on a loop of links, or a name that is too long
        if folder and not path.is_dir():
            raise InputError(f"{path} is not a folder")
        if not folder and not path.is_file():
            kind = "a folder" if path.is_dir() else "a device or pipe"
            raise InputError(f"{path} is {kind}; give the name of a file")


def _check_inputs(path: Path, inputs: Iterable[Path]) -> None:
    if path.is_file() and any(_is_same(path, source) for source in inputs):
        raise InputError(f"{path} is one of the inputs; choose another output")


def _check_file(path: Path, inputs: Iterable[Path], overwrite: bool) -> None:
    _check_inputs(path, inputs)
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists; pass --overwrite to replace it")
    if path.exists() and not os.access(path, os.W_OK):
        raise InputError(f"{path}: cannot be written: it is read-only")


def _is_same(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except (OSError, ValueError):
        return False


@contextmanager
def _making(folder: Path) -> Iterator[None]:
    """Make a folder and its parents. Those that were new go again if they stay empty."""
    new = [each for each in (folder, *folder.parents) if not each.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    finally:
        with suppress(OSError):
            for each in new:
                each.rmdir()


@contextmanager
def _locking(file: Path, output: Path) -> Iterator[None]:
    from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

    # filelock's own fallback knows only ENOSYS as "no flock"; NFS and SMB say it in other ways.
    lock: BaseFileLock = FileLock(file, fallback_to_soft=False)
    try:
        try:
            lock.acquire(_LOCK_SECONDS)
        except OSError as error:
            if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP):
                raise
            file.unlink(missing_ok=True)
            file = file.with_name(f"{file.name}-pid")
            lock = SoftFileLock(file)  # holds a process id, and is broken if that process is dead
            lock.acquire(_LOCK_SECONDS)
    except Timeout:
        raise InputError(f"{output}: another run is writing it, and holds {file.name}") from None
    try:
        yield
    finally:
        # Removed while it is held, since filelock never takes a lock on a removed file.
        # Windows refuses this, but there filelock removes the file itself.
        with suppress(OSError):
            file.unlink()
        lock.release()


def _copy_permissions(old: Path, new: Path) -> None:
    if hasattr(os, "chown"):
        status = old.stat()
        for owner, group in (-1, status.st_gid), (status.st_uid, -1):
            with suppress(OSError):  # only root can give a file away
                os.chown(new, owner, group)
    with suppress(OSError):  # FAT and some network drives have no permissions
        shutil.copystat(old, new)  # unlike copymode, with Linux's access lists
    with suppress(OSError):
        os.utime(new)


def _move_in(scratch: Path, target: Path, shown: Path) -> None:
    folders: list[Path] = []
    files: list[Path] = []
    for entry in sorted(scratch.rglob("*")):
        name = entry.relative_to(scratch)
        is_folder = entry.is_dir() and not entry.is_symlink()
        if not os.path.lexists(target / name):
            (folders if is_folder else files).append(name)
        elif not (is_folder and (target / name).is_dir()):
            raise InputError(f"{shown / name} exists, and is not overwritten")
    # Top-level files go last, since other programs open a set by one, such as YOLO's data.yaml.
    files.sort(key=lambda name: -len(name.parts))
    plan: dict[str, list[int] | None] = {str(name): None for name in folders}
    plan |= {str(name): _stamp(scratch / name) for name in files}
    (scratch / UNFINISHED).write_text(json.dumps(plan), "ascii")
    (scratch / UNFINISHED).rename(target / UNFINISHED)
    for name in folders:
        (target / name).mkdir()
    for name in files:
        (scratch / name).rename(target / name)
    (target / UNFINISHED).unlink()


def _undo_move(target: Path) -> None:
    """Remove what an unfinished `_move_in` brought, but for files that were changed since."""
    marker = target / UNFINISHED
    if not marker.exists():
        return
    try:
        plan = dict(json.loads(marker.read_bytes()))
    except (ValueError, TypeError):
        raise InputError(f"{marker} is damaged; remove it, and the files written with it") from None
    for name, stamp in reversed(plan.items()):
        path = Path(os.path.normpath(target / name))
        with suppress(OSError):
            if path.is_relative_to(target) and stamp is None:
                path.rmdir()
            elif path.is_relative_to(target) and stamp == _stamp(path):
                path.unlink()
    marker.unlink()


def _stamp(path: Path) -> list[int]:
    status = path.lstat()
    return [status.st_size, status.st_mtime_ns]


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)

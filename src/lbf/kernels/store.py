"""Compiled code on disk. A build has a folder, and each entry is a checksum and a payload."""

import hashlib
import logging
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

SHIPPED = Path(__file__).parents[1] / "bundled" / "compiled"  # filled as a wheel is built
_BUILDS_KEPT = 10  # a few megabytes each; enough for some environments or branches side by side
_CHECKSUM_BYTES = hashlib.sha256().digest_size


@cache
def announce_compiling() -> None:
    """Say once why the first call is slow."""
    logging.getLogger("lbf").info("Compiling for this CPU. Later runs reuse the result.")


class Store:
    """The entries of the build that `name_build` names now: 20 hexadecimal digits.

    Where nothing can be written, nothing is kept.
    """

    def __init__(self, name_build: Callable[[], str], roots: tuple[Path, ...] = ()) -> None:
        self._name_build, self._build, self._roots = name_build, name_build(), roots

    @property
    def is_current(self) -> bool:
        """False after an edit or an upgrade under this process, whose modules may be of either."""
        return self._name_build() == self._build

    def read(self, name: str) -> bytes | None:
        """The payload of a sound entry, if there is one."""
        for folder in self._folders(SHIPPED):
            with suppress(OSError):
                entry = (folder / name).read_bytes()
                checksum, payload = entry[:_CHECKSUM_BYTES], entry[_CHECKSUM_BYTES:]
                if checksum == self._checksum(name, payload):
                    return payload
        return None

    def write(self, name: str, payload: bytes) -> None:
        """Keep it in the first folder that takes it."""
        for folder in self._folders():
            partial = folder / f"{os.getpid()}.part"
            try:
                folder.mkdir(parents=True, exist_ok=True)
                partial.write_bytes(self._checksum(name, payload) + payload)
                partial.replace(folder / name)
            except OSError:
                with suppress(OSError):
                    partial.unlink()
                continue
            with suppress(OSError):  # another process may be removing them too
                _remove_old_builds(folder)
            return

    def _folders(self, *first: Path) -> Iterator[Path]:
        for roots in (first, self._roots or _usual_roots()) if self.is_current else ():
            yield from (root / f"lbf-{self._build}" for root in roots)

    def _checksum(self, name: str, payload: bytes) -> bytes:
        """Damaged machine code would crash, and so would sound code under another entry's name."""
        return hashlib.sha256(f"{self._build}/{name}".encode() + payload).digest()


def _usual_roots() -> Iterator[Path]:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen)
        return
    yield Path(__file__).parent / "__pycache__"
    from platformdirs import user_cache_path

    yield user_cache_path("numba", appauthor=False)


def _remove_old_builds(current: Path) -> None:
    pattern = "lbf-" + "[0-9a-f]" * (len(current.name) - len("lbf-"))
    others = [folder for folder in current.parent.glob(pattern) if folder != current]
    others.sort(key=lambda folder: folder.stat().st_mtime, reverse=True)
    for folder in others[_BUILDS_KEPT - 1 :]:
        shutil.rmtree(folder, ignore_errors=True)

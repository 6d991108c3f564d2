"""Compiled kernels, kept on disk under a key made of all that went into them.

Numba's own cache hashes only a kernel's own file, so it misses changes in the parts and constants
that the kernel takes from other files, and it raises on a damaged entry. This one hashes every
source file of this package, and training's own `*kernels.py`. Those import nothing else of lbf.

A build is one state of the sources and the compiler. It has a folder, with one file for each
kernel, signature and CPU: a checksum, then Numba's pickled result.
"""

import hashlib
import os
import pickle
import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path, PurePath
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import config, serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.misc.appdirs import user_cache_dir

_PACKAGE = Path(__file__).parent
_OF_TRAINING = "training/*/*kernels.py"
_BUILDS_KEPT = 5  # a few megabytes each; enough for some environments or branches side by side
_CHECKSUM_BYTES = hashlib.sha256().digest_size
# Those of Numba's settings that change the code it makes.
_SETTINGS = (
    "BOUNDSCHECK",
    "DEBUG_JIT",
    "DEBUG_NRT",
    "DEBUGINFO_DEFAULT",
    "EXTEND_VARIABLE_LIFETIMES",
    "LOOP_VECTORIZE",
    "OPT",
    "SLP_VECTORIZE",
)


def is_keyed(module: str) -> bool:
    """Whether a module's source is in the key, so that its kernels can be kept."""
    path = PurePath(*module.split(".")).with_suffix(".py")
    return module.startswith("lbf.kernels.") or path.match(f"lbf/{_OF_TRAINING}")


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


def _current_build() -> str | None:
    """A name for the sources now on disk and the compiler; None if the sources cannot be read."""
    try:
        sources = [
            (path.relative_to(_PACKAGE.parent).parts, hashlib.sha256(path.read_bytes()).digest())
            for path in sorted([*_PACKAGE.rglob("[!.]*.py"), *_PACKAGE.parent.glob(_OF_TRAINING)])
        ]
    except OSError:
        return None
    versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
    return _digest(sources, versions) if sources else None


_IMPORTED_BUILD = _current_build()


def _build_folders() -> list[Path]:
    """Where this build's entries may be, the preferred place first."""
    # After an edit or an upgrade under a running process, its modules may be of either build.
    if _IMPORTED_BUILD is None or _current_build() != _IMPORTED_BUILD:
        return []
    usual = [_PACKAGE / "__pycache__", user_cache_dir("numba", appauthor=False)]
    roots = [config.CACHE_DIR] if config.CACHE_DIR else usual
    return [Path(root, f"lbf-{_IMPORTED_BUILD}") for root in roots]


def _remove_old_builds(current: Path) -> None:
    pattern = "lbf-" + "[0-9a-f]" * len(_digest())
    others = [folder for folder in current.parent.glob(pattern) if folder != current]
    others.sort(key=lambda folder: folder.stat().st_mtime, reverse=True)
    for folder in others[_BUILDS_KEPT - 1 :]:
        shutil.rmtree(folder, ignore_errors=True)


class DiskCache(NullCache):
    """One kernel's entries, behind the two methods that Numba's dispatcher calls."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self._function = function
        self._options = options

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The kernel as compiled earlier, or None if there is no sound entry."""
        context.refresh()  # registers the symbols that the code links against
        name = self._entry_name(signature, context.codegen())
        for folder in _build_folders():
            with suppress(OSError):
                entry = (folder / name).read_bytes()
                checksum, payload = entry[:_CHECKSUM_BYTES], entry[_CHECKSUM_BYTES:]
                if checksum == _checksum(folder / name, payload):
                    return CompileResult._rebuild(context, *pickle.loads(payload))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        """Keep a compiled kernel in the first folder that takes it, if any does."""
        if result.library.has_dynamic_globals:  # it holds addresses of this process
            return
        name = self._entry_name(signature, result.codegen)
        payload = serialize.dumps(result._reduce())
        for folder in _build_folders():
            partial = folder / f"{os.getpid()}.part"
            try:
                folder.mkdir(parents=True, exist_ok=True)
                partial.write_bytes(_checksum(folder / name, payload) + payload)
                partial.replace(folder / name)
            except OSError:
                with suppress(OSError):
                    partial.unlink()
                continue
            with suppress(OSError):  # another process may be removing them too
                _remove_old_builds(folder)
            return

    def _entry_name(self, signature: Any, codegen: Any) -> str:
        function = self._function
        enclosed = serialize.dumps([cell.cell_contents for cell in function.__closure__ or ()])
        place = function.__module__, function.__code__.co_firstlineno
        settings = [getattr(config, name) for name in _SETTINGS]
        cpu = codegen.magic_tuple()
        key = _digest(place, enclosed, list(map(str, signature)), self._options, settings, cpu)
        return f"{function.__name__}-{key}.nbc"


def _checksum(entry: Path, payload: bytes) -> bytes:
    """Damaged machine code would crash, and so would sound code under another entry's name."""
    return hashlib.sha256(f"{entry.parent.name}/{entry.name}".encode() + payload).digest()

"""Compiled kernels, kept on disk under a key made of all that went into them.

Numba's own cache hashes only a kernel's own file, so it misses changes in the parts and constants
that the kernel takes from other files, and it raises on a damaged entry. This one hashes every
source file of this package, and training's own `*kernels.py`. Those import nothing else of lbf.

A build is one state of the sources and the compiler. It has an entry in the `store` for each
kernel, signature and CPU.
"""

import hashlib
import pickle
import sys
from collections.abc import Callable
from pathlib import PurePath
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import config, serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult

from lbf.kernels.sources import digest_of
from lbf.kernels.store import Store

_OF_TRAINING = "training/*/*kernels.py"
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


def _current_build() -> str:
    sources = digest_of("kernels/**/[!.]*.py", _OF_TRAINING)
    return _digest(sources, sys.version, numba.__version__, llvmlite.__version__, np.__version__)


_STORE = Store(_current_build)


class DiskCache(NullCache):
    """One kernel's entries, behind the two methods that Numba's dispatcher calls."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self._function = function
        self._options = options

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The kernel as compiled earlier, or None if there is no sound entry."""
        context.refresh()  # registers the symbols that the code links against
        payload = _STORE.read(self._entry_name(signature, context.codegen()))
        return CompileResult._rebuild(context, *pickle.loads(payload)) if payload else None

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:  # those are addresses in this process
            name = self._entry_name(signature, result.codegen)
            _STORE.write(name, serialize.dumps(result._reduce()))

    def _entry_name(self, signature: Any, codegen: Any) -> str:
        function = self._function
        enclosed = serialize.dumps([cell.cell_contents for cell in function.__closure__ or ()])
        place = function.__module__, function.__code__.co_firstlineno
        settings = [getattr(config, name) for name in _SETTINGS]
        cpu = codegen.magic_tuple()
        key = _digest(place, enclosed, list(map(str, signature)), self._options, settings, cpu)
        return f"{function.__name__}-{key}.nbc"

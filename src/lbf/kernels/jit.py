"""How kernels are compiled: on first use, without the GIL, and kept on disk.

No kernel can allocate. All memory, scratch included, is an argument, which Python keeps alive
during the call. Python also checks the arguments, and kernels trust them.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy.ma  # noqa: F401  # or Numba imports it in a first call, where a fork can cut in
from llvmlite.binding import ffi
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock

from lbf.kernels import forking
from lbf.kernels.disk_cache import DiskCache, is_keyed
from lbf.kernels.store import announce_compiling

# Fused multiply-add is left off: it would make results depend on the CPU.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a function that Python calls."""
    dispatcher = numba.njit(function, **_OPTIONS | options)
    if is_keyed(function.__module__):
        dispatcher._cache = DiskCache(function, _OPTIONS | options)
    return dispatcher


def tiny_kernel(function: Callable[..., Any]) -> Any:
    """A kernel so short that handing over the GIL would cost more than its work."""
    return kernel(function, nogil=False)


def part(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call."""
    return _inner(function, forceinline=False)  # or it would inherit that from its first caller


def inline(function: Callable[..., Any]) -> Any:
    """A part that belongs in its caller's inner loop."""
    return _inner(function, forceinline=True)


def _inner(function: Callable[..., Any], forceinline: bool) -> Any:
    dispatcher = numba.njit(function, no_cpython_wrapper=True, forceinline=forceinline, **_OPTIONS)
    # Numba would compile another copy for each constant that a caller passes.
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda given, named: template(
        tuple(map(numba.types.unliteral, given)), named
    )
    return dispatcher


class _Notice(event.Listener):
    def on_start(self, started: event.Event) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("lbf."):
            announce_compiling()

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Notice())
forking.hold_across_fork(forking.NUMBA, global_compiler_lock)
forking.hold_across_fork(forking.LLVM, ffi.lib._lock)

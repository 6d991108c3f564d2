"""Loading the runtime's machine code into this process. It needs LLVM's loader, but not Numba."""

import ctypes
import threading
from typing import Any

from llvmlite import binding as llvm

from lbf.compiler import targets
from lbf.compiler.building import BUILDER
from lbf.kernels import forking

_FASTCALL = 0x80  # METH_FASTCALL
_LOCK = threading.Lock()


class _Method(ctypes.Structure):
    """PyMethodDef."""

    _fields_ = (
        ("name", ctypes.c_char_p),
        ("function", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


_new_function = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_void_p] * 3)(
    ("PyCFunction_NewEx", ctypes.pythonapi)
)
_hold = ctypes.PYFUNCTYPE(None, ctypes.py_object)(("Py_IncRef", ctypes.pythonapi))


class _Runtime:
    """Its attributes are the entry points of `runtime.python_interface`, as built-in functions.

    The code is loaded when the first is asked for.
    """

    def __init__(self) -> None:
        self._engine: Any = None
        self._methods: list[_Method] = []  # which the functions point to

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        with _LOCK:
            self._engine = self._engine or _load()
            address = self._engine.get_function_address(targets.PYTHON_PREFIX + name)
        if not address:
            raise AttributeError(name)
        self._methods.append(method := _Method(name.encode(), address, _FASTCALL))
        return vars(self).setdefault(name, _new_function(ctypes.addressof(method), None, None))


def _load() -> Any:
    code = BUILDER.for_host()
    for name in targets.PYTHON_CALLS:
        llvm.add_symbol(name, ctypes.cast(ctypes.pythonapi[name], ctypes.c_void_p).value)
    engine = llvm.create_mcjit_compiler(
        llvm.parse_assembly(""), targets.machine_for(targets.host())
    )
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    _hold(engine)  # for good: a daemon thread can still be in its code as Python exits
    return engine


native: Any = _Runtime()
forking.hold_across_fork(forking.LOADER, _LOCK)

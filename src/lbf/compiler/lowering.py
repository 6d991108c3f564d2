"""From the runtime's source to portable LLVM IR: python -m lbf.compiler.lowering FILE

It runs as a process of its own, in which Numba's optimiser is off. Optimising would fix the size of
a pointer and the width of a vector, so that is left to `targets`.
"""

import os
import sys
from pathlib import Path
from typing import Any


def portable_bitcode() -> bytes:
    from llvmlite import binding as llvm
    from numba.core import codegen

    callees: list[Any] = []

    class Unlinked(codegen.JITCodeLibrary):
        """Numba's own copies every function into all of its callers, which triples the time."""

        def add_linking_library(self, library: Any) -> None:
            library._ensure_finalized()
            callees.append(library)

        def _verify_declare_only_symbols(self) -> None:
            pass

    codegen.JITCPUCodegen._library_class = Unlinked

    from lbf.compiler.entries import Wrapper
    from lbf.runtime import c_interface, python_interface
    from lbf.runtime.entry import Entry

    members = [*vars(c_interface).values(), *vars(python_interface).values()]
    wrappers = [Wrapper(member) for member in members if isinstance(member, Entry)]
    libraries = dict.fromkeys([*(wrapper.library for wrapper in wrappers), *callees])
    whole = llvm.parse_assembly("")
    for text in [
        *(str(each.module) for each in wrappers),
        *(each.get_llvm_str() for each in libraries),
    ]:
        whole.link_in(llvm.parse_assembly(text))
    whole.verify()
    return whole.as_bitcode()


if __name__ == "__main__":
    for name in [name for name in os.environ if name.startswith("NUMBA_")]:
        del os.environ[name]
    os.environ.update(NUMBA_OPT="0", NUMBA_CPU_NAME="generic", NUMBA_DISABLE_INTEL_SVML="1")
    Path(sys.argv[1]).write_bytes(portable_bitcode())

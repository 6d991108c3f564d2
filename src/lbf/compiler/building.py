"""The runtime in each of its forms, which is read from the store or else made of the one before.

1. Portable IR, from the source. That needs Numba, and a quarter of a minute.
2. Prepared IR: optimised as far as any 64-bit CPU allows, so that little is left to do.
3. Machine code for this CPU, in a second or so.

A wheel holds all three, the last for the CPU that built it: python -m lbf.compiler.building FOLDER
"""

import hashlib
import os
import sys
from collections.abc import Callable
from pathlib import Path

from llvmlite import binding as llvm

from lbf.compiler import targets
from lbf.kernels.sources import runtime_digest
from lbf.kernels.store import Store, announce_compiling

_OLDEST_LLVM = 15  # of the llvmlite that we need


class Builder:
    def __init__(self, store: Store) -> None:
        self._store = store

    def portable(self) -> bytes:
        return self._bitcode("portable", _lower)

    def prepared(self) -> bytes:
        return self._bitcode("prepared", lambda: targets.prepare(self.portable()))

    def for_host(self) -> bytes:
        """An object file with the entry points for Python."""
        host = targets.host()
        name = hashlib.sha256(repr((host, llvm.llvm_version_info)).encode()).hexdigest()[:20]
        return self._kept([f"host-{name}.o"], lambda: targets.specialise(self.prepared(), host))

    def _bitcode(self, form: str, make: Callable[[], bytes]) -> bytes:
        """LLVM reads the bitcode of its earlier versions."""
        versions = range(llvm.llvm_version_info[0], _OLDEST_LLVM - 1, -1)
        return self._kept([f"{form}-llvm{version}.bc" for version in versions], make)

    def _kept(self, names: list[str], make: Callable[[], bytes]) -> bytes:
        if made := next(filter(None, map(self._store.read, names)), None):
            return made
        announce_compiling()
        made = make()
        if not self._store.is_current:
            raise RuntimeError("lbf has changed on disk since it was imported: start Python anew")
        self._store.write(names[0], made)
        return made


def _lower() -> bytes:
    import subprocess
    import tempfile

    # With -S the paths stay as given: no start-up code, such as that of a build by pip, runs again.
    paths = [str(Path(__file__).parents[2]), *filter(None, sys.path)]
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "portable.bc")
        done = subprocess.run(
            [sys.executable, "-PS", "-m", "lbf.compiler.lowering", result],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)},
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise RuntimeError(f"the runtime could not be compiled:\n{done.stderr}")
        return result.read_bytes()


BUILDER = Builder(Store(runtime_digest))

if __name__ == "__main__":
    target = Store(runtime_digest, roots=(Path(sys.argv[1]),))
    Builder(target).for_host()

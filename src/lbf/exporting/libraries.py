"""Compiling and linking the runtime for a platform. The code is the same for every model."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from lbf.compiler import targets
from lbf.compiler.building import BUILDER
from lbf.exporting import idioms
from lbf.exporting.platforms import Build, Platform
from lbf.exporting.toolchain import Toolchain

_GLUE = Path(__file__).with_name("glue")
_ARCHIVE_FORMATS = {"linux": "gnu", "android": "gnu", "apple": "darwin", "windows": "coff"}
_WASM_STACK = 1 << 18  # bytes: several times what the deepest call needs


def libraries_for(platform: Platform, header: bytes, tools: Toolchain) -> dict[str, bytes]:
    """The contents of each library, by its file's name. `header` is lbf.h."""
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "lbf.h").write_bytes(header)
        options = ["-fPIC"] if platform.system in ("linux", "android") else []

        def glue(name: str) -> str:
            return tools.compile(_GLUE / name, platform.triple, *options, folder=folder)

        objects = [glue("errors.c"), *([glue("dispatch.c")] if len(platform.builds) > 1 else [])]
        for build in platform.builds:
            objects.append(f"lbf_runtime{build.suffix}.o")
            (folder / objects[-1]).write_bytes(_runtime_object(platform.triple, build))

        if platform.system == "wasm":
            names = ["lbf.wasm"]
            tools.run("wasm-ld", *_wasm_options(), *objects, "-o", names[0], folder=folder)
        else:
            names = ["lbf.lib" if platform.system == "windows" else "liblbf.a"]
            kind = f"--format={_ARCHIVE_FORMATS[platform.system]}"
            tools.run("ar", kind, "rcsD", names[0], *objects, folder=folder)
        if platform.system == "linux":
            names.append("liblbf.so")
            shared = "-shared", f"-soname={names[1]}", "--no-undefined", "--strip-all"
            tools.run("ld.lld", *shared, *objects, glue("memory.c"), "-o", names[1], folder=folder)
        return {name: (folder / name).read_bytes() for name in names}


def _wasm_options() -> list[str]:
    exports = "--export-dynamic", "--export=lbf_error_text", "--export=__heap_base"
    # With the stack first, overflowing it traps.
    stack = "--stack-first", "-z", f"stack-size={_WASM_STACK}"
    return ["--no-entry", "--strip-all", *exports, *stack]


def module_for(target: targets.Target) -> Any:
    """The runtime as an optimised LLVM module."""
    return idioms.after_optimising(
        targets.for_c(idioms.before_optimising(BUILDER.portable(), target), target), target
    )


@cache
def _runtime_object(triple: str, build: Build) -> bytes:
    target = targets.Target(triple, build.cpu, build.features)
    module = module_for(target)
    for value in (*module.functions, *module.global_variables):
        if value.is_declaration:
            continue
        if not value.name.startswith(targets.C_PREFIX):
            value.linkage = "private"  # Numba's names are longer than the code that they name
        elif build.suffix:
            value.name, value.visibility = value.name + build.suffix, "hidden"
    return targets.machine_for(target).emit_object(module)

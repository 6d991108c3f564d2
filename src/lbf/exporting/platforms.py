"""The platforms that a model can be exported for. Importing this loads no compiler."""

from typing import NamedTuple

from lbf.errors import InputError


class Build(NamedTuple):
    """One compilation of the runtime. `cpu` and `features` are in LLVM's words.

    suffix: of its entry points, where glue/dispatch.c chooses among several builds.
    """

    cpu: str = "generic"
    features: str = ""
    suffix: str = ""


class Platform(NamedTuple):
    """triple: in LLVM's words. system: which decides the files that are written."""

    triple: str
    system: str
    builds: tuple[Build, ...]


_X86 = (
    Build("x86-64", suffix="_sse2"),
    Build("x86-64-v3", suffix="_avx2"),
    Build("x86-64-v4", suffix="_avx512"),
)
_ARM = (Build(),)
# What Chrome 91, Firefox 89 and Safari 16.4 have. LLVM's "generic" grows with its releases.
_WASM = (Build("mvp", "+simd128,+bulk-memory,+nontrapping-fptoint,+sign-ext"),)

PLATFORMS = {
    "wasm": Platform("wasm32-unknown-unknown", "wasm", _WASM),
    "linux-x86_64": Platform("x86_64-unknown-linux-gnu", "linux", _X86),
    "linux-aarch64": Platform("aarch64-unknown-linux-gnu", "linux", _ARM),
    "android-aarch64": Platform("aarch64-unknown-linux-android21", "android", _ARM),
    "android-x86_64": Platform("x86_64-unknown-linux-android21", "android", _X86),
    "macos-aarch64": Platform("arm64-apple-macosx11.0", "apple", _ARM),
    "macos-x86_64": Platform("x86_64-apple-macosx11.0", "apple", _X86),
    "ios-aarch64": Platform("arm64-apple-ios14.0", "apple", _ARM),
    "ios-simulator-aarch64": Platform("arm64-apple-ios14.0-simulator", "apple", _ARM),
    "windows-x86_64": Platform("x86_64-pc-windows-msvc", "windows", _X86),
    "windows-aarch64": Platform("aarch64-pc-windows-msvc", "windows", _ARM),
}


def platform_named(name: str) -> Platform:
    """Also by the names that Apple, Microsoft and Docker have for the two architectures."""
    usual = name.lower().replace("arm64", "aarch64").replace("amd64", "x86_64")
    if usual not in PLATFORMS:
        raise InputError(f"there is no target {name!r}: choose one of {', '.join(PLATFORMS)}")
    return PLATFORMS[usual]

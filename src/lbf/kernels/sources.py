"""Names for the states of the source code that is compiled, so that no stale result is used."""

import hashlib
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def digest_of(*patterns: str) -> str:
    """Of the package's files that match, as they now are on disk, whatever their line ends."""
    summed = hashlib.sha256()
    names = (path.relative_to(_PACKAGE) for each in patterns for path in _PACKAGE.glob(each))
    for name in sorted(name.as_posix() for name in names):
        text = (_PACKAGE / name).read_bytes().replace(b"\r\n", b"\n")
        summed.update(f"{name} {len(text)} ".encode() + text)
    return summed.hexdigest()[:20]


def runtime_digest() -> str:
    return digest_of(*(f"{folder}/**/[!.]*.py" for folder in ("kernels", "runtime", "compiler")))

"""Clang, LLD and the archiver, as the ziglang package holds them in one program."""

import subprocess
from importlib.util import find_spec
from pathlib import Path

from lbf.errors import InputError


class Toolchain:
    def __init__(self) -> None:
        package = find_spec("ziglang")
        if not (package and package.origin):
            raise InputError(
                'exporting needs a linker: in the source folder of lbf, run pip install ".[export]"'
            )
        self._home = Path(package.origin).parent

    def run(self, tool: str, *arguments: str, folder: Path) -> None:
        done = subprocess.run(
            [self._home / "zig", tool, *arguments],
            cwd=folder,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if done.returncode:
            raise RuntimeError(f"{tool} failed:\n{done.stderr}")

    def compile(self, source: Path, triple: str, *options: str, folder: Path) -> str:
        """Make an object in `folder` of C that needs no C library, and return its name."""
        name = f"lbf_{source.stem}.o"
        headers = "-nostdinc", "-isystem", str(self._home / "lib" / "include"), "-I."
        freestanding = "-ffreestanding", "-fno-stack-protector", *headers
        given = f"--target={triple}", "-O2", *freestanding, *options
        self.run("clang", *given, "-c", str(source), "-o", name, folder=folder)
        return name

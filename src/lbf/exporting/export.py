"""Exporting a model with the runtime, for programs that have no Python."""

import os
from pathlib import Path

from lbf.compiler.loading import native
from lbf.exporting.folder import check_room, write_files
from lbf.exporting.libraries import libraries_for
from lbf.exporting.platforms import platform_named
from lbf.exporting.texts import header_for, texts_for
from lbf.exporting.toolchain import Toolchain
from lbf.formats.atomic import claiming
from lbf.model.loading import load
from lbf.model.model import Model
from lbf.native.program import program_of


def export(
    model: Model | str | os.PathLike[str],
    target: str,
    output: str | os.PathLike[str],
    *,
    overwrite: bool = False,
) -> list[Path]:
    """Write a library, the model and an example into the folder `output`, and list those files.

    model: also a file or a bundled model's name. target: such as "wasm" or "linux-aarch64".
    overwrite: replace an earlier export. No other file is ever replaced, nor one that was edited.
    """
    platform, tools, folder = platform_named(target), Toolchain(), Path(output)
    model = model if isinstance(model, Model) else load(model)
    with claiming(folder, folder=True):
        files = texts_for(model, platform) | {"model.bin": _sealed(model)}
        check_room(folder, files, overwrite)  # before the seconds of compiling
        files |= libraries_for(platform, header_for(model, platform), tools)
        write_files(folder, files, overwrite)
    return sorted(folder / name for name in files)


def _sealed(model: Model) -> bytes:
    program = program_of(model)
    native.seal(native.address_of(program))
    return program.tobytes()

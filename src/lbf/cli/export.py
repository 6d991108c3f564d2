"""`lbf export`"""

from pathlib import Path
from typing import Annotated

import typer

from lbf.cli import console
from lbf.cli.options import ModelArgument
from lbf.exporting.platforms import PLATFORMS


def export(
    model: ModelArgument,
    target: Annotated[str, typer.Option("--target", "-t", help=f"One of {', '.join(PLATFORMS)}.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="A folder.")],
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace an earlier export in that folder.")
    ] = False,
) -> None:
    """Make a model into a C library, or a module for browsers and Node."""
    from lbf.exporting import export as exporting
    from lbf.model.loading import load

    loaded = load(model)
    files = exporting.export(loaded, target, output, overwrite=overwrite)
    typer.echo(
        console.printable(f"Wrote {len(files)} files to {output}. Start with its README.md.")
    )
    if loaded.terms:
        console.say(f"The model's terms, as in TERMS.txt: {loaded.terms}")

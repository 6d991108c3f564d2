"""The options of every command that reads a data set. Both default to None."""

from pathlib import Path
from typing import Annotated

import typer

YUp = Annotated[
    bool | None,
    typer.Option(
        "--y-up/--y-down",
        help="Whether y counts from the image's bottom, as in ml-morph's CSV files."
        " By default it does in TPS files only.",
        show_default=False,
    ),
]
Images = Annotated[
    Path | None,
    typer.Option(
        "--images",
        metavar="DIR",
        help="The folder of the images, if they are not found from the annotations.",
        show_default=False,
    ),
]

"""What every command that reads a data set shares. Both options default to None."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from lbf.formats.dataset import Dataset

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


def read_all(paths: list[Path], y_up: bool | None, images: Path | None) -> "Dataset":
    """Several data sets as one."""
    from lbf.formats.annotations import read_dataset
    from lbf.formats.dataset import Dataset

    return Dataset(each for path in paths for each in read_dataset(path, y_up=y_up, images=images))

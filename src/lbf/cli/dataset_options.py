"""What every command that reads a data set shares. Each option defaults to None or False."""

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
Classes = Annotated[
    list[str] | None,
    typer.Option(
        "--class",
        metavar="NAME",
        help="The class to read, if the annotations hold several. Repeat it to pool classes,"
        " or give 'all'.",
        show_default=False,
    ),
]
SkipBad = Annotated[
    bool,
    typer.Option("--skip-bad", help="Leave out the entries that `lbf info` lists as errors."),
]


def read_all(
    paths: list[Path],
    y_up: bool | None,
    images: Path | None,
    classes: list[str] | None = None,
    skip_bad: bool = False,
) -> "Dataset":
    """Several data sets as one."""
    from lbf.formats.annotations import read_dataset
    from lbf.formats.dataset import Dataset

    return Dataset(
        sample
        for path in paths
        for sample in read_dataset(
            path, y_up=y_up, images=images, classes=classes, skip_bad=skip_bad
        )
    )

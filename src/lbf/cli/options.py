"""The arguments and options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from lbf.formats.dataset import Dataset

ModelArgument = Annotated[
    str, typer.Argument(metavar="MODEL", help="A file, or a bundled model's name.")
]
ModelName = Annotated[
    str, typer.Option("--model", "-m", help="face68, face68-fast, face68-open, or a model file.")
]
MinScore = Annotated[
    float | None, typer.Option(min=0, max=1, help="Leave out fits that score lower.")
]
MinSize = Annotated[
    float | None, typer.Option(min=1, help="The smallest object to look for, in pixels.")
]
Pose = Annotated[bool, typer.Option("--pose", help="Add yaw, pitch and roll (68-point faces).")]
Openness = Annotated[
    bool,
    typer.Option(
        "--openness", help="Add how far the eyes and the mouth are open (68-point faces)."
    ),
]
Irises = Annotated[bool, typer.Option("--irises", help="Add the irises' centres.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an existing output file.")]
Datasets = Annotated[
    list[Path], typer.Argument(metavar="DATASET...", help="Annotation files or folders.")
]
YUp = Annotated[
    bool | None,
    typer.Option(
        "--y-up/--y-down",
        help="Whether y counts from the image's bottom, as in ml-morph's CSV files."
        " By default it does in TPS files only.",
    ),
]
Images = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The images' folder, if the annotations do not lead to it."),
]
Classes = Annotated[
    list[str] | None,
    typer.Option(
        "--class",
        metavar="NAME",
        help="The class to read, if the annotations hold several. Repeat it to pool classes,"
        " or give 'all'.",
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
    classes: list[str] | None,
    skip_bad: bool,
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

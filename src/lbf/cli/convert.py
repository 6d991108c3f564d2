"""`lbf convert`"""

from pathlib import Path
from typing import Annotated

import typer

from lbf.cli import console
from lbf.cli.options import Classes, Images, Overwrite, SkipBad, YUp
from lbf.formats.catalogue import WRITABLE, output_format

Label = Annotated[
    str, typer.Option(metavar="NAME", help="What to call the objects, as your CVAT task does.")
]


def convert(
    dataset: Annotated[Path, typer.Argument(help="An annotation file, or a folder of them.")],
    output: Annotated[
        Path,
        typer.Argument(help="A .json (COCO), .csv, .xml (dlib or CVAT) or .tps file, or a folder."),
    ],
    format: Annotated[
        str | None,
        typer.Option(help=f"One of {', '.join(WRITABLE)}. By default the output's suffix decides."),
    ] = None,
    label: Label = "object",
    curves: Annotated[
        bool, typer.Option(help="Whether a TPS file's curves count as landmarks.")
    ] = True,
    y_up: YUp = None,
    images: Images = None,
    classes: Classes = None,
    skip_bad: SkipBad = False,
    overwrite: Overwrite = False,
) -> None:
    """Write a data set in another format."""
    from lbf.formats.annotations import read_dataset, write_dataset
    from lbf.formats.atomic import claiming

    format = output_format(output, format)
    data = read_dataset(
        dataset, y_up=y_up, images=images, classes=classes, skip_bad=skip_bad, curves=curves
    )
    is_folder = not WRITABLE[format].suffix
    with claiming(output, inputs=data.inputs, overwrite=overwrite, folder=is_folder):
        losses = write_dataset(data, output, format, label=label)
    samples = console.counted(len(data), "sample")
    typer.echo(f"Wrote {samples} of {len(data.layout)} landmarks to {output} ({format}).")
    if losses:
        typer.echo(f"The {format} format has no place for {', '.join(losses)}.", err=True)

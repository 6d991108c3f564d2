"""`lbf convert`"""

from pathlib import Path
from typing import Annotated

import typer

from lbf.cli.dataset_options import Images, YUp
from lbf.errors import InputError
from lbf.formats.catalogue import WRITABLE, output_format


def convert(
    dataset: Annotated[Path, typer.Argument(help="An annotation file, or a folder of them.")],
    output: Annotated[
        Path, typer.Argument(help="A .json (COCO), .csv, .xml (dlib) or .tps file, or a folder.")
    ],
    format: Annotated[
        str | None,
        typer.Option(help=f"One of {', '.join(WRITABLE)}. By default the output's suffix decides."),
    ] = None,
    y_up: YUp = None,
    images: Images = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace the output file if it exists.")
    ] = False,
) -> None:
    """Write a data set in another format."""
    from lbf.formats.annotations import read_dataset, write_dataset
    from lbf.formats.labels.detect import detect

    format = output_format(output, format)
    data = read_dataset(dataset, y_up=y_up, images=images)
    if output.is_file():
        kind, file = detect(dataset)
        inputs = {file, *(sample.source for sample in data if isinstance(sample.source, Path))}
        if kind in ("labelme", "pts", "yolo"):  # a file for each image
            inputs |= {Path(sample.origin.partition(", line ")[0]) for sample in data}
        if any(path.is_file() and output.samefile(path) for path in inputs):
            raise InputError(f"{output} is part of the input; choose another output")
        if not overwrite:
            raise InputError(f"{output} exists; pass --overwrite to replace it")
    losses = write_dataset(data, output, format)
    typer.echo(f"Wrote {len(data)} samples of {len(data.layout)} landmarks to {output} ({format}).")
    if losses:
        typer.echo(f"The {format} format has no place for {', '.join(losses)}.", err=True)

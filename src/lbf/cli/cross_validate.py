"""`lbf cross-validate`"""

import logging
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import typer

from lbf.cli import console, figures
from lbf.cli.figures import AsJson, Find, Landmarks, MmPerPixel, Report, ScaleUnit
from lbf.cli.options import Classes, Datasets, Images, Overwrite, SkipBad, YUp
from lbf.cli.train import Backgrounds, Base, Crops, Scenes, Settings, Threads, _extras, _parse
from lbf.errors import InputError


def cross_validate(
    datasets: Datasets,
    folds: Annotated[int, typer.Option(min=2, help="How many models to train.")] = 5,
    group: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Keep samples with the same value here in one fold."),
    ] = None,
    as_json: AsJson = False,
    landmarks: Landmarks = False,
    report: Report = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write every sample's prediction here.")
    ] = None,
    find: Find = False,
    mm_per_pixel: MmPerPixel = None,
    scale_unit: ScaleUnit = None,
    seed: Annotated[int, typer.Option(help="For the folds and the training.")] = 0,
    base: Base = None,
    preset: Annotated[str, typer.Option(help="As for train.")] = "auto",
    any_rotation: Annotated[bool, typer.Option("--any-rotation", help="As for train.")] = False,
    detector: Annotated[
        bool | None,
        typer.Option("--detector/--whole-image", help="As for train.", show_default=False),
    ] = None,
    crops: Crops = None,
    scenes: Scenes = None,
    backgrounds: Backgrounds = None,
    settings: Settings = None,
    y_up: YUp = None,
    images: Images = None,
    classes: Classes = None,
    skip_bad: SkipBad = False,
    threads: Threads = None,
    overwrite: Overwrite = False,
) -> None:
    """Measure the error on every sample, with a model that was trained without its image."""
    from lbf.formats.annotations import read_dataset, write_dataset
    from lbf.formats.atomic import claiming
    from lbf.formats.catalogue import WRITABLE, output_format
    from lbf.training import cross_validation

    options: dict[str, Any] = _parse(settings) | ({"any_rotation": True} if any_rotation else {})
    options |= {"base": base, "preset": preset, "detector": detector, "trust_y": y_up is not None}
    options |= {"extras": _extras(crops, scenes, backgrounds), "threads": threads}
    with ExitStack() as stack:
        stack.enter_context(figures.claiming_report(report, datasets, overwrite))
        reading: dict[str, Any] = {"y_up": y_up, "images": images, "classes": classes}
        sets = [read_dataset(path, skip_bad=skip_bad, **reading) for path in datasets]
        if output:
            if not WRITABLE[output_format(output)].suffix:
                raise InputError(f"{output}: give a .csv, .json, .xml or .tps file")
            inputs = chain.from_iterable(data.inputs for data in sets)
            stack.enter_context(claiming(output, inputs=inputs, overwrite=overwrite))
        # Each training reports a held-out error of its own, which would be taken for the result.
        logging.getLogger("lbf").setLevel(logging.WARNING)
        with console.progress(f"Training {folds} models", 1) as update:
            result = cross_validation.cross_validate(
                chain(*sets), folds, group=group, find=find, mm_per_pixel=mm_per_pixel,
                scale_unit=scale_unit, seed=seed, progress=lambda done: update(0, completed=done),
                **options,
            )  # fmt: skip
        rows = {f"{folds} folds": result}
        if as_json:
            spread = {"fold_means": result.fold_means.tolist(), "fold_sd": result.fold_sd}
            figures.print_json({"folds": folds, "seed": seed} | spread | figures.figures(result))
        else:
            figures.print_table(rows, result)
            figures.print_summary(result)
            means = ", ".join(f"{mean:.2f}" for mean in result.fold_means)
            print(f"The folds' means are {means}% (SD {result.fold_sd:.2f}).")
            if landmarks:
                figures.print_landmarks(result)
        figures.warn_of_bounds({", ".join(map(str, datasets)): result})
        if output:
            write_dataset(result.predictions(), output, layout=result.layout)
            console.say(f"Wrote {output}.")
        if report:
            figures.write_report(rows, report, "Cross-validation")

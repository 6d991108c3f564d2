"""`lbf eval`."""

import json
from contextlib import nullcontext
from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lbf.cli import console
from lbf.cli.options import (
    Classes,
    Datasets,
    Images,
    ModelArgument,
    Overwrite,
    SkipBad,
    YUp,
    read_all,
)
from lbf.errors import InputError

if TYPE_CHECKING:
    from lbf.evaluation.metrics import Evaluation


def evaluate(
    model: ModelArgument,
    datasets: Datasets,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write an HTML report.")
    ] = None,
    find: Annotated[
        bool, typer.Option("--find", help="Ignore the data's boxes, and find the objects.")
    ] = False,
    y_up: YUp = None,
    images: Images = None,
    classes: Classes = None,
    skip_bad: SkipBad = False,
    overwrite: Overwrite = False,
) -> None:
    """Measure a model's error on labelled data."""
    from lbf.evaluation import metrics
    from lbf.formats.atomic import claiming
    from lbf.model.loading import load

    if report and report.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{report}: a report's name ends in .html")
    inputs = [Path(model), *datasets]
    with claiming(report, inputs=inputs, overwrite=overwrite) if report else nullcontext():
        loaded = load(model)
        data = {str(path): read_all([path], y_up, images, classes, skip_bad) for path in datasets}
        results = {name: metrics.evaluate(loaded, each, find=find) for name, each in data.items()}
        whole = metrics.combine(list(results.values()))
        rows = results | ({"all data sets": whole} if len(results) > 1 else {})
        if as_json:
            parts = {name: _figures(result) for name, result in results.items()}
            print(json.dumps({**_figures(whole), "datasets": parts}, indent=2))
        else:
            _print_table(rows, whole)
        for name in (name for name, result in results.items() if metrics.BOUNDS in result.boxes):
            console.warn(
                f"{name}: the boxes are just the points' bounds, which gives away part of the"
                " answer. --find measures the error without them."
            )
        if report:
            from lbf.evaluation.report import write_report

            write_report(rows, report, model)
            console.say(f"Wrote {report}.")


def _figures(result: "Evaluation") -> dict[str, Any]:
    names = "mean", "median", "mean_pixels", "auc", "failure_rate"
    numbers = {
        name: getattr(result, name) for name in (*names, "mean_seen", "mean_covered", "visible_auc")
    }
    return {
        "samples": len(result.samples),
        "not_found": result.missed,
        **{name: None if isnan(value) else round(value, 4) for name, value in numbers.items()},
        "threshold": result.threshold,
        "normalisation": result.normalisation,
        "boxes": result.boxes,
    }


def _print_table(rows: dict[str, "Evaluation"], whole: "Evaluation") -> None:
    width = max(map(len, [*rows, "data set"]))
    print(f"{'data set':{width}}  samples  not found  mean %  median %  pixels    AUC  failures")
    for name, row in rows.items():
        print(
            f"{name:{width}}  {len(row.samples):7}  {row.missed:9}  {row.mean:6.2f}"
            f"  {row.median:8.2f}  {row.mean_pixels:6.2f}  {row.auc:5.3f}  {row.failure_rate:8.1%}"
        )
    print(f"Errors are in percent of the {whole.normalisation}. Boxes: {whole.boxes}.")
    print(f"The AUC runs up to {whole.threshold:g}%. A failure is above that, or not found.")
    if told := {name: row for name, row in rows.items() if not isnan(row.mean_covered)}:
        print(f"\n{'data set':{width}}  seen points %  covered points %  AUC of visible")
        for name, row in told.items():
            print(
                f"{name:{width}}  {row.mean_seen:13.2f}  {row.mean_covered:16.2f}"
                f"  {row.visible_auc:14.3f}"
            )

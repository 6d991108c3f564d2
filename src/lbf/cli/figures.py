"""Errors as tables and as JSON, for `eval`, `cross-validate` and `compare`."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, replace
from math import floor, isfinite, isnan, log10, nan
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lbf.cli import console
from lbf.errors import InputError

if TYPE_CHECKING:
    from lbf.evaluation.metrics import Evaluation

AsJson = Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")]
Report = Annotated[Path | None, typer.Option(metavar="FILE", help="Write an HTML report.")]
Find = Annotated[
    bool, typer.Option("--find", help="Ignore the data's boxes, and find the objects.")
]
Landmarks = Annotated[bool, typer.Option("--landmarks", help="Print each landmark's errors too.")]
MmPerPixel = Annotated[
    float | None, typer.Option(metavar="MM", help="A pixel's size in all images, for errors in mm.")
]
ScaleUnit = Annotated[
    str | None,
    typer.Option(metavar="um|mm|cm|m|in", help="The unit of a TPS file's SCALE, for errors in mm."),
]

_DISTANCES = "mean", "sd", "median", "mean_pixels", "sd_pixels", "mean_mm", "sd_mm"
_OF_A_MODEL = "auc", "failure_rate", "mean_seen", "mean_covered", "visible_auc"


def distances(result: "Evaluation") -> dict[str, Any]:
    """The figures that hold for two raters as for a model."""
    return {
        "samples": len(result.samples),
        **{name: getattr(result, name) for name in _DISTANCES},
        "samples_in_mm": result.samples_in_mm,
        "mean_in_unit_of_scale": _in_unit_of_scale(result),
        "normalisation": result.normalisation,
    }


def figures(result: "Evaluation") -> dict[str, Any]:
    return distances(result) | {
        "not_found": result.missed,
        **{name: getattr(result, name) for name in _OF_A_MODEL},
        "threshold": result.threshold,
        "boxes": result.boxes,
        "landmarks": landmarks(result),
    }


def landmarks(result: "Evaluation") -> list[dict[str, Any]]:
    return list(map(asdict, result.landmarks))


def print_json(document: dict[str, Any]) -> None:
    print(json.dumps(_plain(document), indent=2))


def _plain(value: Any) -> Any:
    """Numbers with 4 decimals, or 4 digits where they are small, and null for NaN."""
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if not isinstance(value, float):
        return value
    if not isfinite(value):
        return None
    return round(value, 4) if abs(value) >= 0.1 else float(f"{value:.4g}")


def print_table(rows: Mapping[str, "Evaluation"], whole: "Evaluation") -> None:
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


def print_summary(result: "Evaluation", what: str = "error") -> None:
    """The mean and the standard deviation over the samples, in each unit that is known."""
    means = f"{result.mean:.2f}%", f"{result.mean_pixels:.2f} pixels"
    parts = [  # one sample has no spread
        mean if isnan(sd) else f"{mean} (SD {sd:.2f})"
        for mean, sd in zip(means, (result.sd, result.sd_pixels), strict=True)
    ]
    if count := result.samples_in_mm:
        is_partial = count < len(result.samples) - result.missed
        some = f", of the {console.counted(count, 'sample')} with a scale" * is_partial
        parts.append(f"{result.mean_mm:.3g} mm (SD {result.sd_mm:.3g}{some})")
    print(f"Mean {what}: {', '.join(parts)}.")
    if not isnan(scaled := _in_unit_of_scale(result)):
        print(
            f"That is {scaled:.3g} in the unit of the file's scale, which the file does not name."
            " For millimetres, give it with --scale-unit."
        )
    elif result.scale.unit and not count:
        console.warn("no sample has a scale, so there are no millimetres. See --mm-per-pixel.")


def _in_unit_of_scale(result: "Evaluation") -> float:
    """The mean error by the samples' own `scale`, where nothing gives millimetres."""
    from lbf.evaluation.scale import Scale

    if result.samples_in_mm:
        return nan
    try:
        return replace(result, scale=Scale(unit="mm")).mean_mm
    except InputError:  # a column of that name can hold anything
        return nan


def print_landmarks(result: "Evaluation") -> None:
    """In millimetres if every sample has them, and else in pixels."""
    in_mm = result.samples_in_mm == len(result.samples) - result.missed > 0
    unit = "mm" if in_mm else "pixels"
    decimals = max(2 - floor(log10(result.mean_mm or 1)), 0) if in_mm else 2  # 3 digits of the mean
    names = [console.printable(name) for name in result.layout.names]
    width = max(map(len, [*names, "landmark"]))
    titles = (
        "count",
        "mean %",
        f"mean {'mm' if in_mm else 'px'}",
        "SD",
        "bias x",
        "bias y",
        "SD x",
        "SD y",
    )
    print(f"\n{'landmark':{width}}" + "".join(f" {title:>9}" for title in titles))
    for name, row in zip(names, landmarks(result), strict=True):
        lengths = (
            row[f"mean_{unit}"],
            row[f"sd_{unit}"],
            *row[f"bias_{unit}"],
            *row[f"spread_{unit}"],
        )
        cells = "".join(f" {length:9.{decimals}f}" for length in lengths)
        print(f"{name:{width}} {row['count']:9} {row['mean']:9.2f}{cells}")


def warn_of_bounds(results: Mapping[str, "Evaluation"]) -> None:
    from lbf.evaluation.metrics import BOUNDS

    for name in (name for name, result in results.items() if BOUNDS in result.boxes):
        console.warn(
            f"{name}: the boxes are just the points' bounds, which gives away part of the"
            " answer. --find measures the error without them."
        )


@contextmanager
def claiming_report(report: Path | None, inputs: list[Path], overwrite: bool) -> Iterator[None]:
    from lbf.formats.atomic import claiming

    if report and report.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{report}: a report's name ends in .html")
    with claiming(report, inputs=inputs, overwrite=overwrite) if report else nullcontext():
        yield


def write_report(rows: Mapping[str, "Evaluation"], report: Path, title: str) -> None:
    from lbf.evaluation.report import write_report

    write_report(rows, report, title)
    console.say(f"Wrote {report}.")

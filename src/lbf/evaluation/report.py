"""Evaluations as one HTML page that needs no other file and runs no script.

This module works out the figures and pictures, and report.html.jinja lays them out.
"""

import base64
import io
from collections.abc import Mapping
from itertools import cycle
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
import numpy as np
from PIL import Image

from lbf.drawing.overlay import draw, strokes
from lbf.errors import InputError
from lbf.formats.atomic import replacing
from lbf.geometry.boxes import bounds, centre
from lbf.model.shape import Shape

if TYPE_CHECKING:
    from lbf.evaluation.metrics import Evaluation

_WORST = 12  # samples shown for each data set
_TILE = 360  # pixels across a sample's picture
_CURVES = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333")
_RAMP = np.array([[255, 237, 160], [253, 141, 60], [177, 0, 38]])  # from small errors to large
_TRUTH, _PREDICTION = "#00e5ff", "#ff6d00"
_PLOT_WIDTH, _PLOT_HEIGHT = 560, 320  # of the curves, in the SVG's units
_SHAPE_SIZE, _SHAPE_MARGIN = 460, 30  # of the mean shape, likewise


def write_report(
    results: Mapping[str, "Evaluation"], path: str | PathLike[str], title: str = "Evaluation"
) -> None:
    """Write the figures, curves and worst samples of `results`, which are keyed by their names."""
    if not results:
        raise InputError(f"{path}: there are no results to report")
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("lbf.evaluation", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["figure"] = _figure
    limit = 2 * max(result.threshold for result in results.values())
    page = templates.get_template("report.html.jinja").render(
        title=title,
        plot={"width": _PLOT_WIDTH, "height": _PLOT_HEIGHT, "limit": limit},
        colours={"truth": _TRUTH, "prediction": _PREDICTION},
        sets=[
            {
                "name": name,
                "result": result,
                "colour": colour,
                "has_covered": np.isfinite(result.mean_covered),
                "curve": _curve(result.errors, limit),
                "landmarks": _landmarks(result),
                "galleries": _galleries(result),
            }
            for (name, result), colour in zip(results.items(), cycle(_CURVES))
        ],
    )
    with replacing(Path(path)) as scratch:
        scratch.write_text(page, "utf-8", "replace")


def _figure(value: float, unit: str = "", digits: int = 2) -> str:
    return f"{value:.{digits}f}{unit}" if np.isfinite(value) else "\N{EN DASH}"


def _curve(errors: np.ndarray, limit: float) -> str:
    """The share of all samples, those not found included, at or under each error, as a polyline."""
    steps = np.linspace(0, limit, _PLOT_WIDTH + 1)
    shares = np.searchsorted(np.sort(errors), steps, "right") / len(errors)
    return " ".join(f"{x},{(1 - share) * _PLOT_HEIGHT:.1f}" for x, share in enumerate(shares))


def _shade(share: float) -> str:
    channels = (np.interp(share, np.linspace(0, 1, len(_RAMP)), ramp) for ramp in _RAMP.T)
    return "#" + "".join(f"{round(channel):02x}" for channel in channels)


def _landmarks(result: "Evaluation") -> dict[str, Any] | None:
    """The mean shape, each landmark shaded and sized by its error. None if nothing was found."""
    if np.isnan(result.errors).all():
        return None
    errors = np.ma.masked_invalid(result.point_errors).mean(axis=0).filled(np.nan)
    low, high = np.nanmin(errors), np.nanmax(errors)
    shares = np.nan_to_num((errors - low) / ((high - low) or 1))
    box = bounds(result.mean_shape)
    scale = _SHAPE_SIZE / ((box[2:] - box[:2]).max() or 1)
    size = np.array([_SHAPE_SIZE, round((box[3] - box[1]) * scale)]) + 2 * _SHAPE_MARGIN
    points = (result.mean_shape - centre(box)) * scale + size / 2
    lines = points[strokes(np.ones(len(points), bool), result.layout)]
    largest = min(14, 90 / len(points) ** 0.5)  # a radius at which dense layouts stay apart
    dots = [
        {
            "name": name,
            "error": error,
            "centre": point,
            "radius": largest * (1 + share) / 2,
            "colour": _shade(share) if np.isfinite(error) else "white",
        }
        for name, point, error, share in zip(
            result.layout.names, points, errors, shares, strict=True
        )
    ]
    return {
        "size": size,
        "outline": "".join("M{:.1f} {:.1f}L{:.1f} {:.1f}".format(*ends.ravel()) for ends in lines),
        "dots": dots,
        "worst": [dots[index] for index in np.argsort(-errors, kind="stable")[:_WORST]],
        "scale": [(_shade(share), low + share * (high - low)) for share in (0, 0.5, 1)],
    }


def _galleries(result: "Evaluation") -> dict[str, list[dict[str, Any]]]:
    """The samples to show, under their headings."""
    found = np.flatnonzero(~np.isnan(result.errors))
    worst = found[np.argsort(-result.errors[found], kind="stable")[:_WORST]]
    lost = np.flatnonzero(np.isnan(result.predicted).all(axis=(1, 2)))[:_WORST]
    return {
        "Worst samples": [_tile(result, index) for index in worst],
        "Not found": [_tile(result, index) for index in lost],
    }


def _tile(result: "Evaluation", index: int) -> dict[str, Any]:
    """A sample with its picture as a base64 JPEG, or else with the reason why there is none."""
    sample = result.samples[index]
    name = sample.source.name if isinstance(sample.source, Path) else f"sample {index}"
    tile = {"name": name, "origin": sample.origin, "error": result.errors[index]}
    try:
        picture = _close_up(result, index)
    except InputError as error:
        return tile | {"problem": str(error)}
    encoded = io.BytesIO()
    picture.save(encoded, "JPEG", quality=85, subsampling=0)
    return tile | {"jpeg": base64.b64encode(encoded.getvalue()).decode()}


def _close_up(result: "Evaluation", index: int) -> Image.Image:
    """A square around both shapes, drawn on after scaling so that the lines stay sharp."""
    sample, predicted = result.samples[index], result.predicted[index]
    box = bounds(np.concatenate([sample.points, predicted]))
    whole = draw(sample.image, [])
    side = round(np.clip(1.25 * (box[2:] - box[:2]).max(), 8, 1.25 * max(whole.size)))
    corner = np.round(centre(box) - side / 2).astype(int)
    left, top = corner.tolist()
    picture = whole.crop((left, top, left + side, top + side)).resize((_TILE, _TILE))
    for points, visible, colour in (
        (sample.points, result.samples.visible[index], _TRUTH),
        (predicted, result.visible[index], _PREDICTION),
    ):
        shape = Shape.of((points - corner + 0.5) * _TILE / side - 0.5, visible=visible)
        picture = draw(picture, [shape], result.layout, colour)
    return picture

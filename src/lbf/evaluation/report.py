"""Evaluations as one HTML page that needs no other file and runs no script."""

import base64
import io
from collections.abc import Mapping
from html import escape
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from lbf.drawing.overlay import draw, strokes
from lbf.errors import InputError
from lbf.formats.atomic import replacing
from lbf.formats.dataset import Sample
from lbf.geometry.boxes import bounds, centre
from lbf.geometry.layout import Layout

if TYPE_CHECKING:
    from lbf.evaluation.metrics import Evaluation

_WORST = 12  # samples shown for each data set
_TILE = 360  # pixels across a sample's picture
_CURVES = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333")
_RAMP = np.array([[255, 237, 160], [253, 141, 60], [177, 0, 38]])  # from small errors to large
_TRUTH, _PREDICTION = "#00e5ff", "#ff6d00"
_STYLE = """
body{font:15px/1.5 system-ui,sans-serif;color:#1c2128;background:#fff;max-width:1000px;
margin:2rem auto;padding:0 1rem;overflow-wrap:anywhere}
h2{margin-top:2.5rem;border-bottom:1px solid #d0d7de}
table{border-collapse:collapse;font-variant-numeric:tabular-nums;overflow-wrap:normal}
th,td{padding:.3rem .7rem;text-align:right;border-bottom:1px solid #d0d7de}
th:first-child{text-align:left}
svg{width:100%;max-width:640px;font-size:13px}
figure{margin:0} img{width:100%;display:block} figcaption{font-size:13px}
.scroll{overflow-x:auto}
.beside{display:flex;flex-wrap:wrap;gap:2rem;align-items:start} .beside svg{max-width:520px}
.tiles{display:grid;grid-template-columns:repeat(auto-fill,minmax(220px,1fr));gap:1rem}
.key{display:inline-block;width:1.2em;height:.6em;margin-right:.4em}
"""


def write_report(
    results: Mapping[str, "Evaluation"], path: str | PathLike[str], title: str = "Evaluation"
) -> None:
    """Write the figures, curves and worst samples of `results`, which are keyed by their names."""
    if not results:
        raise InputError(f"{path}: there are no results to report")
    sections = "".join(_section(name, result) for name, result in results.items())
    page = (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width,initial-scale=1">'
        f"<title>{escape(title)}</title><style>{_STYLE}</style></head>\n"
        f"<body><h1>{escape(title)}</h1>{_summary(results)}\n"
        f"<h2>Cumulative error</h2>{_curves(results)}\n{sections}</body></html>\n"
    )
    with replacing(Path(path)) as scratch:
        scratch.write_text(page, "utf-8", "replace")


def _figure(value: float, unit: str = "", digits: int = 2) -> str:
    return f"{value:.{digits}f}{unit}" if np.isfinite(value) else "&ndash;"


def _key(colour: str, text: str) -> str:
    return f'<span class="key" style="background:{colour}"></span>{escape(text)}'


def _table(heads: list[str], rows: list[list[str]]) -> str:
    """Cells are HTML. Each row's first one is its heading."""
    head = "".join(f"<th>{cell}</th>" for cell in heads)
    body = "".join(
        f"<tr><th>{first}</th><td>{'</td><td>'.join(rest)}</td></tr>" for first, *rest in rows
    )
    return f'<div class="scroll"><table><tr>{head}</tr>{body}</table></div>'


def _summary(results: Mapping[str, "Evaluation"]) -> str:
    heads = ["Data set", "Samples", "Not found", "Mean", "Median", "Mean in pixels"]
    rows = [
        [
            escape(name),
            f"{len(result.errors):,}",
            f"{result.missed:,}",
            _figure(result.mean, "%"),
            _figure(result.median, "%"),
            _figure(result.mean_pixels),
            f"{result.threshold:g}%",
            _figure(result.auc, digits=3),
            _figure(100 * result.failure_rate, "%", 1),
        ]
        for name, result in results.items()
    ]
    return _table([*heads, "Threshold", "AUC", "Failures"], rows)


def _curves(results: Mapping[str, "Evaluation"]) -> str:
    """The share of all samples, those not found included, at or under each error."""
    left, top, width, height = 60, 10, 560, 320
    limit = 2 * max(result.threshold for result in results.values())
    parts, keys = [], []
    for share in (0, 0.25, 0.5, 0.75, 1):
        x, y = left + share * width, top + (1 - share) * height
        parts.append(
            f'<path d="M{left} {y}h{width}M{x} {top}v{height}" stroke="#d0d7de"/>'
            f'<text x="{left - 8}" y="{y + 4}" text-anchor="end">{share:.0%}</text>'
            f'<text x="{x}" y="{top + height + 20}" text-anchor="middle">{share * limit:g}%</text>'
        )
    steps = np.linspace(0, 1, width + 1)
    for number, (name, result) in enumerate(results.items()):
        colour = _CURVES[number % len(_CURVES)]
        shares = np.searchsorted(np.sort(result.errors), steps * limit, "right") / len(
            result.errors
        )
        line = " ".join(f"{left + x},{top + (1 - y) * height:.1f}" for x, y in enumerate(shares))
        parts.append(f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>')
        keys.append(_key(colour, name))
    return (
        f'<svg viewBox="0 0 640 380" role="img" aria-label="Cumulative error">{"".join(parts)}'
        '<text x="340" y="374" text-anchor="middle">Error</text>'
        '<text transform="translate(12 170) rotate(-90)" text-anchor="middle">'
        f"Samples with at most this error</text></svg><p>{' &emsp; '.join(keys)}</p>"
    )


def _section(name: str, result: "Evaluation") -> str:
    found = np.flatnonzero(~np.isnan(result.errors))
    worst = found[np.argsort(-result.errors[found], kind="stable")[:_WORST]]
    lost = np.flatnonzero(np.isnan(result.predicted).all(axis=(1, 2)))[:_WORST]
    html = (
        f"<h2>{escape(name)}</h2><p>Normalisation: {escape(result.normalisation)}.<br>"
        f"Start boxes: {escape(result.boxes)}.</p>"
    )
    if len(found):
        html += f"<h3>Error of each landmark</h3>{_landmarks(result)}"
    for heading, indices in ("Worst samples", worst), ("Not found", lost):
        if len(indices):
            html += (
                f"<h3>{heading}</h3>"
                f"<p>{_key(_TRUTH, 'Labels')} &emsp; {_key(_PREDICTION, 'Prediction')}</p>"
                f'<div class="tiles">{"".join(_tile(result, index) for index in indices)}</div>'
            )
    return html + "\n"


def _shade(share: float) -> str:
    channels = (np.interp(share, np.linspace(0, 1, len(_RAMP)), ramp) for ramp in _RAMP.T)
    return "#" + "".join(f"{round(channel):02x}" for channel in channels)


def _landmarks(result: "Evaluation") -> str:
    """The mean shape, each landmark shaded and sized by its error, and a list of the worst."""
    errors = np.ma.masked_invalid(result.point_errors).mean(axis=0).filled(np.nan)
    low, high = np.nanmin(errors), np.nanmax(errors)
    box = bounds(result.mean_shape)
    scale = 460 / ((box[2:] - box[:2]).max() or 1)
    height = round((box[3] - box[1]) * scale) + 50
    points = (result.mean_shape - centre(box)) * scale + (260, height / 2)
    pairs = strokes(np.ones(len(points), bool), result.layout)
    lines = "".join("M{:.1f} {:.1f}L{:.1f} {:.1f}".format(*ends.ravel()) for ends in points[pairs])
    parts = [f'<path d="{lines}" stroke="#afb8c1" fill="none"/>']
    largest = min(14, 90 / len(points) ** 0.5)
    for name, (x, y), error in zip(result.layout.names, points, errors, strict=True):
        known = np.isfinite(error)
        share = (error - low) / ((high - low) or 1) if known else 0
        parts.append(
            f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{largest * (1 + share) / 2:.1f}" '
            f'fill="{_shade(share) if known else "white"}" stroke="#57606a">'
            f"<title>{escape(name)}: {_figure(error, '%')}</title></circle>"
        )
    rows = [
        [escape(result.layout.names[index]), _figure(errors[index], "%")]
        for index in np.argsort(-errors, kind="stable")[:_WORST]
    ]
    scale_keys = (_key(_shade(s), f"{low + s * (high - low):.2f}%") for s in (0, 0.5, 1))
    return (
        f'<div class="beside"><svg viewBox="0 0 520 {height}" role="img" '
        f'aria-label="Error of each landmark">{"".join(parts)}</svg>'
        f"{_table(['Worst landmarks', 'Mean error'], rows)}</div>"
        f"<p>{' &emsp; '.join(scale_keys)}</p>"
    )


def _tile(result: "Evaluation", index: int) -> str:
    sample = result.samples[index]
    name = escape(sample.source.name if isinstance(sample.source, Path) else f"sample {index}")
    try:
        encoded = io.BytesIO()
        picture = _close_up(sample, result.predicted[index], result.layout)
        picture.save(encoded, "JPEG", quality=85, subsampling=0)
        data = base64.b64encode(encoded.getvalue()).decode()
        image = f'<img alt="{name}" src="data:image/jpeg;base64,{data}">'
    except InputError as error:
        image = f"<p>{escape(str(error))}</p>"
    return (
        f'<figure title="{escape(sample.origin)}">{image}'
        f"<figcaption><b>{_figure(result.errors[index], '%')}</b> {name}</figcaption></figure>"
    )


def _close_up(sample: Sample, predicted: np.ndarray, layout: Layout) -> Image.Image:
    """A square around both shapes, drawn on after scaling so that the lines stay sharp."""
    box = bounds(np.concatenate([sample.points, predicted]))
    whole = draw(sample.image, [])
    side = round(np.clip(1.25 * (box[2:] - box[:2]).max(), 8, 1.25 * max(whole.size)))
    corner = np.round(centre(box) - side / 2).astype(int)
    left, top = corner.tolist()
    picture = whole.crop((left, top, left + side, top + side)).resize((_TILE, _TILE))
    for points, colour in (sample.points, _TRUTH), (predicted, _PREDICTION):
        picture = draw(picture, [(points - corner + 0.5) * _TILE / side - 0.5], layout, colour)
    return picture

"""Many samples on one picture, to check labels by eye."""

from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from lbf.drawing.overlay import draw
from lbf.errors import InputError
from lbf.formats.dataset import Dataset, Sample
from lbf.geometry.boxes import bounds, centre
from lbf.geometry.layout import Layout
from lbf.model.shape import Shape

_TILE, _CAPTION, _GAP = 256, 22, 4
_COLUMNS, _ROWS = 6, 5
_KEY = 3  # the side of the first tile, in tiles
_BACKGROUND, _FLAGGED = "#202124", "#c62828"


def contact_sheet(data: Dataset, flagged: Iterable[int] = ()) -> Image.Image:
    """The samples with the indices `flagged`, captioned in red, then others from across the set.

    The first tile is large, and labels its points with their names.
    """
    layout = data.layout
    cells = [(0, 0)] + [
        (column, row)
        for row in range(_ROWS)
        for column in range(_COLUMNS)
        if max(column, row) >= _KEY
    ]
    marked = dict.fromkeys(flagged)
    spread = np.linspace(0, len(data) - 1, max(len(cells) - len(marked), 0)).round().astype(int)
    order = dict.fromkeys(chain(marked, spread.tolist(), islice(range(len(data)), len(cells))))
    pitch = np.array([_TILE + _GAP, _TILE + _CAPTION + _GAP])
    sheet = Image.new("RGB", tuple(pitch * (_COLUMNS, _ROWS) + _GAP), _BACKGROUND)
    used = np.zeros(2, int)
    for cell, index in zip(cells, order, strict=False):
        is_key = cell == (0, 0)
        size = pitch * (_KEY if is_key else 1) - (_GAP, _CAPTION + _GAP)
        corner = pitch * cell + _GAP
        sample = data[index]
        sheet.paste(_tile(sample, layout, size, is_key), tuple(corner))
        caption = _caption(sample, index, int(size[0]), index in marked)
        sheet.paste(caption, (corner[0], corner[1] + size[1]))
        used = np.maximum(used, corner + size + (_GAP, _CAPTION + _GAP))
    return sheet.crop((0, 0, int(used[0]), int(used[1])))


def _tile(sample: Sample, layout: Layout, size: np.ndarray, named: bool) -> Image.Image:
    """The object and its surroundings. An image that cannot be read leaves the points on grey."""
    try:
        picture = draw(sample.image, ())
    except InputError:
        picture = Image.new("RGB", (1, 1), _BACKGROUND)
    shown = np.vstack([sample.points, np.reshape(sample.box or (), (-1, 2))])
    box = bounds(shown) if np.isfinite(shown).any() else np.array([0, 0, *picture.size])
    zoom = (size / np.maximum((box[2:] - box[:2]) * (1.2 if named else 1.4), 16)).min()
    corner = centre(box) + 0.5 - size / zoom / 2

    tile = Image.new("RGB", tuple(size), "#3c4043")
    low = np.ceil(-corner * zoom).clip(0, size).astype(int)
    high = np.floor((picture.size - corner) * zoom).clip(0, size).astype(int)
    if (high > low).all():
        window = (np.array([low, high]) / zoom + corner).clip(0, picture.size)
        part = picture.resize(tuple(high - low), box=tuple(window.ravel()), reducing_gap=2)
        tile.paste(part, tuple(low))
    shown = (shown + 0.5 - corner) * zoom - 0.5
    points = shown[: len(layout)]
    if sample.box:
        ImageDraw.Draw(tile).rectangle(shown[-2:].ravel().tolist(), outline="#40c4ff")
    if not named:
        visible = 1 if sample.visible is None else sample.visible
        return draw(tile, [Shape.of(points, visible=visible)], layout)
    pen, font = ImageDraw.Draw(tile), ImageFont.load_default(18 if len(layout) < 40 else 12)
    labelled = [
        (name, p) for name, p in zip(layout.names, points, strict=True) if np.isfinite(p[0])
    ]
    for _, (x, y) in labelled:
        pen.circle((x, y), 3, "#00e676", "black")
    for name, (x, y) in labelled:
        pen.text(
            (x + 3, y - 3), name[:24], "white", font, "ls", stroke_width=1, stroke_fill="black"
        )
    return tile


def _caption(sample: Sample, index: int, width: int, is_flagged: bool) -> Image.Image:
    name = sample.source.name if isinstance(sample.source, Path) else f"sample {index}"
    name = name if len(name) <= width // 8 else f"...{name[3 - width // 8 :]}"
    strip = Image.new("RGB", (width, _CAPTION), _FLAGGED if is_flagged else _BACKGROUND)
    ImageDraw.Draw(strip).text((4, 3), name, "white", ImageFont.load_default(13))
    return strip

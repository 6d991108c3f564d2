"""Anti-aliased outlines and dots over a picture."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from lbf.arrays import as_image, to_bytes
from lbf.compiler.loading import native
from lbf.errors import InputError
from lbf.formats.visibility import unseen
from lbf.geometry.boxes import bounds
from lbf.geometry.layout import Layout
from lbf.geometry.similarity import to_complex
from lbf.model.shape import Shape

Colour = str | tuple[int, int, int]

PALETTE = ("#00e676", "#ffd600", "#40c4ff", "#ff6e9c", "#ff9100", "#b388ff")
_LINES_ACROSS = 110  # an object's size, in line widths
_LONGEST = 10  # the most that an object's size counts for, in the picture's shorter sides
_FAINT = 0.35  # the opacity of what cannot be seen
# The degrees of yaw over which an object's unseen far side fades out: it would cross the near side.
_FADING = 30, 45
_SHUT = 0.15  # an eye's gap over its width, up to which no iris shows

_font = lru_cache(maxsize=64)(ImageFont.load_default)


def draw(
    image: np.ndarray | Image.Image,
    shapes: Iterable[Shape | np.ndarray],
    layout: Layout | None = None,
    colour: Colour | None = None,
) -> Image.Image:
    """An RGB copy of `image` with `shapes` on it, each a Shape or (L, 2) points.

    The layout's outlines become lines, and other points dots. Missing points are left out.
    Points that cannot be seen are faint, and so are the lines to them. Those on the far side of a
    turned object are left out. The iris of an open eye is a dot.
    A tracked shape gets its id and, unless `colour` is given, a colour that goes with the id.
    """
    picture = _picture(image)
    for shape in shapes:
        number = shape.id if isinstance(shape, Shape) else None
        points = np.asarray(shape.points if isinstance(shape, Shape) else shape, np.float64)
        if points.shape[1:] != (2,) or (layout and len(points) not in (0, len(layout))):
            raise InputError(f"shape is {points.shape}, not ({len(layout) if layout else 'L'}, 2)")
        present = np.isfinite(points.sum(axis=1))
        if not present.any():
            continue
        box = bounds(points[present])
        if (box[2:] < -1).any() or (box[:2] > picture.size).any():
            continue
        # On a long strip, a large object's lines and label would hide the picture.
        size = min((box[2:] - box[:2]).max(), max(picture.size), _LONGEST * min(picture.size))
        width = max(size / _LINES_ACROSS, 1.0)
        ink = colour or PALETTE[(number or 0) % len(PALETTE)]
        opacities = _opacities(shape, layout) if isinstance(shape, Shape) else np.ones(len(points))
        pairs = strokes(present & (opacities > 0), layout)
        radii = np.where(pairs[:, 0] == pairs[:, 1], width + 0.6, width / 2)
        _paint(picture, points[pairs], radii, opacities[pairs].min(axis=1), ink)
        if isinstance(shape, Shape):
            irises, shown = _irises(shape, layout, opacities)
            ends = np.stack([irises, irises], axis=1)
            _paint(picture, ends, np.full(len(irises), width + 0.3), shown, ink)
        if number is not None:
            _label(
                picture, str(number), box, max(round(min(size / 8, picture.height / 2)), 12), ink
            )
    return picture


def strokes(present: np.ndarray, layout: Layout | None) -> np.ndarray:
    """The pairs (S, 2) of landmarks to join, of those `present` (L,). A dot joins one to itself."""
    outlines = layout.outlines if layout else ()
    lines = [(a, b) for line in outlines for a, b in pairwise(line) if present[a] and present[b]]
    alone = sorted(set(np.flatnonzero(present).tolist()).difference(*lines))
    return np.array(lines + [(point, point) for point in alone], int).reshape(-1, 2)


def _opacities(shape: Shape, layout: Layout | None) -> np.ndarray:
    """(L,) from 0 to 1."""
    faint = unseen(shape.visible)
    opacities = np.where(faint, _FAINT, 1)
    if faint.any() and layout and layout.mean_3d and layout.mirror:
        # The best linear view of the 3-D mean: `fit_cameras` would take as long as the drawing.
        mean_3d, fixed = np.array(layout.mean_3d), np.isfinite(shape.points).all(axis=1)
        fixed[list(layout.sliding)] = False
        solid = np.column_stack([mean_3d, np.ones(len(layout))])
        sight = np.cross(*np.linalg.lstsq(solid[fixed], shape.points[fixed])[0][:3].T)
        yaw = np.degrees(np.arctan2(sight[0], abs(sight[2])))
        opacities[faint & (mean_3d[:, 0] * yaw > 0)] = np.interp(abs(yaw), _FADING, (_FAINT, 0))
    return opacities


def _irises(
    shape: Shape, layout: Layout | None, opacities: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The irises (N, 2) to draw, and their opacities (N,), which are those of their eyes."""
    irises = np.empty((0, 2)) if shape.irises is None else shape.irises.astype(float)
    shown = np.where(np.isfinite(irises).all(axis=1), 1.0, 0.0)
    for eye in layout.all_parts if layout and len(irises) else ():
        if layout and eye.kind == "eye":
            upper, lower = (to_complex(shape.points[list(lid)]) for lid in (eye.upper, eye.lower))
            is_open = abs(upper - lower)[1:-1].mean() > _SHUT * abs(upper[-1] - upper[0])
            shown[layout.number_of(eye)] *= is_open * opacities[list(eye.points)].mean()
    return irises[shown > 0], shown[shown > 0]


def _picture(image: np.ndarray | Image.Image) -> Image.Image:
    picture = Image.fromarray(to_bytes(as_image(image)))
    return picture if picture.mode == "RGB" else picture.convert("RGB")


def _paint(
    picture: Image.Image, ends: np.ndarray, radii: np.ndarray, opacities: np.ndarray, ink: Colour
) -> None:
    """Ink every pixel by how far it lies within `radii` (S,) of the segments `ends` (S, 2, 2)."""
    if not len(ends):
        return
    reach = radii[:, None] + 0.5
    lows = np.ceil(ends.min(axis=1) - reach).clip(0, picture.size).astype(int)
    highs = np.ceil(ends.max(axis=1) + reach).clip(0, picture.size).astype(int)
    corner = lows.min(axis=0)
    mask = np.zeros((highs.max(axis=0) - corner)[::-1], np.uint8)
    segments = np.column_stack([(ends - corner).reshape(-1, 4), reach, opacities])
    native.ink_segments(segments.astype(float).ravel(), len(ends), mask, *mask.shape[::-1])
    if mask.size:
        picture.paste(ink, tuple(corner.tolist()), Image.fromarray(mask))


def _label(picture: Image.Image, text: str, box: np.ndarray, size: int, ink: Colour) -> None:
    """Write above the box's left corner, or as near to it as the picture allows."""
    place = max(box[0], 2), max(box[1] - size / 3, size)
    ImageDraw.Draw(picture).text(
        place, text, ink, _font(size), "ls", stroke_width=max(size // 12, 1), stroke_fill="black"
    )

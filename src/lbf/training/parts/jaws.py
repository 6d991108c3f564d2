"""Dropping the jaw in a picture, and filling the mouth. Lengths are in face sizes.

The ranges are wide on purpose: real open mouths should lie well within what is made here.
"""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from lbf.geometry.layout import Opening
from lbf.training.parts.canvas import Canvas, Edges, mottle, move_down, paint, ramp

_SIDE = 32  # of a picture of a mouth's inside, which is stretched to fill a square
_BORROWED = 0.45  # the share of insides that come from real mouths, if there are enough of those
_ENOUGH = 30
_STRETCHED_FROM = 0.13  # the gap from which a mouth shows its own inside, which is then stretched


def inside_of(canvas: Canvas, mouth: Opening) -> np.ndarray:
    """What an open mouth shows, stretched to a square, in units of the skin's grey level."""
    edges = Edges.of(mouth, canvas.shape)
    steps = np.linspace(0.04, 0.96, _SIDE)
    xs = edges.left.real + edges.width * steps
    upper, lower = edges.at(xs)
    return _read(canvas.pixels, xs, upper + (lower - upper) * steps[:, None]) / _skin(canvas, edges)


def drop_jaw(
    canvas: Canvas,
    mouth: Opening,
    gap: float,
    insides: Sequence[np.ndarray],
    rng: np.random.Generator,
) -> None:
    """Open the mouth until the lips are `gap` apart. `insides` are real ones, from `inside_of`."""
    size, edges = canvas.size, Edges.of(mouth, canvas.shape)
    had = float(np.ptp(edges.at(np.array(edges.middle.real))))
    added = max(gap * size - had, 0.02 * size)
    _narrow(canvas, edges, rng.uniform(0.22, 0.46) * size / edges.width)
    edges = Edges.of(mouth, canvas.shape)
    stretched = had > _STRETCHED_FROM * size

    lift = min(rng.uniform(0, 0.25) * added, 0.04 * size)  # of the upper lip
    corners, jaw = rng.uniform(0.25, 0.5) * added, rng.uniform(0.6, 0.95) * added
    chin = max(canvas.shape.imag.max(), edges.middle.imag + had + 0.1 * size)
    pout = rng.uniform(-0.012, 0.035) * size  # by which each lip gets fuller
    roundness, neck = rng.uniform(0.45, 0.85), rng.uniform(0, 0.7)

    def moves(xs: np.ndarray, ys: np.ndarray, lowered: np.ndarray) -> np.ndarray:
        """`lowered` is 0 for what goes with the upper lip, and 1 for what goes with the jaw."""
        upper, lower = edges.at(xs)
        to_chin = ramp(ys, lower, np.maximum(chin, lower + 1))
        beside = corners * ramp(ys, upper - 0.35 * size, upper) + (jaw - corners) * to_chin
        top = -lift * ramp(ys, upper - 0.2 * size, upper)
        bottom = added - lift + (jaw + lift - added) * to_chin
        top -= pout * ramp(ys, upper, upper - 0.05 * size) * ramp(ys, upper - 0.2 * size, upper)
        bottom += pout * ramp(ys, lower, lower + 0.07 * size) * (1 - to_chin)
        # The lips' arch widens and softens with the distance from them.
        away = np.maximum(np.maximum(upper - ys, ys - lower), 0) / edges.width
        across = edges.across(xs) / (1 + 2.5 * away)
        arch = np.maximum(1 - across**2, 0) ** (roundness + 3 * away)
        moved = beside + arch * (top + lowered * (bottom - top) - beside)
        moved *= 1 - neck * ramp(ys, chin, chin + 0.45 * size)
        return moved * ramp(abs(xs - edges.middle.real), 0.9 * size, 0.25 * size)

    pixels, xs, ys = canvas.region(1j * (edges.middle.imag - 0.45 * size), 9 * size * (1 + 1j))
    upper, lower = edges.at(xs)
    # Teeth that show already stay with the upper lip, or are parted.
    cut = upper + (lower - upper) * rng.choice([0, 0.6, 1])
    lowered = ramp(ys, upper, lower + 1) if stretched else (ys > cut) * 1.0
    pixels[:] = move_down(pixels, moves(xs, ys, lowered))

    shape = canvas.shape
    below = shape.imag > np.mean(edges.at(shape.real), axis=0)
    below[list(mouth.upper)], below[list(mouth.lower[1:-1])] = False, True
    shape += 1j * moves(shape.real, shape.imag, below * 1.0)
    if not stretched:
        top, bottom = (cut + moves(xs, cut, np.array(side)) for side in (0.0, 1.0))
        borrowed = len(insides) >= _ENOUGH and rng.random() < _BORROWED
        inside = insides[int(rng.integers(len(insides)))] if borrowed else _invent_inside(gap, rng)
        columns = (edges.across(xs) * rng.choice([-1, 1]) + 1) / 2 * (_SIDE - 1)
        rows = (ys - top) / np.maximum(bottom - top, 1) * (_SIDE - 1)
        soft = rng.uniform(0.6, 0.6 + 0.015 * size)
        share = ramp(ys, top - soft, top + soft) * ramp(ys, bottom + soft, bottom - soft)
        side_light = np.exp(
            rng.normal(0, 0.25) * edges.across(xs).clip(-1, 1) + rng.normal(0, 0.15)
        )
        levels = _read(inside, columns, rows) * _skin(canvas, edges) * side_light
        paint(pixels, levels, share * (bottom - top).clip(0, 1))


def _narrow(canvas: Canvas, edges: Edges, factor: float) -> None:
    """Scale the mouth's width by about `factor`. The cheeks give way."""
    size, middle, factor = canvas.size, edges.middle, float(np.clip(factor, 0.55, 1.15))
    half = 0.55 * edges.width
    knots = middle.real + np.array([-half - 0.3 * size, -half, half, half + 0.3 * size])

    def moves(xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
        pulls = np.interp(xs, knots, (1 - factor) * half * np.array([0, 1, -1, 0]))
        return pulls * ramp(abs(ys - middle.imag - 0.05 * size), 0.28 * size, 0.08 * size)

    pixels, xs, ys = canvas.region(middle - size * (0.7 + 0.3j), middle + size * (0.7 + 0.4j))
    pixels[:] = move_down(pixels.T, moves(xs, ys).T).T
    canvas.shape += moves(canvas.shape.real, canvas.shape.imag)


def _invent_inside(gap: float, rng: np.random.Generator) -> np.ndarray:
    """As `inside_of`: a dark throat, and mostly a tongue and one or two rows of teeth."""
    across, down = np.linspace(-1, 1, _SIDE), np.linspace(0, 1, _SIDE)[:, None]
    square = _SIDE, _SIDE
    inside = np.full(square, 0.03 + 0.5 * rng.random() ** 2)
    if rng.random() < 0.8:
        tip, off = rng.uniform(0.05, 0.75), rng.normal(0, 0.12)
        outline = tip + rng.uniform(0.1, 0.7) * (across - off) ** 2
        tongue = ramp(down, outline, outline + rng.uniform(0.05, 0.4))
        tongue *= 1 - rng.random() * ramp(down, rng.uniform(0.6, 0.9), 1)  # the shadow under it
        shading = np.exp(rng.uniform(0.05, 0.3) * mottle(square, (4, 4), rng))
        paint(inside, rng.uniform(0.25, 1.05) * shading, tongue)
    white = rng.uniform(0.55, 1.45)
    for from_lip, shown, longest in ((down, 0.65, 0.065), (1 - down, 0.5, 0.04)):
        if rng.random() < shown:
            gum = rng.uniform(0, 0.03) / gap * (rng.random() < 0.3)
            end = gum + rng.uniform(0.01, longest) / gap * (1 + rng.uniform(-0.7, 0.7) * across**2)
            reach = rng.uniform(0.5, 1.1)
            row = ramp(from_lip, end + 0.03, end - 0.03) * ramp(abs(across), reach, reach - 0.3)
            teeth = white * (1 + 0.12 * mottle(square, (2, 12), rng))
            paint(inside, np.where(from_lip < gum, 0.55 * white, teeth), row)
        white *= rng.uniform(0.6, 1)
    return inside * np.exp(0.1 * mottle(square, (7, 7), rng))


def _skin(canvas: Canvas, edges: Edges) -> float:
    """The grey level about the nose's tip, which no beard darkens."""
    return max(canvas.level(edges.middle - 0.27j * canvas.size, 0.12 * canvas.size), 5)


def _read(pixels: np.ndarray, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
    """The nearest pixels of a finely enlarged copy, so nearly a bilinear read."""
    zoom = max(128 // max(pixels.shape), 1)
    sides = zoom * pixels.shape[1], zoom * pixels.shape[0]
    fine = Image.fromarray(pixels.astype(np.float32)).resize(sides, Image.Resampling.BILINEAR)
    columns, rows = (
        ((each + 0.5) * zoom).clip(0, side - 1).astype(int)
        for each, side in zip((xs, ys), sides, strict=True)
    )
    return np.asarray(fine)[rows, columns]

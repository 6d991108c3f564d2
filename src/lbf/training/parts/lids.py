"""Shutting an open eye in a picture, wholly or in part. Lengths are in widths of the eye.

The ranges are wide on purpose: real shut eyes should lie well within what is made here.
"""

import numpy as np

from lbf.geometry.layout import Opening
from lbf.training.parts.canvas import Canvas, Edges, mottle, move_down, paint, ramp

_SQUEEZED = 0.35  # the share of eyes whose lower lid rises too, as in a wink or a laugh
_SMOOTHED = 0.7  # the share whose lid is painted anew, since a lowered lid loses its fold
_OVERLAP = 0.025  # of shut lids: labels lie a little inside the eye, and no white may be left


def lower_lid(
    canvas: Canvas, eye: Opening, iris: int, left_open: float, rng: np.random.Generator
) -> None:
    """Leave the eye the share `left_open` of its gap. `iris` is the number of its iris's point."""
    edges = Edges.of(eye, canvas.shape)
    width, middle = edges.width, edges.middle
    pixels, xs, ys = canvas.region(middle - width * (0.6 + 0.9j), middle + width * (0.6 + 0.9j))
    upper, lower = edges.at(xs)
    gap, arch = lower - upper, edges.arch(xs)
    squeezed = rng.random() < _SQUEEZED
    rise = (rng.uniform(0.25, 0.75) if squeezed else rng.uniform(-0.15, 0.2)) * (1 - left_open)
    new_lower = lower - rise * gap
    new_upper = new_lower - left_open * gap
    cheek = canvas.level(middle + 0.55j * width, 0.2 * width)
    darkest = np.quantile(pixels[abs(ys - upper) < 0.15 * width + 1], 0.04)

    # Each lid keeps its rim, and stretches the skin behind that.
    inset = _OVERLAP * width * arch
    rim, reach = width * rng.uniform(0.04, 0.12), width * rng.uniform(0.3, 0.8 if squeezed else 0.5)
    above = move_down(pixels, (new_upper - upper + inset) * ramp(ys, upper - reach, upper - rim))
    below = move_down(pixels, (new_lower - lower - inset) * ramp(ys, lower + 0.6 * width, lower))
    if rng.random() < _SMOOTHED and not squeezed:
        skin = (cheek + canvas.level(middle - 0.3j * width, 0.1 * width)) / 2
        light = rng.uniform(0.8, 1.15) + rng.uniform(0, 0.2) * (arch - 0.6)
        light = light + 0.06 * mottle(pixels.shape, (6, 4), rng)
        top = upper - width * rng.uniform(0.05, 0.22)
        lid = ramp(ys, top - 0.08 * width, top + 0.08 * width) * np.sqrt(arch)
        lid *= ramp(ys, new_upper, new_upper - rim * rng.uniform(0.6, 1.6))
        paint(above, skin * light, lid * rng.uniform(0.6, 1) * (1 - left_open))
    paint(pixels, below, ramp(ys, new_lower - 1, new_lower))
    paint(pixels, above, ramp(ys, new_upper + 0.5, new_upper - 0.5))

    # The lashes hang down from a lowered lid.
    length = width * rng.uniform(0.02, 0.14) * (0.4 + 0.6 * arch) + 0.7
    length = length * np.exp(rng.uniform(0, 0.35) * mottle((1, len(xs)), (1, 14), rng))
    lashes = ramp(ys, new_upper - 0.03 * width - 0.7, new_upper)
    lashes *= ramp(ys, new_upper + length, new_upper) * ramp(abs(edges.across(xs)), 1.15, 0.7)
    paint(pixels, np.minimum(darkest, pixels), lashes * rng.uniform(0.15, 1) * (1 - left_open))

    tops, bottoms = (list(edge[1:-1]) for edge in (eye.upper, eye.lower))
    gaps = canvas.shape[bottoms] - canvas.shape[tops]
    canvas.shape[bottoms] -= rise * gaps
    canvas.shape[tops] = canvas.shape[bottoms] - left_open * gaps
    # An iris that cannot be seen is put on the line of the lids.
    to_lids = (canvas.shape[tops + bottoms].mean() - canvas.shape[iris]).imag
    canvas.shape[iris] += 1j * to_lids * (1 - left_open) ** 2


def move_iris(canvas: Canvas, eye: Opening, iris: int, rng: np.random.Generator) -> None:
    """Make the eye look aside, as few do in photos."""
    edges, centre = Edges.of(eye, canvas.shape), canvas.shape[iris]
    width, middle = edges.width, edges.middle
    pixels, xs, ys = canvas.region(middle - width * (0.6 + 0.4j), middle + width * (0.6 + 0.4j))
    upper, lower = edges.at(xs)
    move = middle.real + width * rng.uniform(-0.25, 0.25) - centre.real
    # The iris keeps its width, and the white on both sides of it gives way.
    knots = centre.real + width * np.array([-0.5, -0.24, 0.24, 0.5])
    moves = np.interp(xs, knots, [min(move, 0), move, move, max(move, 0)])
    moved = move_down(pixels.T, np.broadcast_to(moves, pixels.shape).T).T
    paint(pixels, moved, ramp(ys, upper - 0.5, upper + 1) * ramp(ys, lower + 0.5, lower - 0.5))
    canvas.shape[iris] += move

"""Painting a beard, beside which the lips look light. Lengths are in face sizes.

Few of the faces in photos have one, and a cascade takes a dark chin for an open mouth.
"""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from lbf.geometry.layout import Opening
from lbf.geometry.similarity import to_points
from lbf.training.parts.canvas import Canvas, Edges, mottle, ramp

_FULL = 0.6  # the share of beards that reach the ears; the others ring the mouth
_GAINS = 0.15, 0.75  # of the skin's light, from black hair to stubble


def grow_beard(canvas: Canvas, mouth: Opening, rng: np.random.Generator) -> None:
    shape, size, pixels = canvas.shape, canvas.size, canvas.pixels
    edges = Edges.of(mouth, shape)
    lips = shape[[i for i in mouth.points if i not in mouth.upper + mouth.lower]]
    xs, ys = np.meshgrid(*(np.arange(side, dtype=np.float32) for side in pixels.shape[::-1]))
    aside, below = abs(xs - edges.middle.real) / size, (ys - lips.imag.min()) / size

    moustache = rng.uniform(0.03, 0.08)
    ring = ramp(below, aside**2 - moustache - 0.02, aside**2 - moustache + 0.02)
    ring *= ramp(aside - edges.width / size / 2, rng.uniform(0.08, 0.14), 0.04)
    cheeks = below + rng.uniform(0.5, 1.5) * aside**2 - rng.uniform(0.05, 0.22)
    hair = np.maximum(ring, ramp(cheeks, -0.08, 0.08) * (rng.random() < _FULL))
    hair *= _within(shape, canvas, rng.uniform(1, 1.12), 0.025)
    # The skin just under the lower lip is often bare.
    hair *= 1 - _within(np.append(lips, lips + 0.04j * size * rng.random()), canvas, 1.05, 0.01)
    strands = mottle(pixels.shape, (len(pixels) // 4, pixels.shape[1] // 2), rng)
    pixels *= 1 + hair * (rng.uniform(*_GAINS) * np.exp(rng.uniform(0.1, 0.35) * strands) - 1)


def _within(points: np.ndarray, canvas: Canvas, growth: float, softness: float) -> np.ndarray:
    """(H, W) from 0 to 1: the hull of complex `points`, grown about their middle."""
    directions = np.exp(2j * np.pi * np.arange(24) / 24)
    corners = points[(points * directions[:, None].conj()).real.argmax(axis=1)]
    corners = corners.mean() + growth * (corners - corners.mean())
    mask = Image.new("L", canvas.pixels.shape[::-1])
    ImageDraw.Draw(mask).polygon(to_points(corners + 0.5 + 0.5j).ravel().tolist(), 255)
    return np.asarray(mask.filter(ImageFilter.GaussianBlur(softness * canvas.size))) / 255

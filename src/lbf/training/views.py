"""Views: new pictures of the labelled objects, in other poses, proportions and light."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from lbf.geometry.similarity import to_complex, to_points
from lbf.kernels.warp import CELL, bend, cover, render, soften, splice, unbend
from lbf.training.config import Config
from lbf.training.corpus import Corpus
from lbf.training.reshaping import Posed, normal_points, partners, pose, reshape

_SOFTNESS = 0.06  # warps are smooth over about this distance, in object sizes
_CONTEXT = 0.6  # shown on each side of the object, in object sizes


@dataclass(frozen=True, eq=False)
class Views:
    """images: (N, H, W). shapes: (N, L) complex, in their pixels.

    upright: (N, 1) the turn from each object's photo to its view, as a complex number of length 1.
    flipped: (N,) whether the photo is mirrored. guessed: (N, L) the points that have no label.
    """

    images: np.ndarray
    shapes: np.ndarray
    upright: np.ndarray
    flipped: np.ndarray
    guessed: np.ndarray


def make_views(
    corpus: Corpus, chosen: np.ndarray, scale: float, config: Config, rng: np.random.Generator
) -> Views:
    """A view of each `chosen` object, `scale` pixels in size."""
    count, first = len(chosen), pose(corpus, chosen, rng)
    # Some views are spliced from two objects, so that no part of one gives away its other parts.
    spliced = np.flatnonzero(rng.random(count) < config.splice)
    second, blend = partners(corpus, first.own[spliced], rng), first.own.copy()
    blend[spliced] += rng.uniform(0, 0.5, (len(spliced), 1)) * (second.own - blend[spliced])
    new = reshape(blend, corpus, config, rng)

    # A view is turned and moved a little, so that its edges say nothing of the object's pose.
    extent = (np.ptp(to_points(corpus.mean), axis=0) + 2 * _CONTEXT) * scale
    width, height = (np.ceil(extent / 16) * 16).astype(int)
    zoom = scale * np.exp(1j * rng.uniform(-0.2, 0.2, (count, 1)))
    middle = complex(width, height) / 2 + 0.05 * scale * normal_points(rng, count)
    new = new * zoom + middle

    def paint(posed: Posed, views: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        own = posed.own * zoom[views] + middle[views]
        fields, points = _fields(own, new[views], (height, width), _SOFTNESS * scale)
        fields[:, 2] = _lighting(fields, middle[views], scale, config, rng)
        a = posed.a / zoom[views]  # with t, from the fields to the crops
        t = posed.t - a * middle[views]
        placings = np.stack([to_points(z[:, 0]) for z in (a, 1j * a, t)], -1, dtype=np.float32)
        placings[posed.flipped, 0] *= -1
        tones = rng.uniform([-50, -2, 0, 0], [50, 2, config.noise, 4096], (len(own), 4))
        tones[:, :2] *= config.light
        images = np.empty((len(own), height, width), np.uint8)
        places, grain = corpus.crops.places[posed.chosen], _grain(height * width + 4096)
        render(corpus.crops.pixels, places, placings, fields, tones.astype("f"), grain, images)
        return images, points

    images, points = paint(first, np.s_[:])
    bands = np.exp(2j * np.pi * rng.random(len(spliced))) / scale
    waves = np.column_stack([bands.real, bands.imag, rng.random(len(spliced))]).astype(np.float32)
    splice(*paint(second, spliced), spliced, waves, images, points)
    _occlude(images, new, scale, corpus, config.cover, rng)
    passes = np.ceil(rng.random(count) ** 2 * (scale / 50) ** 2).astype(np.int64).clip(0, 8)
    soften(images, passes * (rng.random(count) < config.blur))
    upright = abs(first.a / zoom) / (first.a / zoom)
    guessed = first.guessed.copy()
    guessed[spliced] |= second.guessed
    return Views(images, to_complex(points), upright, first.flipped, guessed)


def _fields(
    own: np.ndarray, new: np.ndarray, size: tuple[int, int], softness: float
) -> tuple[np.ndarray, np.ndarray]:
    """A smooth map that takes the `new` points about to their `own` places, on a grid.

    Also returns the points that it takes there exactly: the view's labels.
    """
    middle, home = new.mean(axis=1, keepdims=True), own.mean(axis=1, keepdims=True)
    terms = np.stack([new - middle, (new - middle).conj()], axis=1)
    gram = terms.conj() @ terms.transpose(0, 2, 1)
    gram += 1e-3 * gram[:, :1, :1] * np.eye(2)  # shapes can be collinear
    linear = np.linalg.solve(gram, terms.conj() @ (own - home - terms[:, 0])[..., None])
    p, q = 1 + linear[:, 0], linear[:, 1]
    rows, columns = size[0] // CELL + 1, (size[1] // CELL + 16) // 16 * 16
    across = (np.arange(columns) * CELL - middle.real) * (p + q) + home
    down = (np.arange(rows) * CELL - middle.imag) * (p - q) * 1j
    fields = np.empty((len(own), 3, rows, columns), np.float32)
    for field, part in enumerate((np.real, np.imag)):
        np.add(
            part(across)[:, None].astype(np.float32),
            part(down)[:, :, None].astype(np.float32),
            out=fields[:, field],
        )
    pulls = own - home - p * terms[:, 0] - q * terms[:, 1]
    points = to_points(new).astype(np.float32)
    bend(points, to_points(pulls).astype(np.float32), softness, fields)
    unbend(fields, to_points(own).astype(np.float32), points)
    return fields, points


def _lighting(
    fields: np.ndarray, middle: np.ndarray, scale: float, config: Config, rng: np.random.Generator
) -> np.ndarray:
    """A gain at each grid node: exposure, light from one side, and at times a shadow's edge."""
    count, _, rows, columns = fields.shape
    xs = ((np.arange(columns) * CELL - middle.real) / scale).astype(np.float32)[:, None]
    ys = ((np.arange(rows) * CELL - middle.imag) / scale).astype(np.float32)[:, :, None]
    level, x, y, u, v, edge = rng.standard_normal((6, count, 1, 1), np.float32)
    dark = (rng.random((count, 1, 1)) < config.shadow) * rng.random((count, 1, 1))
    shade = (5 * (u * xs + v * ys) + edge).clip(-1, 1) - 0.5
    return np.exp(
        config.light * (level - 0.5 + x * xs + y * ys) + 0.6 * dark.astype(np.float32) * shade
    )


def _occlude(
    images: np.ndarray,
    shapes: np.ndarray,
    scale: float,
    corpus: Corpus,
    share: float,
    rng: np.random.Generator,
) -> None:
    """Paste other crops' corners, which show background, over some views."""
    views = np.flatnonzero(rng.random(len(images)) < share)
    count = len(views)
    places = shapes[views, rng.integers(shapes.shape[1], size=count)][:, None]
    places = places + 0.1 * scale * normal_points(rng, count)
    axes = np.exp(1j * rng.uniform(0, np.pi, (count, 1))) * [1, 1j]
    axes = axes / (scale * rng.uniform([0.05, 0.1], [0.22, 0.4], (count, 2)))
    lines = to_points(np.hstack([places, axes])).reshape(count, 6)
    ellipses = np.column_stack([views, lines, rng.uniform(0.3, 1.5, count)])
    donors = corpus.crops.places[rng.integers(len(corpus), size=count)]
    cover(corpus.crops.pixels, donors, ellipses, images)


@cache
def _grain(size: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal(size, np.float32)

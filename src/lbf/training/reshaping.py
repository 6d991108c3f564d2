"""New shapes for the labelled objects: mirrored, blended, turned in depth and stretched."""

from typing import NamedTuple

import numpy as np

from lbf.geometry.similarity import fit_pose, normalise, to_complex
from lbf.training.config import Config
from lbf.training.corpus import Corpus

_CANDIDATES = 200  # a partner is one of the nearest twentieth of so many objects


class Posed(NamedTuple):
    """The `chosen` (N,) objects, mirrored where `flipped` (N,).

    own: (N, L) their shapes in the mean shape's frame. a, t: (N, 1) that frame's pose in the crops.
    guessed: (N, L) the points that have no label.
    """

    chosen: np.ndarray
    flipped: np.ndarray
    own: np.ndarray
    a: np.ndarray
    t: np.ndarray
    guessed: np.ndarray


def pose(corpus: Corpus, chosen: np.ndarray, rng: np.random.Generator) -> Posed:
    shapes, flipped = corpus.shapes[chosen], np.zeros(len(chosen), bool)
    guessed = corpus.guessed[chosen]
    if corpus.mirror is not None:
        flipped = rng.random(len(chosen)) < 0.5
        shapes = np.where(flipped[:, None], -shapes[:, corpus.mirror].conj(), shapes)
        guessed = np.where(flipped[:, None], guessed[:, corpus.mirror], guessed)
    a, t = fit_pose(corpus.mean, shapes)
    return Posed(chosen, flipped, (shapes - t) / a, a, t, guessed)


def partners(corpus: Corpus, own: np.ndarray, rng: np.random.Generator) -> Posed:
    """For each of the shapes `own` (N, L), an object of a like shape."""
    others = pose(corpus, rng.integers(len(corpus), size=_CANDIDATES), rng)
    distances = (abs(others.own) ** 2).sum(axis=1) - 2 * (own @ others.own.conj().T).real
    nearest = _CANDIDATES // min(20, len(corpus) // 5 + 1)  # more, where there are few to draw
    ranked = np.argsort(distances, axis=1, kind="stable")
    picks = ranked[np.arange(len(own)), rng.integers(nearest, size=len(own))]
    return Posed(*(each[picks] for each in others))


def normal_points(rng: np.random.Generator, count: int) -> np.ndarray:
    """(count, 1) complex numbers whose parts are standard normal."""
    return to_complex(rng.standard_normal((count, 1, 2)))


def other_shapes(corpus: Corpus, count: int, rng: np.random.Generator) -> np.ndarray:
    """Random objects' shapes in the mean shape's frame."""
    return normalise(corpus.mean, corpus.shapes[rng.integers(len(corpus), size=count)])


def reshape(
    own: np.ndarray, corpus: Corpus, config: Config, rng: np.random.Generator
) -> np.ndarray:
    """Blend in some of another object's shape, turn the result in depth, and stretch it."""
    count = len(own)
    other = other_shapes(corpus, count, rng)
    blend = rng.uniform(-1, 1, (count, 1)) * config.morph
    new = own + blend * (other - own)
    if corpus.solid is not None:
        solid = corpus.solid
        inverse = np.linalg.pinv(solid)
        camera = (own - own.mean(axis=1, keepdims=True)) @ inverse.T
        others = (other - other.mean(axis=1, keepdims=True)) @ inverse.T
        new = own + blend * (other - own - (others - camera)[:, 2:] * solid[:, 2])
        axis = np.cross(camera.real, camera.imag)
        depth = (axis / np.linalg.norm(axis, axis=1, keepdims=True)) @ solid.T
        yaw, pitch = np.radians(rng.normal(0, [[[config.turn]], [[config.nod]]], (2, count, 1)))
        # Turning back towards the camera would show a side that the photo lacks.
        away = np.sign(camera[:, 2:].real)
        yaw = np.where(rng.random((count, 1)) < 0.75, abs(yaw) * away, yaw * 0.5).clip(-0.6, 0.6)
        x = new.real * np.cos(yaw) + depth * np.sin(yaw)
        depth = depth * np.cos(yaw) - new.real * np.sin(yaw)
        new = x + 1j * (new.imag * np.cos(pitch) + depth * np.sin(pitch))
    return new + new.conj() * normal_points(rng, count) * config.stretch / 2

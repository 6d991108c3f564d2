from pathlib import Path

import numpy as np
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from lbf import PhasePlan, Sample, load, read_image
from lbf.geometry.known_layouts import known_layout
from lbf.parameters.network import Layer, Network

SAVED = Path(__file__).parent / "core" / "saved"
BOX = (175, 70, 275, 175)  # the astronaut's face
# Settings that train in about a second.
SMALL = {
    "phases": (
        PhasePlan(32, 0.3, 3, 48, 4, 8, (0.4, 0.2)),
        PhasePlan(64, 0.2, 3, 48, 4, 16, (0.2, 0.1)),
    ),
    "samples": 3000,
    "forest_samples": 1500,
    "judge_samples": 2000,
    "judge_trees": 48,
}
# Settings for a detector that finds drawn objects, in about as long.
SMALL_DETECTOR = {
    "detector_samples": 3000,
    "detector_trees": 32,
    "gate_samples": 3000,
    "gate_trees": 64,
}
seeds = st.integers(0, 2**32).map(np.random.default_rng)


def opened(name):
    """A small model of one view whose detector is boosted trees, and a picture for it."""
    return load(SAVED / f"{name}.lbf"), read_image(SAVED / f"{name}.png")


def numbers(shape):
    """All that a shape says, as one array."""
    return np.concatenate([shape.points.ravel(), shape.errors, shape.visible, [shape.score]])


def gap(first, second):
    """The mean distance between two shapes' points, in pixels."""
    first, second = (getattr(each, "points", each) for each in (first, second))
    return np.linalg.norm(first - second, axis=-1).mean()


def drawn_face(rng):
    """The outlines of the mean face, turned a little, on a mottled ground of 128 pixels."""
    layout = known_layout("face68")
    x, y, z = np.transpose(layout.mean_3d)
    shape = x + 1j * y + z * complex(*rng.normal(0, 0.1, 2))
    shape *= rng.uniform(55, 75) * np.exp(0.1j * rng.normal())
    points = np.column_stack([shape.real, shape.imag]) + rng.uniform(54, 74, 2)
    image = Image.fromarray(rng.integers(150, 230, (8, 8), np.uint8)).resize((384, 384))
    for line in layout.outlines:
        ImageDraw.Draw(image).line((3 * points[list(line)] + 1).ravel().tolist(), 30, 4)
    return Sample(np.asarray(image.reduce(3)), points)


def turned_face(yaw, size=100):
    """The points (68, 2) of the mean face, turned to the image's right, about (size, size)."""
    x, y, z = np.transpose(known_layout("face68").mean_3d)
    angle = np.radians(yaw)
    return size * (1 + np.column_stack([x * np.cos(angle) - z * np.sin(angle), y]))


def random_network(rng, plans, scale):
    """`plans` are each layer's size, stride and channels."""
    layers, given = [], 1
    for size, stride, channels in plans:
        taps = size * size * given
        weights = rng.normal(0, taps**-0.5, (taps + 1, channels)).astype(np.float32)
        layers.append(Layer(size, stride, weights))
        given = channels
    return Network(tuple(layers), scale)

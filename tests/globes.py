"""Objects that are not faces: a ball with twelve marks, whose far side goes out of sight."""

import numpy as np
from PIL import Image, ImageDraw

from lbf import Layout, PhasePlan, Sample
from lbf.geometry.similarity import to_complex, to_points

# Each mark's longitude and latitude in degrees, radius in object sizes, and grey level.
_MIDDLE = [(0, -48, 0.07, 255), (0, -14, 0.05, 10), (0, 14, 0.11, 255), (0, 46, 0.09, 10)]
_RIGHT = [(36, -26, 0.12, 10), (52, 4, 0.07, 255), (27, 24, 0.05, 10), (56, 36, 0.07, 60)]
_MARKS = np.array([*_MIDDLE, *_RIGHT, *((-mark[0], *mark[1:]) for mark in _RIGHT)])
_EAST, _SOUTH = np.radians(_MARKS[:, :2].T)
_NORMALS = np.column_stack(
    [np.sin(_EAST) * np.cos(_SOUTH), np.sin(_SOUTH), -np.cos(_EAST) * np.cos(_SOUTH)]
)
_RADIUS, _CENTRE = 0.66, np.array([0, 0, 0.5])
SOLID = _RADIUS * _NORMALS + _CENTRE
LAYOUT = Layout(
    tuple("abcdefghijkl"),
    mirror=(0, 1, 2, 3, 8, 9, 10, 11, 4, 5, 6, 7),
    mean_3d=tuple(map(tuple, SOLID.tolist())),
)
# Two views and two networks, in a few seconds.
SETTINGS = {
    "phases": (
        PhasePlan(24, 0.3, 3, 48, 4, 8, (0.4, 0.25)),
        PhasePlan(40, 0.2, 2, 48, 4, 16, (0.2, 0.12)),
        PhasePlan(48, 0.2, 2, 48, 4, 16, (0.15, 0.1)),
    ),
    "samples": 4000,
    "forest_samples": 1500,
    "candidates": 128,
    "judge_samples": 3000,
    "judge_trees": 48,
    "visibility_trees": 48,
    "side_yaw": 40,
    "network_windows": 52_000,
}


def rotation(yaw, pitch=0, roll=0):
    """From the object's frame to the camera's, for angles in degrees as `lbf.HeadPose` has them."""
    matrix = np.eye(3)
    for angle, (i, j) in zip(np.radians([yaw, pitch, roll]), [(0, 2), (1, 2), (0, 1)], strict=True):
        turn, sine = np.eye(3), np.sin(angle) * (-1 if i == 1 else 1)
        turn[[i, i, j, j], [i, j, i, j]] = np.cos(angle), -sine, sine, np.cos(angle)
        matrix = turn @ matrix
    return matrix


def ground(rng, width=128, height=128):
    mottled = rng.integers(30, 120, (height // 12 + 1, width // 12 + 1), np.uint8)
    return np.asarray(Image.fromarray(mottled).resize((width, height)))


def paint(background, turn, size, place):
    """The image, all true points (L, 2), and which of them can be seen."""
    image = Image.fromarray(background.repeat(2, axis=0).repeat(2, axis=1))
    draw = ImageDraw.Draw(image)

    def disc(middle, radius, level):
        draw.circle((2 * middle.real + 1, 2 * middle.imag + 1), 2 * radius * size, int(level))

    shape, seen = size * to_complex(SOLID @ turn.T) + place, _NORMALS @ turn[2] < 0.2
    for y, radius, level in ((0, 0.74, 160), (-0.8, 0.3, 255), (0.8, 0.3, 0)):  # with two poles
        disc(size * to_complex(turn @ (_CENTRE + np.array([0, y, 0]))) + place, radius, level)
    for point, (radius, level) in zip(shape[seen], _MARKS[seen, 2:], strict=True):
        disc(point, radius, level)
    return np.asarray(image.reduce(2)), to_points(shape), seen


def picture(rng, yaw):
    turn, place = rotation(yaw, *rng.normal(0, 5, 2)), complex(*rng.uniform(52, 76, 2))
    return paint(ground(rng), turn, rng.uniform(40, 56), place)


def labelled(rng, yaws, layout=LAYOUT):
    """Samples as a labeller leaves them: a point that cannot be seen is missing."""
    pictures = (picture(rng, yaw) for yaw in yaws)
    return [
        Sample(image, np.where(seen[:, None], points, np.nan), layout=layout)
        for image, points, seen in pictures
    ]

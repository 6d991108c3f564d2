"""New shapes for the labelled objects: mirrored, blended, turned in depth and stretched."""

from dataclasses import dataclass

import numpy as np

from lbf.geometry.similarity import Pose, fit_pose, mirror_shapes, normalise, to_complex
from lbf.training.config import Config
from lbf.training.data.training_set import TrainingSet

# A partner for splicing is one of the nearest twentieth of 200 objects, so that their parts meet.
_CANDIDATES, _NEAREST = 200, 20
_TURN_AWAY = 0.75  # the share of turns that go further from the camera
_MOST_YAW = 0.6  # radians that are added: a warp cannot hide one part behind another
_MOST_PITCH = 0.9  # radians, like the next: both keep a shape from collapsing into a line
_MOST_STRETCH = 0.4


@dataclass(frozen=True, eq=False)
class Drawn:
    """N objects of a training set: their `indices`, and whether each is `flipped`.

    shapes: (N, L) in the mean shape's frame. poses: of that frame in the crops, flipped alike.
    guessed: (N, L) the points that have no label. visible: (N, L) as in `TrainingSet`.
    """

    indices: np.ndarray
    flipped: np.ndarray
    shapes: np.ndarray
    poses: Pose
    guessed: np.ndarray
    visible: np.ndarray

    def select(self, chosen: np.ndarray) -> "Drawn":
        return Drawn(*(each[chosen] for each in vars(self).values()))


def draw_objects(labelled: TrainingSet, indices: np.ndarray, rng: np.random.Generator) -> Drawn:
    """The objects at `indices`, half of them flipped if the layout has a mirror map."""
    shapes, guessed = labelled.shapes[indices], labelled.guessed[indices]
    flipped, visible = np.zeros(len(indices), bool), labelled.visible[indices]
    if mirror := labelled.layout.mirror:
        flipped = rng.random(len(indices)) < 0.5
        shapes = np.where(flipped[:, None], mirror_shapes(shapes, mirror), shapes)
        guessed = np.where(flipped[:, None], guessed[:, list(mirror)], guessed)
        visible = np.where(flipped[:, None], visible[:, list(mirror)], visible)
    poses = fit_pose(labelled.mean, shapes)
    return Drawn(indices, flipped, poses.from_image(shapes), poses, guessed, visible)


def draw_partners(labelled: TrainingSet, shapes: np.ndarray, rng: np.random.Generator) -> Drawn:
    """For each of `shapes` (N, L), in the mean shape's frame, an object of a like shape."""
    others = draw_objects(labelled, rng.integers(len(labelled), size=_CANDIDATES), rng)
    distances = (abs(others.shapes) ** 2).sum(axis=1) - 2 * (shapes @ others.shapes.conj().T).real
    # In a small set the nearest candidates are the object itself, so more of them count.
    nearest = _CANDIDATES // min(_NEAREST, len(labelled) // 5 + 1)
    ranked = np.argsort(distances, axis=1, kind="stable")
    return others.select(ranked[np.arange(len(shapes)), rng.integers(nearest, size=len(shapes))])


def normal_points(rng: np.random.Generator, count: int) -> np.ndarray:
    """(count,) complex numbers whose parts are standard normal."""
    return to_complex(rng.standard_normal((count, 2)))


def other_shapes(labelled: TrainingSet, count: int, rng: np.random.Generator) -> np.ndarray:
    """Random objects' shapes in the mean shape's frame."""
    return normalise(labelled.mean, labelled.shapes[rng.integers(len(labelled), size=count)])


def reshape(
    shapes: np.ndarray, labelled: TrainingSet, config: Config, rng: np.random.Generator
) -> np.ndarray:
    """Blend in some of another object's shape, turn the result in depth, and stretch it."""
    count = len(shapes)
    others = other_shapes(labelled, count, rng)
    blend = rng.uniform(-1, 1, (count, 1)) * config.morph
    if labelled.layout.mean_3d is None:
        shapes = shapes + blend * (others - shapes)
    else:
        mean_3d = np.array(labelled.layout.mean_3d)
        cameras = _cameras(shapes, mean_3d)
        # The other object lends its proportions, but not the way that it faces.
        facing = (_cameras(others, mean_3d) - cameras)[:, 2:] * mean_3d[:, 2]
        shapes = shapes + blend * (others - shapes - facing)
        shapes = _turn_in_depth(shapes, cameras, mean_3d, config, rng)
    # z + s conj(z) stretches along one direction by |s|, and squeezes across it.
    stretch = normal_points(rng, count)[:, None] * config.stretch / 2
    return shapes + shapes.conj() * stretch / np.maximum(abs(stretch) / _MOST_STRETCH, 1)


def _cameras(shapes: np.ndarray, mean_3d: np.ndarray) -> np.ndarray:
    """(N, 3) complex: where the 3-D mean's three axes point in each of `shapes`."""
    return (shapes - shapes.mean(axis=1, keepdims=True)) @ np.linalg.pinv(mean_3d).T


def _turn_in_depth(
    shapes: np.ndarray,
    cameras: np.ndarray,
    mean_3d: np.ndarray,
    config: Config,
    rng: np.random.Generator,
) -> np.ndarray:
    """Give each point the depth that it has in the 3-D mean, and add some yaw and pitch."""
    count, sight = len(shapes), np.cross(cameras.real, cameras.imag)
    depth = (sight / np.linalg.norm(sight, axis=1, keepdims=True)) @ mean_3d.T
    yaw, pitch = np.radians(rng.normal(0, [[[config.turn]], [[config.nod]]], (2, count, 1)))
    # Turning back towards the camera would show a side that the photo lacks.
    away = abs(yaw) * np.sign(cameras[:, 2:].real)
    yaw = np.where(rng.random((count, 1)) < _TURN_AWAY, away, yaw / 2).clip(-_MOST_YAW, _MOST_YAW)
    pitch = pitch.clip(-_MOST_PITCH, _MOST_PITCH)
    x = shapes.real * np.cos(yaw) + depth * np.sin(yaw)
    depth = depth * np.cos(yaw) - shapes.real * np.sin(yaw)
    return x + 1j * (shapes.imag * np.cos(pitch) + depth * np.sin(pitch))

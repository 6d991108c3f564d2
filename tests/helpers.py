import numpy as np

from lbf import PhasePlan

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


def numbers(shape):
    """All that a shape says, as one array."""
    return np.concatenate([shape.points.ravel(), shape.errors, [shape.score]])


def gap(first, second):
    """The mean distance between two shapes' points, in pixels."""
    first, second = (getattr(each, "points", each) for each in (first, second))
    return np.linalg.norm(first - second, axis=-1).mean()

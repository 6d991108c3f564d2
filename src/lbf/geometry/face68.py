"""The 68-point face layout of iBUG's 300-W, which dlib's stock model uses too."""

import numpy as np

from lbf.geometry.layout import Layout
from lbf.geometry.similarity import normalise, to_complex


def _run(first: int, last: int) -> tuple[int, ...]:
    step = 1 if last >= first else -1
    return tuple(range(first, last + step, step))


# The mirror images of each part's points, as runs.
_MIRROR = [(16, 0), (26, 17), (27, 30), (35, 31), (45, 42), (47, 46), (39, 36), (41, 40)]
_MIRROR += [(54, 48), (59, 55), (64, 60), (67, 65)]
_LINES = [(0, 16), (17, 21), (22, 26), (27, 30), (31, 35)]  # jaw, brows, nose
_LOOPS = [(36, 41), (42, 47), (48, 59), (60, 67)]  # eyes, lips

FACE68 = Layout(
    names=Layout.numbered(68).names,
    mirror=tuple(point for ends in _MIRROR for point in _run(*ends)),
    eyes=(_run(36, 41), _run(42, 47)),
    outlines=(*(_run(*ends) for ends in _LINES), *((*_run(*ends), ends[0]) for ends in _LOOPS)),
)

# The mean face in thousandths of its size: x right, y down, z away from the camera. It is the
# symmetric rigid shape whose scaled orthographic views best fit the 300-W training shapes, found by
# alternating least squares between the views and the shape.
# fmt: off
SOLID = np.array([
    (-512, -255, 451), (-508, -123, 435), (-493, 8, 429), (-465, 137, 420),
    (-412, 257, 369), (-332, 361, 285), (-233, 448, 182), (-124, 518, 81),
    (0, 538, 44), (124, 518, 81), (233, 448, 182), (332, 361, 285),
    (412, 257, 369), (465, 137, 420), (493, 8, 429), (508, -123, 435),
    (512, -255, 451), (-413, -362, 66), (-350, -416, -20), (-262, -432, -93),
    (-171, -420, -152), (-85, -388, -194), (85, -388, -194), (171, -420, -152),
    (262, -432, -93), (350, -416, -20), (413, -362, 66), (0, -281, -190),
    (0, -195, -241), (0, -110, -300), (0, -22, -357), (-103, 37, -187),
    (-53, 55, -215), (0, 70, -231), (53, 55, -215), (103, 37, -187),
    (-311, -268, 13), (-256, -300, -28), (-190, -299, -42), (-134, -257, -39),
    (-195, -244, -39), (-260, -245, -24), (134, -257, -39), (190, -299, -42),
    (256, -300, -28), (311, -268, 13), (260, -245, -24), (195, -244, -39),
    (-196, 201, 12), (-125, 170, -107), (-51, 155, -176), (0, 167, -184),
    (51, 155, -176), (125, 170, -107), (196, 201, 12), (127, 269, -65),
    (55, 299, -121), (0, 304, -131), (-55, 299, -121), (-127, 269, -65),
    (-166, 205, -4), (-51, 198, -156), (0, 203, -167), (51, 198, -156),
    (166, 205, -4), (52, 234, -131), (0, 240, -141), (-52, 234, -131),
]) / 1000
# fmt: on


def is_face68(layout: Layout) -> bool:
    return len(layout) == len(FACE68) and layout.eyes == FACE68.eyes


def looks_like_face68(mean: np.ndarray) -> bool:
    """Whether a complex mean shape has this layout's points, in its order."""
    front = to_complex(SOLID)
    return len(mean) == len(front) and abs(normalise(front, mean) - front).max() < 0.15

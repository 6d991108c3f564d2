"""The small, quick moves that smoothing must let through: of lids, lips and irises.

A blink moves four points by a few hundredths of a face, which is little beside the noise of a
whole fit. But the noise of neighbours is alike, so the step from one lid to the other is known far
better. A gauge is such a step.
"""

import numpy as np

from lbf.geometry.layout import Group, Layout

# The changes that are half believed, in object sizes: three to four times a gauge's noise on
# held-out faces. A narrow eye's blink is over twice as much.
_GATES = {"eye": 0.01, "mouth": 0.014, "iris": 0.008}


def gauges_of(layout: Layout, count: int) -> np.ndarray:
    """(G, 2, count) float32, for shapes of `count` points: the landmarks, and any irises.

    A gauge's first row weighs the points' moves, and gives its change in gates. Its second is 1 for
    the points that are then to follow.
    """

    def gauge(firsts: Group, seconds: Group, followers: Group, gate: float) -> np.ndarray:
        rows = np.zeros((2, count))
        rows[0, list(firsts)], rows[0, list(seconds)] = -1 / len(firsts), 1 / len(seconds)
        rows[1, list(followers)] = 1
        return rows / [[gate], [1]]

    gauges = []
    for part in layout.all_parts:
        gauges.append(gauge(part.upper[1:-1], part.lower[1:-1], part.points, _GATES[part.kind]))
        if part.kind == "eye" and count > len(layout):
            iris = (len(layout) + layout.number_of(part),)
            gauges.append(gauge((part.upper[0], part.upper[-1]), iris, iris, _GATES["iris"]))
    return np.array(gauges, np.float32).reshape(-1, 2, count)

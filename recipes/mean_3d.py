"""Prints the `mean_3d` of geometry/layouts/face68.toml: python recipes/mean_3d.py

It is the 68 landmarks of ICT-FaceKit's mean head (MIT), so it owes nothing to research data.
"""

from pathlib import Path

import numpy as np
from sources import DATA

from lbf.geometry.similarity import box_pose, to_complex

HEAD = DATA / "open" / "head" / "ict.npz"
# ICT's head nods by about this much, beside the average face of 300-W's training set.
TILT = np.radians(5)


def mean_3d(head: Path) -> np.ndarray:
    """(68, 3), as `Layout.mean_3d` wants it."""
    ict = np.load(head)
    x, up, forward = ict["mean"][ict["landmarks"]].astype(float).T
    side = -(up + 1j * forward) * np.exp(1j * TILT)
    mean = np.column_stack([x, side.real, side.imag])
    return ((mean - mean.mean(axis=0)) / box_pose(to_complex(mean)).size).round(3) + 0.0


if __name__ == "__main__":
    found = mean_3d(HEAD)
    for first in range(0, len(found), 3):
        print("    " + ", ".join(map(str, found[first : first + 3].tolist())) + ",")

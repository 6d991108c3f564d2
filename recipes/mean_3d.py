"""Prints the `mean_3d` of geometry/layouts/face68.toml: python recipes/mean_3d.py

It is the symmetric rigid shape whose distant views best fit the training faces, found by
alternating least squares. AFLW's profiles give the depths, which frontal faces leave open.
"""

from dataclasses import replace

import numpy as np
from sources import faces_300w, faces_aflw

from lbf.geometry.depth import far_side, fit_cameras
from lbf.geometry.known_layouts import known_layout
from lbf.geometry.similarity import box_pose, to_complex, to_points

ROUNDS = 30
FLIP = np.array([-1, 1, 1])


def mean_3d(shapes: np.ndarray) -> np.ndarray:
    layout = known_layout("face68")
    mean, mirror = np.array(layout.mean_3d), list(layout.mirror)
    sliding = np.isin(np.arange(len(layout)), layout.sliding)
    for _ in range(ROUNDS):
        cameras = fit_cameras(replace(layout, mean_3d=mean), shapes)
        # The far half of the jaw line is the cheek's outline, and no fixed place on the head.
        used = ~np.isnan(shapes) & ~(sliding & far_side(mean, cameras))
        seen = (shapes - cameras.centres[:, None]) / cameras.scales[:, None]
        rows = cameras.rotations[:, :2]
        gram = np.einsum("nl,nij->lij", used, rows.transpose(0, 2, 1) @ rows)
        pull = np.einsum("nli,nij->lj", to_points(np.where(used, seen, 0)), rows)
        gram, pull = gram + gram[mirror] * np.outer(FLIP, FLIP), pull + pull[mirror] * FLIP
        mean = np.linalg.solve(gram, pull[..., None])[..., 0]
    return (mean - mean.mean(axis=0)) / box_pose(to_complex(mean)).size


if __name__ == "__main__":
    faces = faces_300w().training + faces_aflw().training
    found = mean_3d(to_complex(np.array([face.points for face in faces], float))).round(3) + 0.0
    for first in range(0, len(found), 3):
        print("    " + ", ".join(map(str, found[first : first + 3].tolist())) + ",")

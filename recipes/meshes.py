"""What MediaPipe's Face Mesh adds to the training faces' labels, which is model-labelled.

It gives the irises, and a second opinion on shut eyes. $LBF_MEDIAPIPE is a Python that has it, as
in the benchmarks.
"""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

import lbf
from lbf.geometry.boxes import bounds
from lbf.geometry.similarity import Pose, to_complex

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))
import peers
from eyes import MESH_EYES, MESH_IRISES, aspect_ratios

SIDE, FRAMING = 320, 2  # MediaPipe is shown a square of so many pixels, and so many face sizes
EYES = np.arange(36, 48).reshape(2, 6)
# AFLW's labellers leave a gap of about 0.08 in a shut eye, and 300-W's hardly any. An eye that both
# they and MediaPipe put under the first ratio keeps the second share of its gap.
SHUT, KEPT_GAP = 0.13, 0.3


def label(faces: Sequence[lbf.Sample]) -> np.ndarray:
    """(N, 478, 2) the faces' meshes. They are NaN where an eye is hidden or no face is found."""
    find, meshes = peers.plain_mesh(), np.full((len(faces), 478, 2), np.nan, np.float32)
    for mesh, face in zip(meshes, faces, strict=True):
        if np.isnan(face.points[EYES]).any():
            continue
        box = Pose.of_boxes(bounds(face.points))
        step = FRAMING * box.size / SIDE
        corner = np.array([box.origin.real, box.origin.imag]) - step * SIDE / 2
        matrix = step, 0, corner[0] + 0.5, 0, step, corner[1] + 0.5
        square = Image.fromarray(peers.rgb(face.image)).transform(
            (SIDE, SIDE), Image.AFFINE, matrix, Image.BILINEAR, fillcolor="grey"
        )
        for found in find(np.asarray(square)):
            mesh[:] = corner + step * (found.points[:, :2] + 0.5)
    return meshes


def irises(meshes: np.ndarray) -> np.ndarray:
    return meshes[:, MESH_IRISES]


def with_eyes_shut(faces: Sequence[lbf.Sample], meshes: np.ndarray) -> list[lbf.Sample]:
    """`faces`, with the lids brought together where their labels and `meshes` say shut."""
    points = np.array([face.points for face in faces])
    ratios = (aspect_ratios(to_complex(eyes)) for eyes in (points[:, EYES], meshes[:, MESH_EYES]))
    shut = (np.maximum(*ratios) < SHUT)[..., None, None]
    tops, bottoms = EYES[:, [1, 2]], EYES[:, [5, 4]]
    pulls = np.where(shut, (1 - KEPT_GAP) / 2 * (points[:, bottoms] - points[:, tops]), 0)
    points[:, tops] += pulls
    points[:, bottoms] -= pulls
    return [replace(face, points=own) for face, own in zip(faces, points, strict=True)]

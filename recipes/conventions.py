"""Moving AFLW's points to where 300-W's labellers would have put them.

The two sets have the same 68 points but other habits, most of all on the jaw. A model that learned
from 300-W alone shows the difference: its fits on AFLW are off by it on average. That average, as a
function of yaw, is taken out. AFLW's points are also noisy on its small crops, so where the model
nearly agrees with them, they are averaged with its fit. Such points are in part model-labelled.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

import lbf
from lbf.geometry.boxes import bounds
from lbf.geometry.depth import fit_cameras
from lbf.geometry.known_layouts import known_layout
from lbf.geometry.similarity import Pose, mirror_shapes, to_complex, to_points

FACE = known_layout("face68")
TRUSTED_YAW, TRUSTED_SCORE = 40, 0.8  # of the fits to learn from
LAST_YAW = 65  # 300-W has no conventions for profiles, so the move fades out by here
TEACHER_SHARE = 0.6  # in the average: on near-frontal faces it is about as good as the labels
AGREEING = 0.03, 0.05  # mean distances, in face sizes, between which that share falls to nothing
NARROW_EYE, OPEN_MOUTH = 0.04, 0.12  # gaps, in face sizes, beyond which it has no share


def _frames(faces: Sequence[lbf.Sample]) -> tuple[np.ndarray, Pose, np.ndarray]:
    """The faces' complex shapes, their sizes and rolls as poses, and their yaws."""
    shapes = to_complex(np.array([face.points for face in faces], float))
    cameras = fit_cameras(FACE, shapes)
    down = to_complex(cameras.rotations[:, :2, 1])
    return shapes, Pose(cameras.scales * -1j * down / abs(down), cameras.centres), cameras.yaws


def _terms(yaws: np.ndarray) -> np.ndarray:
    turn = yaws.clip(-TRUSTED_YAW, TRUSTED_YAW) / TRUSTED_YAW
    return np.column_stack([np.ones_like(turn), turn, turn**2])


def convert(teacher: lbf.Model, faces: Sequence[lbf.Sample]) -> list[lbf.Sample]:
    """AFLW's `faces` in the conventions of the data that `teacher` has learned from."""
    shapes, poses, yaws = _frames(faces)
    near_frontal = np.flatnonzero(abs(yaws) < TRUSTED_YAW + 5)
    fitted = np.full_like(shapes, np.nan)
    for i in near_frontal.tolist():
        box = bounds(faces[i].points)
        (fit,) = teacher.find(faces[i].image, detector=lambda _, box=box: [box])
        fitted[i] = to_complex(fit.points) if fit.score > TRUSTED_SCORE else np.nan

    offsets = _terms(yaws) @ _learn_offsets((fitted - shapes) / poses.axis[:, None], yaws)
    share = np.interp(abs(yaws), [TRUSTED_YAW, LAST_YAW], [1, 0])
    shapes = shapes + (share * poses.axis)[:, None] * offsets

    gaps = np.nan_to_num(fitted - shapes)
    distances = abs(gaps).sum(axis=1) / np.maximum((gaps != 0).sum(axis=1), 1) / poses.size
    share = TEACHER_SHARE * np.interp(distances, AGREEING, [1, 0])
    share *= np.interp(abs(yaws), [TRUSTED_YAW - 15, TRUSTED_YAW + 5], [1, 0])
    moved = to_points(shapes + share[:, None] * gaps * ~_in_rare_parts(shapes, poses))
    return [replace(face, points=points) for face, points in zip(faces, moved, strict=True)]


def _in_rare_parts(shapes: np.ndarray, poses: Pose) -> np.ndarray:
    """(N, 68) the points of narrow eyes and wide mouths, which the teacher fits half open."""
    rare = np.zeros(shapes.shape, bool)
    for part in FACE.all_parts:
        tops, bottoms = (shapes[:, list(edge[1:-1])] for edge in (part.upper, part.lower))
        gaps = abs(tops - bottoms).mean(axis=1) / poses.size
        chosen = gaps < NARROW_EYE if part.kind == "eye" else gaps > OPEN_MOUTH
        rare[:, list(part.points)] = chosen[:, None]
    return rare


def _learn_offsets(gaps: np.ndarray, yaws: np.ndarray) -> np.ndarray:
    """(3, 68) complex: each point's average of `gaps` (N, 68), as a polynomial in yaw."""
    gaps = np.concatenate([gaps, mirror_shapes(gaps, FACE.mirror)])
    terms = _terms(np.concatenate([yaws, -yaws]))
    columns = ((terms[~np.isnan(gap)], gap[~np.isnan(gap)]) for gap in gaps.T)
    return np.transpose([np.linalg.lstsq(*column)[0] for column in columns])

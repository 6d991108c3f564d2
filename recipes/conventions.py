"""Moving AFLW's points to where 300-W's labellers would have put them.

The two sets have the same 68 points but other habits, most of all on the jaw. A model that learned
from 300-W alone shows the difference: its fits on AFLW are off by it on average. Only that average
is taken, as a function of yaw, so each face keeps what its own labels say of it.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

import lbf
from lbf.geometry.boxes import bounds
from lbf.geometry.depth import fit_cameras
from lbf.geometry.known_layouts import known_layout
from lbf.geometry.similarity import Pose, fit_pose, mirror_shapes, to_complex, to_points

FACE = known_layout("face68")
TRUSTED_YAW, TRUSTED_SCORE = 40, 0.8  # of the fits to learn from
LAST_YAW = 65  # 300-W has no conventions for profiles, so the move fades out by here


def _frames(faces: Sequence[lbf.Sample]) -> tuple[np.ndarray, Pose, np.ndarray]:
    """The faces' complex shapes, their sizes and rolls as poses, and their yaws."""
    shapes = to_complex(np.array([face.points for face in faces], float))
    cameras = fit_cameras(FACE, shapes)
    down = to_complex(cameras.rotations[:, :2, 1])
    return shapes, Pose(cameras.scales * -1j * down / abs(down), cameras.centres), cameras.yaws


def _terms(yaws: np.ndarray) -> np.ndarray:
    turn = yaws.clip(-TRUSTED_YAW, TRUSTED_YAW) / TRUSTED_YAW
    return np.column_stack([np.ones_like(turn), turn, turn**2])


def learn_offsets(teacher: lbf.Model, faces: Sequence[lbf.Sample]) -> np.ndarray:
    """(3, 68) complex: the move of each point, as a polynomial in yaw."""
    shapes, poses, yaws = _frames(faces)
    chosen = np.flatnonzero(abs(yaws) < TRUSTED_YAW)
    fits = teacher.align_many(
        [faces[i].image for i in chosen], [bounds(faces[i].points) for i in chosen]
    )
    gaps = (to_complex(fits.points) - shapes[chosen]) / poses.axis[chosen, None]
    gaps[fits.scores < TRUSTED_SCORE] = np.nan
    gaps = np.concatenate([gaps, mirror_shapes(gaps, FACE.mirror)])
    terms = _terms(np.concatenate([yaws[chosen], -yaws[chosen]]))
    columns = ((terms[~np.isnan(gap)], gap[~np.isnan(gap)]) for gap in gaps.T)
    return np.transpose([np.linalg.lstsq(*column)[0] for column in columns])


def convert(faces: Sequence[lbf.Sample], offsets: np.ndarray) -> list[lbf.Sample]:
    shapes, poses, yaws = _frames(faces)
    share = np.interp(abs(yaws), [TRUSTED_YAW, LAST_YAW], [1, 0])
    moved = to_points(shapes + (share * poses.axis)[:, None] * (_terms(yaws) @ offsets))
    return [replace(face, points=points) for face, points in zip(faces, moved, strict=True)]

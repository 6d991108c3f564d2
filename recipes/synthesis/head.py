"""ICT-FaceKit's head, given eyes and teeth, and bent to the face in a photo.

Lengths are in centimetres. x is right, y down and z away, so the nose's tip is at (0, -0.4, -13).
"""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from synthesis import mesh_points
from synthesis.mesh_points import IRISES, JAW, RINGS

_UPRIGHT = np.array([1, -1, -1], np.float32)  # ICT has y up and z forward
_EYES, _INNER_LIPS = (slice(36, 42), slice(42, 48)), slice(60, 68)
_HOLE_REACH = 3  # the farthest that a hole's edge lies from the middle of its eye or mouth
_THROAT = 3  # behind the lips, where the mouth's hole is closed
_DEPTH_TRUST = 0.3  # of MediaPipe's depths, beside its x and y
_IDENTITY_RIDGE, _EXPRESSION_RIDGE = 0.1, 0.5  # strong enough to keep the head plausible
_BEND_REACH = 4  # over which the bend towards one point of the mesh dies away


class Camera(NamedTuple):
    """A distant one. A point of the head is seen at `scale * rotation @ point + shift`."""

    rotation: np.ndarray
    scale: float
    shift: np.ndarray

    @classmethod
    def fitted(cls, points: np.ndarray, seen: np.ndarray) -> "Camera":
        """The camera that brings `points` (N, 3) nearest to `seen` (N, 3)."""
        arms = points - points.mean(axis=0)
        left, sizes, right = np.linalg.svd((seen - seen.mean(axis=0)).T @ arms)
        rotation, scale = left @ right, float(sizes.sum() / (arms**2).sum())
        return cls(rotation, scale, seen.mean(axis=0) - scale * rotation @ points.mean(axis=0))

    def see(self, points: np.ndarray) -> np.ndarray:
        return (points @ (self.scale * self.rotation.T) + self.shift).astype(np.float32)

    def undo(self, seen: np.ndarray) -> np.ndarray:
        return ((seen - self.shift) @ (self.rotation / self.scale)).astype(np.float32)

    @property
    def yaw(self) -> float:
        """Degrees, positive as the nose turns to the image's right."""
        return float(np.degrees(np.arctan2(self.rotation[2, 0], self.rotation[2, 2])))


@dataclass(frozen=True, eq=False)
class Head:
    """mean: (V, 3). identity: (I, V, 3). expressions: offsets (V, 3) by name.

    The rest are numbers of vertices. landmarks: ICT's own 68. irises, throat: the middles of the
    fans that close the eyes and the mouth. inside_lips: the edge of the mouth's hole.
    teeth: (2 jaws, root and edge, K).
    """

    mean: np.ndarray
    triangles: np.ndarray
    identity: np.ndarray
    expressions: dict[str, np.ndarray]
    landmarks: np.ndarray
    irises: np.ndarray
    throat: int
    inside_lips: np.ndarray
    teeth: np.ndarray

    @classmethod
    def load(cls, path: Path) -> "Head":
        ict = np.load(path)
        landmarks, triangles = ict["landmarks"], ict["triangles"].astype(np.int32)
        names = ict["expression_names"].tolist()
        # The mean and all offsets, so that a new vertex is defined once for them all.
        fields = np.vstack([ict["mean"][None], ict["identity"], ict["expression"]]) * _UPRIGHT
        first_expression, count = len(fields) - len(names), fields.shape[1]

        groups = [landmarks[group] for group in (*_EYES, _INNER_LIPS)]
        middles = np.stack([fields[:, group].mean(axis=1) for group in groups], axis=1)
        middles[first_expression:, :2] = 0  # an eyeball does not follow its lids
        middles[0, :2, 2] = fields[0, landmarks[[41, 46]], 2]
        edges = _open_edges(triangles)
        distances = np.linalg.norm(fields[0, edges[:, :1]] - middles[0], axis=-1)
        holes = distances.min(axis=1) < _HOLE_REACH
        fans = np.column_stack([edges[holes, ::-1], count + distances[holes].argmin(axis=1)])
        middles[0, 2, 2] += _THROAT

        arch = _dental_arches(fields[0, landmarks[62]])
        teeth = count + 3 + np.arange(arch[..., 0].size).reshape(arch.shape[:3])
        moves = np.zeros((len(fields), *arch.shape), np.float32)
        moves[0] = arch
        moves[1:first_expression] = fields[1:first_expression, landmarks[62], None, None, None]
        for number, name in enumerate(names, first_expression):
            if name.startswith("jaw"):
                moves[number, 1] = fields[number, landmarks[57]]
        top, low = teeth[:, 0], teeth[:, 1]
        corners = (top[:, :-1], low[:, :-1], top[:, 1:]), (top[:, 1:], low[:, :-1], low[:, 1:])
        strips = [np.stack(each, axis=-1).reshape(-1, 3) for each in corners]

        fields = np.hstack([fields, middles, moves.reshape(len(fields), -1, 3)]).astype(np.float32)
        return cls(
            fields[0],
            np.vstack([triangles, fans, *strips]).astype(np.int32),
            fields[1:first_expression],
            dict(zip(names, fields[first_expression:], strict=True)),
            landmarks,
            irises=count + np.arange(2),
            throat=count + 2,
            inside_lips=fans[fans[:, 2] == count + 2, 0],
            teeth=teeth,
        )


def _open_edges(triangles: np.ndarray) -> np.ndarray:
    """The edges (E, 2) that belong to one triangle only."""
    edges = np.stack([triangles, np.roll(triangles, -1, axis=1)], axis=-1).reshape(-1, 2)
    _, first, counts = np.unique(np.sort(edges), axis=0, return_index=True, return_counts=True)
    return edges[first[counts == 1]]


def _dental_arches(upper_lip: np.ndarray) -> np.ndarray:
    """(2 jaws, top and bottom, 13, 3): two curved strips, the lower one a little further in."""
    x = np.linspace(-2.3, 2.3, 13)
    heights, insets = np.array([[-0.7, 0.35], [0.15, 1.1]]), np.array([0.9, 1.2])
    places = x, heights[..., None], insets[:, None, None] + 0.4 * x**2
    return upper_lip + np.stack(np.broadcast_arrays(*places), axis=-1)


class HeadFitter:
    """Bends the head to MediaPipe's meshes, and reads the 68 points off any such head.

    rings: the head's vertices for the mesh's `RINGS`.
    """

    def __init__(self, head: Head, meshes: list[np.ndarray]) -> None:
        """The mean of `meshes` says which of the head's vertices are theirs."""
        self.head, inner = head, head.landmarks[JAW:]
        cameras = (Camera.fitted(head.mean[inner], mesh_points.inner_points(m)) for m in meshes)
        upright = [camera.undo(mesh[RINGS]) for camera, mesh in zip(cameras, meshes, strict=True)]
        rings = np.mean(upright, axis=0)
        rings = (rings + rings[:, ::-1] * [-1, 1, 1]) / 2
        self.rings = np.linalg.norm(rings[..., None, :] - head.mean, axis=-1).argmin(axis=-1)
        self._handles = np.concatenate([inner, head.irises, self.rings.ravel()])

        # Distances are taken with the mouth open, so that one lip does not drag the other along.
        apart = head.mean + 0.5 * head.expressions["jawOpen"]
        kernel = np.exp(
            -np.linalg.norm(apart[:, None] - apart[self._handles], axis=-1) / _BEND_REACH
        )
        between = kernel[self._handles] + 1e-4 * np.eye(len(self._handles))
        self._spread = (kernel @ np.linalg.inv(between)).astype(np.float32)

        self._modes = np.vstack([head.identity, list(head.expressions.values())])
        counts = len(head.identity), len(head.expressions)
        self._ridge = np.diag(np.repeat([_IDENTITY_RIDGE, _EXPRESSION_RIDGE], counts))

    def fit(self, mesh: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, Camera]:
        """Vertices (V, 3), and the camera that puts them on the `mesh` of a photo.

        What the photo leaves open, such as the profile, is drawn at random.
        """
        head, handles = self.head, self._handles
        wanted = np.vstack([mesh_points.inner_points(mesh), mesh[IRISES], mesh[RINGS.ravel()]])
        camera = Camera.fitted(head.mean[handles], wanted)
        rows = camera.rotation.T * [1, 1, _DEPTH_TRUST]
        effects = (self._modes[:, handles] @ rows).reshape(len(self._modes), -1)
        amounts = rng.standard_normal(len(effects)) * (np.arange(len(effects)) < len(head.identity))
        gaps = ((camera.undo(wanted) - head.mean[handles]) @ rows).ravel() - amounts @ effects
        amounts += np.linalg.solve(effects @ effects.T + self._ridge, effects @ gaps)
        vertices = head.mean + np.tensordot(amounts.astype(np.float32), self._modes, 1)
        in_plane = camera.rotation[:2].T @ camera.rotation[:2]
        left_over = (camera.undo(wanted) - vertices[handles]) @ in_plane
        return vertices + self._spread @ left_over.astype(np.float32), camera

    def points(self, seen: np.ndarray) -> np.ndarray:
        """The 68 points (68, 2) of a head's vertices, as a camera has `seen` them."""
        inner = seen[self.head.landmarks[JAW:], :2]
        return np.vstack([mesh_points.jaw_points(seen[self.rings]), inner])

"""Drawing at random what a studio portrait lacks: a pose, an expression, headwear and light."""

from typing import NamedTuple

import numpy as np

from synthesis.head import Head
from synthesis.raster import behind, depth_map, ramp

# Each expression's share of the pictures, and the most of each of ICT's offsets in it.
_EXPRESSIONS = (
    (0.3, {}),
    (0.13, {"mouthSmile": 0.8, "cheekSquint": 0.6, "eyeSquint": 0.6, "mouthUpperUp": 0.4}),
    (
        0.17,
        {
            "mouthSmile": 0.8,
            "jawOpen": 0.4,
            "mouthUpperUp": 0.5,
            "mouthLowerDown": 0.6,
            "cheekSquint": 0.7,
            "eyeSquint": 0.8,
        },
    ),
    (0.14, {"jawOpen": 0.35, "mouthFunnel": 0.3, "mouthLowerDown": 0.4, "browInnerUp": 0.4}),
    (
        0.07,
        {
            "jawOpen": 1.1,
            "mouthUpperUp": 0.7,
            "mouthStretch": 0.5,
            "browDown": 0.8,
            "noseSneer": 0.6,
        },
    ),
    (0.07, {"jawOpen": 0.9, "browInnerUp": 1, "browOuterUp": 1, "eyeWide": 0.9}),
    (0.06, {"browDown": 1, "mouthFrown": 0.7, "mouthPress": 0.6, "noseSneer": 0.5}),
    (0.04, {"mouthPucker": 0.9, "mouthFunnel": 0.4}),
    (0.01, {"mouthLeft": 0.6, "jawLeft": 0.5}),
    (0.01, {"mouthRight": 0.6, "jawRight": 0.5}),
)
_BLINKS, _WINKS, _LOWERED_LIDS = 0.09, 0.05, 0.14  # shares of the pictures
_LIDS = (("eyeBlink_R", [37, 38], [41, 40]), ("eyeBlink_L", [43, 44], [47, 46]))
_CHILDREN = 0.2
# The eyes, the nose and the mouth: their points, their reach in centimetres, and then in x and y
# the spread of their sizes, and how much larger they are in a small child.
_FEATURES = (
    ((slice(36, 42), slice(42, 48)), (1.8, 1.1, 3), (0.07, 0.15), (0.1, 0.4)),
    ((slice(30, 36),), (2, 1.2, 3), (0.12, 0.1), (-0.1, 0)),
    ((slice(48, 60),), (3, 1.3, 3), (0.1, 0.22), (-0.2, 0.3)),
)
# The shares of poses: about the photo's own, within the front view's range, and further.
_POSE_SHARES = 0.3, 0.37, 0.33
_ONE_SIDED = 12  # degrees of yaw from which a photo shows too little of its far side to turn back
_SHADOW_MAP = 96  # pixels, for 32 centimetres


class Expression(NamedTuple):
    """offsets: (V, 3). lids: (V,) how far each vertex is of an eyelid that has come down.

    gape: how much further the mouth is open than in the photo, in centimetres.
    """

    offsets: np.ndarray
    lids: np.ndarray
    gape: float


def draw_expression(head: Head, vertices: np.ndarray, rng: np.random.Generator) -> Expression:
    shares, kinds = zip(*_EXPRESSIONS, strict=True)
    offsets, strength = np.zeros_like(vertices), rng.uniform(0.4, 1)
    points = vertices[head.landmarks]
    # A sitter who smiles already cannot smile as much again.
    unsmiling = float(ramp(np.linalg.norm(points[54] - points[48]), 6.4, 5))
    for stem, most in kinds[rng.choice(len(kinds), p=shares)].items():
        amount = most * strength * rng.uniform(0.5, 1) * (unsmiling if stem == "mouthSmile" else 1)
        for name in head.expressions.keys() & {stem, f"{stem}_L", f"{stem}_R"}:
            offsets += amount * head.expressions[name]

    kind = np.searchsorted(np.cumsum([_BLINKS, _WINKS, _LOWERED_LIDS]), rng.random())
    closings = ([1, 1], rng.permutation([0, 1]), [rng.uniform(0.2, 0.8)] * 2, [0, 0])[kind]
    lids, points = np.zeros(len(vertices), np.float32), points + offsets[head.landmarks]
    for closing, (name, upper, lower) in zip(closings, _LIDS, strict=True):
        blink = head.expressions[name]
        drop = blink[head.landmarks[upper], 1].mean() - blink[head.landmarks[lower], 1].mean()
        gap = (points[lower, 1] - points[upper, 1]).mean()
        # No expression may push one lid through the other.
        offsets += float(max(closing * gap, 0) + min(gap, 0)) / drop * blink
        lids += closing * ramp(blink[:, 1] / drop, 0.15, 0.4)
    upper_lip, lower_lip = offsets[head.landmarks[[62, 66]], 1]
    return Expression(offsets, lids, float(lower_lip - upper_lip))


def draw_proportions(head: Head, vertices: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The head's vertices with features of other sizes, and at times a child's short, flat face."""
    youth = float(rng.random() * (rng.random() < _CHILDREN))
    changed, points = vertices.copy(), vertices[head.landmarks]
    for groups, reach, spreads, in_a_child in _FEATURES:
        growth = rng.normal(0, spreads) + youth * np.array(in_a_child)
        for group in groups:
            arms = vertices - points[group].mean(axis=0)
            nearness = np.exp(-((arms / np.float32(reach)) ** 2).sum(axis=1, keepdims=True) / 2)
            changed[:, :2] += nearness * arms[:, :2] * growth.astype(np.float32)
    changed[:, 1] -= 0.2 * youth * np.maximum(vertices[:, 1] + 2.8, 0)
    changed[:, 2] += 0.35 * youth * np.maximum(-11 - vertices[:, 2], 0)
    return changed


def rotation_of(yaw: float, pitch: float, roll: float) -> np.ndarray:
    """From the head's frame to the camera's, for degrees as `lbf.head_pose` gives them."""
    matrix = np.eye(3)
    for degrees, axes in ((roll, [1, 0]), (pitch, [1, 2]), (yaw, [2, 0])):
        cos, sin, turn = np.cos(np.radians(degrees)), np.sin(np.radians(degrees)), np.eye(3)
        turn[np.ix_(axes, axes)] = [[cos, sin], [-sin, cos]]
        matrix = matrix @ turn
    return matrix


def draw_turn(own_yaw: float, rng: np.random.Generator) -> tuple[float, float, float]:
    """The yaw, pitch and roll to add to a head that has `own_yaw` in its photo."""
    kind = rng.choice(3, p=_POSE_SHARES)
    if kind == 0 or abs(own_yaw) > 45:
        return rng.normal(0, 4), rng.normal(0, 5), rng.normal(0, 4)
    side = np.sign(own_yaw) if abs(own_yaw) > _ONE_SIDED else rng.choice([-1, 1])
    yaw = max(rng.uniform(0, 42) if kind == 1 else rng.uniform(35, 92), abs(own_yaw) - 5)
    return side * yaw - own_yaw, float(np.clip(rng.normal(0, 14), -35, 35)), rng.normal(0, 7)


def draw_light(
    vertices: np.ndarray, normals: np.ndarray, triangles: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The factor on each vertex's grey level, and the gloss that is added to it: (V,) each.

    The light is the sky's and one lamp's, which casts shadows. `vertices` are as the camera sees
    them, but in centimetres and about the head's middle.
    """
    turn = rotation_of(rng.normal(0, 55), 0, 0) @ rotation_of(0, rng.normal(28, 25), 0)
    to_lamp = -turn[:, 2].astype(np.float32)
    as_lit = (vertices + 0.3 * normals) @ turn * (_SHADOW_MAP / 32) + _SHADOW_MAP / 2
    depths = depth_map(
        vertices @ turn * (_SHADOW_MAP / 32) + _SHADOW_MAP / 2, triangles, _SHADOW_MAP, _SHADOW_MAP
    )
    unshaded = ramp(behind(depths, as_lit), rng.uniform(2, 8), 0.5)
    lamp = np.maximum(normals @ to_lamp, 0) * unshaded
    sky = 1 - rng.uniform(0, 0.8) * normals[:, 1] - rng.uniform(0, 0.5) * (1 + normals[:, 2])
    ambient = np.exp(rng.uniform(np.log(0.04), np.log(2)))
    halfway = to_lamp - np.array([0, 0, 1], np.float32)
    mirrored = np.maximum(normals @ halfway / np.linalg.norm(halfway), 0)
    gloss = 0.3 * rng.random() ** 2 * mirrored ** rng.uniform(10, 40) * unshaded
    return (lamp + ambient * np.maximum(sky, 0.1)) ** 0.55, gloss  # about a camera's tone curve


class Headwear(NamedTuple):
    """cover: how far it hides the photo. levels: grey levels. lift: centimetres. Each is (V,)."""

    cover: np.ndarray
    levels: np.ndarray
    lift: np.ndarray


def draw_headwear(mean: np.ndarray, hair: np.ndarray, rng: np.random.Generator) -> Headwear:
    """At times a cap, a fringe or hair beside the face. hair: (V,) its grey levels."""
    x, y, z = mean.T
    kind, nothing = rng.random(), np.zeros(len(mean), np.float32)
    if kind < 0.17:
        above = (
            rng.uniform(-8.5, -6) + rng.uniform(0.1, 0.4) * (z + 10) + rng.normal(0, 0.06) * x - y
        )
        brim = rng.choice([0, rng.uniform(2, 7)]) * ramp(abs(above - 1), 1, 0.3)
        brim *= ramp(z, -3, -9) if rng.random() < 0.7 else 0.7
        levels = rng.random() ** 1.5 * hair / hair.mean()
        return Headwear(
            ramp(above, 0, 0.3), levels, ramp(above, 0, 0.5) * rng.uniform(0.5, 2) + brim
        )
    if kind < 0.42:
        strands = np.interp(
            x + rng.normal(0, 0.4) * y, np.linspace(-15, 15, 50), rng.normal(0, 0.5, 50)
        )
        fringe = rng.uniform(-10, -5) + rng.normal(0, 0.25) * x + strands - y
        beside = abs(x + rng.normal(0, 0.6)) - rng.uniform(5.5, 8) + 0.4 * strands
        cover = ramp(np.maximum(fringe, beside), -0.3, 0.5) * ((y < -4.3) | (abs(x) > 4.8))
        return Headwear(cover, hair * (1 + 0.25 * strands), 0.7 * cover)
    return Headwear(nothing, hair, nothing)

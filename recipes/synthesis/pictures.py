"""New pictures of a sitter, with their labels.

Places on the head are in the centimetres of `head`, and grey levels run from 0 to 1. The ranges
that things are drawn from were set by looking at the pictures: they need only be plausible.
"""

from typing import NamedTuple

import numpy as np

from synthesis import looks
from synthesis.head import Camera, HeadFitter
from synthesis.mesh_points import JAW, along
from synthesis.raster import FAR, behind, blurred, normals, ramp, rasterise, sample
from synthesis.sitter import Sitter, neck_share

SIDE = 224  # pixels
_PIXELS_PER_CM = 6.9  # a face is then about 100 pixels in size, as in most of the photos
_HIDDEN = 0.8  # centimetres behind the surface, from which a point cannot be seen
# Between these yaws, the far half of the jaw line leaves the outline for its true, hidden place.
_OUTLINE_YAWS = 55, 80


class Picture(NamedTuple):
    """image: (H, W) uint8. points: (68, 2). irises: (2, 2), NaN if unseen. visible: (68,)."""

    image: np.ndarray
    points: np.ndarray
    irises: np.ndarray
    visible: np.ndarray


def as_taken(sitter: Sitter, fitter: HeadFitter) -> Picture:
    """The photo itself."""
    image = (255 * sitter.photo).round().astype(np.uint8)
    nothing = np.zeros(len(sitter.seen))
    return Picture(image, *_labels(fitter, sitter.seen, sitter.depths, sitter.camera, nothing))


def draw_picture(
    sitter: Sitter, fitter: HeadFitter, background: np.ndarray, rng: np.random.Generator
) -> Picture:
    """The sitter in another pose, expression and light, before a `background` from 0 to 1."""
    head = fitter.head
    expression = looks.draw_expression(head, sitter.vertices, rng)
    skin, hair, is_hair = _own_levels(sitter, head.mean, rng)
    headwear = looks.draw_headwear(head.mean, hair, rng)
    vertices = looks.draw_proportions(head, sitter.vertices + expression.offsets, rng)
    # Headwear stands off the head sideways, and on its crown upwards.
    outwards = head.mean * [1, 0, 1] + [0, -1, 0] * ramp(head.mean[:, 1:2], -9, -14) * 9
    outwards /= np.linalg.norm(outwards, axis=1, keepdims=True) + 1e-6
    vertices += (headwear.lift[:, None] * outwards).astype(np.float32)

    yaw, pitch, roll = looks.draw_turn(sitter.camera.yaw, rng)
    rotation = (
        looks.rotation_of(0, pitch, roll) @ sitter.camera.rotation @ looks.rotation_of(yaw, 0, 0)
    )
    middle = _PIXELS_PER_CM * rotation @ vertices[head.landmarks].mean(axis=0)
    camera = Camera(rotation, _PIXELS_PER_CM, SIDE / 2 - middle)
    # The neck follows the head's yaw, but neither nods nor tilts.
    on_neck = camera._replace(rotation=sitter.camera.rotation @ looks.rotation_of(0.8 * yaw, 0, 0))
    seen = camera.see(vertices)
    seen += neck_share(head.mean)[:, None] * (on_neck.see(vertices) - seen)
    directions = normals(seen, head.triangles)

    # The photo serves where the new view stretches it little. Elsewhere plain levels do.
    trust = ramp(sitter.facing / np.maximum(-directions[:, 2], 0.05), 0.1, 0.35)
    levels = skin + is_hair * (hair - skin)
    _fill_in_features(sitter, fitter, vertices, expression, trust, levels, rng)
    trust *= 1 - headwear.cover
    levels += headwear.cover * (headwear.levels - levels)

    in_cm = (seen - camera.shift) / _PIXELS_PER_CM
    light, gloss = looks.draw_light(in_cm.astype(np.float32), directions, head.triangles, rng)
    # The exposure suits the brighter part of the face, as a camera's would.
    light /= np.quantile(light[(directions[:, 2] < -0.3) & (head.mean[:, 2] < 0)], 0.88)
    opacity = ramp(head.mean[:, 1], 12, 9)  # the neck fades into the photo's collar
    values = np.column_stack([sitter.seen, trust, levels, light, gloss, opacity]).astype(np.float32)
    depths, drawn = rasterise(seen, head.triangles, values, SIDE, SIDE)

    exposure = float(np.exp(rng.normal(-0.1, 0.3)).clip(0.3, 0.9 / max(sitter.skin, 0.4)))
    body, body_matte = _body(sitter, camera, yaw)
    body *= exposure * np.median(light[head.landmarks]) * np.exp(rng.normal(0, 0.2))
    image = background + body_matte * (body - background)
    _paint_head(image, sitter, depths < FAR, drawn, exposure, rng)

    unseen = headwear.cover.copy()
    unseen[head.irises] = expression.lids.max() > 0.7
    image = (255 * image.clip(0, 1) ** np.exp(rng.normal(-0.05, 0.2))).round().astype(np.uint8)
    return Picture(image, *_labels(fitter, seen, depths, camera, unseen))


def _own_levels(
    sitter: Sitter, mean: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The grey levels (V,) of skin and of hair where the photo shows neither, and which is hair."""
    _, y, z = mean.T
    grain = rng.standard_normal(len(mean), np.float32)
    directions, phases = rng.normal(0, [[0.8], [0.4], [0.8]], (3, 4)), rng.uniform(0, 6, 4)
    waves = np.sin(mean @ directions + phases).sum(axis=1)
    skin = sitter.skin * rng.uniform(0.7, 0.95) * (1 + 0.02 * grain + 0.03 * waves)
    hair = (sitter.hair + 0.02) * np.exp(0.12 * grain + 0.12 * waves)
    # The hairline passes the temple, goes round the ear and down to the nape; long hair hides both.
    short, long = [-10, -6, -1.5, -4, -3.5, 3], [-10, -6, 0, 12, 12, 12]
    line = np.interp(z, [-9, -6, -3, -1.5, 1.5, 4], long if rng.random() < 0.3 else short)
    return skin, hair, ramp(line - y + 0.3 * waves, -0.7, 0.7)


def _fill_in_features(
    sitter: Sitter,
    fitter: HeadFitter,
    vertices: np.ndarray,
    expression: looks.Expression,
    trust: np.ndarray,
    levels: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Change `trust` and `levels` for what an expression bares: eyelids, teeth and the throat."""
    head = fitter.head
    mouth = [head.throat, *head.teeth.ravel()]
    trust[mouth] = ramp(expression.gape, 0.5, 0.15)
    levels[head.teeth] = (
        rng.uniform(0.6, 1.2) * sitter.skin * ramp(abs(head.mean[head.teeth, 0]), 3.2, 0.8)
    )
    levels[head.teeth[1]] *= rng.uniform(0.2, 0.9)
    levels[head.throat] = sitter.skin * rng.uniform(0, 0.3)
    trust[head.inside_lips] = np.minimum(trust[head.inside_lips], trust[head.throat])
    levels[head.inside_lips] = sitter.skin * rng.uniform(0.05, 0.35)
    trust[head.irises] = 1

    lids = np.flatnonzero(expression.lids)
    for eye in head.landmarks[36:48].reshape(2, 6):
        edge = along(vertices[eye[:4], :2], np.linspace(0, 1, 30))
        own = lids[np.sign(head.mean[lids, 0]) == np.sign(head.mean[eye[0], 0])]
        height = np.linalg.norm(vertices[own, None, :2] - edge, axis=-1).min(axis=1)
        lashes = ramp(height, rng.uniform(0.15, 0.3), 0.05) * rng.uniform(0.4, 0.85)
        levels[own] *= 1 - lashes
        trust[own] *= 1 - rng.uniform(0.6, 1) * expression.lids[own]


def _body(sitter: Sitter, camera: Camera, yaw: float) -> tuple[np.ndarray, np.ndarray]:
    """The flat body and its matte, hung on the head's middle. It narrows as the head turns."""
    anchor = np.array([[0, 0, 1.5]])
    old, new = sitter.camera.see(anchor)[0], camera.see(anchor)[0]
    ys, xs = np.indices((SIDE, SIDE), np.float32).reshape(2, -1)
    zoom = np.float32(sitter.camera.scale / camera.scale)
    xs = old[0] + (xs - new[0]) * zoom / np.float32(np.cos(np.radians(yaw) / 3))
    ys = old[1] + (ys - new[1]) * zoom
    body, matte = (
        sample(each, xs, ys).reshape(SIDE, SIDE) for each in (sitter.body, sitter.body_matte)
    )
    return body, matte


def _paint_head(
    image: np.ndarray,
    sitter: Sitter,
    covered: np.ndarray,
    drawn: np.ndarray,
    exposure: float,
    rng: np.random.Generator,
) -> None:
    """Paint the `covered` pixels, by the values that `draw_picture` has `drawn` there."""
    xs, ys, zs, trust, levels, light, gloss, opacity = drawn[covered].T.copy()
    hidden = behind(sitter.depths, np.column_stack([xs, ys, zs])) / sitter.camera.scale
    trust *= ramp(hidden, 2, 1) * sample(sitter.matte, xs, ys)
    levels += trust * (sample(sitter.photo, xs, ys) - levels)
    alpha = np.zeros_like(image)
    alpha[covered] = opacity
    # A soft outline, or the networks would tell these heads by their jagged edges.
    soft = ramp(blurred(alpha, rng.uniform(0.6, 1.4)), 0.4, 1)[covered]
    image[covered] += soft * (exposure * levels * light + gloss - image[covered])


def _labels(
    fitter: HeadFitter, seen: np.ndarray, depths: np.ndarray, camera: Camera, cover: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The points, the irises and the points' visibility. cover: (V,) what is hidden anyway."""
    head, points = fitter.head, fitter.points(seen)

    def shown(vertices: np.ndarray) -> np.ndarray:
        return (behind(depths, seen[vertices]) < _HIDDEN * camera.scale) & (cover[vertices] < 0.5)

    # The jaw line counts as seen for as long as it lies on the outline.
    half, steps = JAW // 2, np.linspace(0, 1, JAW // 2 + 1)
    rim = fitter.rings[0]
    far, far_rim = (
        (np.s_[half:JAW], rim[len(rim) // 2 :])
        if camera.yaw > 0
        else (np.s_[: half + 1], rim[: len(rim) // 2 + 1])
    )
    share = ramp(abs(camera.yaw), *_OUTLINE_YAWS)
    points[far] += share * (along(seen[far_rim], steps)[:, :2] - points[far])
    visible = shown(head.landmarks)
    visible[:JAW] = cover[head.landmarks[:JAW]] < 0.5
    visible[far] &= (share == 0) | (np.arange(JAW)[far] == half)
    irises = np.where(shown(head.irises)[:, None], seen[head.irises, :2], np.nan)
    return points, irises, visible

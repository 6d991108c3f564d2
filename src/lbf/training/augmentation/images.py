"""Augmented images: new pictures of the labelled objects, in other poses, proportions and light.

`augment` chooses a new shape (`shapes`), warps the object's crop to it (`warping`), and changes its
looks (`appearance`, `covers`, `surroundings`). A new augmentation is a step in `augment` and a
setting in `Config`. The detector's networks need millions of tiny windows, and have their own: see
`networks.batches`.
"""

from dataclasses import dataclass

import numpy as np

from lbf.geometry.similarity import Pose, to_complex, to_points
from lbf.kernels.constants import LANES
from lbf.training.augmentation import appearance
from lbf.training.augmentation.covers import paint_covers
from lbf.training.augmentation.kernels import BANDS, render, render_scratch, splice
from lbf.training.augmentation.shapes import (
    Drawn,
    draw_objects,
    draw_partners,
    normal_points,
    reshape,
)
from lbf.training.augmentation.surroundings import add_clutter, cast_shadows
from lbf.training.augmentation.warping import make_warps
from lbf.training.config import Config
from lbf.training.data.crops import Crops
from lbf.training.data.training_set import TrainingSet

_SOFTNESS = 0.06  # object sizes over which a warp is smooth: about the gap between landmarks
_CONTEXT = 0.6  # object sizes that are shown on each side: what a patch sees from a usual start
# The object is turned (radians) and moved (object sizes), so the edges say nothing of its pose.
_ROLL, _SHIFT = 0.2, 0.05


@dataclass(frozen=True, eq=False)
class Augmented:
    """images: (N, H, W) uint8. shapes: (N, L) complex, their labels.

    upright: (N,) the turn from each object's photo to its image, as a complex number of length 1.
    flipped: (N,) whether the photo is mirrored. guessed: (N, L) the points that have no label.
    visible: (N, L) as in `TrainingSet`, with 0 for what has been covered.
    """

    images: np.ndarray
    shapes: np.ndarray
    upright: np.ndarray
    flipped: np.ndarray
    guessed: np.ndarray
    visible: np.ndarray


def augment(
    labelled: TrainingSet,
    indices: np.ndarray,
    scale: float,
    config: Config,
    rng: np.random.Generator,
) -> Augmented:
    """A new image of each object at `indices`, in which it is `scale` pixels in size."""
    count, first = len(indices), draw_objects(labelled, indices, rng)
    # Some images are spliced from two objects, so that no part of one gives away its other parts.
    spliced = np.flatnonzero(rng.random(count) < config.splice)
    second, shapes = draw_partners(labelled, first.shapes[spliced], rng), first.shapes.copy()
    shapes[spliced] += rng.uniform(0, 0.5, (len(spliced), 1)) * (second.shapes - shapes[spliced])
    shapes = reshape(shapes, labelled, config, rng)

    extent = (np.ptp(to_points(labelled.mean), axis=0) + 2 * _CONTEXT) * scale
    width, height = (np.ceil(extent / LANES) * LANES).astype(int).tolist()
    axes = scale * np.exp(1j * rng.uniform(-_ROLL, _ROLL, count))
    poses = Pose(axes, complex(width, height) / 2 + _SHIFT * scale * normal_points(rng, count))
    wanted = poses.to_image(shapes)

    painter = _Painter(labelled.crops, height, width, scale, config, rng)
    images, labels = painter.paint(first, poses, wanted)
    bands = _draw_bands(spliced, scale, rng)
    other_images, other_labels = painter.paint(second, poses[spliced], wanted[spliced])
    splice(bands, other_images, other_labels, images, labels)
    shapes, covers = to_complex(labels), labelled.layout.covers if config.known_covers else ()
    if config.clutter:
        add_clutter(images, shapes, scale, config.clutter, rng)
    covered = paint_covers(images, shapes, scale, covers, rng, config.known_covers)
    covered |= appearance.occlude(images, shapes, scale, labelled.crops, config.cover, rng)
    if config.hard_light:
        cast_shadows(images, scale, config.hard_light, rng)
    appearance.blur_some(images, scale, config.blur, rng)
    if config.dim:
        appearance.dim_some(images, config.dim, rng)

    guessed = first.guessed.copy()
    guessed[spliced] |= second.guessed
    to_crop = first.poses.axis / poses.axis
    visible = first.visible.copy()
    visible[spliced] = np.where(visible[spliced] == second.visible, second.visible, np.nan)
    visible[covered] = 0
    return Augmented(images, shapes, abs(to_crop) / to_crop, first.flipped, guessed, visible)


@dataclass(frozen=True, eq=False)
class _Painter:
    """Renders objects into images of one size."""

    crops: Crops
    height: int
    width: int
    scale: float
    config: Config
    rng: np.random.Generator

    def paint(self, drawn: Drawn, poses: Pose, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Images of objects at `poses`, warped to the `wanted` shapes, and labels (N, L, 2)."""
        count, size = len(wanted), (self.height, self.width)
        warps = make_warps(poses.to_image(drawn.shapes), wanted, *size, _SOFTNESS * self.scale)
        gains = appearance.draw_gains(poses.origin, *size, self.scale, self.config, self.rng)
        tones = appearance.draw_tones(count, self.config, self.rng)

        # A warp leads to the object as it would lie unwarped, and these lead on to its crop.
        axes = drawn.poses.axis / poses.axis
        columns = axes, 1j * axes, drawn.poses.origin - axes * poses.origin
        to_crops = np.stack([to_points(each) for each in columns], -1, dtype=np.float32)
        to_crops[drawn.flipped, 0] *= -1

        images = np.empty((count, *size), np.uint8)
        render(
            self.crops.pixels,
            self.crops.places[drawn.indices],
            to_crops,
            warps.sources,
            gains,
            tones,
            appearance.noise_table(self.height * self.width),
            *render_scratch(*size),
            images,
        )
        return images, to_points(warps.labels)


def _draw_bands(spliced: np.ndarray, scale: float, rng: np.random.Generator) -> np.ndarray:
    """A `BandsRecord` for each spliced image: one band of each object to an object size."""
    waves = np.exp(2j * np.pi * rng.random(len(spliced))) / scale
    bands = np.empty(len(spliced), BANDS)
    bands["image"], bands["across"], bands["down"] = spliced, waves.real, waves.imag
    bands["phase"] = rng.random(len(spliced))
    return bands

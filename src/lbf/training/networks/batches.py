"""What the networks train on: windows on objects and on background, in all kinds of bad light.

Objects and background go through the very same steps. Any trace that only one of them had would be
the first thing that a network learns.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lbf.geometry.layout import Cover
from lbf.geometry.similarity import Pose
from lbf.kernels.constants import LANES
from lbf.native.images import ImageRefs
from lbf.parameters.cascade import Patch
from lbf.parameters.network import Network
from lbf.stepwise.patches import sample_patches
from lbf.training.augmentation.appearance import noise_table
from lbf.training.augmentation.covers import draw_looks, paint_about, paint_covers
from lbf.training.augmentation.kernels import blur
from lbf.training.augmentation.shapes import normal_points
from lbf.training.data.objects import Objects

# A window is off its object, and so background, from these errors on: a shift in object sizes, a
# ratio of sizes, and a roll.
_OFF_SHIFT, _OFF_ZOOM, _OFF_ROLL = 0.5, 2.2, np.radians(100)
_BACKGROUND_JITTER = 0.03  # little, or a window that fooled the network would no longer do so

# Shares of windows.
_CUT = 0.25  # in which the image ends, as when the frame cuts an object
_OCCLUDED, _BLURRED, _SHADOWED, _HAZY, _DIM = 0.15, 0.15, 0.2, 0.15, 0.08
_COVER_BOOST = 2  # a detector can afford more masks than the landmarks can
_CUT_DISTANCES = 0.35, 1.4  # of each of the image's edges from the centre, in object sizes
_DIM_GAINS = 0.04, 0.3
_MOST_NOISE = 5  # grey levels


class Tolerance(NamedTuple):
    """How far from its object a window can be, and still has to accept it.

    shift: in object sizes. zoom: as a logarithm. roll: in radians. All are the most either way.
    """

    shift: float
    zoom: float
    roll: float


@dataclass(frozen=True, eq=False)
class Places:
    """N windows, as the poses that they expect an object in."""

    images: ImageRefs
    poses: Pose

    @staticmethod
    def concatenate(parts: Sequence["Places"]) -> "Places":
        images = ImageRefs.concatenate([part.images for part in parts])
        return Places(images, Pose.concatenate(part.poses for part in parts))

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, chosen: slice | np.ndarray) -> "Places":
        return Places(self.images[chosen], self.poses[chosen])


def on_objects(objects: Objects, tolerance: Tolerance, rng: np.random.Generator) -> Places:
    """A window near each object. Half are anywhere within the tolerance, and half are closer."""
    count = len(objects)
    x, y, zoom, roll = rng.uniform(-1, 1, (4, count)) * np.minimum(2 * rng.random((4, count)), 1)
    error = Pose(
        np.exp(tolerance.zoom * zoom + 1j * tolerance.roll * roll), tolerance.shift * (x + 1j * y)
    )
    return Places(objects.images, error.then(objects.poses))


def off_objects(objects: Objects, rng: np.random.Generator) -> Places:
    """A window that shows each object beside its centre, in part, or the wrong way up."""
    count = len(objects)
    beside, in_part, turned = np.eye(3, dtype=bool)[:, rng.integers(3, size=count)]
    direction = np.exp(2j * np.pi * rng.random(count))
    shift = np.select(
        [beside, in_part], [_OFF_SHIFT + 0.4 * rng.random(count), 0.8 * rng.random(count)]
    )
    size = np.where(
        in_part, rng.uniform(0.5, 1, count) / _OFF_ZOOM, np.exp(rng.normal(0, 0.15, count))
    )
    roll = np.where(turned, rng.uniform(_OFF_ROLL, 2 * np.pi - _OFF_ROLL, count), 0)
    roll += np.pi / 2 * rng.integers(4, size=count) * ~turned * (rng.random(count) < 0.5)
    error = Pose(size * np.exp(1j * roll), shift * direction + 0.05 * normal_points(rng, count))
    return Places(objects.images, error.then(objects.poses))


def nudged(places: Places, rng: np.random.Generator) -> Places:
    axes, origins = (_BACKGROUND_JITTER * normal_points(rng, len(places)) for _ in range(2))
    return Places(places.images, Pose(1 + 2 * axes, origins).then(places.poses))


def render_windows(
    places: Places,
    shapes: np.ndarray,
    covers: Sequence[Cover],
    network: Network,
    rng: np.random.Generator,
) -> np.ndarray:
    """The augmented windows (N, S, S) uint8 at `places`.

    shapes: (N, L) in the windows' own frames. They say where `covers` go.
    """
    count, scale, window = len(places), network.scale, network.window
    side = -(-window // LANES) * LANES
    middle, pixel = (1 + 1j) * (side - 1) / 2, places.poses.axis / scale
    poses = Pose(pixel, places.poses.origin - pixel * middle)
    images, corners = places.images.cut_to(_draw_frames(places.poses, rng))
    # Searches take two taps or three, and one gives the aliasing of far larger photos.
    patch = Patch(side, side, LANES, int(rng.choice([1, 2, 2, 3, 3])))
    windows = sample_patches(images, Pose(poses.axis, poses.origin - corners), patch)

    paint_covers(windows, shapes * scale + middle, scale, covers, rng, _COVER_BOOST)
    _occlude(windows, middle, scale, rng)
    passes = (rng.random(count) < _BLURRED).astype(np.int64)
    blur(windows, passes, np.empty(side * side, np.uint8))
    first = (side - window) // 2
    return _relight(windows[:, first : first + window, first : first + window], scale, rng)


def _draw_frames(poses: Pose, rng: np.random.Generator) -> np.ndarray:
    """Boxes (N, 4) that the images end at."""
    count = len(poses)
    distances = rng.uniform(*_CUT_DISTANCES, (count, 4)) * poses.size[:, None]
    distances[rng.random(count) > _CUT] = np.inf
    centres = np.column_stack([poses.origin.real, poses.origin.imag] * 2)
    return centres + distances * [-1, -1, 1, 1]


def _occlude(windows: np.ndarray, middle: complex, scale: float, rng: np.random.Generator) -> None:
    """Lay a bar over some windows: from a finger or a strand of hair to a hand."""
    chosen = np.flatnonzero(rng.random(len(windows)) < _OCCLUDED)
    count = len(chosen)
    inner = rng.uniform(0.1, 0.6, count) * np.exp(2j * np.pi * rng.random(count))
    ends = np.column_stack([inner, 1.5 * inner + 0.4 * normal_points(rng, count)]) * scale + middle
    looks = draw_looks(chosen, scale, 0, 220, 1.5, rng)
    paint_about(windows, looks, ends, scale * rng.uniform(0.03, 0.22, (count, 1)))


def _relight(windows: np.ndarray, scale: float, rng: np.random.Generator) -> np.ndarray:
    """Bend the tones, light from one side, cast a shadow, add haze, dim, and add noise."""
    count, side = windows.shape[:2]

    def normal(spread: float) -> np.ndarray:
        return spread * rng.standard_normal((count, 1, 1), np.float32)

    def sometimes(share: float) -> np.ndarray:
        """From 0 to 1 for a `share` of the windows, and 0 for the rest."""
        return (rng.random((count, 1, 1)) < share) * rng.random((count, 1, 1), np.float32)

    line = ((np.arange(side) - side / 2) / scale).astype(np.float32)
    xs, ys = line[None, None, :], line[None, :, None]
    levels = windows.astype(np.float32)
    levels += levels * (levels - 255) * (normal(0.35).clip(-1, 1) / 255)
    levels *= np.exp(normal(0.2) - 0.1 + normal(0.2) * xs) * np.exp(normal(0.2) * ys)
    shade = ((normal(5) * xs + normal(1)) + normal(5) * ys).clip(0, 1)
    levels *= 1 - 0.8 * sometimes(_SHADOWED) * shade
    haze = 0.6 * sometimes(_HAZY)
    dimming = sometimes(_DIM)
    darkest, least_dim = _DIM_GAINS
    gain = np.where(dimming > 0, darkest * (least_dim / darkest) ** dimming, 1)
    levels *= (1 - haze) * gain
    levels += haze * gain * 255 * rng.random((count, 1, 1), np.float32) + 0.5
    start = int(rng.integers(4096))
    noise = noise_table(levels.size)[start : start + levels.size].reshape(levels.shape)
    levels += noise * (_MOST_NOISE * sometimes(0.6) * np.sqrt(gain))
    return levels.clip(0, 255, out=levels).astype(np.uint8)

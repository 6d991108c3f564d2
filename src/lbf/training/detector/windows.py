"""The detector's training windows: objects, random background, and the background that fools it."""

from typing import NamedTuple

import numpy as np

from lbf.cores import parallel_map, slices
from lbf.geometry.similarity import Pose
from lbf.kernels.constants import TREE_LEVEL_STEP, TREE_TAPS
from lbf.native.images import ImageRefs
from lbf.parameters.cascade import Patch
from lbf.stepwise.patches import sample_patches
from lbf.stepwise.pyramid import SearchRange, pyramid_tiles
from lbf.stepwise.scanner import Scanner
from lbf.stepwise.suppression import strongest
from lbf.training.augmentation.shapes import normal_points
from lbf.training.data.objects import Objects
from lbf.training.data.scenes import Scene

WINDOW = Patch(48, 48, 20, TREE_TAPS)  # wider than the trees' reach, for the channels' sake
CENTRE = complex(WINDOW.width, WINDOW.height) / 2
# Some windows are rolled evenly, to a little past what a search promises, the rest as in photos.
_ROLLED_SHARE, _MOST_ROLL, _USUAL_ROLL = 0.6, np.radians(35), 0.12
_ZOOM = 0.55  # pyramid levels either way: a little more than half of a step
_SHIFT = 0.6  # window pixels: the standard deviation of a place between windows 2 pixels apart
_SMALLEST_PLACE = 24  # pixels, and three times that: about the smallest sizes of searches
_FINEST_SEARCH = 1.8  # image pixels to a window pixel, as in a search for faces
_PLACES_ACROSS = 20  # a search of a large scene starts no finer than this, to save time


class Alarms(NamedTuple):
    poses: Pose
    votes: np.ndarray


def cut_windows(images: ImageRefs, poses: Pose, scale: float) -> np.ndarray:
    """Windows (N, 48, 48) on the objects at `poses`, which are `scale` pixels in size there."""
    pixel = poses.axis / scale
    return sample_patches(images, Pose(pixel, poses.origin - pixel * CENTRE), WINDOW)


def jitter(poses: Pose, scale: float, rng: np.random.Generator) -> Pose:
    """Poses as far from `poses` as a search's nearest window can be."""
    count = len(poses)
    rolled = rng.random(count) < _ROLLED_SHARE
    roll = np.where(
        rolled, rng.uniform(-_MOST_ROLL, _MOST_ROLL, count), rng.normal(0, _USUAL_ROLL, count)
    )
    zoom = TREE_LEVEL_STEP ** rng.uniform(-_ZOOM, _ZOOM, count)
    shift = poses.axis / scale * _SHIFT * normal_points(rng, count)
    return Pose(poses.axis * zoom * np.exp(1j * roll), poses.origin + shift)


def object_windows(
    objects: Objects,
    among: np.ndarray,
    count: int,
    scale: float,
    rng: np.random.Generator,
    threads: int | None,
) -> np.ndarray:
    """`count` windows on the objects that the mask `among` selects."""
    chosen = np.sort(np.resize(rng.permutation(np.flatnonzero(among)), count))
    images, poses = objects.images[chosen], jitter(objects.poses[chosen], scale, rng)
    batches = slices(count, 2048)
    return np.concatenate(
        parallel_map(
            lambda batch: cut_windows(images[batch], poses[batch], scale), batches, threads
        )
    )


def random_places(scene: Scene, count: int, rng: np.random.Generator) -> Pose:
    """Up to `count` background poses, with sizes as often as a search meets them."""
    height, width = scene.pixels.shape
    sizes = _SMALLEST_PLACE / np.sqrt(rng.uniform(1e-4, 1, count)) * rng.choice([1, 3], count)
    centres = rng.random(count) * width + 1j * rng.random(count) * height
    poses = Pose(np.minimum(sizes, min(height, width)).astype(complex), centres)
    return poses[scene.is_background(poses)]


def false_alarms(scene: Scene, scanner: Scanner, most: int, rng: np.random.Generator) -> Alarms:
    """The `most` background windows that the detector likes best, in a search at random sizes."""
    finest = _FINEST_SEARCH * scanner.detector.scale
    smallest = (
        max(finest, np.sqrt(scene.pixels.size) / _PLACES_ACROSS) * TREE_LEVEL_STEP ** rng.random()
    )
    if len(scene.boxes):  # background of the objects' own size matters most
        smallest = min(smallest, max(Pose.of_boxes(scene.boxes).size.min(), finest))
    tiles = pyramid_tiles(*scene.image.sides, scanner.tiling, SearchRange(smallest))
    poses, votes = scanner.scan(scene.image, tiles)
    best = np.argsort(-votes, kind="stable")[: 20 * most]  # enough to outlast the two filters
    best = best[scene.is_background(poses[best])]
    best = best[strongest(poses[best], votes[best])][:most]
    return Alarms(poses[best], votes[best])

"""A phase's training samples: augmented images, fitted by the phases before, as patches."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lbf.cores import parallel_map, slices
from lbf.geometry.similarity import box_pose, fit_pose
from lbf.native.images import ImageRefs
from lbf.parameters.cascade import Cascade, Patch
from lbf.stepwise.fitter import Fitter
from lbf.stepwise.patches import flatten, patches_about
from lbf.training.augmentation.images import augment
from lbf.training.augmentation.shapes import normal_points, other_shapes
from lbf.training.augmentation.starts import draw_starts
from lbf.training.config import Config
from lbf.training.data.training_set import TrainingSet
from lbf.training.landmarks.cut_off import cut_off_some

_BYTES_PER_POINT = 48  # six float32 arrays of x and y, while a stage is trained
_BATCH_BYTES = 1 << 22  # of augmented images at a time, which then stay in the cache
_IMAGE_SIDE = 2.2  # about that of an augmented image, in object sizes
_LEAST_SCALE = 48  # pixels of object size in one: less would blur what earlier phases see
_IMAGE_DETAIL = 0.8  # with half a pixel for each tap: 1.3 to a patch pixel hides their grid
_LEAST_LABELLED = 2 / 3  # see `Samples.residuals`
_SHAKE_SHIFT, _SHAKE_TURN = 0.03, 0.06  # beside the gap between two shapes, so that poses vary too


class Trials(NamedTuple):
    """N fits that are yet to run: their images, and complex `starts` and `truth` (N, L)."""

    images: ImageRefs
    starts: np.ndarray
    truth: np.ndarray


# From trials that start as from a box to those that are wanted instead.
Restart = Callable[[Trials, np.random.Generator], Trials]


@dataclass(frozen=True, eq=False)
class Samples:
    """patches: (N, H, W). points, truth: (N, 2 L padded) float32, in the patches' pixels.

    guessed: (N, L) the points whose truth is only a guess. visible: (N, L) as in `TrainingSet`.
    """

    patches: np.ndarray
    points: np.ndarray
    truth: np.ndarray
    guessed: np.ndarray
    visible: np.ndarray

    @staticmethod
    def empty(count: int, patch_shape: tuple[int, ...], landmarks: int) -> "Samples":
        points, truth = np.empty((2, count, flatten(np.zeros((1, landmarks))).size), np.float32)
        patches = np.empty((count, *patch_shape), np.uint8)
        guessed, visible = (np.empty((count, landmarks), kind) for kind in (bool, np.float16))
        return Samples(patches, points, truth, guessed, visible)

    @staticmethod
    def join(parts: list["Samples"]) -> "Samples":
        """All samples of `parts`, which is emptied on the way to save memory."""
        end = sum(map(len, parts))
        whole = Samples.empty(end, parts[0].patches.shape[1:], parts[0].landmarks)
        while parts:
            part = parts.pop()
            whole[end - len(part) : end] = part
            end -= len(part)
        return whole

    @property
    def landmarks(self) -> int:
        return self.guessed.shape[1]

    def __len__(self) -> int:
        return len(self.patches)

    def __setitem__(self, place: slice, part: "Samples") -> None:
        for target, source in zip(vars(self).values(), vars(part).values(), strict=True):
            target[place] = source

    def residuals(self) -> np.ndarray:
        """(N, 2 L) the moves from the points to the truth.

        A model would learn the guesses' errors, so a move to a guess counts as none. The same
        landmark's other moves make up for that, as far as they can without overshooting.
        """
        moves = (self.truth - self.points)[:, : 2 * self.landmarks]
        if self.guessed.any():
            labelled = ~self.guessed.repeat(2, axis=1)
            moves *= labelled
            moves /= np.maximum(labelled.mean(axis=0), _LEAST_LABELLED)
        return moves


def most_samples(labelled: TrainingSet, patch: Patch, config: Config) -> int:
    """How many samples fit in memory, with the arrays that a stage makes for each."""
    each = patch.width * patch.height + _BYTES_PER_POINT * len(labelled.mean)
    return int((1e9 * config.memory - labelled.crops.pixels.nbytes) / each)


def fit_samples(
    fitter: Fitter,
    images: ImageRefs,
    starts: np.ndarray,
    patch: Patch,
    truth: np.ndarray | None = None,
    moves: np.ndarray | None = None,
) -> Samples:
    """Fit complex `starts` (N, L), add `moves` in the mean shape's frame, and cut the patches."""
    shapes = fitter.fit(images, starts).points
    if moves is not None:
        shapes = shapes + moves * fit_pose(fitter.means[0], shapes).axis[:, None]
    patches, poses = patches_about(images, shapes, fitter.means[0], patch)
    points = flatten(poses.from_image(shapes))
    wanted = points if truth is None else flatten(poses.from_image(truth))
    return Samples(
        patches, points, wanted, np.zeros(shapes.shape, bool), np.full(shapes.shape, np.nan)
    )


def draw_samples(
    labelled: TrainingSet,
    cascade: Cascade,
    patch: Patch,
    count: int,
    config: Config,
    seed: list[int],
    threads: int | None,
    shake: float = 0,
    restart: Restart | None = None,
) -> Samples:
    """`count` samples for a phase that follows `cascade`.

    The cascade fits objects that it has seen better than new ones, so `shake` disturbs its fits.
    """
    fitter = Fitter.of(cascade)
    samples = Samples.empty(count, (patch.height, patch.width), len(labelled.mean))
    scale = max(_LEAST_SCALE, patch.scale * (_IMAGE_DETAIL + patch.taps / 2))
    image_count = -(-count // config.starts)
    objects = _choose_objects(labelled, image_count, patch, config, np.random.default_rng(seed))

    def fill(batch: slice) -> None:
        rng = np.random.default_rng([*seed, batch.start + 1])
        made = augment(labelled, objects[batch], scale, config, rng)
        cut_off_some(made.images, made.shapes, labelled, rng)
        place = slice(batch.start * config.starts, min(batch.stop * config.starts, count))
        shown = np.arange(place.stop - place.start) // config.starts  # each sample's image
        truth, upright, flipped = made.shapes[shown], made.upright[shown], made.flipped[shown]
        starts = draw_starts(
            labelled, objects[batch][shown], truth, upright, flipped, fitter.starts[0], config, rng
        )
        moves = shake * _disturbances(labelled, len(shown), rng) if shake else None
        images = ImageRefs.of_stack(made.images)[shown]
        if restart:
            images, starts, truth = restart(Trials(images, starts, truth), rng)
        samples[place] = fit_samples(fitter, images, starts, patch, truth, moves)
        samples.guessed[place], samples.visible[place] = made.guessed[shown], made.visible[shown]

    batch_size = max(int(_BATCH_BYTES / (_IMAGE_SIDE * scale) ** 2), 4)
    parallel_map(fill, slices(image_count, batch_size), threads)
    return samples


def _choose_objects(
    labelled: TrainingSet, count: int, patch: Patch, config: Config, rng: np.random.Generator
) -> np.ndarray:
    """Sorted indices, so that an object's images are made while its crop is in the cache.

    Small objects teach coarse phases as well as any, but have no detail for fine ones. So an object
    that is smaller than its patch is drawn less often.
    """
    detail = np.minimum(box_pose(labelled.shapes).size / patch.scale, 1)
    weights = labelled.weights * detail**config.sharpness
    order = rng.permutation(len(labelled))
    cumulative = np.cumsum(weights[order])
    return np.sort(
        order[np.searchsorted(cumulative, (np.arange(count) + 0.5) / count * cumulative[-1])]
    )


def _disturbances(labelled: TrainingSet, count: int, rng: np.random.Generator) -> np.ndarray:
    """Moves (N, L) like a fit's errors: along the ways that shapes vary, and mostly small."""
    moves = other_shapes(labelled, count, rng) - other_shapes(labelled, count, rng)
    shift, turn = (normal_points(rng, count)[:, None] for _ in range(2))
    moves += _SHAKE_SHIFT * shift + _SHAKE_TURN * turn * labelled.mean
    return moves * rng.exponential(size=(count, 1))

"""What a part learns from: augmented faces, as the model's whole cascade has fitted them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from lbf.cores import parallel_map, slices
from lbf.geometry.similarity import fit_pose, mirror_shapes
from lbf.native.images import ImageRefs
from lbf.parameters.cascade import Cascade
from lbf.parameters.part import IRISES
from lbf.stepwise.fitter import Fitter
from lbf.training.augmentation.images import augment
from lbf.training.augmentation.shapes import normal_points
from lbf.training.augmentation.starts import draw_starts
from lbf.training.config import Config
from lbf.training.data.training_set import TrainingSet
from lbf.training.parts.faces import eye_middles

Result = TypeVar("Result")
_FACE_SIZES = (
    90,
    200,
)  # pixels, in the images: parts meet faces that are coarser and finer than they
_BATCH = 32  # images, which then stay in the cache
# The cascade fits faces that it has learned better than new ones. At a shake of 1, a part's start
# is off by about so much more: a shift, a turn with growth, and each point's own move, in widths.
_SHIFT, _TURN, _OWN = 0.022, 0.025, 0.006
_PARTING = 0.035  # and each edge's move, so that a part does not trust the gap that it is given


@dataclass(frozen=True, eq=False)
class Fitted:
    """N images, with their fits (N, L), and their truth and `guessed` points (N, L + 2)."""

    images: ImageRefs
    fits: np.ndarray
    truth: np.ndarray
    guessed: np.ndarray

    def with_mirror_images(self, mirror: tuple[int, ...]) -> "Fitted":
        """These, and then the same from right to left. `mirror` maps the irises too."""
        last = self.images.widths[:, None] - 1
        return Fitted(
            ImageRefs.concatenate([self.images, self.images.mirrored()]),
            np.vstack([self.fits, last + mirror_shapes(self.fits, mirror[:-IRISES])]),
            np.vstack([self.truth, last + mirror_shapes(self.truth, mirror)]),
            np.vstack([self.guessed, self.guessed[:, list(mirror)]]),
        )


def draw_fitted(
    labelled: TrainingSet,
    cascade: Cascade,
    count: int,
    config: Config,
    use: Callable[[Fitted, np.random.Generator], Result],
    seed: list[int],
    threads: int | None,
) -> list[Result]:
    """What `use` makes of each batch of `count` new images, which are too large to keep."""
    fitter, rng = Fitter.of(cascade), np.random.default_rng(seed)
    start = np.append(fitter.starts[0], eye_middles(labelled.layout, fitter.starts[0]))
    faces = rng.choice(len(labelled), count, p=labelled.weights / labelled.weights.sum())

    def draw(batch: slice) -> Result:
        own = np.random.default_rng([*seed, batch.start + 1])
        made = augment(labelled, faces[batch], own.uniform(*_FACE_SIZES), config, own)
        starts = draw_starts(
            labelled, faces[batch], made.shapes, made.upright, made.flipped, start, config, own
        )
        images = ImageRefs.of_stack(made.images)
        fits = fitter.fit(images, starts[:, :-IRISES]).points.astype(complex)
        return use(Fitted(images, fits, made.shapes, made.guessed), own)

    return parallel_map(draw, slices(count, _BATCH), threads)


def shaken(
    starts: np.ndarray, mean: np.ndarray, sides: np.ndarray, shake: float, rng: np.random.Generator
) -> np.ndarray:
    """A part's `starts` (N, K) with errors added, most of them small.

    sides: (K,) -1 for a point that goes up as the part opens, 1 for one that goes down, or 0.
    """
    count = len(starts)
    shift, turn = (normal_points(rng, count)[:, None] for _ in range(2))
    own = normal_points(rng, starts.size).reshape(starts.shape)
    moves = _SHIFT * shift + _TURN * turn * mean + _OWN * own
    moves += 1j * _PARTING * sides * rng.standard_normal((count, 1))
    moves *= rng.exponential(size=(count, 1))
    return starts + shake * moves * fit_pose(mean, starts).axis[:, None]

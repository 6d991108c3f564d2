"""A phase's training samples: fresh views, fitted by the phases before, and cut into patches."""

from dataclasses import dataclass

import numpy as np

from lbf.cores import slices, spread
from lbf.geometry.similarity import fit_pose
from lbf.kernels.pixels import ADDRESS
from lbf.model.cascade import Cascade, Patch
from lbf.model.fitter import Fitter, shapes_of
from lbf.model.jobs import fill_job, new_jobs
from lbf.model.patches import cut_about, flatten
from lbf.training.config import Config
from lbf.training.corpus import Corpus
from lbf.training.reshaping import normal_points, other_shapes
from lbf.training.starts import draw_starts
from lbf.training.views import make_views

_BATCH_BYTES = 1 << 22
_BUDGET = 2.6e9  # bytes for the crops and a phase's samples


@dataclass(frozen=True, eq=False)
class Samples:
    """patches: (N, H, W). points, truth: (N, 2 L padded) float32, in the patches' pixels.

    guessed: (N, L) the points whose truth is only a guess.
    """

    patches: np.ndarray
    points: np.ndarray
    truth: np.ndarray
    guessed: np.ndarray

    def __len__(self) -> int:
        return len(self.patches)

    def residuals(self) -> np.ndarray:
        """(N, 2 L) the moves from the points to the truth.

        A model would learn the guesses' errors, so a move to a guess counts as none. The same
        landmark's other moves make up for that, as far as they can without overshooting.
        """
        moves = (self.truth - self.points)[:, : 2 * self.guessed.shape[1]]
        if self.guessed.any():
            labelled = ~self.guessed.repeat(2, axis=1)
            moves *= labelled
            moves /= np.maximum(labelled.mean(axis=0), 2 / 3)
        return moves

    @staticmethod
    def join(parts: list["Samples"]) -> "Samples":
        """All samples of `parts`, which is emptied on the way to save memory."""
        end = sum(map(len, parts))
        whole = [np.empty((end, *each.shape[1:]), each.dtype) for each in vars(parts[0]).values()]
        while parts:
            part = parts.pop()
            for target, source in zip(whole, vars(part).values(), strict=True):
                target[end - len(part) : end] = source
            end -= len(part)
        return Samples(*whole)


def most_samples(corpus: Corpus, patch: Patch) -> int:
    """How many samples fit in memory, with the arrays that a stage makes for each."""
    each = patch.width * patch.height + 48 * len(corpus.mean)
    return int((_BUDGET - corpus.crops.pixels.nbytes) / each)


def cut_samples(
    fitter: Fitter,
    jobs: np.ndarray,
    starts: np.ndarray,
    patch: Patch,
    truth: np.ndarray | None = None,
    moves: np.ndarray | None = None,
) -> Samples:
    """Fit complex `starts` (N, L), add `moves` in the mean shape's frame, and cut the patches."""
    shapes = shapes_of(fitter.fit(jobs, starts))
    if moves is not None:
        shapes = shapes + moves * fit_pose(fitter.mean, shapes)[0]
    patches, a, t = cut_about(jobs, shapes, fitter.mean, patch)
    points = flatten((shapes - t) / a)
    wanted = points if truth is None else flatten((truth - t) / a)
    return Samples(patches, points, wanted, np.zeros(shapes.shape, bool))


def draw_samples(
    corpus: Corpus,
    cascade: Cascade,
    patch: Patch,
    count: int,
    config: Config,
    seed: list[int],
    threads: int | None,
    shake: float = 0,
) -> Samples:
    """`count` samples for a phase that follows `cascade`.

    The cascade fits objects that it has seen better than new ones, so `shake` disturbs its fits.
    """
    fitter = Fitter(cascade)
    size = flatten(fitter.mean[None]).size
    patches = np.empty((count, patch.height, patch.width), np.uint8)
    points, wanted = np.empty((2, count, size), np.float32)
    samples = Samples(patches, points, wanted, np.empty((count, len(fitter.mean)), bool))
    scale = max(48, patch.scale * (0.8 + patch.taps / 2))
    views = -(-count // config.starts)
    # An object's views come one after another, while its crop is in the cache.
    objects = np.sort(np.resize(np.random.default_rng(seed).permutation(len(corpus)), views))

    def fill(batch: slice) -> None:
        rng = np.random.default_rng([*seed, batch.start + 1])
        made = make_views(corpus, objects[batch], scale, config, rng)
        place = slice(batch.start * config.starts, min(batch.stop * config.starts, count))
        view = np.arange(place.stop - place.start) // config.starts
        jobs = new_jobs(1)
        fill_job(jobs, 0, made.images[0])
        jobs = jobs.repeat(len(view), axis=0)
        jobs[:, ADDRESS] += view * made.images.strides[0]
        truth, upright, flipped = made.shapes[view], made.upright[view], made.flipped[view]
        shapes = draw_starts(
            corpus, objects[batch][view], truth, upright, flipped, fitter.start, config, rng
        )
        moves = shake * _disturbances(corpus, len(view), rng) if shake else None
        for name, array in vars(cut_samples(fitter, jobs, shapes, patch, truth, moves)).items():
            vars(samples)[name][place] = array
        samples.guessed[place] = made.guessed[view]

    spread(fill, slices(views, max(int(_BATCH_BYTES / (2.2 * scale) ** 2), 4)), threads)
    return samples


def _disturbances(corpus: Corpus, count: int, rng: np.random.Generator) -> np.ndarray:
    moves = other_shapes(corpus, count, rng) - other_shapes(corpus, count, rng)
    moves += 0.03 * normal_points(rng, count) + 0.06 * normal_points(rng, count) * corpus.mean
    return moves * rng.exponential(size=(count, 1))

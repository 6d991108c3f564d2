"""A phase's training samples: fresh views, fitted by the phases before, and cut into patches."""

from dataclasses import dataclass

import numpy as np

from lbf.cores import slices, spread
from lbf.geometry.similarity import fit_pose, to_complex, to_points
from lbf.kernels.cascade import padded, run
from lbf.kernels.pixels import ADDRESS
from lbf.model.cascade import Cascade, Patch
from lbf.model.jobs import fill_job, new_jobs
from lbf.model.patches import cut_about, flatten
from lbf.model.program import build_program
from lbf.training.config import Config
from lbf.training.corpus import Corpus
from lbf.training.starts import draw_starts
from lbf.training.views import make_views, normal_points, other_shapes

_BATCH_BYTES = 1 << 22


@dataclass(frozen=True, eq=False)
class Samples:
    """patches: (N, H, W). points, truth: (N, 2 L padded) float32, in the patches' pixels."""

    patches: np.ndarray
    points: np.ndarray
    truth: np.ndarray

    def __len__(self) -> int:
        return len(self.patches)


def advance(program: np.ndarray, jobs: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """Where a program takes complex `shapes` (N, L)."""
    count = shapes.shape[1]
    rows = np.empty((len(shapes), 3 * count + 1), np.float32)
    rows[:, : 2 * count] = to_points(shapes).reshape(len(shapes), 2 * count)
    run(program, jobs, True, rows)
    return to_complex(rows[:, : 2 * count].reshape(-1, count, 2))


def draw_samples(
    corpus: Corpus,
    cascade: Cascade,
    patch: Patch,
    count: int,
    shake: float,
    config: Config,
    seed: list[int],
    threads: int | None,
) -> Samples:
    """`count` samples for a phase that follows `cascade`.

    The cascade fits the objects that it has seen better than new ones, so `shake` disturbs its fits.
    """
    program, start = build_program(cascade), to_complex(cascade.start)
    size = -(-2 * len(start) // 16) * 16
    patches = np.empty((count, patch.height, patch.width), np.uint8)
    samples = Samples(patches, *np.empty((2, count, size), np.float32))
    scale = max(64, patch.scale * (1 + patch.taps / 2))
    views = -(-count // config.starts)
    objects = np.resize(np.random.default_rng(seed).permutation(len(corpus)), views)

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
        shapes = draw_starts(corpus, objects[batch][view], truth, upright, flipped, start, config, rng)
        shapes = advance(program, jobs, shapes)
        if shake:
            shapes = shapes + _disturbance(corpus, shapes, shake, rng)
        patches[place], a, t = cut_about(jobs, shapes, cascade.mean, patch)
        samples.points[place], samples.truth[place] = flatten((shapes - t) / a), flatten((truth - t) / a)

    spread(fill, slices(views, max(int(_BATCH_BYTES / (2.2 * scale) ** 2), 4)), threads)
    return samples


def _disturbance(
    corpus: Corpus, shapes: np.ndarray, shake: float, rng: np.random.Generator
) -> np.ndarray:
    count = len(shapes)
    move = other_shapes(corpus, count, rng) - other_shapes(corpus, count, rng)
    move = move + 0.03 * normal_points(rng, count) + 0.06 * normal_points(rng, count) * corpus.mean
    return move * fit_pose(corpus.mean, shapes)[0] * shake * rng.exponential(size=(count, 1))

"""Starting shapes, spread as detectors' boxes are."""

import numpy as np

from lbf.geometry.similarity import box_pose, fit_pose, normalise, object_boxes
from lbf.training.config import Config
from lbf.training.corpus import Corpus
from lbf.training.reshaping import normal_points, other_shapes


def _box_poses(
    corpus: Corpus,
    chosen: np.ndarray,
    shapes: np.ndarray,
    flipped: np.ndarray,
    config: Config,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Plausible boxes' sizes and centres for `shapes`, versions of the `chosen` objects."""
    count = len(chosen)
    size, middle = box_pose(object_boxes(shapes))
    # Some detectors' boxes take in the forehead, and centre on the features, not the outline.
    foreign = rng.random((count, 1)) < config.foreign_boxes
    loose = foreign * rng.uniform(0.1, 1.2, (count, 1)) * config.headroom
    inward = (shapes.mean(axis=1, keepdims=True) - middle).real * (rng.random((count, 1)) < 0.75)
    # The others lie from a tight box towards the way that the data's own box differs from one.
    tight, tight_middle = box_pose(object_boxes(corpus.shapes[chosen]))
    given, given_middle = box_pose(corpus.boxes[chosen])
    offset = (given_middle - tight_middle) / tight
    offset = np.where(flipped[:, None], -offset.conj(), offset)
    own = ~foreign * (rng.random((count, 1)) * 2).clip(0, 0 if config.any_rotation else 1)
    middle = middle + (own * offset - 1j * loose) * size + foreign * inward
    size = size * (given / tight) ** own
    size = size * (1 + loose) * np.exp(config.zoom * rng.standard_normal((count, 1)))
    return size, middle + config.shift * size * normal_points(rng, count)


def start_shape(corpus: Corpus, config: Config) -> np.ndarray:
    """The mean shape (L,) as it lies on average in a box of size 1 about 0."""
    chosen = np.arange(max(len(corpus), 4000)) % len(corpus)
    shapes, rng = corpus.shapes[chosen], np.random.default_rng(0)
    shapes = normalise(corpus.mean, shapes) if config.any_rotation else shapes
    flipped = np.zeros(len(chosen), bool)
    size, middle = _box_poses(corpus, chosen, shapes, flipped, config, rng)
    a, t = fit_pose(corpus.mean, (shapes - middle) / size)
    shift = t.mean() if corpus.mirror is None else 1j * t.imag.mean()
    return abs(a).mean() * corpus.mean + shift


def draw_starts(
    corpus: Corpus,
    chosen: np.ndarray,
    shapes: np.ndarray,
    upright: np.ndarray,
    flipped: np.ndarray,
    start: np.ndarray,
    config: Config,
    rng: np.random.Generator,
) -> np.ndarray:
    """A start (N, L) for each view's shape."""
    count = len(chosen)
    if config.any_rotation:  # fits then start from every direction, and one of them is near
        upright = np.exp(1j * np.angle(fit_pose(corpus.mean, shapes)[0]))
    spread = np.where(rng.random((count, 1)) < 0.25, 1.8, 0.7)
    turn = upright * np.exp(1j * np.radians(config.roll) * spread * rng.standard_normal((count, 1)))
    size, middle = _box_poses(corpus, chosen, shapes / turn, flipped, config, rng)
    a, t = fit_pose(corpus.mean, start)
    borrowed = rng.random((count, 1)) < config.other_shapes
    first = np.where(borrowed, a * other_shapes(corpus, count, rng) + t, start)
    return (first * size + middle) * turn

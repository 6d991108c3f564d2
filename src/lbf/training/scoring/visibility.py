"""Training the stage that says which points can be seen."""

from dataclasses import replace

import numpy as np

from lbf.parameters.cascade import Cascade, Stage
from lbf.training.config import Config
from lbf.training.data.training_set import TrainingSet
from lbf.training.landmarks.samples import draw_samples, most_samples
from lbf.training.landmarks.stages import replay
from lbf.training.trees.forest import ForestPlan, all_leaves, grow_forests
from lbf.training.trees.regression import principal_axes, quantise, solve

_RANK, _TESTS = 32, 4  # neighbouring points are mostly covered together
_RADIUS = 0.2  # of the tests, in object sizes: a cover shows by its surroundings
_PENALTY, _EPOCHS = 0.03, 3
_LEAST_UNSEEN = 20  # objects with a point that cannot be seen, to learn from


def train_visibility(
    cascade: Cascade,
    labelled: TrainingSet,
    config: Config,
    rng: np.random.Generator,
    threads: int | None,
) -> Stage | None:
    """A ridge regression to each point's visibility, or None if the data say too little of it."""
    told = np.flatnonzero(~np.isnan(labelled.visible).all(axis=1))
    if (labelled.visible == 0).any(axis=1).sum() < _LEAST_UNSEEN:
        return None
    last = cascade.phases[-1]
    # Splicing and turning in depth would change what is hidden, behind the labels' back. Covers
    # that are painted in must not outnumber the real ones.
    plain = replace(config, splice=0, turn=0, nod=0, sharpness=0, starts=1, cover=config.cover / 3)
    count = min(2 * config.judge_samples, most_samples(labelled, last.patch, config))
    seed, earlier = [int(rng.integers(1 << 30))], cascade.first_phases(-1)
    samples = draw_samples(labelled.select(told), earlier, last.patch, count, plain, seed, threads)
    replay(samples, last.stages, threads)

    visible = np.nan_to_num(samples.visible.astype(np.float32), nan=1)  # only the unseen are marked
    usual = visible.mean(axis=0)
    basis = principal_axes(visible - usual, _RANK)
    targets = (visible - usual) @ basis.T
    # A landmark's trees grow on its own visibility alone.
    readouts = np.stack([basis.T, np.zeros_like(basis.T)], axis=-1)
    plan = ForestPlan(config.visibility_trees, _TESTS, _RADIUS * last.patch.scale)
    patches, points = samples.patches, samples.points
    landmarks, nodes = grow_forests(patches, points, targets, readouts, plan, config, rng, threads)
    leaves = all_leaves(patches, points, landmarks, nodes, threads)
    solution = solve(leaves, _TESTS, targets, np.array(_PENALTY * count), _EPOCHS, rng, threads)
    return quantise(landmarks, nodes, solution, basis, usual)

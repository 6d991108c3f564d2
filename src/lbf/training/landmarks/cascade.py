"""Training a cascade, phase by phase and stage by stage."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from lbf.geometry.similarity import to_points
from lbf.parameters.cascade import Cascade, Phase
from lbf.training.augmentation.starts import start_shape
from lbf.training.config import Config, for_phase
from lbf.training.data.training_set import TrainingSet
from lbf.training.landmarks.samples import Restart, draw_samples, most_samples
from lbf.training.landmarks.stages import replay, train_stage


def empty_cascade(labelled: TrainingSet, config: Config) -> Cascade:
    mean, start = labelled.mean, start_shape(labelled, config)
    return Cascade(to_points(mean).astype(np.float32), to_points(start).astype(np.float32))


def extend(
    cascade: Cascade,
    labelled: TrainingSet,
    config: Config,
    seed: int,
    threads: int | None,
    restart: Restart | None = None,
) -> Iterator[Cascade]:
    """Add the stages of `config` that `cascade` lacks, and yield it after each.

    Every phase and stage has its own random numbers, so going on from any of them, on any number
    of threads, gives the same cascade.
    """
    for p, plan in enumerate(config.phases):
        earlier, patch = cascade.first_phases(p), plan.patch(labelled.mean)
        stages = cascade.phases[p].stages if p < len(cascade.phases) else ()
        if len(stages) == plan.stages:
            continue
        count = min(config.samples, most_samples(labelled, patch, config))
        own = for_phase(config, plan)
        samples = draw_samples(
            labelled, earlier, patch, count, own, [seed, p], threads, plan.shake, restart
        )
        replay(samples, stages, threads)
        radii = np.geomspace(*plan.radius, plan.stages) * plan.scale
        for s in range(len(stages), plan.stages):
            rng = np.random.default_rng([seed, p, 0, s + 1])
            stages += (train_stage(samples, plan, radii[s], config, rng, threads),)
            cascade = replace(cascade, phases=(*earlier.phases, Phase(patch, stages)))
            yield cascade
        del samples  # before the next phase draws its own

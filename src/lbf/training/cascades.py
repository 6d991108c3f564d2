"""Training a cascade, phase by phase and stage by stage."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from lbf.geometry.similarity import to_points
from lbf.model.cascade import Cascade, Phase
from lbf.training.config import Config
from lbf.training.corpus import Corpus
from lbf.training.samples import draw_samples, most_samples
from lbf.training.stages import replay, train_stage
from lbf.training.starts import start_shape


def empty_cascade(corpus: Corpus, config: Config) -> Cascade:
    mean, start = (
        to_points(each).astype(np.float32) for each in (corpus.mean, start_shape(corpus, config))
    )
    return Cascade(mean, start)


def extend(
    cascade: Cascade, corpus: Corpus, config: Config, seed: int, threads: int | None
) -> Iterator[Cascade]:
    """Add the stages of `config` that `cascade` lacks, and yield it after each.

    Every phase and stage has its own random numbers, so going on from any of them, on any number
    of threads, gives the same cascade.
    """
    for p, plan in enumerate(config.phases):
        earlier, patch = cascade.phases[:p], plan.patch(corpus.mean)
        stages = cascade.phases[p].stages if p < len(cascade.phases) else ()
        if len(stages) == plan.stages:
            continue
        opening = cascade.opening(p)
        count = min(config.samples, most_samples(corpus, patch))
        samples = draw_samples(
            corpus, opening, patch, count, config, [seed, p], threads, plan.shake
        )
        replay(samples, stages, threads)
        radii = np.geomspace(*plan.radius, plan.stages) * plan.scale
        for s in range(len(stages), plan.stages):
            rng = np.random.default_rng([seed, p, 0, s + 1])
            stages += (
                train_stage(samples, len(corpus.mean), plan, radii[s], config, rng, threads),
            )
            cascade = replace(cascade, phases=(*earlier, Phase(patch, stages)))
            yield cascade
        del samples

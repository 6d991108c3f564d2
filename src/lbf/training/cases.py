"""What a judge learns from: good fits, failed ones, and fits of the background."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lbf.cores import slices, spread
from lbf.model.cascade import Cascade
from lbf.model.detector import Detector
from lbf.model.fitter import Fitter
from lbf.training.config import Config
from lbf.training.corpus import Corpus
from lbf.training.samples import Samples, cut_samples, draw_samples, most_samples
from lbf.training.scenes import Scene
from lbf.training.stages import replay
from lbf.training.windows import WINDOW, Objects, false_alarms, jitter, random_places


@dataclass(frozen=True, eq=False)
class Cases:
    """Finished fits. The first `usual` started as usual, the first `known` have a known truth,
    and the first `present` are of an object."""

    samples: Samples
    usual: int
    known: int
    present: int


def draw_cases(
    cascade: Cascade,
    corpus: Corpus,
    objects: Objects,
    scenes: Sequence[Scene],
    detector: Detector | None,
    count: int,
    config: Config,
    rng: np.random.Generator,
    threads: int | None,
) -> Cases:
    """About `count` fits: of labelled views, of real `objects`, and of the `scenes`' background."""
    opening, last = cascade.opening(-1), cascade.phases[-1]
    count = min(count, most_samples(corpus, last.patch) // 2)
    fitter = Fitter(opening)
    # Many of the labelled fits start badly, so that there are failures to learn from.
    roll = 90 if config.any_rotation else 22
    careless = replace(config, shift=0.15, zoom=0.14, roll=roll)
    wild = replace(config, shift=0.2, zoom=0.4)
    labelled = [
        draw_samples(corpus, opening, last.patch, size, each, [int(rng.integers(1 << 30))], threads)
        for each, size in ((config, count // 5), (careless, count // 6), (wild, count // 10))
    ]

    def fits(jobs: np.ndarray, a: np.ndarray, t: np.ndarray) -> Samples:
        return cut_samples(fitter, jobs, a[:, None] * fitter.mean + t[:, None], last.patch)

    chosen = np.sort(np.resize(rng.permutation(len(objects.jobs)), count // 5))
    a, t = jitter(objects.a[chosen], objects.t[chosen], WINDOW.scale, rng)
    real = spread(
        lambda part: fits(objects.jobs[chosen[part]], a[part], t[part]),
        slices(len(a), 512),
        threads,
    )
    per_pixel = count / 5 / sum(scene.image.size for scene in scenes)

    def misfits(task: tuple[Scene, np.random.Generator]) -> Samples:
        scene, own = task
        most = int(per_pixel * scene.image.size + own.random())
        places = [random_places(scene, most // 4 if detector else most, own)]
        places += [false_alarms(scene, detector, 2 * most, own)[:2]] if detector else []
        a, t = np.concatenate(places, axis=1)
        return fits(scene.job.repeat(len(a), axis=0), a, t)

    empty = spread(misfits, zip(scenes, rng.spawn(len(scenes)), strict=True), threads)
    known, present = (sum(map(len, parts)) for parts in (labelled, labelled + real))
    parts = labelled + real + empty
    del labelled, real, empty
    samples = Samples.join(parts)
    replay(samples, last.stages, threads)
    return Cases(samples, count // 5, known, present)

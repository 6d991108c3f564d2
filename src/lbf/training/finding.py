"""Teaching a fitted cascade to start on new images and to judge its fits."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from lbf.formats.dataset import Dataset
from lbf.geometry.boxes import area, bounds
from lbf.parameters.cascade import Cascade, Stage
from lbf.parameters.detector import Detector
from lbf.parameters.view import COARSE_PHASES, View
from lbf.runtime.scanner import Scanner
from lbf.training.config import Config
from lbf.training.data.extras import Extras
from lbf.training.data.objects import gather_objects
from lbf.training.data.scenes import load_scenes
from lbf.training.data.training_set import TrainingSet
from lbf.training.detector.boosting import boost_detector, limit_alarms
from lbf.training.detector.windows import WINDOW
from lbf.training.scoring.examples import Sources, draw_examples
from lbf.training.scoring.judge import ERROR_MODES, train_judge

_STREAM = 1 << 20  # of random numbers: no phase has this number
_LONGEST_SIDE = 28  # of an object in a window, in pixels: the trees reach 30 across
_SMALLEST, _SIZE_MARGIN = 0.02, 0.6  # look down to 0.6 of the smallest fiftieth's size
_DETECTOR_DONE, _GATE_DONE = 0.45, 0.85  # shares of the time


def train_finding(
    cascade: Cascade,
    data: Dataset,
    labelled: TrainingSet,
    extras: Extras,
    detects: bool,
    config: Config,
    seed: int,
    threads: int | None,
    advance: Callable[[float], None],
) -> tuple[View, Detector | None]:
    """The cascade's view, with its judges, and a detector if it `detects`.

    `advance` hears the share that is done.
    """
    rng = np.random.default_rng([seed, _STREAM])
    objects = gather_objects(labelled, extras, cascade, threads)
    sources = Sources(labelled, objects, load_scenes(data, extras, threads))

    def judge(judged: Cascade, trees: int, count: int, modes: int) -> Stage:
        examples = draw_examples(judged, sources, count, config, rng, threads)
        return train_judge(judged, examples, trees, modes, config, rng, threads)

    detector = gate = None
    if detects:
        sizes = np.sqrt(area(bounds(data.points)))
        scale = min(WINDOW.scale, _LONGEST_SIDE / np.ptp(cascade.mean, axis=0).max().item())
        min_size = config.min_size or _SIZE_MARGIN * np.quantile(sizes, _SMALLEST).item()
        detector = boost_detector(
            objects,
            sources.scenes,
            scale,
            max(min_size, scale),
            bool(labelled.layout.mirror),
            config,
            rng,
            threads,
            lambda share: advance(_DETECTOR_DONE * share),
        )
        # The gate learns from more false alarms than a search will let through.
        sources = replace(sources, scanner=Scanner(detector))
        gate = judge(cascade.first_phases(COARSE_PHASES), config.gate_trees, config.gate_samples, 0)
        detector = limit_alarms(detector, sources.scenes, config.proposals, rng, threads)
        sources = replace(sources, scanner=Scanner(detector))
        advance(_GATE_DONE)
    final = judge(cascade, config.judge_trees, config.judge_samples, ERROR_MODES)
    advance(1)
    return View(replace(cascade, judge=final), gate), detector

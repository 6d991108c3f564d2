"""Teaching a fitted cascade to start on new images and to judge its fits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lbf.formats.boxes import BoxedImage
from lbf.formats.dataset import Dataset, by_image
from lbf.geometry.boxes import area, bounds
from lbf.geometry.similarity import box_pose, fit_pose, to_complex, to_points
from lbf.model.cascade import Cascade, Stage
from lbf.model.detector import GATE_PHASES, Detector
from lbf.model.fitter import Fitter, shapes_of
from lbf.training.boosting import limit_alarms, train_detector
from lbf.training.cases import draw_cases
from lbf.training.config import Config
from lbf.training.corpus import Corpus
from lbf.training.crops import cut_crops
from lbf.training.judge import train_judge
from lbf.training.scenes import Scene, load_scenes
from lbf.training.windows import WINDOW, Objects

_NO_BOXES = np.empty((0, 4))


@dataclass(frozen=True)
class Extras:
    """Data without landmarks, for the detector and the judge.

    crops: images with boxes on some objects. scenes: images with boxes on all objects.
    backgrounds: images with none. Given either of the last two, background comes from them alone.
    """

    crops: Sequence[BoxedImage] = ()
    scenes: Sequence[BoxedImage] = ()
    backgrounds: Sequence[Path] = ()

    def __bool__(self) -> bool:
        return bool(self.crops or self.scenes or self.backgrounds)


def train_finder(
    cascade: Cascade,
    data: Dataset,
    corpus: Corpus,
    extras: Extras,
    detects: bool,
    config: Config,
    seed: int,
    threads: int | None,
    advance: Callable[[float], None],
) -> tuple[Cascade, Detector | None]:
    """The cascade with a judge, and a detector if it `detects`. `advance` hears the share done."""
    rng = np.random.default_rng([seed, 1 << 20])
    a, t = fit_pose(corpus.mean, corpus.shapes)
    objects = Objects.in_crops(corpus.crops, a[:, 0], t[:, 0])
    if boxed := [
        (each.source, box) for each in (*extras.crops, *extras.scenes) for box in each.boxes
    ]:
        objects += _boxed_objects(boxed, cascade, threads)
    scenes = _scenes(data, extras, threads)
    mirror = corpus.mirror is not None
    if mirror:
        objects += objects.mirrored()
    detector = None

    def judge(judged: Cascade, trees: int, count: int, modes: int) -> Stage:
        cases = draw_cases(judged, corpus, objects, scenes, detector, count, config, rng, threads)
        return train_judge(judged, cases, trees, modes, config, rng, threads)

    if detects:
        sizes = np.sqrt(area(bounds(data.points)))
        scale = min(WINDOW.scale, 28 / np.ptp(cascade.mean, axis=0).max().item())
        smallest = max(config.min_size or 0.6 * np.quantile(sizes, 0.02).item(), scale)
        detector = train_detector(
            objects, scenes, scale, smallest, mirror, config, rng, threads,
            lambda share: advance(0.45 * share),
        )  # fmt: skip
        # The gate learns from more false alarms than a search will let through.
        gate = judge(cascade.opening(GATE_PHASES), config.gate_trees, config.gate_samples, 0)
        detector = replace(
            limit_alarms(detector, scenes, config.proposals, rng, threads), gate=gate
        )
        advance(0.85)
    cascade = replace(cascade, judge=judge(cascade, config.judge_trees, config.judge_samples, 14))
    advance(1)
    return cascade, detector


def _scenes(data: Dataset, extras: Extras, threads: int | None) -> list[Scene]:
    marked: list[tuple[Path | np.ndarray, np.ndarray]]
    marked = [(each.source, np.concatenate([each.boxes, each.ignored])) for each in extras.scenes]
    marked += [(path, _NO_BOXES) for path in extras.backgrounds]
    if not marked:
        boxes, groups = bounds(data.points), by_image(sample.source for sample in data)
        marked = [
            (data[group[0]].source, boxes[group]) for group in groups[:: len(groups) // 600 + 1]
        ]
    scenes = load_scenes(marked, threads)
    # What surrounds the objects is the likeliest to fool a search, so it counts several times.
    return [
        each for scene in scenes for each in (scene.variants() if len(scene.boxes) else [scene])
    ]


def _boxed_objects(
    boxed: list[tuple[Path, np.ndarray]], cascade: Cascade, threads: int | None
) -> Objects:
    """Objects that have only boxes, posed by the cascade.

    Its fits also show how these boxes usually lie, which poses the objects that it fits badly.
    """
    sources, boxes = [source for source, _ in boxed], np.array([box for _, box in boxed])
    crops = cut_crops(sources, boxes, 1.5 * cascade.phases[-1].patch.scale, 3e8, threads)
    size, middle = box_pose(boxes)
    size, middle = size * crops.zoom, (middle - crops.origin) * crops.zoom
    objects, fitter = Objects.in_crops(crops, size[:, 0], middle[:, 0]), Fitter(cascade)
    fitted = shapes_of(fitter.fit(objects.jobs, size * fitter.start + middle))
    a, t = fit_pose(fitter.mean, (fitted - middle) / size)
    usual_a, usual_t = np.median(abs(a)), to_complex(np.median(to_points(t), axis=0))
    sound = (abs(np.log(abs(a) / usual_a)) < 0.2) & (abs(t - usual_t) < 0.2)
    a, t = np.where(sound, a, usual_a), np.where(sound, t, usual_t)
    return replace(objects, a=(a * size)[:, 0], t=(t * size + middle)[:, 0])

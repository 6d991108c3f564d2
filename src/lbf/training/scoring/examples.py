"""What a judge learns from: good fits, failed ones, and fits of the background."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lbf.cores import parallel_map, slices
from lbf.geometry.similarity import Pose, fit_pose
from lbf.native.images import ImageRefs
from lbf.parameters.cascade import Cascade
from lbf.stepwise.fitter import Fitter
from lbf.training.config import Config
from lbf.training.data.objects import Objects
from lbf.training.data.scenes import Scene
from lbf.training.data.training_set import TrainingSet
from lbf.training.detector.windows import WINDOW, jitter, random_places
from lbf.training.landmarks.samples import (
    Restart,
    Samples,
    Trials,
    draw_samples,
    fit_samples,
    most_samples,
)
from lbf.training.landmarks.stages import replay

# One in so many examples is of each kind. A third to a half of them are background.
_USUAL, _CARELESS, _WILD, _REAL, _BACKGROUND = 5, 6, 10, 5, 5
_REVERSED = 3  # besides, where a search tries an object the wrong way round
# Starts so far off that many fits fail: twice the usual spread, and a wrong size.
_CARELESS_STARTS: dict[str, Any] = {"shift": 0.15, "zoom": 0.14, "roll": 22}
_WILD_STARTS: dict[str, Any] = {"shift": 0.2, "zoom": 0.4}
_OWN, _STRANGER = 0.3, 0.04  # how far an object belongs to the view; between, either fit is fine
_ANY_ROLL = 90  # degrees, for objects any way up: the judge must turn down starts that are not


@dataclass(frozen=True, eq=False)
class Examples:
    """Finished fits of five kinds, in this order. The numbers are the ends of the first four.

    They are of augmented images from usual starts, of the same from bad starts, of real objects
    whose landmarks are not known, of real objects of another view, and of background.
    two_hands: whether the bad starts include the wrong hand, which a judge must then tell apart.
    """

    samples: Samples
    usual: int
    labelled: int
    objects: int
    strangers: int
    two_hands: bool = False


# From a scene to at most so many of its windows that fool the detector.
FalseAlarms = Callable[[Scene, int, np.random.Generator], Pose]


@dataclass(frozen=True, eq=False)
class Sources:
    """Where examples come from. facing: the number of the view that is judged, among `objects`'."""

    labelled: TrainingSet
    objects: Objects
    facing: int
    scenes: Sequence[Scene]
    false_alarms: FalseAlarms | None


def draw_examples(
    cascade: Cascade,
    sources: Sources,
    count: int,
    config: Config,
    rng: np.random.Generator,
    threads: int | None,
) -> Examples:
    """About `count` fits by `cascade`, each with its last patch."""
    earlier, last = cascade.first_phases(-1), cascade.phases[-1]
    count = min(
        count, most_samples(sources.labelled, last.patch, config) // 2
    )  # joining copies them
    fitter, objects, false_alarms = Fitter.of(earlier), sources.objects, sources.false_alarms

    def from_labelled(starts: Config, size: int, restart: Restart | None = None) -> Samples:
        seed = [int(rng.integers(1 << 30))]
        return draw_samples(
            sources.labelled, earlier, last.patch, size, starts, seed, threads, restart=restart
        )

    def from_poses(images: ImageRefs, poses: Pose) -> Samples:
        return fit_samples(fitter, images, poses.to_image(fitter.means[0]), last.patch)

    careless = replace(config, **_CARELESS_STARTS)
    careless = replace(careless, roll=_ANY_ROLL) if config.any_rotation else careless
    parts = [
        from_labelled(config, count // _USUAL),
        from_labelled(careless, count // _CARELESS),
        from_labelled(replace(config, **_WILD_STARTS), count // _WILD),
    ]
    two_hands = sources.labelled.two_hands
    if two_hands or config.any_rotation:
        restart = _wrong_way_round(Fitter.of(cascade), two_hands, config.any_rotation)
        parts.append(from_labelled(config, count // _REVERSED, restart))
    labelled = sum(map(len, parts))

    belonging = objects.facing_shares[:, sources.facing]
    foreign = objects.exact & (belonging < _STRANGER) & (not two_hands)  # those are drawn above
    own, strangers = (
        np.sort(np.resize(rng.permutation(np.flatnonzero(among)), count // _REAL * among.any()))
        for among in (belonging > _OWN, foreign)
    )
    chosen = np.concatenate([own, strangers])
    images, poses = objects.images[chosen], jitter(objects.poses[chosen], WINDOW.scale, rng)
    batches = slices(len(chosen), 512)
    parts += parallel_map(lambda batch: from_poses(images[batch], poses[batch]), batches, threads)

    per_pixel = count / _BACKGROUND / sum(scene.pixels.size for scene in sources.scenes)

    def from_scene(task: tuple[Scene, np.random.Generator]) -> Samples:
        scene, local = task
        most = int(per_pixel * scene.pixels.size + local.random())
        places = [random_places(scene, most // 4 if false_alarms else most, local)]
        places += [false_alarms(scene, 2 * most, local)] if false_alarms else []
        return from_poses(scene.image, Pose.concatenate(places))

    tasks = zip(sources.scenes, rng.spawn(len(sources.scenes)), strict=True)
    parts += parallel_map(from_scene, tasks, threads)
    samples = Samples.join(parts)
    replay(samples, last.stages, threads)
    ends = count // _USUAL, labelled, labelled + len(own), labelled + len(chosen)
    return Examples(samples, *ends, two_hands)


def _wrong_way_round(fitter: Fitter, two_hands: bool, any_rotation: bool) -> Restart:
    """Starts of the wrong hand or head to tail, which a search pits against the right one.

    They keep their labels, so one that fits well in spite of that counts as good.
    """
    mean = fitter.means[0]

    def restart(trials: Trials, rng: np.random.Generator) -> Trials:
        images, starts, truth = trials
        count, poses = len(starts), fit_pose(mean, starts)
        flipped = rng.random(count) < two_hands * (2 / 3 if any_rotation else 1)
        last = images.widths - 1
        both = ImageRefs.concatenate([images, images.mirrored()])
        images = both[np.arange(count) + count * flipped]
        truth = np.where(flipped[:, None], last[:, None] - truth.conj(), truth)
        axes = np.where(flipped, poses.axis.conj(), poses.axis)
        origins = np.where(flipped, last - poses.origin.conj(), poses.origin)
        if any_rotation:  # the other hand can look right at any roll
            axes = axes * np.where(flipped, np.exp(2j * np.pi * rng.random(count)), -1)
        starts = Pose(axes, origins).to_image(mean)
        # A search fits again from where a fit has ended, and so settles where it looks most right.
        settled = fitter.poses(fitter.fit(images, starts)).to_image(mean)
        return Trials(images, np.where(rng.random((count, 1)) < 0.5, settled, starts), truth)

    return restart

"""The detector's training windows: objects, random background, and the background that fools it."""

from dataclasses import dataclass

import numpy as np

from lbf.cores import slices, spread
from lbf.geometry.similarity import box_pose
from lbf.kernels.pixels import ACROSS, ADDRESS, WIDTH
from lbf.model.cascade import Patch
from lbf.model.detector import LEVEL_STEP, TAPS, Detector, strongest
from lbf.model.jobs import fill_job, new_jobs
from lbf.model.patches import cut
from lbf.training.crops import Crops
from lbf.training.reshaping import normal_points
from lbf.training.scenes import Scene

WINDOW = Patch(48, 48, 20, TAPS)  # wider than the trees' reach, for the channels' sake
CENTRE = complex(WINDOW.width, WINDOW.height) / 2
ROLL = np.radians(35)


def cut_windows(jobs: np.ndarray, a: np.ndarray, t: np.ndarray, scale: float) -> np.ndarray:
    """Windows (N, 48, 48) on objects with the poses a and t, each (N,), `scale` pixels in size."""
    pixel = a[:, None] / scale
    return cut(jobs, pixel, t[:, None] - pixel * CENTRE, WINDOW)


@dataclass(frozen=True, eq=False)
class Objects:
    """Objects at the poses a and t, each (N,), in the images `jobs`, which `owners` keep alive."""

    jobs: np.ndarray
    a: np.ndarray
    t: np.ndarray
    owners: tuple[Crops, ...]

    @classmethod
    def in_crops(cls, crops: Crops, a: np.ndarray, t: np.ndarray) -> "Objects":
        jobs = new_jobs(len(a))
        for i in range(len(jobs)):
            fill_job(jobs, i, crops[i])
        return cls(jobs, a, t, (crops,))

    def mirrored(self) -> "Objects":
        jobs = self.jobs.copy()
        jobs[:, ADDRESS] += (jobs[:, WIDTH] - 1) * jobs[:, ACROSS]
        jobs[:, ACROSS] *= -1
        return Objects(jobs, self.a.conj(), jobs[:, WIDTH] - 1 - self.t.conj(), self.owners)

    def __add__(self, other: "Objects") -> "Objects":
        pairs = (self.jobs, other.jobs), (self.a, other.a), (self.t, other.t)
        jobs, a, t = map(np.concatenate, pairs)
        return Objects(jobs, a, t, self.owners + other.owners)


def jitter(
    a: np.ndarray, t: np.ndarray, scale: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Poses as far from (a, t) as a search's nearest window can be."""
    count = len(a)
    turn = np.where(
        rng.random(count) < 0.6, rng.uniform(-ROLL, ROLL, count), rng.normal(0, 0.12, count)
    )
    zoom = LEVEL_STEP ** rng.uniform(-0.55, 0.55, count)
    return a * zoom * np.exp(1j * turn), t + a / scale * 0.6 * normal_points(rng, count)[:, 0]


def object_windows(
    objects: Objects,
    among: np.ndarray,
    count: int,
    scale: float,
    rng: np.random.Generator,
    threads: int | None,
) -> np.ndarray:
    """`count` windows on the objects that the mask `among` selects."""
    chosen = np.sort(np.resize(rng.permutation(np.flatnonzero(among)), count))
    jobs, (a, t) = objects.jobs[chosen], jitter(objects.a[chosen], objects.t[chosen], scale, rng)
    parts = spread(
        lambda part: cut_windows(jobs[part], a[part], t[part], scale), slices(count, 2048), threads
    )
    return np.concatenate(parts)


def random_places(
    scene: Scene, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Up to `count` background poses, with sizes as often as a search meets them."""
    height, width = scene.image.shape
    sizes = np.minimum(
        24 / np.sqrt(rng.uniform(1e-4, 1, count)) * rng.choice([1, 3], count), min(height, width)
    )
    a, t = sizes.astype(complex), rng.random(count) * width + 1j * rng.random(count) * height
    kept = scene.is_background(a, t)
    return a[kept], t[kept]


def false_alarms(
    scene: Scene, detector: Detector, most: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Poses and sums of the background windows that `detector` likes best, in a random search."""
    smallest = (
        max(1.8 * detector.scale, np.sqrt(scene.image.size) / 20) * LEVEL_STEP ** rng.random()
    )
    if len(scene.boxes):
        smallest = min(smallest, max(box_pose(scene.boxes)[0].min(), 1.8 * detector.scale))
    a, t, sums = detector.hits(scene.job[0], detector.tiles(scene.image.shape, smallest))
    best = np.argsort(-sums, kind="stable")[: 20 * most]
    best = best[scene.is_background(a[best], t[best])]
    best = best[strongest(a[best], t[best], sums[best])][:most]
    return a[best], t[best], sums[best]

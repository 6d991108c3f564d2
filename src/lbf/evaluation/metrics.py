"""A model's errors on labelled samples."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from lbf.cached import cached_property
from lbf.cores import parallel_map
from lbf.errors import InputError
from lbf.formats.dataset import Dataset, Sample, by_image
from lbf.formats.images import read_grey
from lbf.formats.splits import one_split
from lbf.geometry.boxes import bounds, iou
from lbf.geometry.layout import Layout
from lbf.geometry.similarity import fit_pose, to_complex
from lbf.model.model import Model

MATCH = 0.3  # the overlap from which a found shape counts as the labelled one
BOUNDS = "the data set's, which are just its points' bounds"  # a value of `Evaluation.boxes`


def normalising_lengths(layout: Layout, mean: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The length (N,) that errors on complex shapes (N, L) are divided by.

    It is the inter-pupil distance or, without eyes, the size of the `mean` shape fitted to the
    truth. Neither depends on how the object is turned, and both bear missing points.
    """
    poses = fit_pose(mean, truth)
    if not layout.eyes:
        return poses.size
    filled = np.where(np.isnan(truth), poses.to_image(mean), truth)
    left, right = (filled[:, list(eye)].mean(axis=1) for eye in layout.eyes)
    return abs(left - right)


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """Predictions (N, L, 2) for `samples`, NaN for an object that was not found.

    Errors are in percent of the `normalisation`, and leave out missing points. An object that was
    not found is a failure and adds nothing to the AUC, but is in neither the mean nor the median.
    boxes: where the fits' boxes came from. mean_shape: (L, 2).
    """

    samples: Dataset
    layout: Layout
    predicted: np.ndarray
    boxes: str
    mean_shape: np.ndarray
    threshold: float = 10.0  # for the AUC and the failure rate

    @property
    def normalisation(self) -> str:
        return "inter-pupil distance" if self.layout.eyes else "object size"

    @cached_property
    def point_pixels(self) -> np.ndarray:
        """(N, L) each point's error in pixels."""
        return abs(to_complex(self.predicted - self.samples.points))

    @cached_property
    def point_errors(self) -> np.ndarray:
        """(N, L)"""
        truth, mean = to_complex(self.samples.points), to_complex(self.mean_shape)
        return 100 * self.point_pixels / normalising_lengths(self.layout, mean, truth)[:, None]

    @cached_property
    def errors(self) -> np.ndarray:
        """(N,) each sample's mean error."""
        return _mean(self.point_errors)

    @property
    def missed(self) -> int:
        return int(np.isnan(self.errors).sum())

    @property
    def mean(self) -> float:
        return float(_mean(self.errors))

    @property
    def median(self) -> float:
        return float(np.nanmedian(self.errors)) if self.missed < len(self.errors) else np.nan

    @property
    def mean_pixels(self) -> float:
        return float(_mean(_mean(self.point_pixels)))

    @property
    def auc(self) -> float:
        """The area under the cumulative error curve up to `threshold`, from 0 to 1."""
        return float(np.fmax(1 - self.errors / self.threshold, 0).mean())

    @property
    def failure_rate(self) -> float:
        """The share of samples with an error over `threshold`, from 0 to 1."""
        return float(1 - (self.errors <= self.threshold).mean())

    def __repr__(self) -> str:
        return (
            f"Evaluation({len(self.samples)} samples, mean {self.mean:.2f}% of the"
            f" {self.normalisation}, {self.missed} not found, boxes: {self.boxes})"
        )


def evaluate(model: Model, data: Iterable[Sample], *, find: bool = False) -> Evaluation:
    """Fit each sample from its box. Without one, or with `find`, `model.find` must find it.

    No box is ever made from a sample's own points, since that would give away the answer.
    """
    samples = one_split(Dataset(data, model.layout), "val", "test")
    if not samples:
        raise InputError("there are no samples to evaluate")
    extents = np.diff(bounds(samples.points).reshape(-1, 2, 2), axis=1)
    for index in np.flatnonzero(~(extents > 0).any(axis=(1, 2))).tolist():
        raise InputError(f"{samples[index].describe(index)}: it needs two labelled points, apart")
    boxed = [sample.box is not None and not find for sample in samples]
    predicted = np.full(samples.points.shape, np.nan, np.float32)

    def fit(indices: list[int]) -> None:
        image = read_grey(samples[indices[0]].source)
        found = [] if all(boxed[i] for i in indices) else model.find(image)
        for i in indices:
            if boxed[i]:
                try:
                    predicted[i] = model.align(image, samples[i].box).points
                except InputError as error:
                    raise InputError(f"{samples[i].describe(i)}: {error}") from None
            elif found:
                labelled = ~np.isnan(samples.points[i, :, 0])
                places = bounds(np.array([shape.points[labelled] for shape in found]))
                overlaps = iou(bounds(samples.points[i : i + 1]), places)[0]
                if overlaps.max() > MATCH or not model.detector:
                    predicted[i] = found[overlaps.argmax()].points

    parallel_map(fit, by_image([sample.source for sample in samples]))
    sources = {
        True: BOUNDS if _boxes_are_bounds(samples) else "the data set's",
        False: "the model's detector" if model.detector else "the whole image",
    }
    boxes = " and ".join(text for kind, text in sources.items() if kind in boxed)
    return Evaluation(samples, model.layout, predicted, boxes, model.views[0].cascade.mean)


def _boxes_are_bounds(samples: Dataset) -> bool:
    """Whether most boxes were made from the points, and so give away part of the answer."""
    slack = 1.5  # pixels: tools round a box, and may count its far edges in
    gaps = [abs(bounds(sample.points) - sample.box).max() for sample in samples if sample.box]
    return bool(gaps and np.median(gaps) <= slack)


def combine(parts: Sequence[Evaluation]) -> Evaluation:
    """One model's evaluations on several data sets, as one."""
    samples = Dataset((sample for part in parts for sample in part.samples), parts[0].layout)
    predicted = np.concatenate([part.predicted for part in parts])
    boxes = " and ".join(
        dict.fromkeys(text for part in parts for text in part.boxes.split(" and "))
    )
    return Evaluation(samples, parts[0].layout, predicted, boxes, parts[0].mean_shape)


def _mean(values: np.ndarray) -> np.ndarray:
    """The mean over the last axis, without NaN; NaN where there is nothing else."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=-1, dtype=float) / (~np.isnan(values)).sum(axis=-1)

"""A model's errors on labelled samples."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from lbf.cached import cached_property
from lbf.cores import parallel_map
from lbf.errors import InputError
from lbf.evaluation import statistics
from lbf.evaluation.scale import Scale
from lbf.evaluation.statistics import LandmarkFigures
from lbf.formats.dataset import Dataset, Sample, by_image
from lbf.formats.images import read_grey
from lbf.formats.splits import one_split
from lbf.formats.visibility import unseen
from lbf.geometry.boxes import bounds, iou
from lbf.geometry.depth import fit_cameras
from lbf.geometry.layout import Layout
from lbf.geometry.similarity import fit_pose, to_complex
from lbf.model.model import Model
from lbf.model.shape import Shape

MATCH = 0.3  # the overlap from which a found shape counts as the labelled one
BOUNDS = "the data set's, which are just its points' bounds"  # a value of `Evaluation.boxes`
# The share of their frontal distance under which the eyes no longer measure a face: a turn of 60
# degrees. No face of 300-W is under 0.58, so its published measure holds.
_LEAST_EYE_SHARE = 0.5
_LEAST_POINTS = 6  # from which a turn in depth can be told


def normalising_lengths(layout: Layout, mean: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The length (N,) that errors on complex shapes (N, L) are divided by.

    It is the inter-pupil distance or, without eyes, the size of the `mean` shape fitted to the
    truth, in either hand. A face that lacks a point of an eye, or is turned far, gets the distance
    that a face of its size has from the front.
    """
    if not (eyes := layout.eyes):
        return np.maximum(*(fit_pose(hand, truth).size for hand in (mean, mean.conj())))

    def between_eyes(shapes: np.ndarray) -> np.ndarray:
        left, right = (shapes[..., list(eye)].mean(axis=-1) for eye in eyes)
        return abs(left - right)

    front = to_complex(np.array(layout.mean_3d)) if layout.mean_3d else mean
    sizes = fit_pose(front, truth).size  # too small for a turned face, which only depth can tell
    if layout.mean_3d:
        settled = (~np.isnan(truth)).sum(axis=1) >= _LEAST_POINTS
        sizes[settled] = fit_cameras(layout, truth[settled]).scales
    frontal, measured = sizes * between_eyes(front), between_eyes(truth)
    return np.where(measured >= _LEAST_EYE_SHARE * frontal, measured, frontal)


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """Predictions (N, L, 2) for `samples`, NaN for an object that was not found.

    Errors are in percent of the `normalisation`, and leave out missing points. An object that was
    not found is a failure and adds nothing to the AUC, but is in neither the mean nor the median.
    visible: (N, L), the predicted chance that each point can be seen.
    boxes: where the fits' boxes came from. mean_shape: (L, 2).
    """

    samples: Dataset
    layout: Layout
    predicted: np.ndarray
    visible: np.ndarray
    boxes: str
    mean_shape: np.ndarray
    threshold: float = 10.0  # for the AUC and the failure rate
    scale: Scale = field(default_factory=Scale)

    @property
    def normalisation(self) -> str:
        return "inter-pupil distance" if self.layout.eyes else "object size"

    @cached_property
    def point_pixels(self) -> np.ndarray:
        """(N, L) each point's error in pixels."""
        return abs(to_complex(self.predicted - self.samples.points))

    @cached_property
    def offsets_mm(self) -> np.ndarray:
        """(N, L, 2) from each label to its prediction. NaN for a sample without a scale."""
        sizes = np.array([self.scale.of(sample) for sample in self.samples])
        return (self.predicted - self.samples.points) * sizes[:, None]

    @cached_property
    def point_mm(self) -> np.ndarray:
        """(N, L) each point's error in millimetres."""
        return abs(to_complex(self.offsets_mm))

    @cached_property
    def point_errors(self) -> np.ndarray:
        """(N, L)"""
        truth, mean = to_complex(self.samples.points), to_complex(self.mean_shape)
        lengths = normalising_lengths(self.layout, mean, truth)
        return 100 * self.point_pixels / np.where(lengths > 0, lengths, np.nan)[:, None]

    @cached_property
    def errors(self) -> np.ndarray:
        """(N,) each sample's mean error."""
        return statistics.mean(self.point_errors)

    @cached_property
    def landmarks(self) -> list[LandmarkFigures]:
        offsets = self.predicted - self.samples.points
        return [
            LandmarkFigures.of(name, self.point_errors[:, i], offsets[:, i], self.offsets_mm[:, i])
            for i, name in enumerate(self.layout.names)
        ]

    @property
    def missed(self) -> int:
        return int(np.isnan(self.point_pixels).all(axis=1).sum())

    @property
    def mean(self) -> float:
        return float(statistics.mean(self.errors))

    @property
    def median(self) -> float:
        return float(np.nanmedian(self.errors)) if np.isfinite(self.errors).any() else np.nan

    @property
    def mean_pixels(self) -> float:
        return float(statistics.mean(statistics.mean(self.point_pixels)))

    @property
    def mean_mm(self) -> float:
        """Over the `samples_in_mm` samples that have a scale and were found."""
        return float(statistics.mean(statistics.mean(self.point_mm)))

    @property
    def samples_in_mm(self) -> int:
        return int(np.isfinite(self.point_mm).any(axis=1).sum())

    @property
    def sd(self) -> float:
        """The standard deviation of the samples' errors."""
        return float(statistics.sd(self.errors))

    @property
    def sd_pixels(self) -> float:
        return float(statistics.sd(statistics.mean(self.point_pixels)))

    @property
    def sd_mm(self) -> float:
        return float(statistics.sd(statistics.mean(self.point_mm)))

    @property
    def auc(self) -> float:
        """The area under the cumulative error curve up to `threshold`, from 0 to 1."""
        return float(np.fmax(1 - self.errors / self.threshold, 0).mean())

    @property
    def failure_rate(self) -> float:
        """The share of samples with an error over `threshold`, from 0 to 1."""
        return float(1 - (self.errors <= self.threshold).mean())

    @property
    def mean_seen(self) -> float:
        """The mean error of all points that the data mark as seen, or NaN if there are none."""
        marks = self.samples.visible
        return float(statistics.mean(self.point_errors[~np.isnan(marks) & ~unseen(marks)]))

    @property
    def mean_covered(self) -> float:
        """The same for the points that they mark as covered."""
        return float(statistics.mean(self.point_errors[unseen(self.samples.visible)]))

    @property
    def visible_auc(self) -> float:
        """The area under the ROC curve of `visible`, or NaN if the data do not say what is seen.

        It is the chance that a point marked as seen gets a higher value than one marked as unseen.
        """
        told = ~np.isnan(self.samples.visible + self.visible)
        chances, is_unseen = self.visible[told], unseen(self.samples.visible[told])
        of_seen, of_unseen = chances[~is_unseen], np.sort(chances[is_unseen])
        if not (of_seen.size and of_unseen.size):
            return np.nan
        below, up_to = (of_unseen.searchsorted(of_seen, side).mean() for side in ("left", "right"))
        return float((below + up_to) / 2 / of_unseen.size)  # a tie counts half

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}({len(self.samples)} samples, mean {self.mean:.2f}% of the"
            f" {self.normalisation}, {self.missed} not found, boxes: {self.boxes})"
        )


def evaluate(
    model: Model,
    data: Iterable[Sample],
    *,
    find: bool = False,
    mm_per_pixel: float | None = None,
    scale_unit: str | None = None,
) -> Evaluation:
    """Fit each sample from its box. Without one, or with `find`, `model.find` must find it.

    No box is ever made from a sample's own points, since that would give away the answer.
    mm_per_pixel: the size of every image's pixels, for errors in millimetres. DICOM states its own.
    scale_unit: in place of that, the unit of a TPS file's SCALE: "um", "mm", "cm", "m" or "in".
    """
    scale = Scale(mm_per_pixel, scale_unit)
    samples = one_split(Dataset(data, model.layout), "val", "test")
    if not samples:
        raise InputError("there are no samples to evaluate")
    extents = np.diff(bounds(samples.points).reshape(-1, 2, 2), axis=1)
    for index in np.flatnonzero(~(extents > 0).any(axis=(1, 2))).tolist():
        raise InputError(f"{samples[index].describe(index)}: it needs two labelled points, apart")
    boxed = [sample.box is not None and not find for sample in samples]
    predicted = np.full(samples.points.shape, np.nan, np.float32)
    visible = np.full(samples.points.shape[:2], np.nan, np.float32)
    least = MATCH if model.detector else -np.inf  # a fit from the whole image is always the answer

    def fit(indices: list[int]) -> None:
        image = read_grey(samples[indices[0]].source)
        found = [] if all(boxed[i] for i in indices) else model.find(image)
        for i in indices:
            sample = samples[i]
            try:
                shape = model.align(image, sample.box) if boxed[i] else _match(sample, found, least)
            except InputError as error:
                raise InputError(f"{sample.describe(i)}: {error}") from None
            if shape:
                predicted[i], visible[i] = shape.points, shape.visible

    parallel_map(fit, by_image([sample.source for sample in samples]))
    sources = {
        True: BOUNDS if _boxes_are_bounds(samples) else "the data set's",
        False: "the model's detector" if model.detector else "the whole image",
    }
    boxes = " and ".join(text for kind, text in sources.items() if kind in boxed)
    mean_shape = (model.transfer or model.views[0]).cascade.mean
    return Evaluation(samples, model.layout, predicted, visible, boxes, mean_shape, scale=scale)


def _match(sample: Sample, found: list[Shape], least: float) -> Shape | None:
    """The shape that overlaps the sample most, if by over `least`. Only labelled points count."""
    if not found:
        return None
    labelled = ~np.isnan(sample.points[:, 0])
    places = bounds(np.array([shape.points[labelled] for shape in found]))
    overlaps = iou(bounds(sample.points[None]), places)[0]
    return found[overlaps.argmax()] if overlaps.max() > least else None


def _boxes_are_bounds(samples: Dataset) -> bool:
    """Whether most boxes were made from the points, and so give away part of the answer."""
    slack = 1.5  # pixels: tools round a box, and may count its far edges in
    gaps = [abs(bounds(sample.points) - sample.box).max() for sample in samples if sample.box]
    return bool(gaps and np.median(gaps) <= slack)


def combine(parts: Sequence[Evaluation]) -> Evaluation:
    """Evaluations of the same landmarks on several data sets, as one."""
    samples = Dataset((sample for part in parts for sample in part.samples), parts[0].layout)
    predicted = np.concatenate([part.predicted for part in parts])
    visible = np.concatenate([part.visible for part in parts])
    boxes = " and ".join(
        dict.fromkeys(text for part in parts for text in part.boxes.split(" and "))
    )
    return replace(parts[0], samples=samples, predicted=predicted, visible=visible, boxes=boxes)

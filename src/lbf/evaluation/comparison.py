"""Two sets of labels for the same images, as from two raters."""

import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np

from lbf.errors import InputError
from lbf.evaluation import statistics
from lbf.evaluation.metrics import MATCH, Evaluation
from lbf.evaluation.scale import Scale
from lbf.formats.dataset import Dataset, Sample, by_image
from lbf.formats.embedded import shows_the_same
from lbf.formats.identity import fingerprint_of
from lbf.geometry.boxes import area, iou
from lbf.geometry.hands import as_one_hand, find_mirrored
from lbf.geometry.known_layouts import recognise
from lbf.geometry.similarity import mean_shape, object_boxes, to_complex, to_points

Source = Path | np.ndarray


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparison(Evaluation):
    """The objects that both sets have: `samples` are the first's, and `predicted` the second's.

    So an error is a distance between the raters, and a bias is the second minus the first.
    only_first, only_second: the objects that the other set lacks.
    """

    only_first: tuple[Sample, ...]
    only_second: tuple[Sample, ...]

    @property
    def lone_points(self) -> int:
        """How many points of the shared objects just one of the sets has."""
        return int((np.isnan(self.predicted) != np.isnan(self.samples.points))[..., 0].sum())

    def __repr__(self) -> str:
        return (
            f"Comparison({len(self.samples)} objects, mean distance {self.mean_pixels:.2f} pixels,"
            f" {len(self.only_first)} only in the first, {len(self.only_second)} in the second)"
        )


def compare(
    first: Iterable[Sample],
    second: Iterable[Sample],
    *,
    mm_per_pixel: float | None = None,
    scale_unit: str | None = None,
) -> Comparison:
    """Match two sets by image, object and landmark, and measure how far their points differ.

    mm_per_pixel, scale_unit: as for `evaluate`.
    """
    scale, own = Scale(mm_per_pixel, scale_unit), Dataset(first)
    other = Dataset(second, own.layout)
    pairs = sorted(
        (rows[i], columns[j])
        for rows, columns in _match_images(own, other)
        for i, j in _match_objects(own.points[rows], other.points[columns])
    )
    if not pairs:
        raise InputError(
            "the two sets share no object. Are they of the same images, and does y count the same"
            " way in both?"
        )
    samples = Dataset(
        (replace(own[i], extra={**other[j].extra, **own[i].extra}) for i, j in pairs), own.layout
    )
    rows, columns = map(list, zip(*pairs, strict=True))
    mean = _mean_shape(to_complex(samples.points.astype(float)))
    known = recognise(mean) if mean.any() else None
    return Comparison(
        samples,
        replace(known, names=own.layout.names) if known else own.layout,
        other.points[columns],
        other.visible[columns],
        "none",
        to_points(mean),
        scale=scale,
        only_first=_without(own, set(rows)),
        only_second=_without(other, set(columns)),
    )


def _without(data: Dataset, indices: set[int]) -> tuple[Sample, ...]:
    return tuple(sample for index, sample in enumerate(data) if index not in indices)


def _mean_shape(shapes: np.ndarray) -> np.ndarray:
    """The mean of the shapes that have an extent. A landmark that they all lack lies at 0."""
    shapes = shapes[area(object_boxes(shapes)) > 0]
    mean, present = np.zeros(shapes.shape[1], complex), ~np.isnan(shapes).all(axis=0)
    if present.any():
        shapes = shapes[:, present]
        mean[present] = np.nan_to_num(mean_shape(as_one_hand(shapes, find_mirrored(shapes))))
    return mean


def _match_images(first: Dataset, second: Dataset) -> Iterator[tuple[list[int], list[int]]]:
    """For each image that both sets have, the indices of its samples in either.

    Images are the same if they are one file, else if they have the same pixels, else if they have
    one name and nothing shows that they differ.
    """
    sets = first, second
    left = [by_image(sample.source for sample in data) for data in sets]  # not matched yet
    of_file = cache(fingerprint_of)

    def pixels(source: Source) -> Hashable:
        return of_file(source) if isinstance(source, Path) else fingerprint_of(source)

    def pixels_and_name(source: Source) -> Hashable:
        """For an image that a set has twice, to be labelled twice."""
        return pixels(source) and _name(source) and (pixels(source), _name(source))

    keys: list[Callable[[Source], Hashable]] = [_file, pixels_and_name, pixels, _name]
    for key in keys:
        found: dict[Hashable, tuple[list[list[int]], ...]] = defaultdict(lambda: ([], []))
        for side, data in enumerate(sets) if all(left) else ():
            for group in left[side]:
                found[key(data[group[0]].source)][side].append(group)
            left[side] = []
        for value, sides in found.items():
            sources = [d[group[0]].source for d, s in zip(sets, sides, strict=True) for group in s]
            is_doubtful = key is _name and (len(sources) > 2 or _differ(sources))
            if value is None or not all(sides) or is_doubtful:
                left = [before + groups for before, groups in zip(left, sides, strict=True)]
            else:
                rows, columns = ([i for group in side for i in group] for side in sides)
                yield rows, columns


def _file(source: Source) -> Hashable:
    return os.path.realpath(source) if isinstance(source, Path) else id(source)


def _name(source: Source) -> Hashable:
    return source.stem.casefold() if isinstance(source, Path) else None


def _differ(sources: list[Source]) -> bool:
    files = [source for source in sources if isinstance(source, Path) and source.is_file()]
    return not all(shows_the_same(*pair) for pair in pairwise(files))


def _match_objects(first: np.ndarray, second: np.ndarray) -> Iterator[tuple[int, int]]:
    """Pairs among one image's shapes (N, L, 2) and (M, L, 2), the nearest first.

    Where each set has one object, any overlap will do, so that gross disagreement is measured too.
    """
    ones, others = to_complex(first), to_complex(second)
    distances = np.array([statistics.mean(abs(others - shape)) for shape in ones])
    least = 0 if distances.size == 1 else MATCH
    rows, columns = set(), set()
    for flat in np.argsort(distances, axis=None, kind="stable").tolist():
        row, column = divmod(flat, len(others))
        if row in rows or column in columns or np.isnan(distances[row, column]):
            continue
        pair = np.array([ones[row], others[column]])
        boxes = object_boxes(pair[:, ~np.isnan(pair).any(axis=0)])  # of the points that both have
        if iou(boxes[:1], boxes[1:]).item() > least or not area(boxes).all():
            rows.add(row)
            columns.add(column)
            yield row, column

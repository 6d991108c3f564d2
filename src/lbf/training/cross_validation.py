"""Errors on all of a data set, each sample fitted by a model that has not seen its image."""

import logging
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from lbf.cores import parallel_map
from lbf.errors import InputError
from lbf.evaluation import statistics
from lbf.evaluation.metrics import Evaluation, combine, evaluate
from lbf.evaluation.scale import Scale
from lbf.formats.dataset import Dataset, Sample, by_image
from lbf.formats.identity import fingerprint_of
from lbf.training.data.checks import checked
from lbf.training.train import train

log = logging.getLogger("lbf")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CrossValidation(Evaluation):
    """The evaluation of all samples, in their order. folds: (N,) each one's fold, from 0."""

    folds: np.ndarray

    @property
    def fold_means(self) -> np.ndarray:
        """(K,) each fold's mean error."""
        folds = np.unique(self.folds)
        return np.array([statistics.mean(self.errors[self.folds == fold]) for fold in folds])

    @property
    def fold_sd(self) -> float:
        """The standard deviation of those means."""
        return float(statistics.sd(self.fold_means))

    def predictions(self) -> list[Sample]:
        """The predicted shapes, to write. Their `extra` is the sample's, with its "fold" from 1."""
        # Curves that are kept as text are the labeller's, not the model's.
        extras = ({k: v for k, v in s.extra.items() if k != "curves"} for s in self.samples)
        rows = zip(self.samples, self.predicted, extras, self.folds.tolist(), strict=True)
        return [
            Sample(sample.source, points, None, self.layout, extra=extra | {"fold": fold + 1})
            for sample, points, extra, fold in rows
        ]


def cross_validate(
    data: Iterable[Sample],
    folds: int = 5,
    *,
    group: str | Callable[[Sample], Hashable] | None = None,
    find: bool = False,
    mm_per_pixel: float | None = None,
    scale_unit: str | None = None,
    seed: int = 0,
    progress: Callable[[float], None] | None = None,
    **options: Any,
) -> CrossValidation:
    """Train `folds` models, each without a part of the images, and evaluate it on that part.

    group: a key of the samples' `extra`, or a function of a sample. Samples with the same value,
    such as those of one patient, share a fold.
    find, mm_per_pixel, scale_unit: as for `evaluate`.
    seed: for the folds and the training. progress: called with the share of the work that is done.
    options: for `train`, such as `preset` or `base`. A base must not have learned from `data`.
    """
    scale = Scale(mm_per_pixel, scale_unit)
    if "checkpoint" in options:
        raise InputError("cross-validation trains several models, so it takes no checkpoint")
    if folds < 2 or seed < 0:
        raise InputError("cross-validation needs 2 folds or more, and a seed that is not negative")
    given = data if isinstance(data, Dataset) else Dataset(data)
    groups = _groups(given, group, options.get("threads"))
    if len(groups) < folds:
        kind = "groups" if group else "different images"
        raise InputError(f"{folds} folds need as many {kind}, and there are {len(groups)}")
    # All that can stop a later fold is refused before the first one trains.
    samples = checked(
        Dataset(map(_without_split, given), given.layout), options.get("trust_y", False)
    )
    for sample in samples:
        scale.of(sample)
    places = _deal(groups, folds, seed)
    _check_folds(samples, places)
    parts: list[Evaluation] = []

    def report(done: float) -> None:
        if progress:
            progress((len(parts) + done) / folds)

    for fold in range(folds):
        log.info("Fold %d of %d.", fold + 1, folds)
        learned = Dataset(compress(samples, places != fold), samples.layout)
        model = train(learned, seed=seed, progress=report, **options)
        parts.append(evaluate(model, compress(samples, places == fold), find=find))
    whole = combine(parts)
    order = np.argsort(np.argsort(places, kind="stable"))  # from the folds' order to the data's
    return CrossValidation(
        Dataset((whole.samples[index] for index in order.tolist()), whole.layout),
        whole.layout,
        whole.predicted[order],
        whole.visible[order],
        whole.boxes,
        whole.mean_shape,
        scale=scale,
        folds=places,
    )


def _without_split(sample: Sample) -> Sample:
    """The folds take the place of a set's own splits."""
    return replace(sample, extra={k: v for k, v in sample.extra.items() if k != "split"})


def _groups(
    data: Dataset, group: str | Callable[[Sample], Hashable] | None, threads: int | None
) -> list[list[int]]:
    """The samples that must stay together: those of an image, of its copies, and of a `group`."""
    leaders = list(range(len(data)))
    firsts: dict[Hashable, int] = {}

    def leader(index: int) -> int:
        while leaders[index] != index:
            leaders[index] = leaders[leaders[index]]
            index = leaders[index]
        return index

    def join(index: int, key: Hashable) -> None:
        leaders[leader(index)] = leader(firsts.setdefault(key, index))

    for index, sample in enumerate(data) if group else ():
        value = group(sample) if callable(group) else sample.extra.get(str(group))
        value = (
            sample.extra.get(group.lower()) if value is None and isinstance(group, str) else value
        )
        if value is None or value == "":
            has = ", ".join(sample.extra) or "nothing beside its points"
            raise InputError(f"{sample.describe(index)}: nothing to group it by; it has {has}")
        join(index, ("group", value))
    images = by_image(sample.source for sample in data)
    prints = parallel_map(lambda indices: fingerprint_of(data[indices[0]].source), images, threads)
    for indices, pixels in zip(images, prints, strict=True):
        for index in indices:
            join(index, ("image", pixels or indices[0]))
    members: dict[int, list[int]] = {}
    for index in range(len(data)):
        members.setdefault(leader(index), []).append(index)
    return list(members.values())


def _deal(groups: list[list[int]], folds: int, seed: int) -> np.ndarray:
    """Each sample's fold. Groups go, the largest first, to the fold that has the fewest samples."""
    shuffled = [groups[index] for index in np.random.default_rng(seed).permutation(len(groups))]
    places, sizes = np.empty(sum(map(len, groups)), int), np.zeros(folds, int)
    for members in sorted(shuffled, key=len, reverse=True):
        places[members] = fold = sizes.argmin()
        sizes[fold] += len(members)
    return places


def _check_folds(samples: Dataset, places: np.ndarray) -> None:
    for name, is_known in zip(
        samples.layout.names, ~np.isnan(samples.points[..., 0]).T, strict=True
    ):
        if len(set(places[is_known].tolist())) < 2:
            raise InputError(
                f"all samples with the landmark {name!r} lie in one fold, so that fold's model"
                " cannot learn it; label it in more images"
            )

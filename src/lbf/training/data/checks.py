"""Refusing data that cannot give a right model, and naming what is merely odd."""

import json
import logging
from collections.abc import Iterable

import numpy as np

from lbf.errors import InputError
from lbf.evaluation.inspection import inspect_dataset
from lbf.formats.dataset import Dataset, Sample
from lbf.formats.splits import one_split
from lbf.geometry.layout import Layout
from lbf.geometry.similarity import box_pose, fit_pose, mean_shape, to_complex
from lbf.parameters.cascade import MAX_POINTS

log = logging.getLogger("lbf")
MIN_SAMPLES = 3
# The mean shape, fitted to a shape that is nothing like it, shrinks. Below this share of the
# shape's own size, patches would no longer cover the object.
_LEAST_LIKENESS = 0.4
_CLEARLY_MIRRORED = 3  # a shape's mirror image then lies this many times nearer to the mean shape


def checked(samples: Iterable[Sample], trust_y: bool) -> Dataset:
    """The samples to train on. Without `trust_y`, labels that seem upside down are refused."""
    data = one_split(samples if isinstance(samples, Dataset) else Dataset(samples), "train")
    if len(data) < MIN_SAMPLES:
        raise InputError(
            f"training needs at least {MIN_SAMPLES} samples, and there are {len(data)}"
        )
    data = Dataset(data, _plain(data.layout))
    if not 2 <= len(data.layout) <= MAX_POINTS:
        raise InputError(f"{data[0].describe(0)}: a shape needs from 2 to {MAX_POINTS} landmarks")
    problems = inspect_dataset(data).problems
    fatal = [str(each) for each in problems if each.fatal]
    if not trust_y:
        hint = "If y does count from the top, say so with --y-down (trust_y=True)"
        fatal += [f"{each}. {hint}" for each in problems if each.kind == "upside-down"]
    if fatal:
        more = f" (and {len(fatal) - 1} more: `lbf info` lists them)" if len(fatal) > 1 else ""
        raise InputError(fatal[0] + more)
    _check_likeness(data)
    if problems:
        log.warning(
            "%d things look wrong, which `lbf info` lists. The first: %s",
            len(problems),
            problems[0],
        )
    return data


def _plain(layout: Layout) -> Layout:
    """A layout that was made in Python, as it will come back from the model's file."""
    try:
        text = json.dumps(layout.to_dict(), default=lambda each: np.asarray(each).tolist())
        return Layout.from_dict(json.loads(text))
    except (ValueError, TypeError, LookupError) as error:
        raise InputError(f"the samples' layout cannot be used: {error}") from None


def _check_likeness(data: Dataset) -> None:
    """A cascade moves one mean shape, which cannot be turned into its own mirror image."""
    shapes = to_complex(data.points.astype(float))
    mean = mean_shape(shapes)
    poses = fit_pose(mean, shapes)
    fitted = np.where(np.isnan(shapes), np.nan, poses.to_image(mean))
    unlike = box_pose(fitted).size < _LEAST_LIKENESS * box_pose(shapes).size
    mirrored = _mirrored(shapes)
    advice = "Flip those images and their points, or train a model for each hand"
    if unlike.any() and mirrored.any():
        first = int(mirrored.argmax())
        raise InputError(
            f"{data[first].describe(first)}: it is a mirror image of other samples, as"
            f" {mirrored.sum()} of the {len(data)} are, and one model cannot fit both. {advice}"
        )
    if unlike.any():
        first = int(unlike.argmax())
        raise InputError(
            f"{data[first].describe(first)}: its points look nothing like the other samples' (as"
            f" with {unlike.sum()} of the {len(data)}). Are they in another order?"
        )
    if mirrored.sum() > len(data) / 10:
        log.warning(
            "%d of the %d samples are mirror images of the others, so many fits will fail. %s.",
            mirrored.sum(),
            len(data),
            advice,
        )


def _mirrored(shapes: np.ndarray) -> np.ndarray:
    """(N,) which shapes are clearly of the rarer hand."""
    template = shapes[np.isnan(shapes).sum(axis=1).argmin()]
    known = ~np.isnan(template)
    template, shapes = template[known], shapes[:, known]
    with np.errstate(invalid="ignore", divide="ignore"):  # a shape can lack all of those points
        same, other = (
            np.nansum(abs(fit_pose(hand, shapes).to_image(hand) - shapes), axis=1)
            for hand in (template, template.conj())
        )
    hands = _CLEARLY_MIRRORED * other < same, _CLEARLY_MIRRORED * same < other
    return min(hands, key=np.count_nonzero)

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
from lbf.geometry.similarity import box_pose, fit_pose
from lbf.parameters.cascade import MAX_POINTS

log = logging.getLogger("lbf")
MIN_SAMPLES = 3
# The mean shape, fitted to a shape that is nothing like it, shrinks. Below this share of the
# shape's own size, patches would no longer cover the object.
_LEAST_LIKENESS = 0.4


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


def check_likeness(data: Dataset, shapes: np.ndarray, mean: np.ndarray) -> None:
    """A cascade moves one `mean` shape, so each of the data's complex `shapes` must be like it."""
    fitted = np.where(np.isnan(shapes), np.nan, fit_pose(mean, shapes).to_image(mean))
    unlike = box_pose(fitted).size < _LEAST_LIKENESS * box_pose(shapes).size
    if unlike.any():
        first = int(unlike.argmax())
        raise InputError(
            f"{data[first].describe(first)}: its points look nothing like the other samples' (as"
            f" with {unlike.sum()} of the {len(data)}). Are they in another order?"
        )

"""Keeping apart the splits of a data set that holds several, as a YOLO set does."""

import logging

from lbf.formats.dataset import Dataset

_SPLITS = ("train", "val", "test")


def one_split(data: Dataset, *wanted: str) -> Dataset:
    """The first `wanted` split that `data` has, and all samples of no known split."""
    marks = [sample.extra.get("split") for sample in data]
    present = set(marks).intersection(_SPLITS)
    if len(present) < 2 or not present.intersection(wanted):
        return data
    chosen = next(split for split in wanted if split in present)
    others = present - {chosen}
    kept = [s for s, mark in zip(data, marks, strict=True) if mark not in others]
    logging.getLogger("lbf").info(
        "Using the %s split: %d of %d samples.", chosen, len(kept), len(data)
    )
    return Dataset(kept, data.layout)

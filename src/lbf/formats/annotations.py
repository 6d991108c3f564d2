"""Reading and writing data sets, in whichever format a path holds or asks for."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from itertools import chain, groupby
from pathlib import Path

import numpy as np

from lbf.errors import InputError
from lbf.formats.atomic import check_whole
from lbf.formats.catalogue import WRITABLE, output_format
from lbf.formats.dataset import Dataset, Sample, by_image, conform, is_numbered
from lbf.formats.labels import checks
from lbf.formats.labels.detect import detect
from lbf.formats.labels.output import Output
from lbf.formats.parsing.entries import Reading, refuse
from lbf.formats.parsing.paths import real_path
from lbf.formats.parsing.text import blaming
from lbf.formats.visibility import COVERED, to_flags
from lbf.geometry.layout import Layout

StrPath = str | os.PathLike[str]


def read_dataset(
    path: StrPath,
    *,
    y_up: bool | None = None,
    images: StrPath | None = None,
    classes: str | Iterable[str] | None = None,
    skip_bad: bool = False,
    curves: bool = True,
) -> Dataset:
    """Read the labelled samples in a file or folder. Any bad entry raises InputError.

    y_up: whether y counts from the image's bottom. By default it does in TPS files only.
    images: the folder of the images, if they are not found from the annotations.
    classes: the name or names of the classes to read, or "all". A file with several needs it.
    skip_bad: leave out the bad entries, with a warning, and list them in the result's `skipped`.
        Samples that cannot train count as bad too, so every image is decoded.
    curves: whether the points of a TPS file's curves follow its landmarks, as semilandmarks.
    """
    folder = None if images is None else Path(images)
    data = read_good(Path(path), y_up, folder, classes, trainable=skip_bad, curves=curves)
    if data.skipped and not data:
        refuse(data.skipped)
    if data.skipped and not skip_bad:
        refuse(
            data.skipped,
            "`lbf info` lists every problem; --skip-bad (skip_bad=True) uses the good entries.",
        )
    if data.skipped:
        logging.getLogger("lbf").warning(
            "Bad entries left out: %d, which `lbf info` lists. The first: %s",
            len(data.skipped),
            data.skipped[0],
        )
    return data


def read_good(
    path: Path,
    y_up: bool | None,
    images: Path | None,
    classes: str | Iterable[str] | None,
    *,
    trainable: bool,
    curves: bool = True,
) -> Dataset:
    """The good samples, if any: with `trainable`, only those that training can use."""
    if images and not images.is_dir():
        raise InputError(f"{images}: no such folder of images")
    reading = Reading(images, curves)
    check_whole(path)
    with blaming(path):
        module, file = detect(path)
    with blaming(file):
        read = import_module(f"lbf.formats.labels.{module}").read
        entries = [e for e in read(file, reading) if not np.isnan(e.points).any(axis=1).all()]
    if not entries and not reading.bad:
        raise InputError(f"{file}: holds no labelled landmarks")
    entries = checks.of_classes(entries, classes, file, reading)
    entries = checks.with_one_layout(entries, reading)
    entries = list(checks.with_image_paths(entries, file, reading))
    samples = checks.as_samples(entries, module == "tps" if y_up is None else y_up, reading)
    data = Dataset(checks.trainable(samples, reading) if trainable else samples)
    data.files = tuple(dict.fromkeys([file, *reading.files]))
    data.skipped = tuple(dict.fromkeys(reading.bad))
    return data


def _labelled(samples: Iterable[Sample]) -> list[Sample]:
    return [sample for sample in samples if not np.isnan(sample.points).all()]


def write_dataset(
    samples: Iterable[Sample],
    path: StrPath,
    format: str | None = None,
    *,
    layout: Layout | None = None,
    label: str = "object",
) -> list[str]:
    """Write samples as `format`, one of `WRITABLE`, or else as the suffix of `path` says.

    An iterator is read once and never held; it must give the samples of one image together.
    A sample without points stands for an image with no object. `layout` names the landmarks, and
    is needed if an iterator starts with such a sample. A file is replaced once the new one is
    whole; nothing in a folder is ever replaced. `label` is what COCO, CVAT and LabelMe's boxes call
    the objects.

    Returns a phrase for each kind of thing that the format could not hold.
    """
    path = Path(path)
    target = WRITABLE[output_format(path, format)]
    if isinstance(samples, Sequence):
        labelled = _labelled(samples)
        given = samples.layout if isinstance(samples, Dataset) and samples else None
        layout = layout or given or (Dataset(labelled).layout if labelled else Layout(()))
        fields = ["box"] * any(sample.box for sample in labelled)
        fields += dict.fromkeys(key for sample in labelled for key in sample.extra)
        has_visible = any(sample.visible is not None for sample in labelled)
        groups = by_image(_image_path(sample, index) for index, sample in enumerate(samples))
        stream: Iterator[Sample] = (samples[index] for group in groups for index in group)
    else:
        stream = iter(samples)
        first = next(stream, None)
        if layout is None and first is not None:
            layout = first.layout or Layout.numbered(len(first.points))
        layout = layout or Layout(())
        fields = list(dict.fromkeys(["box", "score", *(first.extra if first else ())]))
        has_visible = first is not None and first.visible is not None
        stream = chain([first] if first else [], stream)

    owner = "the layout" if layout else "the first sample, with no `layout` given,"
    losses: Counter[str] = Counter()
    if not target.has_names and not is_numbered(layout):
        losses["landmark names"] = len(layout)
    # CSV's columns are set before a stream's later samples are seen.
    keeps_flags = target.has_flags and (has_visible or target.extra is not None)

    def photos() -> Iterator[tuple[Path, list[Sample]]]:
        for image, group in groupby(enumerate(stream), lambda item: _image_path(item[1], item[0])):
            found = [conform(s, i, layout, owner) for i, s in group if _labelled([s])]
            losses["boxes"] += sum(bool(s.box) and not target.has_boxes for s in found)
            if not keeps_flags:
                flags = (to_flags(s.points, s.visible) for s in found if s.visible is not None)
                losses["marks of unseen points"] += sum((each == COVERED).sum() for each in flags)
            losses.update(
                f"values of {key!r}"
                for sample in found
                for key, value in sample.extra.items()
                if value and not target.holds(key, fields)
            )
            yield real_path(image), found

    write = getattr(import_module(f"lbf.formats.labels.{target.module}"), target.function)
    write(Output(path, layout, photos(), fields, has_visible, losses, label))
    return [f"{count} {what}" for what, count in losses.items() if count]


def _image_path(sample: Sample, index: int) -> Path:
    if not isinstance(sample.source, Path):
        raise InputError(f"{sample.describe(index)}: its image is an array, and has no file name")
    return sample.source

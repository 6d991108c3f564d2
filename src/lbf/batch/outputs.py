"""A run's results as a file, by way of a journal that outlives an interruption."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from lbf.batch.journal import Journal
from lbf.batch.photos import Job
from lbf.errors import InputError
from lbf.formats.atomic import replacing
from lbf.formats.catalogue import WRITABLE, output_format
from lbf.formats.dataset import Sample


def check_target(path: Path, inputs: Iterable[Path], overwrite: bool) -> None:
    """Refuse to replace an input, or any other file without `overwrite`."""
    if not path.is_file():
        return
    if any(source.is_file() and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is one of the inputs; choose another output")
    if not overwrite:
        raise InputError(f"{path} exists; pass --overwrite to replace it")


def result_format(path: Path, format: str | None) -> str:
    """`format`, or the one that the suffix of `path` asks for."""
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise InputError(f"{path}: not a file or folder; leave out --output to print the results")
    if format == "jsonl" or (not format and path.suffix.lower() in (".jsonl", ".ndjson")):
        if path.is_dir():
            raise InputError(f"{path}: JSON Lines are written as a file, which this is not")
        return "jsonl"
    return output_format(path, format)


class ResultFile:
    """The output `path`, in "jsonl" or a format of `write_dataset`.

    Making one runs the writer's checks, so that no run is refused only at its end.
    """

    def __init__(self, path: Path, format: str, job: Job) -> None:
        self._path, self._format, self._job = path, format, job
        if format != "jsonl":
            with suppress(_Rehearsed):
                self._write_samples(_rehearsal(path))

    def journal(self, pose: bool, overwrite: bool) -> Journal:
        """It lies beside an output file, or hidden in an output folder."""
        is_folder = self._format in WRITABLE and not WRITABLE[self._format].suffix
        path = self._path / ".journal" if is_folder else Path(f"{self._path}.journal")
        path.parent.mkdir(parents=True, exist_ok=True)
        return Journal(path, self._job.settings() | {"pose": pose}, overwrite)

    def write(self, records: Iterable[str]) -> list[str]:
        """Returns a phrase for each kind of thing that the format could not hold."""
        if self._format != "jsonl":
            return self._write_samples(self._samples(records))
        with replacing(self._path) as scratch, scratch.open("w", encoding="ascii") as file:
            file.writelines(records)
        return []

    def _write_samples(self, samples: Iterator[Sample]) -> list[str]:
        from lbf.formats.annotations import write_dataset

        return write_dataset(samples, self._path, self._format, layout=self._job.model.layout)

    def _samples(self, records: Iterable[str]) -> Iterator[Sample]:
        """Only a given box is passed on: one made from the points would mislead an evaluation."""
        for record in map(json.loads, records):
            if "error" in record:
                continue
            if not record["shapes"]:
                yield Sample(record["image"], np.empty((0, 2)))
            for shape in record["shapes"]:
                extra = {"score": shape["score"]}
                yield Sample(record["image"], shape["points"], self._job.box, extra=extra)


class _Rehearsed(Exception):
    """A writer has passed its checks, and must now leave nothing behind."""


def _rehearsal(path: Path) -> Iterator[Sample]:
    yield Sample(path, np.empty((0, 2)))
    raise _Rehearsed

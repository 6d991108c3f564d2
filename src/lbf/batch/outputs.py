"""A run's results as a file, by way of a journal that outlives an interruption."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from lbf.batch.journal import Journal
from lbf.batch.photos import Job
from lbf.batch.records import Records
from lbf.formats.atomic import beside, claiming, replacing
from lbf.formats.catalogue import WRITABLE, output_format
from lbf.formats.dataset import Sample


def result_format(path: Path, format: str | None) -> str:
    """`format`, or the one that the suffix of `path` asks for."""
    if format == "jsonl" or (not format and path.suffix.lower() in (".jsonl", ".ndjson")):
        return "jsonl"
    return output_format(path, format)


class ResultFile:
    """The output `path`, in "jsonl" or a format of `write_dataset`, with its `label`."""

    def __init__(self, path: Path, format: str, job: Job, records: Records, label: str) -> None:
        self._path, self._format, self._job, self._records = path, format, job, records
        self._label = label
        self._is_folder = format != "jsonl" and not WRITABLE[format].suffix

    @contextmanager
    def journal(self, inputs: Iterable[Path], overwrite: bool) -> Iterator[Journal]:
        """Claim the output, and open its journal: beside a file, or hidden in a folder.

        The writer's checks are run first, so that no run is refused only at its end.
        """
        with claiming(self._path, inputs=inputs, overwrite=overwrite, folder=self._is_folder):
            if self._format != "jsonl":
                with suppress(_Rehearsed):
                    self._write_samples(_rehearsal(self._path))
            path = self._path / ".journal" if self._is_folder else beside(self._path, ".journal")
            settings = self._job.settings() | {"measures": list(self._records.measures)}
            with Journal(path, settings, overwrite) as journal:
                yield journal

    def write(self, lines: Iterable[str]) -> list[str]:
        """Returns a phrase for each kind of thing that the format could not hold."""
        if self._format != "jsonl":
            return self._write_samples(self._records.samples(map(json.loads, lines), self._job.box))
        with replacing(self._path) as scratch, scratch.open("w", encoding="ascii") as file:
            file.writelines(lines)
        return []

    def _write_samples(self, samples: Iterator[Sample]) -> list[str]:
        from lbf.formats.annotations import write_dataset

        return write_dataset(
            samples, self._path, self._format, layout=self._job.model.layout, label=self._label
        )


class _Rehearsed(Exception):
    """A writer has passed its checks, and must now leave nothing behind."""


def _rehearsal(path: Path) -> Iterator[Sample]:
    yield Sample(path, np.empty((0, 2)), visible=())
    raise _Rehearsed

"""A run's results as a file, by way of a journal that outlives an interruption."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from lbf.batch.journal import Journal
from lbf.batch.photos import Job
from lbf.batch.records import Records
from lbf.formats.atomic import beside, claiming, replacing
from lbf.formats.catalogue import WRITABLE, output_format
from lbf.formats.dataset import Sample

# A file's or folder's name that every format can hold, if it leaves room for a label's suffix.
_PLAIN = re.compile(r"\w([\w .,()+-]*[\w)])?")
_PLAIN_BYTES = 240


def result_format(path: Path, format: str | None) -> str:
    """`format`, or the one that the suffix of `path` asks for."""
    if format == "jsonl" or (not format and path.suffix.lower() in (".jsonl", ".ndjson")):
        return "jsonl"
    return output_format(path, format)


class ResultFile:
    """The output `path`, in "jsonl" or a format of `write_dataset`."""

    def __init__(self, path: Path, format: str, job: Job, records: Records) -> None:
        self._path, self._format, self._job, self._records = path, format, job, records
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
            settings = self._job.settings() | {"pose": self._records.pose}
            with Journal(path, settings, overwrite) as journal:
                yield journal

    def can_name(self, photo: Path, shapes: int) -> bool:
        """Whether the output, once written, would lead back to this photo."""
        if self._format == "jsonl":
            return True
        # A set of files holds the photo's name; a single file, the path to it.
        name = photo.name if self._is_folder else _path_from(self._path.parent, photo)
        is_short = len(os.fsencode(photo.name)) <= _PLAIN_BYTES
        if is_short and all(map(_PLAIN.fullmatch, name.split("/"))):
            return True
        return _reads_back(name, self._format, shapes)

    def write(self, lines: Iterable[str]) -> list[str]:
        """Returns a phrase for each kind of thing that the format could not hold."""
        if self._format != "jsonl":
            return self._write_samples(self._records.samples(map(json.loads, lines), self._job.box))
        with replacing(self._path) as scratch, scratch.open("w", encoding="ascii") as file:
            file.writelines(lines)
        return []

    def _write_samples(self, samples: Iterator[Sample]) -> list[str]:
        from lbf.formats.annotations import write_dataset

        return write_dataset(samples, self._path, self._format, layout=self._job.model.layout)


def _path_from(folder: Path, photo: Path) -> str:
    """The part of the photo's path that it does not share with `folder`."""
    place, home = photo.parent.resolve() / photo.name, folder.resolve()
    shared = next((each for each in place.parents if home.is_relative_to(each)), place.anchor)
    return place.relative_to(shared).as_posix()


def _reads_back(name: str, format: str, shapes: int) -> bool:
    """Write and read a stand-in of this name, since only the format knows its own limits."""
    from lbf.formats.annotations import read_dataset, write_dataset

    with TemporaryDirectory(prefix="lbf-") as folder, suppress(ValueError, OSError):
        photo, labels = Path(folder, name), Path(folder, f"lbf-labels{WRITABLE[format].suffix}")
        photo.parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (8, 8)).save(photo, "PNG")
        write_dataset([Sample(photo, np.array([(1, 1), (6, 6)]))] * max(shapes, 1), labels, format)
        source = read_dataset(labels)[0].source
        return isinstance(source, Path) and source.read_bytes() == photo.read_bytes()
    return False


class _Rehearsed(Exception):
    """A writer has passed its checks, and must now leave nothing behind."""


def _rehearsal(path: Path) -> Iterator[Sample]:
    yield Sample(path, np.empty((0, 2)))
    raise _Rehearsed

"""Results kept on disk as they come, so that a run that was stopped can go on."""

import json
import os
from array import array
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Self

from lbf.errors import InputError

_MARK = b"lbf predict journal "


class Journal:
    """A line of settings, then a line for each photo: its key, a tab, and its JSON record.

    The key holds the photo's name, size and time, so a photo that has changed is done again.
    That of a photo that failed is empty, so it is tried again.

    A journal with other settings is refused, or with `restart` emptied. It has no lock of its
    own: open it under a claim on its output.

    Take the photos from `pending`, `add` a record for each in order, then read `records`.
    """

    def __init__(self, path: Path, settings: Mapping[str, object], restart: bool = False) -> None:
        self.path = path
        self._earlier: dict[bytes, int] = {}  # where each key's line starts
        self._places = array("q")  # for each photo of this run, where its line starts
        self._flying: deque[tuple[int, bytes]] = deque()  # the pending photos' numbers and keys
        self._has_news = False
        # For its owner alone, since the output that it will replace may be private.
        self._file = open(path, "a+b", opener=partial(os.open, mode=0o600))  # noqa: SIM115
        try:
            self._recover(json.dumps(settings, default=str), restart)
        except BaseException:
            self._file.close()
            raise
        self.reused = 0

    @property
    def earlier(self) -> int:
        """How many photos earlier runs finished."""
        return len(self._earlier)

    def _recover(self, settings: str, restart: bool) -> None:
        """Index the whole lines, and drop a cut-off one."""
        header = _MARK + f"{settings}\n".encode()
        self._file.seek(0)
        first = self._file.readline()
        if not _MARK.startswith(first[: len(_MARK)].rstrip(b"\0")):
            raise InputError(f"{self.path}: is in the way of this run's journal; move it")
        end = len(first)
        for line in self._file:
            if not line.endswith(b"\n") or b"\0" in line:  # a power cut can leave zeros
                break
            if key := line.partition(b"\t")[0]:
                self._earlier[key] = end
            end += len(line)
        if first != header and restart:
            self._earlier.clear()
        if first != header and self._earlier:
            raise InputError(
                f"{self.path}: holds an unfinished run with another model or other settings. "
                f"Repeat that run's command to finish it, or add --overwrite to start again. "
                f"It had {first.removeprefix(_MARK).decode(errors='replace').strip()}"
            )
        self._file.truncate(end if self._earlier else 0)
        self._file.seek(0, 2)
        if not self._earlier:
            self._file.write(header)

    def pending(self, photos: Iterable[Path]) -> Iterator[Path]:
        """Those of `photos` that have no record yet."""
        for photo in photos:
            key = _key(photo)
            self._places.append(self._earlier.get(key, 0))  # 0 until `add`
            if key in self._earlier:
                self.reused += 1
            else:
                self._flying.append((len(self._places) - 1, key))
                yield photo

    def add(self, record: str, failed: bool) -> None:
        number, key = self._flying.popleft()
        self._places[number] = self._file.tell()
        self._file.write(b"%s\t%s" % (b"" if failed else key, record.encode()))
        self._file.flush()
        self._has_news |= not failed

    def records(self) -> Iterator[str]:
        """Each photo's record, old or new, in the photos' order."""
        for place in self._places:
            self._file.seek(place)
            yield self._file.readline().partition(b"\t")[2].decode()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        """The file stays only if it has something to give to a later run."""
        self._file.close()
        if failure is None or not (self._earlier or self._has_news):
            self.path.unlink(missing_ok=True)


def _key(photo: Path) -> bytes:
    try:
        status = photo.stat()
    except OSError:
        return b""
    return json.dumps([str(photo), status.st_size, status.st_mtime_ns]).encode()

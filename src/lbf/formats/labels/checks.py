"""From a reader's entries to samples, checked against all that their file states.

Each step notes its bad entries in the `Reading`, and passes on the good ones.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TypeVar

from lbf.cores import parallel_map
from lbf.errors import InputError
from lbf.formats.dataset import Sample, conform, degeneracy
from lbf.formats.images import read_header, read_image
from lbf.formats.orientation import Header, flip_y
from lbf.formats.parsing.entries import Entry, Reading
from lbf.formats.parsing.naming import match_names
from lbf.formats.parsing.paths import ImageIndex, locate
from lbf.formats.visibility import are_telling, from_flags

T = TypeVar("T")


def of_classes(
    entries: list[Entry], classes: str | Iterable[str] | None, file: Path, reading: Reading
) -> list[Entry]:
    """The entries of the chosen classes. Where several are pooled, `extra` keeps each one's."""
    chosen = [classes] if isinstance(classes, str | int) else classes or ()
    wanted = set(map(str, chosen))
    counts = Counter(entry.class_name for entry in entries if entry.class_name)
    if not counts:  # so that one choice serves for several sets, of which some name no class
        return entries
    listed = ", ".join(f"{name!r} ({count:,})" for name, count in counts.most_common(20))
    listed += ", ..." * (len(counts) > 20)
    if is_all := "all" in wanted and "all" not in counts:
        wanted = set(counts)
    if unknown := wanted.difference(counts):
        raise InputError(f"{file}: no object is of the class {min(unknown)!r}; it has {listed}")
    if len(counts) == 1:
        return entries
    if not wanted:
        raise InputError(
            f"{file}: holds several classes: {listed}. Choose with --class (classes=),"
            " or pool them with --class all"
        )
    for entry in entries:
        if not entry.class_name and not is_all:
            reading.reject(f"{entry.place}: the object has no class, but others have")
        elif len(wanted) > 1:
            entry.extra = entry.extra | {"class": entry.class_name}
    return [entry for entry in entries if is_all or entry.class_name in wanted]


def with_one_layout(entries: list[Entry], reading: Reading) -> list[Entry]:
    """The entries that have as many points as most do, once those with names are matched."""
    if named := [entry for entry in entries if entry.names]:
        entries = [*match_names(named, reading), *(e for e in entries if not e.names)]
    counts = Counter(len(entry.points) for entry in entries)
    usual = max(entries, key=lambda entry: counts[len(entry.points)], default=None)
    good = []
    for entry in entries:
        if usual and len(entry.points) != len(usual.points):
            count, expected = len(entry.points), len(usual.points)
            reading.reject(f"{entry.place}: {count} points, but {usual.place} has {expected}")
        else:
            good.append(entry)
    return good


def with_image_paths(entries: list[Entry], file: Path, reading: Reading) -> Iterator[Entry]:
    """The entries, with the place of each image instead of its name. It need not exist."""
    index = ImageIndex()
    names: dict[Path, list[Path]] = defaultdict(list)  # by the file or folder that they count from
    for entry in entries:
        if not entry.is_located:
            names[entry.folder or file].append(entry.image)
    places = {
        base: locate(some, base, _images_of(base, file, reading.images), index)
        for base, some in names.items()
    }
    for entry in entries:
        with reading.entry(entry.place):
            if not entry.is_located:
                place = places[entry.folder or file][entry.image]
                entry.image = index.find(place) or place
            yield entry


def _images_of(base: Path, root: Path, images: Path | None) -> Path | None:
    """The user's folder of images can have the same subfolders as that of the labels."""
    inner = images / base.relative_to(root) if images and base.is_relative_to(root) else None
    return inner if inner and inner.is_dir() else images


def as_samples(entries: list[Entry], y_up: bool, reading: Reading) -> list[Sample]:
    """Samples whose coordinates are those of the upright image.

    An image that is not there makes its entry bad only if the coordinates depend on its size.
    """
    sized = (entry.image for entry in entries if y_up or entry.image_size or entry.ignores_exif)
    headers = _try_each(read_header, sized)
    telling = are_telling(entry.flags for entry in entries if entry.flags is not None)
    samples: list[Sample] = []
    for entry in entries:
        with reading.entry(entry.place):
            sample = Sample(
                entry.image,
                entry.points,
                entry.box,
                entry.layout,
                entry.place,
                entry.extra,
                from_flags(entry.flags) if telling and entry.flags is not None else None,
            )
            if samples and samples[0].layout:
                sample = conform(sample, 0, samples[0].layout, samples[0].origin)
            if isinstance(header := headers.get(entry.image), Header):
                sample = _upright(sample, entry, header, y_up)
            elif y_up:
                raise ValueError(
                    "y counts from the bottom, so the image's height is needed"
                    f" (see --images): {header}"
                )
            samples.append(sample)
    return samples


def _upright(sample: Sample, entry: Entry, header: Header, y_up: bool) -> Sample:
    # Browser tools write dlib's format too, and obey EXIF. The size that they state can show it.
    is_stored = entry.ignores_exif and entry.image_size in (None, header.stored_size)
    width, height = header.stored_size if is_stored else header.shown_size
    if entry.image_size and entry.image_size != (width, height):
        cause = "was it resized or replaced since it was labelled?"
        if entry.image_size == header.stored_size:
            cause = "its EXIF tag turns it, so was it labelled in a tool that ignores that?"
        raise ValueError(
            f"the file says that {entry.image.name} is {entry.image_size[0]} x"
            f" {entry.image_size[1]}, but it is {width} x {height}; {cause}"
        )
    if y_up:
        sample = sample.moved(partial(flip_y, height=height))
    return sample.moved(header.to_shown) if is_stored and header.orientation > 1 else sample


def trainable(samples: list[Sample], reading: Reading) -> list[Sample]:
    """The samples that have an extent, and an image that decodes to its end."""
    images = (sample.source for sample in samples if isinstance(sample.source, Path))
    decoded = _try_each(lambda image: read_image(image, grey=True).shape, images)
    damage: dict[object, InputError] = {
        image: outcome for image, outcome in decoded.items() if isinstance(outcome, InputError)
    }
    good = []
    for sample in samples:
        if cause := damage.get(sample.source) or degeneracy(sample):
            reading.reject(f"{sample.origin}: {cause}")
        else:
            good.append(sample)
    return good


def _try_each(read: Callable[[Path], T], images: Iterable[Path]) -> dict[Path, T | InputError]:
    """What `read` gives or raises for each image. Threads overlap the waits for the disk."""

    def attempt(image: Path) -> T | InputError:
        try:
            return read(image)
        except InputError as error:
            return InputError(str(error))  # without the traceback, which holds the image

    distinct = list(dict.fromkeys(images))
    return dict(zip(distinct, parallel_map(attempt, distinct), strict=True))

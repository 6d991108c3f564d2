"""From a reader's entries to samples, checked against all that their file states.

Each step notes its bad entries in the `Reading`, and passes on the good ones.
"""

from collections import Counter
from collections.abc import Iterable
from functools import cache, partial
from pathlib import Path

from lbf.cores import parallel_map
from lbf.errors import InputError
from lbf.formats.dataset import Sample, conform, degeneracy
from lbf.formats.images import read_header, read_image
from lbf.formats.orientation import Header, flip_y
from lbf.formats.parsing.entries import Entry, Reading
from lbf.formats.parsing.naming import match_names
from lbf.formats.parsing.paths import ImageIndex, locate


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


def on_images(entries: list[Entry], file: Path, y_up: bool, reading: Reading) -> list[Sample]:
    """Samples whose images are found, and whose coordinates are those of the upright image.

    An image that is not there makes its entry bad only if the coordinates depend on its size.
    """
    index, header_of = ImageIndex(), cache(read_header)
    places = locate((e.image for e in entries if not e.is_located), file, reading.images, index)
    samples: list[Sample] = []
    for entry in entries:
        with reading.entry(entry.place):
            image = entry.image
            if not entry.is_located:
                image = index.find(places[image]) or places[image]
            sample = Sample(image, entry.points, entry.box, entry.layout, entry.place, entry.extra)
            if samples and samples[0].layout:
                sample = conform(sample, 0, samples[0].layout, samples[0].origin)
            if y_up or entry.image_size or entry.ignores_exif:
                try:
                    header = header_of(image)
                except InputError as error:
                    if y_up:
                        raise ValueError(
                            "y counts from the bottom, so the image's height is needed"
                            f" (see --images): {error}"
                        ) from None
                else:
                    sample = _upright(sample, entry, header, y_up)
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
    images = list({sample.source for sample in samples if isinstance(sample.source, Path)})
    damage: dict[object, str | None] = dict(zip(images, parallel_map(_damage, images), strict=True))
    good = []
    for sample in samples:
        if cause := damage[sample.source] or degeneracy(sample):
            reading.reject(f"{sample.origin}: {cause}")
        else:
            good.append(sample)
    return good


def _damage(image: Path) -> str | None:
    try:
        read_image(image, grey=True)
    except InputError as error:
        return str(error)
    return None

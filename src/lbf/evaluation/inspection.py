"""What a data set holds, and what looks wrong with it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lbf.errors import InputError
from lbf.evaluation.outliers import odd_shapes
from lbf.evaluation.upside_down import is_upside_down
from lbf.formats.dataset import Dataset, Sample, degeneracy
from lbf.formats.parsing.naming import is_rare
from lbf.geometry.boxes import bounds

_MARGIN = 0.1  # of the object's size: cropped objects have points a little outside their image
_UPSIDE_DOWN = (
    "the points fit the images better upside down. If y counts from the bottom, as in ml-morph's"
    " CSV files, pass --y-up (y_up=True); for a TPS file in which it does not, pass --y-down"
)
# Of an image's sides. Coordinates in millimetres or the like all fall this near to its corner.
_CORNER = 0.05
_IN_CORNER = (
    "all points lie in a corner of their images. Are they in pixels? Fiji and morphometrics"
    " programs can save them in the unit of a scale"
)

Finding = tuple[int | None, str, str]  # a problem's index, kind and message


@dataclass(frozen=True)
class Problem:
    """Something that looks wrong with sample `index` or, if that is None, with the whole set.

    kind: image, degenerate or unlabelled, with which training cannot go on. Else one of
        upside-down, corner, rare, outside, box, duplicate, mirrored, swapped and outlier.
    """

    index: int | None
    origin: str
    kind: str
    message: str

    @property
    def fatal(self) -> bool:
        return self.kind in ("image", "degenerate", "unlabelled")

    def __str__(self) -> str:
        return f"{self.origin}: {self.message}"


@dataclass(frozen=True, eq=False)
class Inspection:
    """Counts, sizes and problems: the fatal ones first, then those of the whole set.

    image_sizes: (I, 2) width and height of each image that can be read.
    object_sizes: (N,) the longer side of the box around each sample's points; 0 if it has none.
    """

    samples: int
    images: int
    landmarks: int
    missing_points: int
    boxes: int
    image_sizes: np.ndarray
    object_sizes: np.ndarray
    problems: tuple[Problem, ...]

    @property
    def flagged(self) -> list[int]:
        """The indices of the samples that have problems."""
        return list(dict.fromkeys(p.index for p in self.problems if p.index is not None))


def inspect_dataset(data: Iterable[Sample]) -> Inspection:
    """Check a data set. It reads every image's header, and decodes at most 16 images."""
    data = data if isinstance(data, Dataset) else Dataset(data)
    points, names = data.points, data.layout.names
    known = np.isfinite(points[..., 0])
    extents = bounds(np.where(known.any(axis=1)[:, None, None], points, 0))
    object_sizes = (extents[:, 2:] - extents[:, :2]).max(axis=1)

    found: list[Finding] = []
    sizes: dict[object, tuple[int, int] | None] = {}
    sound = []
    for index, sample in enumerate(data):
        if (key := _image_key(sample)) not in sizes:
            try:
                sizes[key] = sample.image_size
            except InputError as error:
                sizes[key] = None
                found.append((index, "image", str(error)))
        if cause := degeneracy(sample):
            found.append((index, "degenerate", cause))
        if cause or not object_sizes[index]:
            continue
        sound.append(index)
        found += _misplaced(index, sample, names, sizes[key], object_sizes[index])
    for point, count in enumerate(known.sum(axis=0).tolist()):
        if not count:
            found.append((None, "unlabelled", f"no sample has point {names[point]}"))
        elif is_rare(count, len(data)):
            text = f"only {count} of {len(data)} samples have {names[point]!r}: a stray label?"
            found.append((int(known[:, point].argmax()), "rare", text))
    if is_upside_down([data[index] for index in sound]):
        found.append((None, "upside-down", _UPSIDE_DOWN))
    if sound and all(_is_in_corner(data[i], sizes[_image_key(data[i])]) for i in sound):
        found.append((None, "corner", _IN_CORNER))
    found += _duplicates(data, sound)
    found += [
        (sound[row], kind, message) for row, kind, message in odd_shapes(points[sound], names)
    ]

    problems = [
        Problem(i, "the data set" if i is None else _origin(data[i], i), kind, text)
        for i, kind, text in found
    ]
    return Inspection(
        samples=len(data),
        images=len(sizes),
        landmarks=len(names),
        missing_points=int((~known).sum()),
        boxes=sum(sample.box is not None for sample in data),
        image_sizes=np.array([size for size in sizes.values() if size], int).reshape(-1, 2),
        object_sizes=object_sizes,
        problems=tuple(sorted(problems, key=lambda p: (not p.fatal, p.index is not None, p.index))),
    )


def _image_key(sample: Sample) -> object:
    return sample.source if isinstance(sample.source, Path) else id(sample.source)


def _origin(sample: Sample, index: int) -> str:
    """The sample's place, and its image's name if the place does not tell it."""
    origin = sample.describe(index)
    if isinstance(sample.source, Path) and not (
        sample.source.name in origin or origin.endswith(f"{sample.source.stem}.pts")
    ):
        return f"{origin} ({sample.source.name})"
    return origin


def _misplaced(
    index: int, sample: Sample, names: tuple[str, ...], image: tuple[int, int] | None, size: float
) -> Iterator[Finding]:
    points, margin = sample.points, _MARGIN * size
    if image and (outside := _outside(points, (0, 0, *image), margin)).size:
        listed = ", ".join(names[point] for point in outside[:5]) + ", ..." * (outside.size > 5)
        yield index, "outside", f"points outside the {image[0]} x {image[1]} image: {listed}"
    half = np.isfinite(points[:, 0]).sum() / 2
    if sample.box and _outside(points, sample.box, margin).size > half:
        yield index, "box", "its box is far from most of its points"


def _is_in_corner(sample: Sample, image: tuple[int, int] | None) -> bool:
    """The top left one or, where y counts upwards, the bottom left."""
    if not image:
        return False
    _, top, right, bottom = bounds(sample.points / image)
    return bool(right < _CORNER and (bottom < _CORNER or top > 1 - _CORNER))


def _outside(points: np.ndarray, box: tuple[float, ...], margin: float) -> np.ndarray:
    return np.flatnonzero(((points + margin < box[:2]) | (points - margin > box[2:])).any(axis=1))


def _duplicates(data: Dataset, indices: list[int]) -> Iterator[Finding]:
    """Equal points in different images are suspect only if chance cannot explain them."""
    seen: dict[object, int] = {}
    for index in indices:
        sample = data[index]
        is_few = np.isfinite(sample.points[:, 0]).sum() < 5
        key = sample.points.round(2).tobytes(), _image_key(sample) if is_few else None
        if (first := seen.setdefault(key, index)) != index:
            yield index, "duplicate", f"has the same points as {_origin(data[first], first)}"

"""Labelled samples, as every reader returns them and every writer takes them."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from lbf.arrays import as_image
from lbf.cached import cached_property
from lbf.errors import InputError
from lbf.geometry.boxes import Box, bounds
from lbf.geometry.layout import Layout

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from PIL.Image import Image

MAX_COORDINATE = 1e7


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Sample:
    """One object in one image.

    source: the image's path, or the image as an array.
    points: (L, 2) float32, x and y; both are NaN where a point is missing.
    box: the object's box, if the file gives one.
    origin: the file and the place in it, for messages.
    extra: what a format keeps beside the points, such as a TPS file's SCALE.
    visible: (L,) float32, if the file says: 1 for a point that can be seen, 0 for one that cannot,
    NaN for no word. An unseen point with a place is covered, and one without is hidden.
    """

    source: Path | np.ndarray
    points: np.ndarray
    box: Box | None = None
    layout: Layout | None = None
    origin: str = ""
    extra: Mapping[str, str] = field(default_factory=dict)
    visible: np.ndarray | None = None

    def __init__(
        self,
        source: "str | os.PathLike[str] | np.ndarray | Image",
        points: "ArrayLike",
        box: "ArrayLike | None" = None,
        layout: Layout | None = None,
        origin: str = "",
        extra: Mapping[str, object] | None = None,
        visible: "ArrayLike | None" = None,
    ) -> None:
        try:
            self.__dict__.update(
                source=_checked_source(source),
                points=_checked_points(points, layout),
                box=None if box is None else _checked_box(box),
                layout=layout,
                origin=origin,
                extra={key: str(value) for key, value in (extra or {}).items()},
            )
            if visible is not None:
                self.__dict__.update(visible=_checked_visible(visible, len(self.points)))
        except (TypeError, ValueError, OverflowError) as error:
            place = origin or (source if isinstance(source, str | os.PathLike) else "sample")
            raise InputError(f"{place}: {error}") from None

    @property
    def image(self) -> np.ndarray:
        """The image, read anew on each use."""
        from lbf.formats.images import read_image

        return self.source if isinstance(self.source, np.ndarray) else read_image(self.source)

    @property
    def image_size(self) -> tuple[int, int]:
        """The image's width and height, without decoding it."""
        from lbf.formats.images import image_size

        if isinstance(self.source, np.ndarray):
            return self.source.shape[1], self.source.shape[0]
        return image_size(self.source)

    def moved(self, move: Callable[[np.ndarray], np.ndarray]) -> "Sample":
        """The sample after a flip or quarter turn, which `move` applies to points (N, 2)."""
        box = self.box and tuple(bounds(move(np.reshape(self.box, (2, 2)))))
        return replace(self, points=move(self.points), box=box)

    def describe(self, index: int) -> str:
        """What a message calls this sample, when it is number `index` of its data set."""
        path = f" ({self.source})" if isinstance(self.source, Path) else ""
        return self.origin or f"sample {index}{path}"

    def __repr__(self) -> str:
        source = repr(str(self.source)) if isinstance(self.source, Path) else self.source.shape
        return f"Sample({source}, {len(self.points)} points, box={self.box})"


class Dataset(Sequence[Sample]):
    """Samples that have the same landmarks.

    Points are matched by name where samples name them, and otherwise by position. Their order is
    that of `layout`, or else of the first sample with names.

    files: the annotation files, if `read_dataset` made this set.
    skipped: a message for each bad entry that `read_dataset` was told to leave out.
    """

    files: tuple[Path, ...] = ()
    skipped: tuple[str, ...] = ()

    def __init__(self, samples: Iterable[Sample], layout: Layout | None = None) -> None:
        given = tuple(samples)
        for index, sample in enumerate(given):
            if not isinstance(sample, Sample):
                raise InputError(f"item {index} is a {type(sample).__name__}, not a Sample")
            if not len(sample.points):
                raise InputError(f"{sample.describe(index)}: no points")
        owner = "the layout"
        if layout is None and given:
            firsts = {id(given[i].layout): i for i in reversed(range(len(given)))}
            index = max(sorted(firsts.values()), key=lambda index: _detail(given[index].layout))
            layout = given[index].layout or Layout.numbered(len(given[index].points))
            owner = given[index].describe(index)
        self._layout = layout
        self._samples = tuple(conform(s, i, self.layout, owner) for i, s in enumerate(given))

    @property
    def layout(self) -> Layout:
        if self._layout is None:
            raise InputError("the data set has no samples")
        return self._layout

    @cached_property
    def points(self) -> np.ndarray:
        """(N, L, 2) float32, read-only; NaN where a point is missing."""
        points = np.array([sample.points for sample in self], np.float32)
        points.flags.writeable = False
        return points.reshape(len(self), len(self.layout), 2)

    @cached_property
    def visible(self) -> np.ndarray:
        """(N, L) float32, as in `Sample`; NaN for the samples that do not say."""
        unknown = np.full(len(self.layout), np.nan)
        rows = [unknown if sample.visible is None else sample.visible for sample in self]
        return np.array(rows, np.float32).reshape(len(self), len(self.layout))

    @property
    def inputs(self) -> list[Path]:
        """The annotation files and the images: what an output must not replace."""
        return [*self.files, *(each.source for each in self if isinstance(each.source, Path))]

    def __len__(self) -> int:
        return len(self._samples)

    def __iter__(self) -> Iterator[Sample]:
        return iter(self._samples)

    @overload
    def __getitem__(self, index: int) -> Sample: ...
    @overload
    def __getitem__(self, index: slice) -> "Dataset": ...
    def __getitem__(self, index: int | slice) -> "Sample | Dataset":
        if isinstance(index, slice):
            return Dataset(self._samples[index], self._layout)
        return self._samples[index]

    def __add__(self, other: Iterable[Sample]) -> "Dataset":
        return Dataset((*self, *other))

    def __repr__(self) -> str:
        boxes = sum(sample.box is not None for sample in self)
        landmarks = len(self._layout or ())
        return f"Dataset({len(self)} samples, {landmarks} landmarks, {boxes} boxes)"


def is_numbered(layout: Layout) -> bool:
    """Whether the names only count the points, from 0 or from 1."""
    start = int(layout.names[:1] == ("1",))
    return all(name == str(number) for number, name in enumerate(layout.names, start))


def degeneracy(sample: Sample) -> str | None:
    """Why the sample's shape or box is too small to learn from, if it is."""
    left, top, right, bottom = bounds(sample.points)
    # A set with a single landmark cannot train, but it can be converted.
    if np.isnan(left) or (len(sample.points) > 1 and max(right - left, bottom - top) <= 1):
        return "its labelled points do not span more than a pixel"
    if sample.box and (sample.box[2] == sample.box[0] or sample.box[3] == sample.box[1]):
        return "its box is empty"
    return None


def conform(sample: Sample, index: int, layout: Layout, owner: str) -> Sample:
    """The sample with its points in the order of `layout`, which came from `owner`."""
    if len(sample.points) != len(layout):
        raise InputError(
            f"{sample.describe(index)}: {len(sample.points)} points, but {owner} has {len(layout)}"
        )
    if sample.layout is None or sample.layout.names == layout.names:
        return sample
    places = {name: place for place, name in enumerate(sample.layout.names)}
    lacking = [name for name in layout.names if name not in places]
    if not lacking:
        order = [places[name] for name in layout.names]
        visible = None if sample.visible is None else sample.visible[order]
        return replace(sample, points=sample.points[order], layout=layout, visible=visible)
    if is_numbered(sample.layout) or is_numbered(layout):
        return replace(sample, layout=layout)
    raise InputError(f"{sample.describe(index)}: no landmark {lacking[0]!r}, which {owner} has")


def _detail(layout: Layout | None) -> tuple[bool, ...]:
    """A key that is greatest for the layout that says most."""
    if layout is None:
        return (False, False, False)
    return (not is_numbered(layout), layout.mirror is not None, bool(layout.outlines))


def _checked_source(source: Any) -> Path | np.ndarray:
    if isinstance(source, str | os.PathLike):
        return source if isinstance(source, Path) else Path(source)
    if hasattr(source, "getbands"):
        return as_image(source)
    if not isinstance(source, np.ndarray) or source.ndim not in (2, 3) or not source.size:
        raise ValueError("the image must be a path, a PIL image, or an (H, W) or (H, W, C) array")
    return source


def _checked_points(given: "ArrayLike", layout: Layout | None) -> np.ndarray:
    points = np.array(given, np.float64)
    if points.shape[1:] != (2,):
        raise ValueError(f"the points have the shape {points.shape}, not (L, 2)")
    if layout is not None and len(points):
        if len(points) != len(layout):
            raise ValueError(f"{len(points)} points, but {len(layout)} landmark names")
        if len(set(layout.names)) < len(layout):
            raise ValueError("two landmarks have the same name")
    if (wild := np.abs(points) > MAX_COORDINATE).any():
        raise ValueError(f"the coordinate {points[wild][0]:g} cannot be a place in an image")
    points[np.isnan(points).any(axis=1)] = np.nan
    return points.astype(np.float32)


def _checked_visible(given: "ArrayLike", count: int) -> np.ndarray:
    visible = np.array(given, np.float32)
    if visible.shape != (count,) or (abs(visible - 0.5) > 0.5).any():
        raise ValueError(f"visible is not {count} numbers from 0 to 1")
    return visible


def _checked_box(given: "ArrayLike") -> Box:
    box = np.array(given, np.float64)
    if box.shape != (4,) or not (np.abs(box) <= MAX_COORDINATE).all() or (box[2:] < box[:2]).any():
        raise ValueError(f"the box {box.tolist()} is not left, top, right, bottom")
    left, top, right, bottom = box.tolist()
    return left, top, right, bottom


def by_image(sources: Iterable[Path | np.ndarray]) -> list[list[int]]:
    """The indices of `sources`, grouped so that each image needs reading only once."""
    groups: dict[object, list[int]] = {}
    for i, source in enumerate(sources):
        groups.setdefault(id(source) if isinstance(source, np.ndarray) else source, []).append(i)
    return list(groups.values())

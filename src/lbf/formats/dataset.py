"""Labelled samples, as every reader returns them and every writer takes them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import overload

import numpy as np

from lbf.geometry.boxes import Box
from lbf.geometry.layout import Layout


@dataclass(frozen=True, eq=False)
class Sample:
    """One object in one image.

    source: the image's path, or the image as an array.
    points: (L, 2) float32, x and y; both are NaN where a point is missing.
    box: the object's box, if the file gives one.
    origin: the file and the place in it, for messages.
    extra: what a format keeps beside the points, such as a TPS file's SCALE.
    """

    source: Path | np.ndarray
    points: np.ndarray
    box: Box | None = None
    layout: Layout | None = None
    origin: str = ""
    extra: Mapping[str, str] = field(default_factory=dict)

    @property
    def image(self) -> np.ndarray:
        """The image, read anew on each use."""
        from lbf.formats.images import read_image

        return self.source if isinstance(self.source, np.ndarray) else read_image(self.source)


class Dataset(Sequence[Sample]):
    """Samples that have the same landmarks."""

    def __init__(self, samples: Iterable[Sample]) -> None:
        self._samples = tuple(samples)

    @property
    def layout(self) -> Layout:
        first = self._samples[0]
        return first.layout or Layout.numbered(len(first.points))

    def __len__(self) -> int:
        return len(self._samples)

    @overload
    def __getitem__(self, index: int) -> Sample: ...
    @overload
    def __getitem__(self, index: slice) -> "Dataset": ...
    def __getitem__(self, index: int | slice) -> "Sample | Dataset":
        return Dataset(self._samples[index]) if isinstance(index, slice) else self._samples[index]

    def __add__(self, other: Iterable[Sample]) -> "Dataset":
        return Dataset((*self, *other))

"""Samples from the formats in which each point carries its own name."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lbf.errors import InputError
from lbf.formats.dataset import Sample
from lbf.formats.parsing.text import natural_key
from lbf.geometry.boxes import area
from lbf.geometry.layout import Layout

MAX_LANDMARKS = 10_000


@dataclass
class NamedObject:
    """A sample whose layout is not known until the whole file is read. `points` is (n, 2)."""

    source: Path
    place: str
    names: Sequence[str]
    points: np.ndarray
    box: Sequence[float] | None = None
    extra: Mapping[str, str] = field(default_factory=dict)


class Mark(NamedTuple):
    """A point (x, y) or a box (left, top, right, bottom) drawn on an image, perhaps in a group."""

    label: str
    group: object
    values: Sequence[float]


def all_names(objects: Iterable[NamedObject]) -> list[str]:
    """Every name that is used, in natural order."""
    return sorted({name for item in objects for name in item.names}, key=natural_key)


def to_samples(
    objects: Sequence[NamedObject], names: Sequence[str], layout: Layout | None = None
) -> Iterator[Sample]:
    """Put each object's points in the order of `names`. Those it lacks are missing."""
    layout = layout or Layout(tuple(names))
    places = {name: place for place, name in enumerate(names)}
    # Names that differ from object to object would take memory by the square of their number.
    if len(names) > min(MAX_LANDMARKS, 100 + 10 * max((len(o.names) for o in objects), default=0)):
        raise InputError(f"{objects[0].place}: the file has {len(names)} different landmark names")
    for item in objects:
        order = [places[name] for name in item.names]
        if len(set(order)) < len(order):
            twice = names[int(np.bincount(order).argmax())]
            raise InputError(
                f"{item.place}: two points are named {twice!r}; each object needs its own box"
                " or group, and each of its points its own name"
            )
        points = np.full((len(names), 2), np.nan)
        points[order] = item.points
        yield Sample(item.source, points, item.box, layout, item.place, item.extra)


def gather(source: Path, place: str, points: list[Mark], boxes: list[Mark]) -> list[NamedObject]:
    """Sort an image's loose points into objects: by group or, where names repeat, by box."""
    groups: dict[object, list[Mark]] = defaultdict(list)
    for mark in points:
        groups[mark.group].append(mark)
    objects = []
    for group, marks in groups.items():
        labels = np.array([mark.label for mark in marks])
        values = np.array([mark.values for mark in marks], np.float64)
        parts = [np.ones(len(marks), bool)]
        if len(set(labels)) < len(marks):
            inside = _inside(values, boxes)
            if (inside.sum(axis=0) == 1).all():  # if not, `to_samples` reports the repeat
                parts = [part for part in inside if part.any()]
        for part in parts:
            box = box_of(values[part], group, boxes)
            objects.append(NamedObject(source, place, labels[part].tolist(), values[part], box))
    return objects


def box_of(points: np.ndarray, group: object, boxes: list[Mark]) -> Sequence[float] | None:
    """The box of the points' own group, or else the tightest loose box around most of them."""
    half = np.isfinite(points[:, 0]).sum() / 2
    counts = _inside(points, boxes).sum(axis=1).tolist()
    fits = [
        (box.group is not None, count, -area(np.array(box.values)), box.values)
        for box, count in zip(boxes, counts, strict=True)
        if (count > half if box.group is None else box.group == group)
    ]
    return max(fits)[-1] if fits else None


def _inside(points: np.ndarray, boxes: list[Mark]) -> np.ndarray:
    """Whether each box holds each point: (boxes, points)."""
    corners = np.reshape([box.values for box in boxes], (-1, 2, 1, 2))
    return np.logical_and.reduce((points >= corners[:, 0]) & (points <= corners[:, 1]), axis=2)


def mirror_map(flip_idx: Any, count: int, place: object) -> tuple[int, ...] | None:
    """A checked `flip_idx`. One that swaps nothing is what tools write when they do not know."""
    if not flip_idx:
        return None
    if len(flip_idx) != count:
        raise InputError(f"{place}: flip_idx has {len(flip_idx)} entries for {count} points")
    mirror = tuple(map(int, flip_idx))
    if any(not 0 <= twin < count or mirror[twin] != own for own, twin in enumerate(mirror)):
        raise InputError(f"{place}: flip_idx does not pair the points 0 to {count - 1}")
    return None if mirror == tuple(range(count)) else mirror

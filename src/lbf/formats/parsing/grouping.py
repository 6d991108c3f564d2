"""Objects from the loose points and boxes that annotation tools let users draw."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lbf.formats.parsing.entries import Entry
from lbf.geometry.boxes import area


class Mark(NamedTuple):
    """A point (x, y) or a box (left, top, right, bottom) drawn on an image, perhaps in a group."""

    label: str
    group: object
    values: Sequence[float]
    flag: float = np.nan  # a point's, as in `Entry.flags`


def gather(blank: Entry, points: list[Mark], boxes: list[Mark]) -> Iterator[Entry]:
    """Sort an image's points into objects: by group or, where names repeat, by box.

    `blank` describes the image. An object's class is the label of its box.
    """
    groups: dict[object, list[Mark]] = defaultdict(list)
    for mark in points:
        groups[mark.group].append(mark)
    _adopt_loose(groups)
    for group, marks in groups.items():
        labels = np.array([mark.label for mark in marks])
        values = np.array([mark.values for mark in marks], np.float64)
        flags = np.array([mark.flag for mark in marks])
        parts = [np.ones(len(marks), bool)]
        if len(set(labels)) < len(marks):
            inside = _inside(values, boxes)
            if (inside.sum(axis=0) == 1).all():  # if not, the repeat makes a bad entry
                parts = [part for part in inside if part.any()]
        for part in parts:
            entry = replace(
                blank, points=values[part], names=labels[part].tolist(), flags=flags[part]
            )
            if box := box_of(entry.points, group, boxes):
                entry.box, entry.class_name = box.values, box.label
            yield entry


def _adopt_loose(groups: dict[object, list[Mark]]) -> None:
    """A point that is deleted and placed again has no group. It joins the one that lacks it.

    Loose points stay an object of their own if they are many, or if every group has one of them.
    """
    loose = groups.get(None, [])
    names = {
        key: {mark.label for mark in marks} for key, marks in groups.items() if key is not None
    }
    if not loose or 2 * len(loose) > max(map(len, names.values()), default=0):
        return
    lacking = [[key for key in names if mark.label not in names[key]] for mark in loose]
    if all(lacking):
        for mark, keys in zip(groups.pop(None), lacking, strict=True):
            if keys[1:]:
                raise ValueError(f"the point {mark.label!r} needs the group of its object")
            groups[keys[0]].append(mark)


def box_of(points: np.ndarray, group: object, boxes: list[Mark]) -> Mark | None:
    """The box of the points' own group, or else the tightest loose box around most of them."""
    half = np.isfinite(points[:, 0]).sum() / 2
    counts = _inside(points, boxes).sum(axis=1).tolist()
    fits = [
        ((box.group is not None, count, -area(np.array(box.values))), box)
        for box, count in zip(boxes, counts, strict=True)
        if (count > half if box.group is None else box.group == group)
    ]
    return max(fits, key=lambda fit: fit[0])[1] if fits else None


def _inside(points: np.ndarray, boxes: list[Mark]) -> np.ndarray:
    """Whether each box holds each point: (boxes, points)."""
    corners = np.reshape([box.values for box in boxes], (-1, 2, 1, 2))
    return np.logical_and.reduce((points >= corners[:, 0]) & (points <= corners[:, 1]), axis=2)

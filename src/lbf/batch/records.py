"""Shapes as lines of JSON, rows of CSV, or samples. What an output holds of a shape is set here.

Formatting holds the GIL while the fits do not, so numbers fill templates that are made once.
"""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from lbf.errors import InputError
from lbf.formats.dataset import Sample
from lbf.formats.labels.csv_columns import point_titles
from lbf.formats.parsing.table import escape
from lbf.formats.visibility import to_flags
from lbf.geometry.boxes import Box
from lbf.geometry.layout import Layout
from lbf.model.shape import Shape
from lbf.parameters.parameters import Parameters
from lbf.parameters.part import IRISES
from lbf.parameters.view import View

_SIDES = ("left", "top", "right", "bottom")


def _slots(count: int, slot: str = "%.2f") -> str:
    return ",".join([slot] * count)


def _members(names: Iterable[str], slot: str) -> str:
    return "{" + ",".join(f'"{name}":{slot}' for name in names) + "}"


class _Measure(NamedTuple):
    """Something that is written of a shape only in some runs.

    titles: of its numbers' columns in CSV. slot: the template of each. template: of all, in JSON.
    """

    numbers: Callable[[Shape], Iterable[float]]
    titles: Sequence[str]
    slot: str
    template: str


def _places_irises(view: View) -> bool:
    return any(part.targets.max() >= len(view.cascade.mean) for part in view.parts)


def _irises(shape: Shape) -> list[float]:
    assert shape.irises is not None
    return shape.irises.ravel().tolist()


def _measure(name: str, layout: Layout) -> _Measure:
    if name == "mirrored":
        return _Measure(lambda shape: [shape.mirrored], [name], "%d", "%d")
    if name == "irises":  # their titles have a prefix, so that they are not read as landmarks
        titles = [f"iris_{axis}{eye}" for eye in range(IRISES) for axis in "xy"]
        template = f"[{_slots(IRISES, '[%.2f,%.2f]')}]"
        return _Measure(_irises, titles, "%.2f", template)

    from lbf.geometry.head_pose import HeadPose, has_head_pose, head_pose
    from lbf.geometry.openness import Openness, openness

    if not has_head_pose(layout):
        what = "head pose" if name == "pose" else name
        raise InputError(f"{what} needs a model with the 68-point face layout")
    if name == "pose":
        return _Measure(head_pose, HeadPose._fields, "%.2f", _members(HeadPose._fields, "%.2f"))
    return _Measure(openness, Openness._fields, "%.3f", _members(Openness._fields, "%.3f"))


class Records:
    """Formats the shapes of one layout.

    `wanted` says which of these are added: pose, openness, irises and mirrored.
    """

    def __init__(self, layout: Layout, **wanted: bool) -> None:
        self.measures = {name: _measure(name, layout) for name in wanted if wanted[name]}
        count, measures = len(layout), self.measures.values()
        axes, flags = point_titles(layout, "xy"), point_titles(layout, "v")
        # For each of `_fields`: its template in JSON, and its columns in CSV, if it is there.
        self._templates = {
            "score": "%.4f",
            "box": f"[{_slots(4)}]",
            **{name: measure.template for name, measure in self.measures.items()},
            "points": f"[{_slots(count, '[%.2f,%.2f]')}]",
            "errors": f"[{_slots(count)}]",
            "visible": f"[{_slots(count)}]",
        }
        added = {name: measure.titles for name, measure in self.measures.items()}
        self._columns = {"score": ["score"], "box": _SIDES, **added, "points": axes}
        self._titles = [title for titles in self._columns.values() for title in titles] + flags
        slots = [_slots(4), *(_slots(len(each.titles), each.slot) for each in measures)]
        self._row = f"%d,%.6f,%d,%.4f,{','.join(slots)},{_slots(2 * count)},{_slots(count, '%d')}\n"
        named = layout.names != Layout.numbered(count).names
        self._names = f',"names":{_compact(layout.names)}' if named else ""

    @classmethod
    def of_model(cls, model: Parameters, pose: bool, openness: bool, irises: bool) -> "Records":
        """For a command's options. A model that fits either hand always says which it has found."""
        if irises and not all(map(_places_irises, model.views)):
            raise InputError("--irises needs a model that finds them, as the bundled ones do")
        mirrored = model.views[0].mirrored
        return cls(model.layout, pose=pose, openness=openness, irises=irises, mirrored=mirrored)

    def _fields(self, shape: Shape) -> dict[str, Iterable[float]]:
        """The numbers that are written of a shape."""
        return {
            "score": [shape.score],
            "box": shape.box,
            **{name: measure.numbers(shape) for name, measure in self.measures.items()},
            "points": shape.points.ravel().tolist(),
            "errors": shape.errors.tolist(),
            "visible": shape.visible.tolist(),
        }

    def line(self, about: Mapping[str, object], shapes: Iterable[Shape]) -> str:
        """A line of JSON: `about`, "shapes", and "names" if the landmarks have any."""
        objects = ",".join(map(self._json, shapes))
        return f'{_compact(about)[:-1]},"shapes":[{objects}]{self._names}}}\n'

    def _json(self, shape: Shape) -> str:
        members = [] if shape.id is None else [f'"id":{shape.id}']
        for name, numbers in self._fields(shape).items():
            text = self._templates[name] % tuple(numbers)
            text = text.replace("nan", "null").replace("-inf", "null").replace("inf", "null")
            members.append(f'"{name}":{text}')
        return f"{{{','.join(members)}}}"

    def header(self) -> str:
        """The line of CSV that names the columns of `rows`."""
        text = io.StringIO()
        csv.writer(text).writerow(map(escape, ("frame", "time", "id", *self._titles)))
        return text.getvalue().removesuffix("\r\n") + "\n"

    def rows(self, frame: int, time: float, shapes: Iterable[Shape]) -> str:
        """A line of CSV for each tracked shape."""
        rows = []
        for shape in shapes:
            fields = self._fields(shape)
            numbers = [number for name in self._columns for number in fields[name]]
            flags = to_flags(shape.points, shape.visible).tolist()
            rows.append((self._row % (frame, time, shape.id, *numbers, *flags)).replace("nan", ""))
        return "".join(rows)

    def samples(self, lines: Iterable[dict[str, Any]], box: Box | None) -> Iterator[Sample]:
        """Photos' parsed lines, for `write_dataset`, without the photos that failed.

        Only a given `box` is passed on: one made from the points would mislead an evaluation.
        """
        titles = ["score", *(title for each in self.measures.values() for title in each.titles)]
        for line in lines:
            if not line["shapes"] and "error" not in line:
                blanks = dict.fromkeys(titles, "")  # they set columns
                yield Sample(line["image"], np.empty((0, 2)), extra=blanks, visible=())
            for shape in line["shapes"]:
                numbers = (_flat(shape[name]) for name in ("score", *self.measures))
                extra = dict(zip(titles, chain(*numbers), strict=True))
                yield Sample(
                    line["image"], shape["points"], box, extra=extra, visible=shape.get("visible")
                )


def _flat(value: Any) -> Iterable[object]:
    """The numbers in a parsed member of a shape, in order. One that is unknown is a blank."""
    numbers = value.values() if isinstance(value, dict) else np.ravel(value).tolist()
    return ("" if number is None else number for number in numbers)


_compact = json.JSONEncoder(separators=(",", ":")).encode

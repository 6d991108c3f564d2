"""Shapes as lines of JSON, rows of CSV, or samples. What an output holds of a shape is set here.

Formatting holds the GIL while the fits do not, so numbers fill templates that are made once.
"""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from lbf.errors import InputError
from lbf.formats.dataset import Sample
from lbf.formats.labels.csv_columns import point_titles
from lbf.formats.parsing.table import escape
from lbf.formats.visibility import to_flags
from lbf.geometry.boxes import Box
from lbf.geometry.layout import Layout
from lbf.model.shape import Shape

_SIDES = ("left", "top", "right", "bottom")
_ANGLES = ("yaw", "pitch", "roll")


def _slots(count: int, slot: str = "%.2f") -> str:
    return ",".join([slot] * count)


class Records:
    """Formats the shapes of one layout, with their head pose if `pose` is set."""

    def __init__(self, layout: Layout, pose: bool = False) -> None:
        self.pose = pose
        self._head_pose = None
        if pose:
            from lbf.geometry.head_pose import has_head_pose, head_pose

            if not has_head_pose(layout):
                raise InputError("head pose needs a model with the 68-point face layout")
            self._head_pose = head_pose
        count = len(layout)
        axes, flags = point_titles(layout, "xy"), point_titles(layout, "v")
        # For each of `_fields`: its template in JSON, and its columns in CSV, if it is there.
        self._templates = {
            "score": "%.4f",
            "box": f"[{_slots(4)}]",
            "pose": '{"yaw":%.2f,"pitch":%.2f,"roll":%.2f}',
            "points": f"[{_slots(count, '[%.2f,%.2f]')}]",
            "errors": f"[{_slots(count)}]",
            "visible": f"[{_slots(count)}]",
        }
        angles = _ANGLES if pose else ()
        self._columns = {"score": ["score"], "box": _SIDES, "pose": angles, "points": axes}
        numbers = [title for titles in self._columns.values() for title in titles]
        self._titles = numbers + flags
        self._row = f"%d,%.6f,%d,%.4f,{_slots(len(numbers) - 1)},{_slots(count, '%d')}\n"
        named = layout.names != Layout.numbered(count).names
        self._names = f',"names":{_compact(layout.names)}' if named else ""

    def _fields(self, shape: Shape) -> dict[str, Iterable[float]]:
        """The numbers that are written of a shape."""
        return {
            "score": [shape.score],
            "box": shape.box,
            **({"pose": self._head_pose(shape.points)} if self._head_pose else {}),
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
            numbers = [number for name in self._columns for number in fields.get(name, ())]
            flags = to_flags(shape.points, shape.visible).tolist()
            rows.append(self._row % (frame, time, shape.id, *numbers, *flags))
        return "".join(rows)

    def samples(self, lines: Iterable[dict[str, Any]], box: Box | None) -> Iterator[Sample]:
        """Photos' parsed lines, for `write_dataset`, without the photos that failed.

        Only a given `box` is passed on: one made from the points would mislead an evaluation.
        """
        for line in lines:
            if not line["shapes"] and "error" not in line:
                blanks = dict.fromkeys(["score", *self._columns["pose"]], "")  # they set columns
                yield Sample(line["image"], np.empty((0, 2)), extra=blanks, visible=())
            for shape in line["shapes"]:
                extra = {"score": shape["score"], **shape.get("pose", {})}
                yield Sample(
                    line["image"], shape["points"], box, extra=extra, visible=shape.get("visible")
                )


_compact = json.JSONEncoder(separators=(",", ":")).encode

"""Shapes as lines of JSON or rows of CSV.

Formatting holds the GIL while the fits do not, so all of a shape's numbers fill one template.
"""

import csv
import io
import json
from collections.abc import Iterable, Mapping

from lbf.errors import InputError
from lbf.formats.dataset import is_numbered
from lbf.formats.parsing.table import escape
from lbf.geometry.layout import Layout
from lbf.model.shape import Shape

_SIDES = ("left", "top", "right", "bottom")
_ANGLES = ("yaw", "pitch", "roll")


def _slots(count: int, slot: str = "%.2f") -> str:
    return ",".join([slot] * count)


class Records:
    """Formats the shapes of one layout, with their head pose if `pose` is set."""

    def __init__(self, layout: Layout, pose: bool = False) -> None:
        self._head_pose = None
        if pose:
            from lbf.geometry.face68 import is_face68
            from lbf.geometry.pose import head_pose

            if not is_face68(layout):
                raise InputError("head pose needs a model with the 68-point face layout")
            self._head_pose = head_pose
        count, angles = len(layout), _ANGLES if pose else ()
        style = "{1}{0}" if is_numbered(layout) else "{0}_{1}"
        axes = (style.format(name, axis) for name in layout.names for axis in "xy")
        self._columns = ("score", *_SIDES, *angles, *axes)
        self._row = f"%d,%.6f,%d,%.4f,{_slots(len(self._columns) - 1)}\n"
        self._object = (
            f'"score":%.4f,"box":[{_slots(4)}],'
            + ('"pose":{"yaw":%.2f,"pitch":%.2f,"roll":%.2f},' if pose else "")
            + f'"points":[{_slots(count, "[%.2f,%.2f]")}],"errors":[{_slots(count)}]'
        )
        named = layout.names != Layout.numbered(count).names
        self._names = f',"names":{_compact(layout.names)}' if named else ""

    def line(self, fields: Mapping[str, object], shapes: Iterable[Shape]) -> str:
        """A line of JSON: `fields`, "shapes", and "names" if the landmarks have any."""
        objects = ",".join(map(self._json, shapes))
        return f'{_compact(fields)[:-1]},"shapes":[{objects}]{self._names}}}\n'

    def header(self) -> str:
        """The line of CSV that names the columns of `rows`."""
        text = io.StringIO()
        csv.writer(text).writerow(map(escape, ("frame", "time", "id", *self._columns)))
        return text.getvalue().removesuffix("\r\n") + "\n"

    def rows(self, frame: int, time: float, shapes: Iterable[Shape]) -> str:
        """A line of CSV for each tracked shape."""
        count = len(self._columns)
        return "".join(self._row % (frame, time, s.id, *self._numbers(s)[:count]) for s in shapes)

    def _json(self, shape: Shape) -> str:
        text = self._object % self._numbers(shape)
        text = text.replace("nan", "null").replace("-inf", "null").replace("inf", "null")
        return f"{{{text}}}" if shape.id is None else f'{{"id":{shape.id},{text}}}'

    def _numbers(self, shape: Shape) -> tuple[float, ...]:
        """Score, box, pose, points, errors."""
        *values, score = shape.row.tolist()
        pose = self._head_pose(shape.points) if self._head_pose else ()
        return score, *shape.box, *pose, *values


_compact = json.JSONEncoder(separators=(",", ":")).encode

"""What the columns of a table of landmarks mean, going by their titles."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import PurePath

from lbf.formats.dataset import is_numbered
from lbf.formats.images import IMAGE_SUFFIXES
from lbf.formats.parsing.naming import plain_name
from lbf.formats.parsing.table import column_key
from lbf.formats.parsing.text import natural_key
from lbf.geometry.layout import Layout

# The ways to title a coordinate, or a visibility (v). Titles of one style and prefix form a family.
_AXIS = r"(?P<axis>[xyXY]|[vV](?i:is|isible|isibility)?)"
_STYLES = [
    re.compile(pattern, re.DOTALL)
    for pattern in (
        rf"(?P<name>.+)[_ .:-]{_AXIS}",
        rf"(?P<prefix>.*[_ .:-])?{_AXIS}[_ .:-]?0*(?P<number>[0-9]+)",
        rf"{_AXIS}[_ .:-](?P<name>.+)",
        rf"(?P<name>.*[a-z](?=[XYV])|.*[0-9]){_AXIS}",
    )
]
_UNIT = re.compile(r" ?[(\[](px|pixels?)[)\]]$", re.IGNORECASE)
_CORNERS = [("left", "top", "right", "bottom"), ("xmin", "ymin", "xmax", "ymax")]
_SIZES = [(*at, *size) for at in (("left", "top"), "xy") for size in (("width", "height"), "wh")]
_BOXES = [
    (tuple(prefix + side for side in sides), sides in _SIZES)
    for prefix in ("", "box", "bbox")
    for sides in _CORNERS + [("x1", "y1", "x2", "y2")] * bool(prefix) + _SIZES
    if prefix or sides[0] != "x" or sides[2] == "w"  # a bare width may be the image's
]
_IMAGE_SIZES = [
    (prefix + width, prefix + height)
    for prefix in ("image", "img", "original", "")
    for width, height in (("width", "height"), ("w", "h"))
]
_CLASS_TITLES = [kind + part for part in ("", "name", "id") for kind in ("class", "category")]
_IMAGE_TITLES = [
    re.compile(pattern)
    for pattern in (r"(image|img|photo|picture|file|path)+(name)?", r"(image|img|photo|file)id")
] + [re.compile("name|specimen"), re.compile("id")]


@dataclass
class Columns:
    """Indices into a row.

    points: x and y of each of `names` in turn.
    visibility: by the landmark's number, for those that have such a column.
    image_size: width and height, or empty. They are bare if their titles do not say whose.
    """

    names: tuple[str, ...]
    points: list[int]
    visibility: dict[int, int]
    box: list[int]
    box_has_size: bool
    image_size: list[int]
    size_is_bare: bool
    class_name: int | None
    others: list[int]


def point_titles(layout: Layout, axes: str) -> list[str]:
    """The titles that lbf writes for `axes`, such as "xy", of each landmark in turn."""
    style = "{1}{0}" if is_numbered(layout) else "{0}_{1}"
    return [style.format(name, axis) for name in layout.names for axis in axes]


def has_points(header: list[str]) -> bool:
    return any(_pairs(family) for family in _families(header, []).values())


def find_columns(header: list[str]) -> Columns:
    """The largest family of coordinates, or the one prefixed "gt", is the landmarks."""
    keys = [column_key(title) for title in header]
    sides, has_size = next((box for box in _BOXES if {*box[0]} <= {*keys}), ((), False))
    box = [keys.index(side) for side in sides]
    families = _families(header, box)
    ranks = {key: (key[1] == "gt", _pairs(family)) for key, family in families.items()}
    best = [key for key, rank in ranks.items() if rank[1] and rank == max(ranks.values())]
    if not best:
        raise ValueError("the header has a box but no landmarks")
    if best[1:]:
        first, second = (header[min(families[key].values())[0]] for key in best[:2])
        raise ValueError(f"the landmarks could be the columns like {first!r} or like {second!r}")
    family = families[best[0]]
    names = list(dict.fromkeys(name for name, axis in family if axis != "v"))
    if best[0][0] == 1:  # numbered
        names.sort(key=natural_key)
    for name, axis in ((name, axis) for name in names for axis in "xy"):
        if (count := len(family.get((name, axis), ()))) != 1:
            raise ValueError(f"the header has {count} {axis} columns for the point {name!r}")
    # A smaller family, such as the irises, is carried along. A rival could not be read back.
    used = {
        index
        for found in families.values()
        if _pairs(found) >= _pairs(family)
        for (_, axis), indices in found.items()
        for index in indices
        if axis != "v"
    }
    # A visibility can be titled in another style than its point, as visible_nose beside Nose_x.
    key = plain_name if len({*map(plain_name, names)}) == len(names) else str
    flags = {
        key(name): indices[0]
        for found in (*families.values(), family)
        for (name, axis), indices in found.items()
        if axis == "v"
    }
    visibility = {
        number: flags[name] for number, name in enumerate(map(key, names)) if name in flags
    }
    used |= {*box, *visibility.values()}
    others = [index for index in range(len(header)) if index not in used]
    free = {keys[index] for index in others}
    size = next((pair for pair in _IMAGE_SIZES if free.issuperset(pair)), ())
    is_bare = size in _IMAGE_SIZES[-2:]
    return Columns(
        names=tuple(names),
        points=[family[name, axis][0] for name in names for axis in "xy"],
        visibility=visibility,
        box=box,
        box_has_size=has_size,
        image_size=[] if is_bare and "x" in free else [keys.index(side) for side in size],
        size_is_bare=is_bare,
        class_name=next((keys.index(title) for title in _CLASS_TITLES if title in free), None),
        others=others,
    )


def image_column(header: list[str], row: list[str], choices: list[int]) -> int:
    """The column whose value in `row` is an image's name, or else whose title says so."""

    def rank(index: int) -> list[bool]:
        titled = [bool(title.fullmatch(column_key(header[index]))) for title in _IMAGE_TITLES]
        is_image = PurePath(row[index]).suffix.lower() in IMAGE_SUFFIXES
        return [is_image, *titled, bool(header[index])]

    if not choices:
        raise ValueError("no column names the image")
    return max(choices, key=rank)


Family = dict[tuple[str, str], list[int]]  # the columns of each name and axis


def _families(header: list[str], skipped: list[int]) -> dict[tuple[int, str], Family]:
    families: dict[tuple[int, str], Family] = defaultdict(dict)
    for index, title in enumerate(header):
        if index in skipped or len(title) > 200:
            continue
        for style, pattern in enumerate(_STYLES):
            if match := pattern.fullmatch(_UNIT.sub("", title)):
                found = match.groupdict("")
                name, axis = found.get("name") or found["number"], found["axis"][0].lower()
                family = families[style, column_key(found.get("prefix", ""))]
                family.setdefault((name, axis), []).append(index)
                if axis != "v":  # x_v may yet be the x of a point named v
                    break
    return families


def _pairs(family: Family) -> int:
    return sum(axis == "x" and (name, "y") in family for name, axis in family)

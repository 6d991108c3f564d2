"""What the landmarks of a shape mean. All that lbf knows of a kind of object is data here."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

Group = tuple[int, ...]


@dataclass(frozen=True)
class OtherDetectors:
    """How the boxes of other people's detectors lie on this kind of object.

    share: of training starts that imitate them.
    headroom: about the most by which such a box is higher and larger than the points', in sizes.
    min_size: the smallest object that they find, in pixels. Ours then looks as far.
    """

    share: float
    headroom: float
    min_size: float

    def __post_init__(self) -> None:
        if not (0 <= self.share <= 1 and 0 <= self.headroom <= 1 and 0 <= self.min_size <= 100_000):
            raise ValueError("the layout's figures for other detectors are out of range")


@dataclass(frozen=True)
class Cover:
    """Something that often covers a part of the object, which training paints in.

    Each of `pieces` is a group of landmarks, whose hull it covers, and `margin` object sizes more.
    share: of training images that get it. darkest, brightest: its grey levels.
    """

    pieces: tuple[Group, ...]
    margin: float
    share: float
    darkest: float
    brightest: float

    def __post_init__(self) -> None:
        levels = 0 <= self.darkest <= self.brightest <= 255
        if not (0 <= self.margin <= 1 and 0 <= self.share <= 1 and levels):
            raise ValueError("a cover's margin, share or grey levels are out of range")


@dataclass(frozen=True)
class Opening:
    """A part of the object that opens and shuts, and that a small cascade can fit by itself.

    One that is not its own mirror image stands for both, as one eye does for the other.
    kind: "eye", whose upper lid comes down over an iris, or "mouth", whose jaw drops.
    points: the landmarks that its cascade places.
    upper, lower: its two edges, point by point from the left corner to the right one.
    anchors: the landmarks from which its start is predicted. With none, it starts from its own.
    context: landmarks nearby that its cascade also looks at, and that steady its patch.
    """

    kind: str
    points: Group
    upper: Group
    lower: Group
    anchors: Group = ()
    context: Group = ()

    def __post_init__(self) -> None:
        if self.kind not in ("eye", "mouth"):
            raise ValueError(f"a part is an eye or a mouth, not {self.kind!r}")
        if not len(self.upper) == len(self.lower) > 2:
            raise ValueError("a part's edges need as many points as each other, and three or more")

    def reflected(self, mirror: Group) -> "Opening":
        """Its mirror image, by the layout's mirror map."""
        groups = self.points, self.upper[::-1], self.lower[::-1], self.anchors, self.context
        return Opening(self.kind, *(tuple(mirror[i] for i in group) for group in groups))


@dataclass(frozen=True)
class Layout:
    """The landmarks' names and what else is known of them. Numbers index into `names`.

    mirror: for each landmark, the one that it becomes in a left-right flip.
    eyes: two groups of landmarks. The distance between their means normalises errors.
    outlines: lines to draw. A closed one ends with its first landmark.
    mean_3d: the mean shape with depth, of size 1 about 0: x right, y down, z away from the camera.
    sliding: landmarks that mark the object's outline, and so slide over it as it turns.
    parts: those that open and shut.
    """

    names: tuple[str, ...]
    mirror: Group | None = None
    eyes: tuple[Group, Group] | None = None
    outlines: tuple[Group, ...] = ()
    mean_3d: tuple[tuple[float, float, float], ...] | None = field(default=None, repr=False)
    sliding: Group = ()
    other_detectors: OtherDetectors | None = None
    covers: tuple[Cover, ...] = ()
    parts: tuple[Opening, ...] = ()

    def __len__(self) -> int:
        return len(self.names)

    def sides_of(self, part: Opening) -> tuple[Opening, ...]:
        """The part and, if that is another one, its mirror image."""
        other = part.reflected(self.mirror) if self.mirror else part
        return (part,) if set(other.points) == set(part.points) else (part, other)

    @property
    def all_parts(self) -> list[Opening]:
        """The parts with their mirror images: both eyes, and not just one."""
        return [side for part in self.parts for side in self.sides_of(part)]

    def number_of(self, eye: Opening) -> int:
        """0 or 1: which of `eyes` a part is, and so which of the irises it has."""
        return int(self.eyes is not None and eye.points[0] in self.eyes[1])

    @property
    def has_sound_mirror(self) -> bool:
        """Whether the mirror map, if there is one, is undone by a second flip."""
        points = range(len(self))
        mirror = self.mirror or points
        return sorted(mirror) == list(points) and all(mirror[mirror[i]] == i for i in points)

    @classmethod
    def numbered(cls, count: int) -> "Layout":
        """The layout of a file that does not name its points."""
        return cls(tuple(map(str, range(count))))

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, given: Mapping[str, Any]) -> "Layout":
        """A layout from plain data, as a file holds it. Raises ValueError if it is not sound."""
        names = tuple(map(str, given["names"]))

        def group(points: list[int]) -> Group:
            if not points or not all(type(i) is int and 0 <= i < len(names) for i in points):
                raise ValueError("the layout refers to a landmark that does not exist")
            return tuple(points)

        def opening(part: dict[str, Any]) -> Opening:
            groups = {key: group(value) for key, value in part.items() if value and key != "kind"}
            return Opening(part["kind"], **groups)

        mirror, eyes, mean_3d, others = map(
            given.get, ("mirror", "eyes", "mean_3d", "other_detectors")
        )
        if any(each and len(each) != len(names) for each in (mirror, mean_3d)):
            raise ValueError("the layout's mirror map or 3-D mean does not fit its landmarks")
        return cls(
            names,
            group(mirror) if mirror else None,
            (group(eyes[0]), group(eyes[1])) if eyes else None,
            tuple(map(group, given.get("outlines", ()))),
            _mean_3d(mean_3d) if mean_3d else None,
            group(given["sliding"]) if given.get("sliding") else (),
            OtherDetectors(**others) if others else None,
            tuple(
                Cover(**cover | {"pieces": tuple(map(group, cover["pieces"]))})
                for cover in given.get("covers", ())
            ),
            tuple(map(opening, given.get("parts", ()))),
        )


def _mean_3d(points: list[list[float]]) -> tuple[tuple[float, float, float], ...]:
    near = all(abs(value) <= 10 for point in points for value in point)  # false for NaN too
    if not (near and np.linalg.matrix_rank(points) >= 2):
        raise ValueError("the layout's 3-D mean is not a shape of about size 1")
    return tuple((float(x), float(y), float(z)) for x, y, z in points)

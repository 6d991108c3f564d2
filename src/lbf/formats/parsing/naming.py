"""The landmarks of a data set, from the names that its file gives them."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from difflib import SequenceMatcher
from typing import Any

import numpy as np

from lbf.errors import InputError
from lbf.formats.parsing.entries import Entry, Reading
from lbf.formats.parsing.text import natural_key
from lbf.geometry.layout import Layout

MAX_LANDMARKS = 10_000
_ALIKE = 0.75  # difflib's ratio: "nsoe" reaches it for "nose", but not "left" for "right"


def is_rare(count: int, total: int) -> bool:
    """Whether a landmark is in so few of `total` objects that its name may be a slip."""
    return total >= 3 and count <= max(1, total // 20)


def match_names(entries: list[Entry], reading: Reading) -> Iterator[Entry]:
    """Give entries whose points are named one layout, in which those they lack are missing.

    Its names are in natural order, unless the entries' own layout declares another. A declared
    name that no entry has is kept, unless others have come in: it may then have been changed.
    """
    users: dict[str, set[int]] = defaultdict(set)  # the entries that have each name
    for index, entry in enumerate(entries):
        for name in entry.names:
            users[name].add(index)
    # Names that differ from object to object would take memory by the square of their number.
    if len(users) > min(MAX_LANDMARKS, 100 + 10 * max(len(entry.names) for entry in entries)):
        raise InputError(f"{entries[0].place}: the set has {len(users)} different landmark names")
    declared = next((entry.layout.names for entry in entries if entry.layout), ())
    usual = set(Counter(frozenset(entry.names) for entry in entries).most_common(1)[0][0])
    strays = {
        name: meant
        for name in users.keys() - declared
        if (meant := _meant(name, users, len(entries)))
    }
    company = {name for e in entries if not usual.isdisjoint(e.names) for name in e.names}
    company |= set(declared) if usual.issubset(declared) else set()
    good = []
    for entry in entries:
        with reading.entry(entry.place):
            if len(set(entry.names)) < len(entry.names):
                raise ValueError(
                    f"two points are named {Counter(entry.names).most_common(1)[0][0]!r}; each"
                    " object needs its own box or group, and each of its points its own name"
                )
            if company.isdisjoint(entry.names):
                raise ValueError(
                    f"{entry.names[0]!r} is of another kind of object than {min(usual)!r}:"
                    " they share no landmark"
                )
            if stray := next((name for name in entry.names if name in strays), None):
                raise ValueError(f"stray label {stray!r}, where others have {strays[stray]!r}")
            good.append(entry)
    used = {name for entry in good for name in entry.names}
    others = sorted(used.difference(declared), key=natural_key)
    names = [name for name in declared if name in used or not others] + others
    layout, places = Layout(tuple(names)), {name: place for place, name in enumerate(names)}
    for entry in good:
        points, flags = np.full((len(names), 2), np.nan), np.full(len(names), np.nan)
        order = [places[name] for name in entry.names]
        points[order], flags[order] = entry.points, np.nan if entry.flags is None else entry.flags
        yield replace(entry, points=points, flags=flags, layout=layout)


def _meant(name: str, users: dict[str, set[int]], total: int) -> str | None:
    """The more common name that `name` seems to be a slip for. No object has them both."""
    own = users[name]
    for other, others in users.items() if len(own) < total else ():
        # Of two spellings that are as common as each other, the first one used is right.
        if not own.isdisjoint(others) or (len(others), -min(others)) < (len(own), -min(own)):
            continue
        is_alike = SequenceMatcher(None, plain_name(name), plain_name(other)).ratio() >= _ALIKE
        if (
            plain_name(name) == plain_name(other)
            or (is_alike and len(others) >= 2 * len(own) and 2 * len(others) > total)
            or (is_rare(len(own), total) and len(own) + len(others) == total)
        ):
            return other
    return None


def plain_name(name: str) -> str:
    """A name without case, spaces, joining marks or leading zeros, in one Unicode spelling."""
    name = unicodedata.normalize("NFKC", name)
    return re.sub(r"[\s_.-]|(?<![0-9])0+(?=[0-9])", "", name.casefold())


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

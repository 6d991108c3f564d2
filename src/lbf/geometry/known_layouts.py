"""The layouts that lbf knows, one file each in `layouts/`. To add one, add its file."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from lbf.geometry.layout import Layout
from lbf.geometry.similarity import normalise, to_complex

_FOLDER = Path(__file__).parent / "layouts"
# The farthest that a point of a set's mean shape may lie from the known one, in object sizes.
# It bears other labelling habits, but not another order of the points.
_TOLERANCE = 0.15


@cache
def _read(name: str) -> dict[str, Any]:
    return tomllib.loads((_FOLDER / f"{name}.toml").read_text("utf-8"))


@cache
def known_layout(name: str) -> Layout:
    given = _read(name)
    return Layout.from_dict(given | {"names": range(len(given["mean_3d"]))})


def is_layout(layout: Layout, name: str) -> bool:
    """Whether a model's layout has the points of a known one. Their names can differ."""
    known = known_layout(name)
    return len(layout) == len(known) and layout.eyes == known.eyes


def framings_of(layout: Layout) -> dict[str, Any]:
    """The ways that other programs want such an object cropped, by name."""
    names = (path.stem for path in _FOLDER.glob("*.toml"))
    return next((_read(name).get("framings", {}) for name in names if is_layout(layout, name)), {})


def recognise(mean: np.ndarray) -> Layout | None:
    """The known layout whose points a complex mean shape has, in the same order."""
    for path in sorted(_FOLDER.glob("*.toml")):
        layout = known_layout(path.stem)
        front = to_complex(np.array(layout.mean_3d))
        if len(mean) == len(front) and abs(normalise(front, mean) - front).max() < _TOLERANCE:
            return layout
    return None

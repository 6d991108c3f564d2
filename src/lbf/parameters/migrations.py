"""Bringing the files of earlier releases up to date, one format at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lbf.geometry.known_layouts import is_layout, known_layout
from lbf.geometry.layout import Layout

Header = dict[str, Any]
Arrays = dict[str, np.ndarray]


def _from_format_1(header: Header, arrays: Arrays) -> tuple[Header, Arrays]:
    """Format 1 has one cascade in place of views, and left it to the code to know about faces."""
    renamed = {}
    for name, array in arrays.items():
        name = name.replace(".rows", ".weights").replace(".floors", ".thresholds")
        renamed[name if name.startswith("detector.") else f"view0.{name}"] = array
    layout = header["layout"]
    if is_layout(Layout.from_dict(layout), "face68"):
        layout = known_layout("face68").to_dict() | layout
    views = [{"phases": header["phases"], "mirrored": False, "handicap": 0}]
    detector = header["detector"] and header["detector"] | {"kind": "trees"}
    return header | {"views": views, "layout": layout, "detector": detector}, renamed


# From each format to the next.
MIGRATIONS: dict[int, Callable[[Header, Arrays], tuple[Header, Arrays]]] = {1: _from_format_1}

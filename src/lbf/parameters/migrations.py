"""Bringing the files of earlier releases up to date, one format at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lbf.geometry.known_layouts import known_layout
from lbf.geometry.layout import Layout

Header = dict[str, Any]
Arrays = dict[str, np.ndarray]


def _from_format_1(header: Header, arrays: Arrays) -> tuple[Header, Arrays]:
    """Format 1 has one cascade in place of views, and left it to the code to know about faces."""
    renamed = {}
    for name, array in arrays.items():
        name = name.replace(".rows", ".weights").replace(".floors", ".thresholds")
        renamed[name if name.startswith("detector.") else f"view0.{name}"] = array
    stated, face = Layout.from_dict(header["layout"]), known_layout("face68")
    layout = header["layout"]
    if len(stated) == len(face) and stated.eyes == face.eyes:
        layout = face.to_dict() | layout
    training = dict(header["training"])
    if "held_out_error" in training:  # it was measured from good starts alone
        training["residual"] = training["held_out_error"]
    views = [{"phases": header["phases"]}]
    return header | {"views": views, "layout": layout, "training": training}, renamed


# From each format to the next.
MIGRATIONS: dict[int, Callable[[Header, Arrays], tuple[Header, Arrays]]] = {1: _from_format_1}

"""The curves of a TPS file as landmarks. Their names say which curve they are of."""

import logging
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from statistics import median_low

import numpy as np

from lbf.formats.parsing.entries import Entry, Reading
from lbf.geometry.layout import Layout

Curves = list[np.ndarray]


def curve_layout(fixed: int, counts: list[int]) -> Layout:
    """`fixed` numbered landmarks, and then curves with `counts` points."""
    names, outlines = list(Layout.numbered(fixed).names), []
    for curve, count in enumerate(counts, 1):
        outlines.append(tuple(range(len(names), len(names) + count)))
        names += [f"curve{curve}_{point}" for point in range(1, count + 1)]
    return Layout(tuple(names), outlines=tuple(outlines))


def curve_counts(layout: Layout) -> list[int]:
    """The `counts` from which `curve_layout` makes these names, or none if it does not."""
    matches = (re.fullmatch(r"(curve[0-9]+)_[0-9]+", name) for name in layout.names)
    counts = list(Counter(match[1] for match in matches if match).values())
    return counts if curve_layout(len(layout) - sum(counts), counts).names == layout.names else []


def with_curves(specimens: list[tuple[Entry, Curves]], reading: Reading) -> Iterator[Entry]:
    """Each specimen with its curves' points after its landmarks, missing if it has no curves."""
    numbers = Counter(len(curves) for _, curves in specimens if curves)
    if not numbers:
        yield from (entry for entry, _ in specimens)
        return
    ((usual, _),) = numbers.most_common(1)
    lengths = [[len(c[i]) for _, c in specimens if len(c) == usual] for i in range(usual)]
    counts = [median_low(each) for each in lengths]
    uneven = {i for i, each in enumerate(lengths) if len(set(each)) > 1}
    for i in sorted(uneven):
        logging.getLogger("lbf").warning(
            f"Curve {i + 1} has from {min(lengths[i])} to {max(lengths[i])} points, so it is"
            f" resampled to {counts[i]}, evenly spaced along it."
        )
    layouts = {n: curve_layout(n, counts) for n in {len(entry.points) for entry, _ in specimens}}
    for entry, curves in specimens:
        with reading.entry(entry.place):
            if curves and len(curves) != usual:
                raise ValueError(f"{len(curves)} curves, but most specimens have {usual}")
            parts = [_resampled(c, counts[i]) if i in uneven else c for i, c in enumerate(curves)]
            points = np.concatenate([entry.points, *(parts or [np.full((sum(counts), 2), np.nan)])])
            yield replace(entry, points=points, layout=layouts[len(entry.points)])


def _resampled(curve: np.ndarray, count: int) -> np.ndarray:
    """Points at equal steps of length, from end to end. A curve with a gap has no length."""
    along = np.append(0, np.linalg.norm(np.diff(curve, axis=0), axis=1).cumsum())
    if np.isnan(curve).any():
        return np.full((count, 2), np.nan)
    steps = np.linspace(0, along[-1], count)
    return np.column_stack([np.interp(steps, along, axis) for axis in curve.T])

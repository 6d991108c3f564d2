"""How far the eyes and the mouth are open, from the 68 points."""

from typing import Any, NamedTuple

import numpy as np

from lbf.errors import InputError
from lbf.geometry.known_layouts import known_layout

_FACE = known_layout("face68")
_MEAN = np.array(_FACE.mean_3d)
_EYE, _MOUTH = _FACE.parts
_EYES = _FACE.sides_of(_EYE)
# The head's pose comes from the points that no blink or yawn moves: all above the upper lip but
# for the lids and the jaw line.
_STILL = [*range(17, 36), *(eye.upper[end] for eye in _EYES for end in (0, -1))]
_CAMERA = np.linalg.pinv(_MEAN[_STILL] - _MEAN[_STILL].mean(axis=0))


def _between(firsts: Any, seconds: Any) -> np.ndarray:
    """Weights (68,) that give the mean step from the points `firsts` to the points `seconds`."""
    weights = np.zeros(len(_FACE))
    weights[list(firsts)], weights[list(seconds)] = -1 / len(firsts), 1 / len(seconds)
    return weights


# For each eye and then the mouth: its gap, and the span that the gap is measured in.
_GAPS = np.array(
    [_between(eye.upper[1:-1], eye.lower[1:-1]) for eye in _EYES]
    + [_between(_MOUTH.upper[2:3], _MOUTH.lower[2:3])]
)
_SPANS = np.array(
    [_between(eye.upper[:1], eye.upper[-1:]) for eye in _EYES]
    + [_between(_EYES[0].upper[:1], _EYES[1].upper[-1:])]
)
_MEAN_SPANS = _SPANS @ _MEAN
_LEAST_VISIBLE = 0.5  # on average: about 1% of held-out eyes and mouths fall below it
_LEAST_UPRIGHT = 0.5  # a head that is pitched by over 60 degrees is corrected as if by 60


class Openness(NamedTuple):
    """Gaps as they would be seen from the front. Right and left are the person's own.

    An eye's is the mean gap of its lids over its width: 0 when shut, and about 0.3 when open.
    The mouth's is the gap of the lips over the distance between the eyes' outer corners: 0 when
    shut, under 0.25 in most speech, and over 0.35 in a yawn.
    """

    right_eye: float
    left_eye: float
    mouth: float


def openness(shape: Any) -> Openness:
    """The openness of a face's eyes and mouth, from its shape or its points (68, 2).

    A shape says what cannot be seen, such as a mouth under a mask. That part's openness is NaN.
    """
    points = np.asarray(getattr(shape, "points", shape), float)
    if points.shape != (len(_FACE), 2) or not np.isfinite(points).all():
        raise InputError(f"openness needs 68 finite points, (68, 2), not {points.shape}")
    # The best linear view of the mean face, made rigid, shows where its own x and y axes point.
    u, sizes, v = np.linalg.svd((_CAMERA @ (points[_STILL] - points[0])).T, full_matrices=False)
    view, scale = u @ v, sizes.mean()
    if not scale > 0:
        raise InputError("openness needs points that are not all in one place")

    # A span is the mean face's, plus what shows of the difference. So a profile divides by no zero.
    across, down, _ = view.T
    usual = scale * _MEAN_SPANS[:, 0]
    spans = usual + (_SPANS @ points - scale * _MEAN_SPANS @ view.T) @ across
    gaps = _GAPS @ points @ down / max(down @ down, _LEAST_UPRIGHT**2)
    ratios = gaps.clip(0) / np.maximum(spans, usual / 2)
    if hasattr(shape, "visible") and shape.visible is not None:
        ratios[abs(_GAPS) @ shape.visible / 2 < _LEAST_VISIBLE] = np.nan
    return Openness(*ratios.tolist())

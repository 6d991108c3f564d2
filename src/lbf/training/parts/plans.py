"""The sizes of the parts' cascades, and how they learn. Held-out faces chose the values."""

from collections.abc import Mapping
from dataclasses import replace

from lbf.training.config import Config, PhasePlan

Plans = Mapping[str, Config]  # by the kind of part; a kind that is left out gets no cascade

# A phase: scale, margin, stages, trees, tests, rank, radius. Lengths are in widths of the part.
_EYE = Config(
    (PhasePlan(30, 0.35, 6, 48, 5, 14, (0.35, 0.18), shake=1),),
    samples=200_000,
    candidates=1024,
    pool=96,
    # A high penalty and fully robust weights leave the least noise from frame to frame.
    penalty=0.04,
    robust=1,
    # Parts gain from sharp images, as a whole cascade's fine phases do.
    turn=6,
    nod=4,
    light=0.2,
    blur=0.25,
    cover=0.15,
    dim=0.02,
)
_MOUTH = replace(
    _EYE,
    phases=(PhasePlan(44, 0.2, 4, 64, 5, 32, (0.28, 0.14), shake=0.7),),
    samples=160_000,
    penalty=0.06,
    known_covers=0.5,
)
_FAST_EYE = replace(
    _EYE, phases=(PhasePlan(20, 0.33, 3, 32, 5, 14, (0.4, 0.25), shake=0.7),), penalty=0.02
)
PLANS: dict[str, Plans] = {"accurate": {"eye": _EYE, "mouth": _MOUTH}, "fast": {"eye": _FAST_EYE}}

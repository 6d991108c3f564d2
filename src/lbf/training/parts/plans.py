"""The sizes of the parts' cascades, and how they learn."""

from collections.abc import Mapping
from dataclasses import replace

from lbf.training.config import Config, PhasePlan

Plans = Mapping[str, Config]  # by the kind of part; a kind that is left out gets no cascade

# A phase: scale, margin, stages, trees, tests, rank, radius. Lengths are in widths of the part.
_EYE = Config(
    (PhasePlan(30, 0.35, 6, 48, 5, 14, (0.35, 0.18), shake=1),),
    samples=120_000,
    candidates=1024,
    pool=96,
    penalty=0.02,
    robust=0.7,
    turn=6,
    nod=4,
    light=0.2,
    blur=0.25,
    cover=0.15,
    dim=0.02,
)
_MOUTH = replace(
    _EYE, phases=(PhasePlan(38, 0.2, 4, 64, 5, 32, (0.3, 0.15), shake=1),), known_covers=0.5
)
PLANS: dict[str, Plans] = {
    "accurate": {"eye": _EYE, "mouth": _MOUTH},
    "fast": {
        "eye": replace(_EYE, phases=(PhasePlan(20, 0.33, 3, 32, 5, 14, (0.4, 0.25), shake=1),))
    },
}

"""A view: one way that the object can face the camera, with the cascade that fits it."""

from dataclasses import dataclass

from lbf.parameters.cascade import Cascade, Stage
from lbf.parameters.checks import require
from lbf.parameters.part import Part

COARSE_PHASES = 2  # the first phases, which are enough to tell an object from background


@dataclass(frozen=True, eq=False)
class View:
    """gate: a second judge, after the coarse phases, that sifts what boosted trees propose.

    mirrored: whether it also serves for its own mirror image, as one profile does for the other.
    Each way to use a view is a facing. They are numbered in order, a mirrored one after its own.
    handicap: a shape belongs to the facing with the least squared Procrustes distance from its mean
    shape, after this is added. So it moves the boundary between two views.
    parts: run in this order on a fit that is reported, and mirrored as a whole with the view.
    """

    cascade: Cascade
    gate: Stage | None = None
    mirrored: bool = False
    handicap: float = 0
    parts: tuple[Part, ...] = ()

    def __post_init__(self) -> None:
        self.coarse()  # checks the gate
        require(-1 <= self.handicap <= 1, "a view's handicap is out of range")
        for part in self.parts:
            part.check(len(self.cascade.mean))

    def coarse(self) -> Cascade:
        """The cascade's coarse phases, judged by the gate."""
        return self.cascade.first_phases(COARSE_PHASES, self.gate)

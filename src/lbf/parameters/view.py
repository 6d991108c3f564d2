"""A view: one way that the object can face the camera, with the cascade that fits it."""

from dataclasses import dataclass

from lbf.parameters.cascade import Cascade, Stage

COARSE_PHASES = 2  # the first phases, which are enough to tell an object from background


@dataclass(frozen=True, eq=False)
class View:
    """gate: a second judge, after the coarse phases, that sifts what a detector proposes."""

    cascade: Cascade
    gate: Stage | None = None

    def __post_init__(self) -> None:
        self.coarse()  # checks the gate

    def coarse(self) -> Cascade:
        """The cascade's coarse phases, judged by the gate."""
        return self.cascade.first_phases(COARSE_PHASES, self.gate)

"""What a training run can be told, and the presets."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PhasePlan:
    scale: int
    margin: float
    stages: int
    trees: int
    tests: int
    rank: int
    radius: tuple[float, float]
    taps: int = 1
    shake: float = 0.0


@dataclass(frozen=True)
class Config:
    phases: tuple[PhasePlan, ...]
    samples: int = 60_000
    starts: int = 3
    forest_samples: int = 12_000
    bag: float = 0.6
    node_samples: int = 3000
    candidates: int = 512
    pool: int = 48
    boosting: float = 0.5
    penalty: float = 0.1
    epochs: int = 3
    robust: float = 0.0
    cross: float = 0.0
    damping: float = 20
    # starts
    shift: float = 0.05
    zoom: float = 0.07
    roll: float = 12.0
    headroom: float = 0.14
    other_shapes: float = 0.2
    # views
    turn: float = 15.0
    nod: float = 10.0
    morph: float = 0.5
    stretch: float = 0.05
    light: float = 0.3
    shadow: float = 0.3
    noise: float = 3.0
    blur: float = 0.3
    cover: float = 0.3
    softness: float = 0.08
    near: int = 1
    lamx: float = 0

"""The detector: it proposes places generously, and leaves the verdict to the landmark cascade."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise, product
from math import ceil

import numpy as np

from lbf.kernels.channels import room
from lbf.kernels.scan import RUN, TESTS, scan, suppress
from lbf.kernels.trees import REACH
from lbf.model.cascade import Stage, pad, require, require_array, require_trees
from lbf.model.program import aligned_zeros

LEVEL_STEP = 1.22  # from one searched size to the next
TAPS = 2
GATE_PHASES = 2
TURNS = 6  # directions that cover a full turn, at 30 degrees either way
_MOST_COLUMNS, _MOST_ROWS = 320, 192  # of a tile, whose planes should fit the L2 cache


@dataclass(frozen=True, eq=False)
class Detector:
    """Boosted trees around a window's centre.

    nodes: (T, 7) int32, T even. votes: (T, 8) int16. floors: (T,) int16, the sum that a window must
    exceed after each tree. scale: the object's size in window pixels. min_size: the smallest size
    in image pixels that is looked for by default.
    gate: a judge for the cascade's first `GATE_PHASES` phases, which sifts the windows that pass.
    """

    nodes: np.ndarray
    votes: np.ndarray
    floors: np.ndarray
    scale: float
    min_size: float
    gate: Stage | None = None

    def __post_init__(self) -> None:
        trees = len(self.nodes)
        require(
            require_trees(self.nodes) == TESTS and trees % 2 == 0, "the detector's trees are odd"
        )
        require_array(self.votes, "the detector's votes", np.int16, trees, 2**TESTS)
        require_array(self.floors, "the detector's floors", np.int16, trees)
        require(4 <= self.scale <= 2 * REACH, "the detector's scale is out of range")
        require(self.scale <= self.min_size < 1e6, "the detector's smallest size is out of range")

    @cached_property
    def _arrays(self) -> tuple[np.ndarray, ...]:
        return pad(self.nodes, 8), self.votes.copy(), self.floors.copy()

    def tiles(
        self,
        shape: tuple[int, ...],
        min_size: float | None = None,
        max_size: float | None = None,
        any_rotation: bool = False,
    ) -> np.ndarray:
        """The pieces (K, 6) of a search through an image of this `shape`, as `scan` takes them."""
        smallest = max(min_size or self.min_size, self.scale / 2)
        largest = min(max_size or np.inf, 1.25 * min(shape[:2]))
        turns = TURNS if any_rotation else 1
        return _tiles(shape[0], shape[1], smallest / self.scale, largest / self.scale, turns)

    def hits(self, job: np.ndarray, tiles: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The poses a and t, and the sums of votes, each (N,), of the windows that pass."""
        planes = aligned_zeros(room(_MOST_COLUMNS + 2 * REACH, _MOST_ROWS + 2 * REACH), clear=False)
        found = [scan(job, tile, TAPS, *self._arrays, planes) for tile in tiles]
        hits = np.concatenate([np.empty((0, 3)), *found])
        a, t = tiles[:, :4].repeat([len(each) for each in found], axis=0).view(complex).T
        return a * self.scale, t + a * (hits[:, 0] + 1j * hits[:, 1]), hits[:, 2]


def strongest(
    a: np.ndarray, t: np.ndarray, sums: np.ndarray, reach: float = 0.25, slack: float = 0.25
) -> np.ndarray:
    """Best first, the poses with no stronger one within `reach` sizes and `slack` of their a."""
    across = np.argsort(t.real, kind="stable")
    order, kept = np.argsort(-sums[across], kind="stable"), np.ones(len(a), bool)
    suppress(a[across].astype(complex), t[across], order, reach, slack, kept)
    return across[order[kept[order]]]


@lru_cache(maxsize=64)
def _tiles(height: int, width: int, finest: float, coarsest: float, turns: int) -> np.ndarray:
    """`finest` and `coarsest` are image pixels to a window pixel."""
    corners = np.array([0, width, 1j * height, width + 1j * height]) - (0.5 + 0.5j)
    tiles = []
    pixel = finest * LEVEL_STEP**0.25
    directions = np.exp(2j * np.pi * np.arange(turns) / turns).tolist()
    while pixel <= coarsest * LEVEL_STEP**0.5:
        for direction in directions:
            a = float(pixel) * direction
            seen = corners / a
            xs, ys = seen.real.tolist(), seen.imag.tolist()
            first = complex(min(xs), min(ys))
            for (x, columns), (y, rows) in product(
                _split(max(xs) - min(xs), _MOST_COLUMNS, RUN),
                _split(max(ys) - min(ys), _MOST_ROWS, 4),
            ):
                t = a * (first + complex(x - REACH + 1, y - REACH + 1))
                tiles.append((a.real, a.imag, t.real, t.imag, columns, rows))
        pixel *= LEVEL_STEP
    return np.array(tiles).reshape(-1, 6)


def _split(length: float, most: int, multiple: int) -> list[tuple[int, int]]:
    """Starts and lengths of even pieces that cover `length`."""
    units = ceil(length / multiple)
    pieces = ceil(units * multiple / most)
    ends = [multiple * (units * i // pieces) for i in range(pieces + 1)]
    return [(start, end - start) for start, end in pairwise(ends)]

"""What a cascade gives for its starts."""

from collections.abc import Iterator, Sequence

import numpy as np

from lbf.kernels.records import FACING_NUMBER, MIRRORED, POINTS, SCORE, FitLayout


class Fits:
    """N fitted shapes, each with its points' expected errors and visibility, and a score.

    The properties are views of `block` (N, size), which the kernel fills, and can be written to.
    """

    __slots__ = ("_layout", "block")

    def __init__(self, block: np.ndarray, layout: FitLayout) -> None:
        self.block = block
        self._layout = layout

    @staticmethod
    def concatenate(parts: Sequence["Fits"]) -> "Fits":
        return Fits(np.concatenate([part.block for part in parts]), parts[0]._layout)

    @property
    def points(self) -> np.ndarray:
        """(N, L) complex."""
        return self.block[:, POINTS : self._layout.irises].view(np.complex64)

    @property
    def points_and_irises(self) -> np.ndarray:
        """(N, L + 2) complex."""
        return self.block[:, POINTS : self._layout.errors].view(np.complex64)

    @property
    def visible(self) -> np.ndarray:
        """(N, L) from 0 to 1."""
        return self.block[:, self._layout.visible :]

    @property
    def mirrored(self) -> np.ndarray:
        """(N,) 1 or 0."""
        return self.block[:, MIRRORED]

    @property
    def errors(self) -> np.ndarray:
        """(N, L) in pixels."""
        return self.block[:, self._layout.errors : self._layout.visible]

    @property
    def facings(self) -> np.ndarray:
        """(N,) the number of each one's view or mirrored view, as a float."""
        return self.block[:, FACING_NUMBER]

    @property
    def facing(self) -> int:
        """That of the first fit."""
        return int(self.block.item(FACING_NUMBER))

    @property
    def scores(self) -> np.ndarray:
        """(N,) from 0 to 1."""
        return self.block[:, SCORE]

    @property
    def score(self) -> float:
        """That of the first fit."""
        return self.block.item(SCORE)

    def best(self) -> "Fits":
        """The one fit with the highest score."""
        index = int(self.scores.argmax())
        return self[index : index + 1]

    def medians(self, group: int) -> "Fits":
        """The median, number by number, of each run of an odd `group` of fits of one facing."""
        runs = self.block.reshape(-1, group, self._layout.size)
        return Fits(np.ascontiguousarray(np.sort(runs, axis=1)[:, group // 2]), self._layout)

    def blend(self, other: "Fits", weight: int) -> "Fits":
        """The mean with `other`, of the same facing, which counts `weight` times."""
        return Fits((self.block + weight * other.block) / (1 + weight), self._layout)

    def copy(self) -> "Fits":
        return Fits(self.block.copy(), self._layout)

    def __len__(self) -> int:
        return len(self.block)

    def __iter__(self) -> Iterator["Fits"]:
        """Each fit alone."""
        return (Fits(row[None], self._layout) for row in self.block)

    def __getitem__(self, chosen: slice | np.ndarray) -> "Fits":
        return Fits(self.block[chosen], self._layout)

    def __setitem__(self, chosen: slice | np.ndarray, fits: "Fits") -> None:
        self.block[chosen] = fits.block

"""What the reference does with fits."""

from collections.abc import Iterator, Sequence

import numpy as np

from lbf.kernels.records import FACING_NUMBER, MIRRORED, POINTS, SCORE
from lbf.stepwise import fits


class Fits(fits.Fits):
    @staticmethod
    def concatenate(parts: Sequence["Fits"]) -> "Fits":
        return Fits(np.concatenate([part.block for part in parts]), parts[0]._layout)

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
    def facing(self) -> int:
        """That of the first fit."""
        return int(self.block.item(FACING_NUMBER))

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

    def __iter__(self) -> Iterator["Fits"]:
        """Each fit alone."""
        return (Fits(row[None], self._layout) for row in self.block)

    def __getitem__(self, chosen: slice | np.ndarray) -> "Fits":
        return Fits(self.block[chosen], self._layout)

    def __setitem__(self, chosen: slice | np.ndarray, fits: "Fits") -> None:
        self.block[chosen] = fits.block

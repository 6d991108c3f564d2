"""What a cascade gives for its starts."""

import numpy as np

from lbf.kernels.records import FACING_NUMBER, POINTS, SCORE, FitLayout


class Fits:
    """N fitted shapes.

    The properties are views of `block` (N, size), which the kernel fills, and can be written to.
    """

    __slots__ = ("_layout", "block")

    def __init__(self, block: np.ndarray, layout: FitLayout) -> None:
        self.block = block
        self._layout = layout

    @property
    def points(self) -> np.ndarray:
        """(N, L) complex."""
        return self.block[:, POINTS : self._layout.irises].view(np.complex64)

    @property
    def errors(self) -> np.ndarray:
        """(N, L) in pixels."""
        return self.block[:, self._layout.errors : self._layout.visible]

    @property
    def facings(self) -> np.ndarray:
        """(N,) the number of each one's view or mirrored view, as a float."""
        return self.block[:, FACING_NUMBER]

    @property
    def scores(self) -> np.ndarray:
        """(N,) from 0 to 1."""
        return self.block[:, SCORE]

    def __len__(self) -> int:
        return len(self.block)

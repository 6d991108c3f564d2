"""The labelled objects, ready to draw training samples from."""

from dataclasses import dataclass

import numpy as np

from lbf.training.crops import Crops


@dataclass(frozen=True, eq=False)
class Corpus:
    """Shapes are complex, in their crops' pixels, with missing points filled in.

    guessed: (N, L) which points those are.
    boxes: (N, 4) the data's own boxes in the same pixels, or tight ones.
    mean: (L,) the mean shape. mirror: (L,) the mirror map. solid: (L, 3) a mean shape with depth.
    """

    crops: Crops
    shapes: np.ndarray
    guessed: np.ndarray
    boxes: np.ndarray
    mean: np.ndarray
    mirror: np.ndarray | None
    solid: np.ndarray | None

    def __len__(self) -> int:
        return len(self.shapes)

    def select(self, indices: np.ndarray) -> "Corpus":
        chosen = self.shapes[indices], self.guessed[indices], self.boxes[indices]
        return Corpus(self.crops.select(indices), *chosen, self.mean, self.mirror, self.solid)

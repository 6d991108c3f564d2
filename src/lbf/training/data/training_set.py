"""The labelled objects, ready to draw training samples from."""

from dataclasses import dataclass, replace

import numpy as np

from lbf.geometry.layout import Layout
from lbf.geometry.similarity import object_boxes, to_complex, to_points
from lbf.training.data.crops import Crops, cut_crops
from lbf.training.data.summary import Summary

_CROP_BYTES = 9e8  # with a phase's samples, training then stays under 4 GB


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """shapes: (N, L) complex, in their crops' pixels, with missing points filled in.

    guessed: (N, L) which points those are.
    boxes: (N, 4) in the same pixels, as the model will get them. mean: (L,) the mean shape.
    """

    crops: Crops
    shapes: np.ndarray
    guessed: np.ndarray
    boxes: np.ndarray
    mean: np.ndarray
    layout: Layout

    @classmethod
    def load(cls, summary: Summary, size: float, threads: int | None) -> "TrainingSet":
        """Cut the objects out of their images, at up to `size` pixels."""
        sources = [sample.source for sample in summary.data]
        crops = cut_crops(sources, object_boxes(summary.shapes), size, _CROP_BYTES, threads)
        corners = crops.poses.from_image(to_complex(summary.boxes.reshape(-1, 2, 2)))
        return cls(
            crops,
            shapes=crops.poses.from_image(summary.shapes),
            guessed=np.isnan(summary.data.points[..., 0]),
            boxes=to_points(corners).reshape(-1, 4),
            mean=summary.mean,
            layout=summary.layout,
        )

    def __len__(self) -> int:
        return len(self.shapes)

    def select(self, indices: np.ndarray) -> "TrainingSet":
        return replace(
            self,
            crops=self.crops.select(indices),
            shapes=self.shapes[indices],
            guessed=self.guessed[indices],
            boxes=self.boxes[indices],
        )

"""The labelled objects, ready to draw training samples from."""

from dataclasses import dataclass, replace

import numpy as np

from lbf.geometry.layout import Layout
from lbf.geometry.similarity import mirror_shapes, object_boxes, to_complex, to_points
from lbf.training.data.crops import Crops, cut_crops
from lbf.training.data.summary import Summary

_CROP_BYTES = 9e8  # with a phase's samples, training then stays under 4 GB


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """shapes: (N, L) complex, in their crops' pixels, with missing points filled in.

    guessed: (N, L) the points that have no label, and that the object does not hide either.
    visible: (N, L) 1 for a point that can be seen, 0 for one that cannot, NaN where nobody said.
    boxes: (N, 4) in the same pixels, as the model will get them. mean: (L,) the mean shape.
    rows: (N,) each object's number in the data. weights: (N,) how often each is drawn.
    two_hands: whether the model is to fit their mirror images too. Here all are of one hand.
    """

    crops: Crops
    shapes: np.ndarray
    guessed: np.ndarray
    visible: np.ndarray
    boxes: np.ndarray
    rows: np.ndarray
    weights: np.ndarray
    mean: np.ndarray
    layout: Layout
    two_hands: bool = False

    @classmethod
    def load(cls, summary: Summary, size: float, threads: int | None) -> "TrainingSet":
        """Cut the objects out of their images, at up to `size` pixels."""
        sources = [sample.source for sample in summary.data]
        crops = cut_crops(sources, object_boxes(summary.shapes), size, _CROP_BYTES, threads)
        corners = crops.poses.from_image(to_complex(summary.boxes.reshape(-1, 2, 2)))
        labelled = cls(
            crops,
            shapes=crops.poses.from_image(summary.shapes),
            guessed=summary.guessed,
            visible=summary.visible,
            rows=np.arange(len(sources)),
            weights=np.ones(len(sources)),
            boxes=to_points(corners).reshape(-1, 4),
            mean=summary.mean,
            layout=summary.layout,
            two_hands=summary.two_hands,
        )
        return labelled.mirrored(summary.mirrored) if summary.mirrored.any() else labelled

    def __len__(self) -> int:
        return len(self.shapes)

    def select(self, indices: np.ndarray) -> "TrainingSet":
        return replace(
            self,
            crops=self.crops.select(indices),
            shapes=self.shapes[indices],
            guessed=self.guessed[indices],
            visible=self.visible[indices],
            boxes=self.boxes[indices],
            rows=self.rows[indices],
            weights=self.weights[indices],
        )

    def mirrored(self, flipped: np.ndarray) -> "TrainingSet":
        """The set with the objects that are `flipped` (N,) mirrored for good, pixels and all."""
        mirror, where = list(self.layout.mirror or range(len(self.layout))), flipped[:, None]
        last = self.crops.places["width"][:, None] - 1
        boxes = self.boxes.copy()
        boxes[:, 0::2] = np.where(where, last - self.boxes[:, 2::-2], self.boxes[:, 0::2])
        return replace(
            self,
            crops=self.crops.copied(flipped),
            shapes=np.where(where, last + mirror_shapes(self.shapes, mirror), self.shapes),
            guessed=np.where(where, self.guessed[:, mirror], self.guessed),
            visible=np.where(where, self.visible[:, mirror], self.visible),
            boxes=boxes,
        )

"""The data behind the bundled models, and the part of it that is kept for validation.

docs/development.md says what the data folder holds. Nothing here reads a test split.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import numpy as np

import lbf
from lbf.formats.boxes import BoxedImage
from lbf.formats.listing import list_images

DATA = Path(os.environ.get("LBF_DATA", Path(__file__).parents[2] / "shared" / "data"))
Item = TypeVar("Item")


class Split(NamedTuple, Generic[Item]):
    training: list[Item]
    validation: list[Item]


def _split(items: Sequence[Item], images: Sequence[object], share: float) -> Split[Item]:
    """Keep about `share` of the items for validation. Those of one image stay together."""
    distinct = list(dict.fromkeys(images))
    order = np.random.default_rng(0).permutation(len(distinct))
    kept = {distinct[i] for i in order[: round(share * len(distinct))]}
    split: Split[Item] = Split([], [])
    for item, image in zip(items, images, strict=True):
        (split.validation if image in kept else split.training).append(item)
    return split


def faces_300w(share: float = 0.03) -> Split[lbf.Sample]:
    """Large faces that are near frontal. They set the conventions of the points."""
    faces = lbf.read_dataset(DATA / "300w" / "train.json")
    return _split(faces, [face.source for face in faces], share)


def faces_aflw(share: float = 0.04) -> Split[lbf.Sample]:
    """Small faces in all poses, which say which of their points can be seen."""
    faces = lbf.read_dataset(DATA / "aflw" / "train.json")
    return _split(faces, [face.source for face in faces], share)


def scenes_wider(share: float = 0.2) -> Split[BoxedImage]:
    """Whole photos with every face boxed."""
    scenes = lbf.read_boxes(DATA / "wider" / "scenes.csv")
    return _split(scenes, [scene.source for scene in scenes], share)


def extras() -> lbf.Extras:
    backgrounds = [*list_images(DATA / "backgrounds"), *list_images(DATA / "open" / "backgrounds")]
    crops = lbf.read_boxes(DATA / "wider" / "faces.csv")
    return lbf.Extras(crops, scenes_wider().training, backgrounds)

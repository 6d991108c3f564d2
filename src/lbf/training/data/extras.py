"""Data without landmarks."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lbf.formats.boxes import BoxedImage


@dataclass(frozen=True)
class Extras:
    """Data without landmarks, for the detector and the judges.

    crops: images with boxes on some objects. scenes: images with boxes on all objects.
    backgrounds: images with none. Given either of the last two, background comes from them alone.
    """

    crops: Sequence[BoxedImage] = ()
    scenes: Sequence[BoxedImage] = ()
    backgrounds: Sequence[Path] = ()

    def __bool__(self) -> bool:
        return bool(self.crops or self.scenes or self.backgrounds)

"""All that a model file holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from lbf.geometry.boxes import Box
from lbf.geometry.layout import Layout
from lbf.parameters.checks import require
from lbf.parameters.detector import Detector
from lbf.parameters.view import View


@dataclass(frozen=True, eq=False, repr=False)
class Parameters:
    """A layout, its views, and a way to start on a new image.

    That way is a `detector`, or else a `home`: where the object's box usually lies in an image that
    frames it, as shares of the width and height.
    any_rotation: the object can lie any way up. training: how it was made. terms: its data's terms.
    """

    views: tuple[View, ...]
    layout: Layout
    detector: Detector | None = None
    home: Box | None = None
    any_rotation: bool = False
    training: Mapping[str, Any] = field(default_factory=dict)
    terms: str = ""

    def __post_init__(self) -> None:
        require(len(self.views) == 1, "a model has one view")
        for view in self.views:
            require(len(view.cascade.mean) == len(self.layout), "the layout does not fit the shape")
            require(view.gate or not self.detector, "the detector has no gate")

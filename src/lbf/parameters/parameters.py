"""All that a model file holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from lbf.geometry.boxes import Box
from lbf.geometry.layout import Layout
from lbf.parameters.checks import require
from lbf.parameters.detector import Detector, TreeDetector
from lbf.parameters.network import MAX_FACINGS
from lbf.parameters.part import Transfer
from lbf.parameters.view import View


@dataclass(frozen=True, eq=False, repr=False)
class Parameters:
    """A layout, its views, and a way to start on a new image. The first view is the commonest.

    That way is a `detector`, or else a `home`: where the object's box usually lies in an image that
    frames it, as shares of the width and height.
    any_rotation: the object can lie any way up. training: how it was made. terms: its data's terms.
    transfer: for a model that was built on one with other landmarks, the way from those to its own.
    """

    views: tuple[View, ...]
    layout: Layout
    detector: Detector | None = None
    home: Box | None = None
    any_rotation: bool = False
    training: Mapping[str, Any] = field(default_factory=dict)
    terms: str = ""
    transfer: Transfer | None = None

    @property
    def fitted_layout(self) -> Layout:
        """The layout of the views and the detector."""
        return self.transfer.base if self.transfer else self.layout

    def __post_init__(self) -> None:
        facings = sum(1 + view.mirrored for view in self.views)
        require(1 <= facings <= MAX_FACINGS, "a model has no view, or too many")
        if isinstance(self.detector, TreeDetector):
            one = len(self.views) == 1 and self.views[0].gate
            require(one, "boosted trees need one view, with a gate")
        fitted = self.fitted_layout
        sizes = [(len(view.cascade.mean), len(fitted)) for view in self.views]
        sizes += [(len(self.transfer.cascade.mean), len(self.layout))] if self.transfer else []
        require(all(own == named for own, named in sizes), "the layout does not fit the shape")
        parts = [part for view in self.views for part in view.parts]
        if any(view.mirrored for view in self.views) or any(part.mirrored for part in parts):
            require(fitted.has_sound_mirror, "the mirror map does not pair the landmarks")

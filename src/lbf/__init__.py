"""Landmarks for faces and other objects, by regressing Local Binary Features."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lbf.drawing.overlay import draw as draw
    from lbf.errors import InputError as InputError
    from lbf.evaluation.metrics import Evaluation as Evaluation
    from lbf.evaluation.metrics import evaluate as evaluate
    from lbf.formats.annotations import read_dataset as read_dataset
    from lbf.formats.annotations import write_dataset as write_dataset
    from lbf.formats.boxes import read_boxes as read_boxes
    from lbf.formats.dataset import Dataset as Dataset
    from lbf.formats.dataset import Sample as Sample
    from lbf.formats.images import read_image as read_image
    from lbf.formats.video import read_video as read_video
    from lbf.geometry.layout import Layout as Layout
    from lbf.geometry.pose import HeadPose as HeadPose
    from lbf.geometry.pose import head_pose as head_pose
    from lbf.model.file import load as load
    from lbf.model.model import Model as Model
    from lbf.model.shape import Shape as Shape
    from lbf.model.shape import Shapes as Shapes
    from lbf.tracking.tracker import Tracker as Tracker
    from lbf.training.config import Config as Config
    from lbf.training.config import PhasePlan as PhasePlan
    from lbf.training.finder import Extras as Extras
    from lbf.training.train import train as train
    from lbf.training.train import train_detector as train_detector

# Names are imported on first use, so a command pays only for the libraries that it needs.
_HOMES = {
    "Config": "training.config",
    "Dataset": "formats.dataset",
    "Evaluation": "evaluation.metrics",
    "Extras": "training.finder",
    "HeadPose": "geometry.pose",
    "InputError": "errors",
    "Layout": "geometry.layout",
    "Model": "model.model",
    "PhasePlan": "training.config",
    "Sample": "formats.dataset",
    "Shape": "model.shape",
    "Shapes": "model.shape",
    "Tracker": "tracking.tracker",
    "draw": "drawing.overlay",
    "evaluate": "evaluation.metrics",
    "head_pose": "geometry.pose",
    "load": "model.file",
    "read_boxes": "formats.boxes",
    "read_dataset": "formats.annotations",
    "read_image": "formats.images",
    "read_video": "formats.video",
    "train": "training.train",
    "train_detector": "training.train",
    "write_dataset": "formats.annotations",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lbf' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"lbf.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})

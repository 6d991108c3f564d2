"""Finding and opening models."""

import os
from pathlib import Path

from lbf.errors import InputError
from lbf.model.model import Model
from lbf.parameters import file

BUNDLED = ("face68", "face68-fast")


def locate(model: str | os.PathLike[str]) -> Path:
    """The file of a bundled model's name, or else the path itself."""
    if model in BUNDLED:
        return Path(__file__).parents[1] / "bundled" / f"{model}.lbf"
    return Path(model)


def is_model(name: str) -> bool:
    """Whether a name stands for a model, be it a damaged one, rather than for other data."""
    if name in BUNDLED or name.endswith(".lbf"):
        return True
    if not Path(name).is_file():
        return False
    with Path(name).open("rb") as opened:
        return opened.read(23)[8:] == b'{"__metadata__"'  # after safetensors' length field


def load(model: str | os.PathLike[str] = "face68") -> Model:
    """Open "face68", "face68-fast" or a model file."""
    path = locate(model)
    if not path.is_file():
        raise InputError(f"{path}: no such model file (bundled models: {', '.join(BUNDLED)})")
    parameters = file.read(path)
    if not all(view.cascade.judge for view in parameters.views):
        raise InputError(f"{model}: this is a checkpoint of unfinished training, not a model")
    return Model(**vars(parameters))

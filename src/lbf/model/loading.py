"""Finding and opening models."""

import os
from pathlib import Path

from lbf.errors import InputError
from lbf.model import bundled
from lbf.model.model import Model
from lbf.parameters import file


def locate(model: str | os.PathLike[str]) -> Path:
    """The file of a bundled model's name, or else the path itself."""
    if model in bundled.NAMES:
        return bundled.FOLDER / f"{model}.lbf"
    return Path(model)


def is_model(name: str) -> bool:
    """Whether a name stands for a model, be it a damaged one, rather than for other data."""
    if name in bundled.NAMES or name.endswith(".lbf"):
        return True
    if not Path(name).is_file():
        return False
    with Path(name).open("rb") as opened:
        return opened.read(23)[8:] == b'{"__metadata__"'  # after safetensors' length field


def load(model: str | os.PathLike[str] = bundled.DEFAULT) -> Model:
    """Open "face68", "face68-fast", "face68-open" or a model file.

    The default is "face68" or, in an install without research-only weights, "face68-open".
    """
    path = locate(model)
    if not path.is_file():
        cause = "this install leaves it out" if model in bundled.NAMES else "no such model file"
        raise InputError(f"{model}: {cause} (bundled models: {', '.join(bundled.installed())})")
    parameters = file.read(path)
    if not all(view.cascade.judge for view in parameters.views):
        raise InputError(f"{model}: this is a checkpoint of unfinished training, not a model")
    return Model(**vars(parameters))

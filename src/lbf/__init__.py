"""Landmarks for faces and other objects, by regressing Local Binary Features."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lbf.errors import InputError as InputError
    from lbf.formats.dataset import Dataset as Dataset
    from lbf.formats.dataset import Sample as Sample
    from lbf.geometry.layout import Layout as Layout
    from lbf.model.shape import Shape as Shape

# Names are imported on first use, so a command pays only for the libraries that it needs.
_HOMES = {
    "Dataset": "formats.dataset",
    "InputError": "errors",
    "Layout": "geometry.layout",
    "Sample": "formats.dataset",
    "Shape": "model.shape",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lbf' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"lbf.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})

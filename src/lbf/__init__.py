"""Landmarks for faces and other objects, by regressing Local Binary Features."""

import lazy_loader

# The names in __init__.pyi are imported on first use, so a command pays only for what it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

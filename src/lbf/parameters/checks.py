"""Checks for what kernels rely on. Each raises a ValueError that says what is wrong."""

import numpy as np

from lbf.kernels.constants import CHANNELS
from lbf.kernels.nodes import unpack_nodes

MAX_TESTS = 8  # a leaf's number is one byte


def require(holds: object, problem: str) -> None:
    if not holds:
        raise ValueError(problem)


def require_array(array: np.ndarray, name: str, dtype: type, *shape: int) -> None:
    if array.dtype != dtype:  # naming a type is slow
        raise ValueError(f"{name} is {array.dtype}, not {np.dtype(dtype)}")
    require(array.shape == shape, f"{name} has shape {array.shape}, not {shape}")
    require(array.dtype.kind != "f" or np.isfinite(array).all(), f"{name} is not finite")


def require_trees(nodes: np.ndarray) -> int:
    """Check packed trees (T, nodes), and return their number of tests from root to leaf."""
    require(nodes.ndim == 2 and nodes.size, "there are no trees")
    tests = nodes.shape[1].bit_length()
    require(tests <= MAX_TESTS, f"trees have more than {MAX_TESTS} tests")
    require_array(nodes, "nodes", np.int32, len(nodes), 2**tests - 1)
    _, _, channels, _ = unpack_nodes(nodes)
    require(channels.max() < CHANNELS, "a node reads a channel that does not exist")
    return tests

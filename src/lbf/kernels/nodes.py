"""How the nodes of pixel-difference trees are packed.

A node is one int32. It names two pixels near the tree's landmark, and a sample goes right if the
first exceeds the second by more than the threshold:

    bits  0-4, 16-20, 10-12   the first pixel: x + 16, y + 16, channel
    bits  5-9, 21-25, 13-15   the second pixel
    bits 26-31                the threshold / 4, signed

Node i has children 2 i + 1 and 2 i + 2. For walking, the levels lie one after another, each as
(T / 16, its nodes, 16).
"""

import numpy as np
from numpy import int32

from lbf.kernels.constants import LANES, REACH, THRESHOLD_STEP


def pack_pixels(x: np.ndarray, y: np.ndarray, channel: np.ndarray) -> np.ndarray:
    """Pixels, as the first of a node."""
    return ((x + REACH) | (y + REACH) << 16 | channel << 10).astype(int32)


def pack_nodes(first: np.ndarray, second: np.ndarray, threshold: np.ndarray) -> np.ndarray:
    """Nodes from two packed pixels and a threshold in steps."""
    return first | (second & 0x1F001F) << 5 | (second & 0x1C00) << 3 | threshold.astype(int32) << 26


def unpack_nodes(nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """x, y and channel, each (2, ...) for the two pixels, and the threshold in grey levels."""
    x = np.stack([nodes & 31, nodes >> 5 & 31]) - REACH
    y = np.stack([nodes >> 16 & 31, nodes >> 21 & 31]) - REACH
    return x, y, np.stack([nodes >> 10 & 7, nodes >> 13 & 7]), (nodes >> 26) * THRESHOLD_STEP


def interleave(nodes: np.ndarray) -> np.ndarray:
    """(T, nodes) in the order that `walk_trees` reads, filled up to a multiple of 16 trees."""
    nodes = np.pad(nodes, ((0, -len(nodes) % LANES), (0, 0)))
    groups = nodes.reshape(-1, LANES, nodes.shape[1]).transpose(0, 2, 1)
    widths = 1 << np.arange(nodes.shape[1].bit_length())
    return np.concatenate([groups[:, width - 1 : 2 * width - 1].ravel() for width in widths])

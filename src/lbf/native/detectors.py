"""Laying detectors out in a program. Each function returns a place and the scratch bytes."""

import numpy as np

from lbf.kernels.constants import (
    ACTIVATION_BITS,
    LANES,
    MAX_TILE_HEIGHT,
    MAX_TILE_WIDTH,
    REACH,
    STRIDE,
    UNPACKED_PAIR,
    WEIGHT_BITS,
)
from lbf.kernels.records import LAYER, NETWORK, TREES, channel_bytes, whole_lines
from lbf.native.memory import Block, pad
from lbf.parameters.detector import TreeDetector
from lbf.parameters.network import Network


def place_trees(block: Block, detector: TreeDetector) -> tuple[int, int]:
    record = np.zeros((), TREES)
    place, trees = block.place(record), len(detector.nodes)
    record["scale"], record["trees"] = detector.scale, trees
    record["nodes_at"] = block.place(pad(detector.nodes, 8))
    record["votes_at"] = block.place(detector.votes)
    record["thresholds_at"] = block.place(detector.thresholds)
    channels = whole_lines(channel_bytes(MAX_TILE_WIDTH + 2 * REACH, MAX_TILE_HEIGHT + 2 * REACH))
    sums = (MAX_TILE_WIDTH // STRIDE + 2) * (MAX_TILE_HEIGHT // STRIDE + 2)
    record["channel_bytes"] = channels
    return place, channels + 4 * UNPACKED_PAIR * (trees // 2) + 2 * sums


def place_network(
    block: Block, network: Network, scans: bool, wide: bool = False
) -> tuple[int, int]:
    """`scans`: whether it needs the memory for whole tiles, or only for single windows."""
    record, layers = np.zeros((), NETWORK), np.zeros(len(network.layers), LAYER)
    place, side = block.place(record), network.window
    for own, layer in zip(layers, network.layers, strict=True):
        own["size"], own["stride"], own["channels"] = layer.size, layer.stride, layer.channels
        own["doubled"] = wide and layer is not network.layers[0]  # whose input has one channel
        own["weights_at"] = block.place(_fixed_point(layer.weights, own["doubled"]))
    record["scale"], record["window"], record["stride"] = network.scale, side, network.stride
    record["layers"], record["layers_at"] = len(layers), block.place(layers)

    pixels = (side + LANES + scans * MAX_TILE_WIDTH) * (side + scans * MAX_TILE_HEIGHT)
    # The most values that a layer gives for each pixel of a patch.
    density = max(float((layers["channels"] / np.cumprod(layers["stride"]) ** 2).max()), 1)
    spare = 6 * int(layers["channels"].max())  # rows of pixels are written six at a time
    record["buffer_bytes"] = buffer = whole_lines(2 * (int(density * pixels) + spare))
    offsets = pixels + max(len(layer.weights) for layer in network.layers)
    return place, 2 * buffer + 4 * offsets


def _fixed_point(weights: np.ndarray, doubled: bool) -> np.ndarray:
    """A layer's weights and bias as the kernel's words, flat."""
    scaled = weights.astype(float) * 2**WEIGHT_BITS
    filters = np.rint(scaled[:-1]).clip(-32767, 32767).astype(np.int16)
    pairs = (
        filters.reshape(-1, 2 + 2 * doubled, filters.shape[1])
        .transpose(0, 2, 1)
        .ravel()
        .view(np.int32)
    )
    rounding = 2 ** (WEIGHT_BITS - 1)  # since the kernel's shift rounds down
    bias = np.rint(scaled[-1] * 2**ACTIVATION_BITS + rounding).clip(-(2**30), 2**30)
    lanes = pad(bias.astype(np.int32)[:, None], 1 + doubled)
    return np.concatenate([pairs, lanes.ravel()])

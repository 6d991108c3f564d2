"""A small convolutional network that says whether a window shows the object, and how it lies."""

from dataclasses import dataclass
from math import prod

import numpy as np

from lbf.kernels.constants import FACINGS, LANES, OUTPUTS
from lbf.parameters.checks import require, require_array

MAX_FACINGS = OUTPUTS - FACINGS
_MOST_LAYERS, _MOST_CHANNELS, _LARGEST_WINDOW = 16, 256, 128


@dataclass(frozen=True, eq=False)
class Layer:
    """A convolution of `size` x `size` pixels without padding, and a ReLU unless it is the last.

    weights: (size * size * input channels + 1, output channels) float32. The last row is the bias.
    """

    size: int
    stride: int
    weights: np.ndarray

    @property
    def channels(self) -> int:
        return self.weights.shape[1]


@dataclass(frozen=True, eq=False)
class Network:
    """scale: the object's size in window pixels."""

    layers: tuple[Layer, ...]
    scale: float

    def __post_init__(self) -> None:
        require(1 <= len(self.layers) <= _MOST_LAYERS, "a network has a bad number of layers")
        given = 1
        for layer in self.layers:
            whole = type(layer.size) is type(layer.stride) is int
            require(whole and 1 <= layer.stride <= layer.size, "a layer has a bad size or stride")
            require(layer.weights.ndim == 2, "a layer's weights are no matrix")
            made = layer.channels
            require(0 < made <= _MOST_CHANNELS and made % LANES == 0, "a layer has odd channels")
            require_array(layer.weights, "a layer", np.float32, layer.size**2 * given + 1, made)
            given = made
        first = self.layers[0]  # kernels read values in pairs, and it has only one channel
        require(first.size % 2 == first.stride % 2 == 0, "a first layer has an odd size or stride")
        require(given == OUTPUTS, f"a network does not have {OUTPUTS} outputs")
        require(self.window <= _LARGEST_WINDOW, "a network's window is too large")
        require(4 <= self.scale <= self.window, "a network's scale is out of range")

    @property
    def window(self) -> int:
        """The side, in pixels, of the square that one set of outputs sees."""
        side = 1
        for layer in reversed(self.layers):
            side = (side - 1) * layer.stride + layer.size
        return side

    @property
    def stride(self) -> int:
        """The pixels from one window to the next."""
        return prod(layer.stride for layer in self.layers)

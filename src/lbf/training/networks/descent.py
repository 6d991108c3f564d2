"""A network in training: its gradients by backpropagation, and its steps by Muon.

Muon (Jordan et al., 2024) makes each layer's averaged gradient orthogonal before it takes the step.
Rare directions then learn as fast as common ones, and no layer needs normalising.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lbf.kernels.constants import OUTPUTS
from lbf.native.memory import aligned_floats
from lbf.parameters.network import Layer, Network
from lbf.training.networks import kernels

_MOMENTUM = 0.95
_DECAY = 0.1  # of the weights, for each unit of learning rate
_STEP_SIZE = 0.2  # a step's root mean square at a learning rate of 1, as Adam's steps have it
_NEWTON_SCHULZ = (
    3.4445,
    -4.775,
    2.0315,
)  # Muon's polynomial: five rounds bring singular values near 1


class LayerPlan(NamedTuple):
    size: int
    stride: int
    channels: int


def new_network(plans: Sequence[LayerPlan], scale: float, rng: np.random.Generator) -> Network:
    """Random layers that keep the signal's variance, and then a last one of zeros."""
    layers, given = [], 1
    for size, stride, channels in plans:
        fan_in = size * size * given
        weights = aligned_floats((fan_in + 1, channels))
        weights[:-1] = rng.normal(0, np.sqrt(2 / fan_in), (fan_in, channels))
        layers.append(Layer(size, stride, weights))
        given = channels
    _centre(layers[0].weights)
    return Network((*layers, Layer(1, 1, np.zeros((given + 1, OUTPUTS), np.float32))), scale)


def gradients(
    network: Network, windows: np.ndarray, loss_slopes: Callable[[np.ndarray], np.ndarray]
) -> tuple[list[np.ndarray], np.ndarray]:
    """Each layer's gradient for uint8 `windows` (N, S, S), and the outputs (N, 16).

    `loss_slopes` gives the loss's derivatives for those outputs.
    """
    values = np.empty((*windows.shape, 1), np.float32)
    kernels.to_inputs(np.ascontiguousarray(windows), values)
    passed = []
    for layer in network.layers:
        side = (values.shape[1] - layer.size) // layer.stride + 1
        outputs = aligned_floats((len(values), side, side, layer.channels), clear=False)
        pixels = np.empty(len(values) * side * side, np.int32)
        elements = np.empty(len(layer.weights) - 1, np.int32)
        floor = -np.inf if layer is network.layers[-1] else 0.0
        kernels.forward(
            values, layer.weights, layer.size, layer.stride, floor, pixels, elements, outputs
        )
        passed.append((layer, values, pixels, elements))
        values = outputs

    said = values.reshape(len(values), OUTPUTS)
    slopes, found = loss_slopes(said).astype(np.float32).ravel(), []
    for layer, inputs, pixels, elements in reversed(passed):
        starts = np.arange(max(len(pixels), len(elements)), dtype=np.int32) * layer.channels
        found.append(aligned_floats(layer.weights.shape))
        kernels.add_weight_gradient(inputs, pixels, elements, slopes, starts, found[-1])
        if layer is not network.layers[0]:
            rows = layer.weights[:-1].reshape(layer.size, -1, layer.channels)
            transposed = aligned_floats((layer.size, layer.channels, rows.shape[1]), clear=False)
            transposed[:], before = rows.transpose(0, 2, 1), aligned_floats(inputs.shape)
            counting = np.arange(layer.channels, dtype=np.int32)
            kernels.input_slopes(inputs, pixels, slopes, transposed, starts, counting, before)
            slopes = before.ravel()
    return found[::-1], said


class Muon:
    """Changes the weights of `network` in place."""

    def __init__(self, network: Network) -> None:
        self._layers = network.layers
        self._averages = [np.zeros_like(layer.weights) for layer in network.layers]

    def step(self, found: Sequence[np.ndarray], rate: float) -> None:
        _centre(found[0])
        for layer, average, gradient in zip(self._layers, self._averages, found, strict=True):
            average *= _MOMENTUM
            average += gradient
            direction = _orthogonal(gradient + _MOMENTUM * average)  # Nesterov's look ahead
            weights, size = layer.weights, _STEP_SIZE * max(gradient.shape) ** 0.5
            weights -= rate * (size * direction + _DECAY * weights)


def shift_log_odds(network: Network, amount: float) -> Network:
    *layers, last = network.layers
    weights = last.weights.copy()
    weights[-1, 0] += amount
    return replace(network, layers=(*layers, replace(last, weights=weights)))


def _centre(first_layer: np.ndarray) -> None:
    """Make the filters sum to zero, so that the network cannot see the exposure."""
    first_layer[:-1] -= first_layer[:-1].mean(axis=0)


def _orthogonal(matrix: np.ndarray) -> np.ndarray:
    linear, cubic, quintic = _NEWTON_SCHULZ
    matrix = matrix / (np.linalg.norm(matrix) + 1e-12)
    for _ in range(5):
        gram = matrix.T @ matrix
        matrix = linear * matrix + matrix @ (cubic * gram + quintic * gram @ gram)
    return matrix

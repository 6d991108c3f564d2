"""Running a network over an image pyramid, or on single windows."""

from dataclasses import dataclass

import numpy as np

from lbf.geometry.similarity import Pose
from lbf.kernels.network import ACTIVATION_BITS, OUTPUTS, WEIGHT_BITS, run_network
from lbf.kernels.records import LAYER, TILE, WINDOW
from lbf.kernels.simd import LANES
from lbf.native.images import ImageRefs
from lbf.native.memory import aligned_bytes
from lbf.parameters.network import FACINGS, LOG_ODDS, LOG_SIZE, ROLL, SHIFT_X, SHIFT_Y, Network
from lbf.stepwise.pyramid import Tiling, taps_for

LEVEL_STEP = 2**0.5  # from one searched size to the next: a network corrects a fifth either way
_MOST_CORRECTION = 2  # object sizes, radians or log sizes: more is only ever said of background
_ROOM = 1024  # results that a call of the kernel can give, beside those of one tile


@dataclass(frozen=True, eq=False)
class Sightings:
    """What a network says of N windows.

    poses: of the objects that they would show. facing_logits: (N, 11) one for each facing.
    """

    poses: Pose
    log_odds: np.ndarray
    facing_logits: np.ndarray

    def __len__(self) -> int:
        return len(self.log_odds)

    def __getitem__(self, chosen: slice | np.ndarray) -> "Sightings":
        return Sightings(self.poses[chosen], self.log_odds[chosen], self.facing_logits[chosen])


_NOTHING = Sightings(
    Pose(np.empty(0, complex), np.empty(0, complex)),
    np.empty(0, np.float32),
    np.empty((0, OUTPUTS - FACINGS), np.float32),
)


class NetworkRunner:
    """A network, ready to run from any number of threads."""

    def __init__(self, network: Network) -> None:
        self._scale, self._window, self._stride = network.scale, network.window, network.stride
        self._border = network.window - network.stride
        self.tiling = Tiling(
            network.scale, LEVEL_STEP, (self._border - 1) / 2, self._stride, self._stride
        )
        self._layers = np.zeros(len(network.layers), LAYER)
        weights, start = [_fixed_point(layer.weights) for layer in network.layers], 0
        for record, layer, own in zip(self._layers, network.layers, weights, strict=True):
            record["size"], record["stride"] = layer.size, layer.stride
            record["channels"], record["weights_at"] = layer.channels, start
            start += own.size
        self._weights = aligned_bytes(4 * start).view(np.int32)
        self._weights[:] = np.concatenate(weights)
        self._most_elements = max(len(layer.weights) for layer in network.layers)
        # The most values that a layer gives for each pixel of a patch.
        shrinks = np.cumprod(self._layers["stride"]) ** 2
        self._density = max(float((self._layers["channels"] / shrinks).max()), 1)

    def scan(self, image: ImageRefs, tiles: np.ndarray, least: float) -> Sightings:
        """The windows of `tiles` whose log odds reach `least`."""
        if not len(tiles):
            return _NOTHING
        width, height = int(tiles["width"].max()), int(tiles["height"].max())
        pixels = (width + self._border + LANES) * (height + self._border)
        values = -(-int(self._density * pixels) // LANES) * LANES + LANES
        buffers = aligned_bytes(4 * values, clear=False).view(np.int16).reshape(2, values)
        offsets = np.empty(pixels + self._most_elements, np.int32)
        room = width * height // self._stride**2 + _ROOM
        network = self._border, self._stride, float(least), self._layers, self._weights
        windows, outputs, done = [], [], 0
        while done < len(tiles):
            found, values_found = np.empty(room, WINDOW), np.empty((room, OUTPUTS), np.float32)
            count, done = run_network(
                image.records, tiles, done, *network, buffers, offsets, found, values_found
            )
            windows.append(found[:count].tobytes())
            outputs.append(values_found[:count].copy())
        joined = np.frombuffer(b"".join(windows), WINDOW)
        return self._decode(tiles, joined, np.concatenate(outputs)) if len(joined) else _NOTHING

    def look(self, image: ImageRefs, poses: Pose) -> Sightings:
        """One window on each of the objects that are supposed at `poses` (N,)."""
        tiles = np.empty(len(poses), TILE)
        tiles["axis"] = pixel = poses.axis / self._scale
        tiles["origin"] = poses.origin - pixel * (1 + 1j) * (self._window - 1) / 2
        tiles["width"] = tiles["height"] = self._stride
        tiles["taps"] = taps_for(abs(pixel))
        return self.scan(image, tiles, -np.inf)

    def _decode(self, tiles: np.ndarray, windows: np.ndarray, outputs: np.ndarray) -> Sightings:
        pixel, corner = tiles["axis"][windows["tile"]], tiles["origin"][windows["tile"]]
        expected = Pose(pixel * self._scale, corner + pixel * windows["centre"])
        said = outputs[:, :FACINGS].clip(-_MOST_CORRECTION, _MOST_CORRECTION).T
        turn = np.exp(said[LOG_SIZE] + 1j * said[ROLL])
        within = Pose(turn, said[SHIFT_X] + 1j * said[SHIFT_Y])
        return Sightings(within.then(expected), outputs[:, LOG_ODDS], outputs[:, FACINGS:])


def probability(log_odds: np.ndarray) -> np.ndarray:
    """The logistic function, written with tanh, which cannot overflow."""
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


def _fixed_point(weights: np.ndarray) -> np.ndarray:
    """A layer's weights and bias as the kernel's words, flat."""
    scaled = weights.astype(float) * 2**WEIGHT_BITS
    filters = np.rint(scaled[:-1]).clip(-32767, 32767).astype(np.int16)
    pairs = filters.reshape(-1, 2, filters.shape[1]).transpose(0, 2, 1).ravel().view(np.int32)
    rounding = 2 ** (WEIGHT_BITS - 1)  # since the kernel's shift rounds down
    bias = np.rint(scaled[-1] * 2**ACTIVATION_BITS + rounding).clip(-(2**30), 2**30)
    return np.concatenate([pairs, bias.astype(np.int32)])

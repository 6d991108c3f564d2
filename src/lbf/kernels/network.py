"""Running a small convolutional network on windows of an image.

A network is an array of `LayerRecord` and one float32 array with all of its weights. Its last layer
has 16 outputs, of which the first is the log odds that the window shows an object.
"""

import math
from typing import Any

import numpy as np
from numpy import float32, int32, int64, uint8

from lbf.kernels.convolution import Extent, Indexed, convolve, output_extent, write_offsets
from lbf.kernels.frames import Frame, frame_of
from lbf.kernels.jit import inline, kernel, part
from lbf.kernels.pixels import sample_patch
from lbf.kernels.records import ImageRecord
from lbf.kernels.simd import LANES, Pointer, at, convert, load, pointer, recast, store, view
from lbf.kernels.trees import padded

OUTPUTS = LANES
# Grey levels that are added before the logarithm, so that noise in black stays small.
_BLACK_FLOOR = 3


@inline
def write_logarithms(levels: Pointer[uint8], count: int, inputs: Pointer[float32]) -> None:
    """A network's input: about the base-2 logarithm of `count` levels, rounded up to 16 of them.

    A first layer's filters sum to zero, so a change of exposure, in a part of the image or in all
    of it, changes nothing. The bits of a float are its logarithm, to within 0.09.
    """
    for i in range(0, count, LANES):
        raised = convert(load(levels, i, LANES), float32) + _BLACK_FLOOR
        store(inputs, i, convert(view(raised, int32) - (133 << 23), float32) * 2.0**-23)


@part
def _run(
    image: ImageRecord,
    frame: Frame,
    width: int,
    height: int,
    taps: int,
    layers: np.ndarray,
    weights: np.ndarray,
    buffers: np.ndarray,
    offsets: np.ndarray,
) -> tuple[Pointer[float32], Extent]:
    """The outputs for the patch at `frame`, which lie in one of the two `buffers`."""
    given, made = pointer(buffers[0]), pointer(buffers[1])
    patch = recast(made, uint8)
    sample_patch(image, frame, 1.0, padded(width), height, taps, int64(1), patch)
    for y in range(height):
        write_logarithms(at(patch, y * padded(width)), width, at(given, y * width))
    one: Any = int64(1)  # a literal 1 would have a type of its own
    extent = Extent(one, height, width, one)
    for n in range(len(layers)):
        layer = layers[n]
        count = layer.size * layer.size * extent.channels
        inputs = Indexed(given, at(pointer(offsets), count), pointer(offsets))
        write_offsets(extent, layer.size, layer.stride, inputs.rows, inputs.columns)
        extent = output_extent(extent, layer.size, layer.stride, layer.channels)
        floor = 0.0 if n < len(layers) - 1 else -math.inf  # the ReLU
        own = at(pointer(weights), layer.weights_at)
        convolve(inputs, extent.height * extent.width, count, own, layer.channels, floor, made)
        given, made = made, given
    return given, extent


@kernel
def run_network(
    images: np.ndarray,
    tiles: np.ndarray,
    first: int,
    border: int,
    stride: int,
    least: float,
    layers: np.ndarray,
    weights: np.ndarray,
    buffers: np.ndarray,
    offsets: np.ndarray,
    windows: np.ndarray,
    outputs: np.ndarray,
) -> tuple[int, int]:
    """Slide the network over `tiles` of the first image, from `first` on, while results have room.

    A tile's patch is `border` pixels larger than the tile, and windows are `stride` apart. Each
    window whose log odds are not below `least` gets a record in `windows` and a row of `outputs`.
    Returns the number of those, and the first tile that is not done.
    buffers: (2, n) float32 scratch, each for any layer's output and 16 more.
    offsets: int32 scratch, for any layer's pixels and filter elements together.
    """
    count = 0
    for index in range(first, len(tiles)):
        tile = tiles[index]
        if count + (tile.width // stride) * (tile.height // stride) > len(windows):
            return count, index
        frame, width, height = frame_of(tile.axis, tile.origin), tile.width, tile.height
        made, extent = _run(
            images[0],
            frame,
            width + border,
            height + border,
            tile.taps,
            layers,
            weights,
            buffers,
            offsets,
        )
        middle = (border + stride - 1) / 2
        for i in range(extent.height * extent.width):
            if not made[i * OUTPUTS] < least:
                y, x = divmod(i, extent.width)
                window = windows[count]
                window.tile = index
                window.centre = complex(x * stride + middle, y * stride + middle)
                store(pointer(outputs), count * OUTPUTS, load(made, i * OUTPUTS, OUTPUTS))
                count += 1
    return count, len(tiles)

"""Running a small convolutional network on windows of an image, in fixed point.

A network is an array of `LayerRecord` and one int32 array with all of its weights. A layer's are
(elements / 2 + 1, channels): the int16 weights of two neighbouring elements in each word, and then
the bias. Its last layer has 16 outputs, of which the first is the log odds of an object.
"""

from typing import Any

import numpy as np
from numpy import float32, int16, int32, int64, uint8

from lbf.kernels.convolution import (
    ROWS,
    Extent,
    Indexed,
    output_extent,
    row_products,
    write_offsets,
)
from lbf.kernels.frames import Frame, frame_of
from lbf.kernels.jit import inline, kernel, part
from lbf.kernels.pixels import sample_patch
from lbf.kernels.records import ImageRecord
from lbf.kernels.simd import (
    LANES,
    Pointer,
    Vector,
    at,
    convert,
    load,
    maximum,
    minimum,
    pointer,
    recast,
    splat,
    store,
    view,
)
from lbf.kernels.trees import padded

OUTPUTS = LANES
# Bits after the point. Values then reach 128 and weights 4, several times what training gives, and
# a sum of up to 1,024 fits int32.
ACTIVATION_BITS, WEIGHT_BITS = 8, 13
# Grey levels that are added before the logarithm, so that noise in black stays small.
_BLACK_FLOOR = 3


@inline
def logarithms(levels: Vector[uint8]) -> Vector[int32]:
    """A network's input: about the base-2 logarithm of each level's ratio to 64, in fixed point.

    A first layer's filters sum to zero, so a change of exposure, in a part of the image or in all
    of it, changes nothing. The bits of a float are its logarithm, to within 0.09.
    """
    raised = convert(levels, float32) + _BLACK_FLOOR
    return (view(raised, int32) - ((127 + 6) << 23)) >> (23 - ACTIVATION_BITS)


@part
def _convolve(
    inputs: Indexed,
    pixels: int,
    depth: int,
    weights: Pointer[int32],
    channels: int,
    floor: int,
    outputs: Pointer[int16],
) -> None:
    """Fill `outputs` (pixels, channels) from `depth` words each. None is below `floor`."""
    zero = splat(0, int32, LANES)
    for first in range(0, pixels, ROWS):
        for channel in range(0, channels, LANES):
            own = at(weights, channel)
            sums = row_products(inputs, first, pixels, depth, own, channels, zero)
            bias = load(own, depth * channels, LANES)
            for i in range(ROWS):
                value = minimum(maximum((sums[i] + bias) >> WEIGHT_BITS, floor), 32767)
                store(
                    outputs, min(first + i, pixels - 1) * channels + channel, convert(value, int16)
                )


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
) -> tuple[Pointer[int16], Extent]:
    """The outputs for the patch at `frame`, which lie in one of the two `buffers`."""
    given, made = pointer(buffers[0]), pointer(buffers[1])
    patch, pitch = recast(made, uint8), padded(width)
    one: Any = int64(1)  # a literal 1 would have a type of its own
    sample_patch(image, frame, 1.0, pitch, height, taps, one, patch)
    for y in range(height):
        for x in range(0, width, LANES):
            store(
                given, y * width + x, convert(logarithms(load(patch, y * pitch + x, LANES)), int16)
            )
    extent = Extent(one, height, width, one)
    for n in range(len(layers)):
        layer = layers[n]
        depth = layer.size * layer.size * extent.channels // 2
        inputs = Indexed(recast(given, int32), at(pointer(offsets), depth), pointer(offsets))
        write_offsets(extent, layer.size, layer.stride, one, inputs.rows, inputs.columns)
        extent = output_extent(extent, layer.size, layer.stride, layer.channels)
        floor = 0 if n < len(layers) - 1 else -32768  # the ReLU
        own = at(pointer(weights), layer.weights_at)
        _convolve(inputs, extent.height * extent.width, depth, own, layer.channels, floor, made)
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
    buffers: (2, n) int16 scratch, each for any layer's output and 16 more.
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
            if made[i * OUTPUTS] >= least * 2**ACTIVATION_BITS:
                y, x = divmod(i, extent.width)
                window = windows[count]
                window.tile = index
                window.centre = complex(x * stride + middle, y * stride + middle)
                said = convert(load(made, i * OUTPUTS, OUTPUTS), float32) * 2.0**-ACTIVATION_BITS
                store(pointer(outputs), count * OUTPUTS, said)
                count += 1
    return count, len(tiles)

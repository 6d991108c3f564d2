"""Running a small convolutional network on windows of an image, in fixed point.

A layer's weights are int32 (elements / 2 + 1, channels): the int16 weights of two neighbouring
elements in each word, and then the bias. Where a layer is `doubled`, each two rows of that
are interleaved into one, and the bias with zeros.
The last layer has the 16 outputs that `constants` names.
"""

from numpy import float32, int16, int32, int64, uint8

from lbf.kernels.constants import (
    ACTIVATION_BITS,
    FACINGS,
    LANES,
    LOG_ODDS,
    LOG_SIZE,
    NETWORK_LEVEL_STEP,
    OUTPUTS,
    ROLL,
    SHIFT_X,
    SHIFT_Y,
    WEIGHT_BITS,
)
from lbf.kernels.convolution import (
    ROWS,
    Extent,
    Indexed,
    output_extent,
    row_products,
    write_offsets,
)
from lbf.kernels.elementary import direction, exp
from lbf.kernels.frames import Frame, compose, frame_of
from lbf.kernels.jit import inline, part
from lbf.kernels.pixels import sample_patch
from lbf.kernels.pointers import Pointer, at, recast, records
from lbf.kernels.pyramid import Tile, Tiling
from lbf.kernels.records import LAYER, ImageRecord, LayerRecord, NetworkRecord, SightingRecord
from lbf.kernels.sightings import set_pose
from lbf.kernels.simd import (
    Vector,
    convert,
    lane_sums,
    load,
    load_like,
    maximum,
    minimum,
    splat,
    store,
    view,
)
from lbf.kernels.trees import padded

_DOUBLE, _HALF = 2 * LANES, LANES // 2
_FEW = 4  # rows of half runs: their sums and the weights then fit sixteen registers of 128 bits
_MOST_CORRECTION = 2.0  # object sizes, radians or log sizes: more is only ever said of background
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


@inline
def has_few_registers() -> bool:
    """`exporting.idioms` makes this true for vectors of 128 bits. The results are the same."""
    return bool(0)  # Numba would put a literal into the callers


@inline
def _activation(summed: Vector[int32], inputs: Indexed, floor: int) -> Vector[int16]:
    summed = lane_sums(summed, inputs.values)
    return convert(minimum(maximum(summed >> WEIGHT_BITS, floor), 32767), int16)


@part
def _convolve(
    inputs: Indexed,
    pixels: int,
    depth: int,
    weights: Pointer[int32],
    pitch: int,
    channels: int,
    floor: int,
    outputs: Pointer[int16],
    run: Vector[int32],
    step: int,
) -> None:
    """Fill 8 or 16 channels of `outputs` (pixels, channels), from a `run` of lanes of `weights`.

    Each is summed from `depth` words, and none is below `floor`. Five more pixels can be written.
    step: the pixels that are summed at once. It is a constant, so LLVM drops the other sums.
    """
    bias = load_like(weights, depth * pitch, run)
    for first in range(0, pixels, step):
        a, b, c, d, e, f = row_products(inputs, first, pixels, depth, weights, pitch, bias)
        row = at(outputs, first * channels)
        store(row, 0, _activation(a, inputs, floor))
        store(row, channels, _activation(b, inputs, floor))
        store(row, 2 * channels, _activation(c, inputs, floor))
        store(row, 3 * channels, _activation(d, inputs, floor))
        if step > _FEW:
            store(row, 4 * channels, _activation(e, inputs, floor))
            store(row, 5 * channels, _activation(f, inputs, floor))


@inline
def _run_layer(
    layer: LayerRecord,
    weights: Pointer[int32],
    given: Pointer[int16],
    extent: Extent,
    floor: int,
    offsets: Pointer[int32],
    made: Pointer[int16],
) -> Extent:
    """Fill `made` from `given`, which has this `extent`, and return the new one."""
    shift, channels = 1 + layer.doubled, layer.channels
    depth = layer.size * layer.size * extent.channels >> shift
    rows = at(offsets, depth)
    write_offsets(extent, layer.size, layer.stride, shift, rows, offsets)
    extent = output_extent(extent, layer.size, layer.stride, channels)
    pixels = extent.height * extent.width
    for c in range(0, channels, LANES):
        own, target = at(weights, c << layer.doubled), at(made, c)
        if layer.doubled:
            pairs, long = Indexed(recast(given, int64), rows, offsets), splat(0, int32, _DOUBLE)
            _convolve(pairs, pixels, depth, own, 2 * channels, channels, floor, target, long, ROWS)
        elif has_few_registers():
            words, half = Indexed(recast(given, int32), rows, offsets), splat(0, int32, _HALF)
            for i in range(0, LANES, _HALF):
                some, into = at(own, i), at(target, i)
                _convolve(words, pixels, depth, some, channels, channels, floor, into, half, _FEW)
        else:
            words, short = Indexed(recast(given, int32), rows, offsets), splat(0, int32, LANES)
            _convolve(words, pixels, depth, own, channels, channels, floor, target, short, ROWS)
    return extent


@part
def run_network(
    code: Pointer[uint8],
    network: NetworkRecord,
    source: tuple[ImageRecord, Frame, int],
    width: int,
    height: int,
    scratch: Pointer[uint8],
) -> Pointer[int16]:
    """The outputs (rows, columns, 16) of all windows in a patch, which `source` places on an image.

    They lie in `scratch`, which holds two of the network's buffers and any layer's offsets.
    """
    given, made = recast(scratch, int16), recast(at(scratch, network.buffer_bytes), int16)
    offsets = recast(at(scratch, 2 * network.buffer_bytes), int32)
    patch, pitch = recast(made, uint8), padded(width)
    image, frame, taps = source
    sample_patch(image, frame, 1.0, pitch, height, taps, 1, patch)
    for y in range(height):
        for x in range(0, width, LANES):
            levels = load(patch, y * pitch + x, LANES)
            store(given, y * width + x, convert(logarithms(levels), int16))
    extent = Extent(1, height, width, 1)
    for n in range(network.layers):
        layer = records(at(code, network.layers_at), LAYER)[n]
        floor = 0 if n < network.layers - 1 else -32768  # the ReLU
        weights = recast(at(code, layer.weights_at), int32)
        extent = _run_layer(layer, weights, given, extent, floor, offsets, made)
        given, made = made, given
    return given


@inline
def _output(outputs: Pointer[int16], index: int) -> float:
    return outputs[index] / (1 << ACTIVATION_BITS)


@inline
def log_odds_in(outputs: Pointer[int16]) -> float:
    return _output(outputs, LOG_ODDS)


@inline
def _correction(outputs: Pointer[int16], index: int) -> float:
    return min(max(_output(outputs, index), -_MOST_CORRECTION), _MOST_CORRECTION)


@part
def read_outputs(
    outputs: Pointer[int16], expected: Frame, facings: int, sighting: SightingRecord
) -> None:
    """Fill `sighting` from one window's outputs. The window has its object at `expected`."""
    turn = exp(_correction(outputs, LOG_SIZE)) * direction(_correction(outputs, ROLL))
    shift = complex(_correction(outputs, SHIFT_X), _correction(outputs, SHIFT_Y))
    set_pose(sighting, compose(frame_of(turn, shift), expected))
    sighting.strength, sighting.facing = log_odds_in(outputs), 0
    for facing in range(1, facings):
        if outputs[FACINGS + facing] > outputs[FACINGS + sighting.facing]:
            sighting.facing = facing


@inline
def window_on(network: NetworkRecord, pose: Frame) -> Frame:
    """The patch of the one window that expects an object at `pose`."""
    pixel = 1 / network.scale
    corner = pixel * (1 - network.window) / 2
    return compose(Frame(pixel, 0.0, corner, corner), pose)


@part
def scan_with_network(
    code: Pointer[uint8],
    network: NetworkRecord,
    source: tuple[ImageRecord, Frame, int],
    tile: Tile,
    least: float,
    scratch: Pointer[uint8],
    found: Pointer[SightingRecord],
) -> int:
    """Fill `found` with a tile's windows whose log odds reach `least`, and return their number.

    `source` says where the tile is sampled, as `mipmaps.choose_source` does.
    """
    stride, border = network.stride, network.window - network.stride
    width, height = tile.width + border, tile.height + border
    outputs = run_network(code, network, source, width, height, scratch)
    count, middle = 0, (network.window - 1) / 2
    for y in range(0, tile.height, stride):
        for x in range(0, tile.width, stride):
            if log_odds_in(outputs) >= least:
                expected = compose(Frame(network.scale, 0.0, x + middle, y + middle), tile.frame)
                read_outputs(outputs, expected, 1, found[count])
                count += 1
            outputs = at(outputs, OUTPUTS)
    return count


@inline
def network_tiling(network: NetworkRecord) -> Tiling:
    margin = (network.window - network.stride - 1) / 2
    return Tiling(network.scale, NETWORK_LEVEL_STEP, margin, network.stride, network.stride)

"""The layouts of the memory that Python shares with compiled code.

A record is declared as a class of named numbers. `dtype_of` makes the NumPy structured type that
both sides use, so Python writes `images["height"]` where a kernel reads `image.height`.
"""

from functools import cache
from typing import Annotated, NamedTuple, get_args

import numpy as np

from lbf.kernels.constants import CACHE_LINE, CHANNELS

# A field has 64 bits for each real number, unless it is one of these.
Float32 = Annotated[float, np.float32]
Int32 = Annotated[int, np.int32]


def dtype_of(record: type) -> np.dtype:
    fields = record.__annotations__.items()
    return np.dtype([(name, (kind, *get_args(kind))[-1]) for name, kind in fields])


class ImageRecord:
    """Where an image's pixels are, how they become grey levels, and a box on it."""

    address: int  # of the first pixel
    height: int
    width: int
    row_stride: int  # in bytes, like the next two
    pixel_stride: int
    colour_stride: int  # 0 for a grey image
    pixel_type: int  # 0 to 3: uint8, uint16, float32, float64
    black: float  # a grey level is (value - black) * gain
    gain: float
    left: float
    top: float
    right: float
    bottom: float


class ProgramRecord:
    """The head of a program: one block of memory that holds all that the runtime needs of a model.

    Fields that end in `_at` give an array's place, in bytes from the start of the program, or are 0
    where there is none. Coordinates are interleaved, x then y.
    """

    signature: int  # says what this is, and which build of the runtime reads it
    size: int  # in bytes
    checksum: int  # of all that follows this field
    landmarks: int  # that the views fit: L
    reported: int  # landmarks of the shapes that users get: M, which is L without a transfer
    irises: int  # 2, or 0
    facings: int
    facings_at: int  # a FacingRecord for each
    proposer_at: int  # a NetworkRecord, like the next
    verifier_at: int
    trees_at: int  # a TreesRecord
    min_size: float  # that the detector looks for by default
    any_rotation: int
    two_hands: int  # whether objects can be the mirror images of each other
    has_home: int
    home_left: float  # as shares of the image's sides
    home_top: float
    home_right: float
    home_bottom: float
    retries: int  # whether a failed fit from a box is worth a search beside that box
    patch_pixel: float  # of the finest patch, in object sizes
    reported_mean_at: int  # (M + irises,) complex128
    gauges: int
    gauges_at: int  # (gauges, 2, M + irises) float32, as `geometry.gauges` says
    camera_at: int  # (3, M) float64, from a face's points to its linear view

    # Scratch memory, for the largest of each kind.
    most_points: int  # of a cascade
    channel_bytes: int  # of a patch
    leaf_bytes: int  # of a stage
    detector_bytes: int


class FacingRecord:
    """A view, as it is or mirrored. The two share all of their stages."""

    whole_at: int  # a CascadeRecord, like the next three
    rough_at: int  # the coarse phases and the gate, where the detector is boosted trees
    early_at: int  # the whole cascade in two halves, of which a tracker often needs only the second
    late_at: int
    mean_at: int  # (L,) complex128, like the next two
    start_at: int  # the first shape, in a box of size 1 about the origin
    unit_at: int  # the mean, centred, with squares that sum to 1
    handicap: float
    parts: int
    parts_at: int  # a PartRecord for each
    transfer_at: int  # two PartRecords: for a score up to `transfer_score`, and for a higher one
    transfer_score: float


class PartRecord:
    """One use of a cascade of K points that goes on from a fit. `parameters.part` describes it."""

    cascade_at: int
    start_weights_at: int  # (L, K padded) float32
    targets_at: int  # (K,) int32. For a transfer: the landmark that weighs most in each start
    least_visible: float
    has_judge: int


class CascadeRecord:
    """Stages that run one after another. Its float32 arrays are padded to a multiple of 16."""

    landmarks: int
    hand: float  # -1 if the cascade runs on the image's mirror image, and else 1
    mirrored: float  # as in a fit: with a mirror map, a mirror image is the same object
    mirror_at: int  # (L,) int32: the landmark that each becomes in a mirror image
    stages: int
    stages_at: int  # a StageRecord for each
    start_at: int  # (2 L,) float32: the first shape, in a box of size 1 about the origin
    projector_at: int  # (4, 2 L) float32: from a shape to the pose of the mean shape on it
    finest_rows: int  # image rows across the object that the finest patch reads
    prefetching_stages: int  # the first stages, during which those rows load


MOVES, VERDICT, VISIBILITY = range(3)  # what a stage's outputs can be


class StageRecord:
    """One stage of a program. `parameters.cascade.Stage` describes its arrays."""

    width: int  # of the patch that the stage samples first, or 0 if it keeps the one before
    height: int
    scale: int
    taps: int
    least_white: int
    gives: int  # MOVES, VERDICT or VISIBILITY
    trees: int
    tests: int
    rank: int
    outputs: int  # padded to a multiple of 16
    landmarks_at: int
    nodes_at: int
    weights_at: int
    scales_at: int
    basis_at: int
    bias_at: int


class TileRecord:
    """A piece of one level of an image pyramid, which is scanned at once."""

    axis: complex  # the pose of the tile's patch in the image
    origin: complex
    width: int  # the patch pixels that the windows' centres cover
    height: int
    taps: int  # image pixels that are averaged along each side of a patch pixel


class MipmapsRecord:
    """The head of what `mipmaps` makes. An ImageRecord for each copy follows."""

    step: int  # image pixels to one of the first copy
    copies: int


class SightingRecord:
    """A place that may show an object."""

    axis: complex  # the pose that the object would have
    origin: complex
    strength: float  # votes of boosted trees, log odds of a network, or a score
    facing: int
    row: int  # of its fit, once it has one


class NetworkRecord:
    """`parameters.network.Network` describes it."""

    scale: float
    window: int
    stride: int
    layers: int
    layers_at: int  # a LayerRecord for each
    buffer_bytes: int  # of scratch memory, for any layer's output on the largest patch


class LayerRecord:
    size: int
    stride: int
    channels: int
    weights_at: int  # as `network` says
    doubled: int  # whether each channel is summed in two lanes, which needs twice the registers


class TreesRecord:
    """`parameters.detector.TreeDetector` describes it."""

    scale: float
    trees: int
    nodes_at: int  # (T, 8) int32, the last unused
    votes_at: int
    thresholds_at: int
    channel_bytes: int  # of scratch memory, for the largest tile


class FitRecord:
    """The head of a fit, which is a row of float32. `fit_layout` says where the rest is.

    All of it is of one type, so a median or a mean of fits is that of their rows.
    """

    score: Float32
    facing: Float32  # the number of the view, or mirrored view, that is fitted
    mirrored: Float32  # 1 if the object is the mirror image of the model's, and else 0
    id: Int32  # 0, but in the copy that a tracker reports


IMAGE, PROGRAM, FACING, PART, CASCADE, STAGE = map(
    dtype_of, (ImageRecord, ProgramRecord, FacingRecord, PartRecord, CascadeRecord, StageRecord)
)
TILE, SIGHTING, NETWORK, LAYER, TREES, FIT = map(
    dtype_of, (TileRecord, SightingRecord, NetworkRecord, LayerRecord, TreesRecord, FitRecord)
)
MIPMAPS = dtype_of(MipmapsRecord)
SCORE, FACING_NUMBER, MIRRORED, ID, POINTS = range(5)  # places in a fit's row


class FitLayout(NamedTuple):
    """Places in a fit's row, after its points, which are x and y by turns from POINTS on."""

    irises: int  # two more points, which are NaN in a model without irises
    errors: int  # (L,) each point's expected error
    visible: int  # (L,) the chance that each point can be seen
    size: int


def fit_layout(landmarks: int) -> FitLayout:
    errors = POINTS + 2 * (landmarks + 2)
    return FitLayout(errors - 4, errors, errors + landmarks, errors + 2 * landmarks)


@cache
def layout_of_size(size: int) -> FitLayout:
    """The layout of a fit that has `size` numbers."""
    return fit_layout((size - fit_layout(0).size) // 4)


def whole_lines(size: int) -> int:
    """`size` bytes, rounded up to cache lines."""
    return (size + CACHE_LINE - 1) & -CACHE_LINE


def channel_guard(width: int) -> int:
    """The bytes between a patch's buffers, for reads that reach two rows past an end."""
    return (2 * width + CACHE_LINE - 1) & -CACHE_LINE


def channel_bytes(width: int, height: int) -> int:
    """The memory that `compute_channels` needs: for the channels, the grey patch and its work."""
    return (CHANNELS + 3) * width * height + 4 * channel_guard(width)

"""The layouts of the memory that Python shares with the kernels. No other module knows them.

A record is declared as a class of named numbers. `dtype_of` makes the NumPy structured type that
both sides use, so Python writes `images["height"]` where a kernel reads `image.height`.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

MAX_COORDINATE = 1e9  # pixels from the origin
MAX_IMAGE_SIDE = 1 << 24  # pixels: float32 counts exactly up to here
CACHE_LINE = 64  # bytes


def dtype_of(record: type) -> np.dtype:
    return np.dtype(list(record.__annotations__.items()))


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
    """The head of a program: one block of memory that holds all arrays of a model's cascades.

    Fields that end in `_at` give an array's place, in bytes from the start of the program.
    Coordinates are interleaved, x then y, and padded to a multiple of 16.
    """

    landmarks: int
    facings_at: int  # a FacingRecord for each
    mirror_at: int  # (L,) int32: the landmark that each becomes in a mirror image
    channel_bytes: int  # of scratch memory, for the largest patch
    leaf_bytes: int  # of scratch memory, for the largest stage


class FacingRecord:
    """A view's cascade, as it is or mirrored. The two share all arrays."""

    hand: float  # -1 if the cascade runs on the image's mirror image, and else 1
    mirrored: float  # as in a fit: with a mirror map, a mirror image is the same object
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


class WindowRecord:
    """A window that passed a detector."""

    tile: int
    centre: complex  # in that tile's patch
    votes: float  # of boosted trees


class LayerRecord:
    """One layer of a network. `parameters.network.Layer` describes it."""

    size: int
    stride: int
    channels: int
    weights_at: int  # in words, from the start of the network's weights


IMAGE, PROGRAM, FACING, STAGE = map(
    dtype_of, (ImageRecord, ProgramRecord, FacingRecord, StageRecord)
)
TILE, WINDOW, LAYER = map(dtype_of, (TileRecord, WindowRecord, LayerRecord))


class FitLayout(NamedTuple):
    """A fit is a row of float32 that starts with its points, x and y by turns. These say where
    the rest is. All of it is of one type, so a median or a mean of fits is that of their rows."""

    irises: int  # two more points, which are NaN in a model without irises
    errors: int  # (L,) each point's expected error
    visible: int  # (L,) the chance that each point can be seen
    score: int
    facing: int  # the number of the view, or mirrored view, that is fitted
    mirrored: int  # 1 if the object is the mirror image of the model's, and else 0
    size: int


def fit_layout(landmarks: int) -> FitLayout:
    errors = 2 * landmarks + 4
    visible, score = errors + landmarks, errors + 2 * landmarks
    return FitLayout(2 * landmarks, errors, visible, score, score + 1, score + 2, score + 3)


@cache
def layout_of_size(size: int) -> FitLayout:
    """The layout of a fit that has `size` numbers."""
    return fit_layout((size - fit_layout(0).size) // 4)

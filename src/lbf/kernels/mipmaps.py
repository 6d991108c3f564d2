"""Smoothed grey copies of an image, each half as fine as the last, for searches to sample.

One pixel of such a copy stands for the four to nine that a patch pixel would average in the image.
"""

from numpy import uint8, uint16

from lbf.kernels.constants import MAX_PATCH_WIDTH
from lbf.kernels.frames import Frame, zoom_of
from lbf.kernels.jit import inline, part
from lbf.kernels.pixels import read_row, sample_patch
from lbf.kernels.pointers import Pointer, address, at, recast, records
from lbf.kernels.records import IMAGE, MIPMAPS, ImageRecord, MipmapsRecord
from lbf.kernels.simd import convert, load, store
from lbf.kernels.trees import padded

_MOST_COPIES, _LEAST_SIDE = 12, 8  # pixels: a smaller copy would be mostly edge
# A patch reads the coarsest copy whose pixels are at most this share of its own. Each is the mean
# of two by two, so it then covers from 0.55 to 1.1 of a patch pixel.
_FINENESS = 0.55
_RUN = 32  # pixels at a time
_PIXELS_AT = MIPMAPS.itemsize + _MOST_COPIES * IMAGE.itemsize
_COPIES_AT = MIPMAPS.itemsize


@inline
def mipmap_bytes(pixels: int) -> int:
    """The memory for the copies of an image of so many pixels, whatever its shape."""
    return _PIXELS_AT + pixels * 3 // 2 + 2 * MAX_PATCH_WIDTH


@inline
def step_for(pixel: float) -> int:
    """The image pixels to a first copy's pixel, for patches from this size of pixel up."""
    return max(int(_FINENESS * pixel), 1)


@inline
def _copies_of(mipmaps: MipmapsRecord) -> Pointer[ImageRecord]:
    return records(at(recast(mipmaps, uint8), _COPIES_AT), IMAGE)


@inline
def _read(image: ImageRecord, step: int, width: int, height: int, grey: Pointer[uint8]) -> None:
    for y in range(height):
        done = read_row(image, y, at(grey, y * width)) if step == 1 else 0
        for x in range(done, width, MAX_PATCH_WIDTH):
            frame = Frame(float(step), 0.0, float(x * step), float(y * step))
            run = padded(min(width - x, MAX_PATCH_WIDTH))
            sample_patch(image, frame, 1.0, run, 1, 1, 1, at(grey, y * width + x))


@inline
def _smooth(grey: Pointer[uint8], width: int, height: int) -> None:
    """Make each pixel the mean of itself and those to its right and below it."""
    for i in range(0, width * (height - 1), _RUN):
        summed = convert(load(grey, i, _RUN), uint16) + 2
        for neighbour in (1, width, width + 1):
            summed += convert(load(grey, i + neighbour, _RUN), uint16)
        store(grey, i, convert(summed >> 2, uint8))


@inline
def _halve(grey: Pointer[uint8], width: int, height: int, half: Pointer[uint8]) -> None:
    for y in range(height // 2):
        row = recast(at(grey, 2 * y * width), uint16)
        for x in range(0, width // 2, _RUN):
            store(half, y * (width // 2) + x, convert(load(row, x, _RUN), uint8))


@part
def make_mipmaps(image: ImageRecord, step: int, mipmaps: MipmapsRecord) -> None:
    """From every `step`-th pixel. `mipmaps` is the start of `mipmap_bytes`."""
    width, height = (image.width - 1) // step + 1, (image.height - 1) // step + 1
    mipmaps.step, mipmaps.copies = step, 0
    if min(width, height) < _LEAST_SIDE:
        return
    grey = at(recast(mipmaps, uint8), _PIXELS_AT)
    _read(image, step, width, height, grey)
    while True:
        _smooth(grey, width, height)
        copy = _copies_of(mipmaps)[mipmaps.copies]
        copy.address, copy.width, copy.height = address(grey), width - 1, height - 1
        copy.row_stride, copy.pixel_stride = width, 1
        copy.colour_stride = copy.pixel_type = 0
        copy.black, copy.gain = 0.0, 1.0
        mipmaps.copies += 1
        if mipmaps.copies == _MOST_COPIES or min(width, height) < 2 * _LEAST_SIDE:
            return
        half = at(grey, width * height)
        _halve(grey, width, height, half)
        grey, width, height = half, width // 2, height // 2


@part
def choose_source(
    image: ImageRecord, mipmaps: MipmapsRecord, frame: Frame, taps: int
) -> tuple[ImageRecord, Frame, int]:
    """Where to sample the patch that `frame` places on the image, its frame there, and its taps."""
    pixel, step, number = zoom_of(frame), mipmaps.step, 0
    if not (mipmaps.copies and step <= _FINENESS * pixel):
        return image, frame, taps
    while number + 1 < mipmaps.copies and step << number + 1 <= _FINENESS * pixel:
        number += 1
    size = step << number
    first, per_pixel = size - step / 2, 1 / size  # where the copy's first pixel lies in the image
    a, b, x, y = frame
    moved = Frame(a * per_pixel, b * per_pixel, (x - first) * per_pixel, (y - first) * per_pixel)
    return _copies_of(mipmaps)[number], moved, 1

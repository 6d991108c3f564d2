"""Images as arrays: which are accepted, and how their values become grey levels."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from lbf.errors import InputError
from lbf.kernels.constants import MAX_IMAGE_SIDE

if TYPE_CHECKING:
    from PIL.Image import Image

# The types that the kernels read in place, in the order of their codes there.
PIXEL_TYPES = tuple(map(np.dtype, (np.uint8, np.uint16, np.float32, np.float64)))

# The ranges that images usually come in, narrowest first, as (black, white), each with the share of
# it that an image must span to be read by it. 0..1 and 0..255 are conventions, so a dull photo
# stays dull. The others are guesses, and an offset or a negative value can make them poor ones.
_USUAL_RANGES = {
    (0, 1): 1 / 8,
    (-1, 1): 7 / 8,
    (0, 255): 1 / 8,
    **{(0, 255 << bits - 8): 1 / 2 for bits in (10, 12, 14, 16)},
    (0, 255 * 257): 1 / 2,
}
_OVERSHOOT = 0.05  # of a range; what resampling and noise put beyond black and white is clipped
_HIGHLIGHTS = 0.25  # of a span; lone pixels this far beyond it are fine detail, and others defects

_GRID = 40  # spots along each side of an image: enough for a photo's range
# A spot's three pixels, as (down, across). They share no row, no column and no 4 x 4 block, so that
# a sensor's defect reaches only one.
_SPOT = ((0, 0), (2, 4), (4, 2))
_LEAST_SIDE = 16  # pixels; in a smaller image any one of them may be the picture
_TILE = 16 * _GRID  # pixels; a grid on a tile meets any object that is large enough to be fitted
_FEW_SPOTS = 0.01  # the share under which spots say too little about an object's range
_NOISE_SPANS = 3  # pure noise spans less than this many times its mean spread within a spot
_BAND = 1 << 18  # values that are converted at once, which bounds the memory for floats


def as_image(image: Any, grey: bool = False) -> np.ndarray:
    """An array that the kernels can read: `image` itself, unless its type is a rare one.

    With `grey`, a PIL image's colours need not be kept, which halves the time to copy it.
    """
    if hasattr(image, "getexif"):
        # As its file is read, but not turned by EXIF.
        return np.asarray(flattened(image, grey and not image.has_transparency_data))
    array = np.asarray(image)
    if array.dtype.kind not in "buif" or array.ndim == 0:
        kind = f"an array of {array.dtype}" if array is image else type(image).__name__
        raise InputError(f"an image is an array of numbers or a PIL image, not {kind}")
    if array.ndim not in (2, 3) or array.size == 0 or array.shape[2:] > (4,):
        raise InputError(f"an image has shape (H, W) or (H, W, 1 to 4), not {array.shape}")
    if max(array.shape) > MAX_IMAGE_SIDE:
        raise InputError(f"an image of shape {array.shape} has a side over {MAX_IMAGE_SIDE} pixels")
    return array if array.dtype in PIXEL_TYPES and array.flags.aligned else array.astype(np.float32)


def flattened(image: "Image", grey: bool = False) -> "Image":
    """A PIL image in mode L or RGB, with white behind what is transparent."""
    from PIL import Image

    if image.mode == "F" or image.mode.startswith("I"):
        return Image.fromarray(to_bytes(np.asarray(image)))
    is_grey = image.mode in ("1", "L", "LA", "La")
    if image.mode in ("P", "PA"):
        palette = image.getpalette() or []
        is_grey = palette[0::3] == palette[1::3] == palette[2::3]
    mode = "L" if grey or is_grey else "RGB"
    if image.has_transparency_data:
        layer = image.convert("LA" if image.mode == "La" else "RGBA")
        image = Image.new(mode, image.size, "white")
        image.paste(layer.convert(mode), mask=layer.getchannel("A"))
    elif image.mode == "LAB":
        image = image.convert("RGB")
    return image if image.mode == mode else image.convert(mode)


def levels(image: np.ndarray) -> tuple[float, float]:
    """The black level and the gain that bring an image to 0..255: `(value - black) * gain`.

    This is the one rule for arrays, files, crops and drawing. Bytes that were only widened get
    their values back. An image that fills enough of a usual range is read by that range. Any other
    is stretched from its darkest to its brightest. Lone pixels, NaN and infinities have no say.
    """
    if image.dtype == np.uint8:
        return 0.0, 1.0
    image = _colours(image)
    with np.errstate(all="ignore"):
        sample = _sample(image)
        if sample.is_blank and max(image.shape) > _TILE:  # a small object may lie between the spots
            tiles = (
                image[top : top + _TILE, left : left + _TILE]
                for top in _tile_starts(image.shape[0])
                for left in _tile_starts(image.shape[1])
            )
            sample = max(map(_sample, tiles), key=lambda tile: tile.high - tile.low)
        black, white = _black_and_white(sample)
    return black, 255 / min(max(white - black, 1e-300), 1e300)  # never zero or infinite


def to_bytes(image: np.ndarray, region: tuple[slice, slice] = np.s_[:, :]) -> np.ndarray:
    """A region of an image, (H, W) or (H, W, 3) uint8, at the levels that the kernels see."""
    part = _colours(image)[region]
    if image.dtype == np.uint8:
        return part
    black, gain = levels(image)
    result = np.empty(part.shape, np.uint8)
    rows = _BAND // max(part[:1].size, 1) + 1
    with np.errstate(all="ignore"):
        for top in range(0, len(part), rows):
            band = (part[top : top + rows].astype(np.float64) - black) * gain + 0.5
            result[top : top + rows] = np.fmin(np.fmax(band, 0), 255)  # NaN becomes black
    return result


class _Sample(NamedTuple):
    """What a grid of spots shows of an image."""

    values: np.ndarray  # of all the pixels, defects and NaN included
    low: float  # the darkest and the brightest that a whole spot reaches
    high: float
    is_blank: bool  # nearly all of it is flat, or noise


def _colours(image: np.ndarray) -> np.ndarray:
    """A view without alpha, (H, W) or (H, W, 3)."""
    if image.ndim == 2:
        return image
    return image[..., :3] if image.shape[2] > 2 else image[..., 0]


def _tile_starts(side: int) -> list[int]:
    """The last tile overlaps its neighbour, so that none is a sliver."""
    return [*range(0, side - _TILE, _TILE), max(side - _TILE, 0)]


def _sample(image: np.ndarray) -> _Sample:
    spot = _SPOT if min(image.shape[:2]) >= _LEAST_SIDE else _SPOT[:1]
    height, width = (side - max(map(max, spot)) for side in image.shape[:2])
    down, across = -(-height // _GRID), -(-width // _GRID)
    pixels = [image[y : y + height : down, x : x + width : across] for y, x in spot]
    values = np.array(pixels, np.result_type(image, np.float32)).reshape(len(spot), -1)
    floors, ceilings = values.min(axis=0), values.max(axis=0)
    spreads = ceilings - floors
    if not (finite := np.isfinite(spreads)).all():
        floors, ceilings, spreads = floors[finite], ceilings[finite], spreads[finite]
    if not len(spreads):
        return _Sample(values.ravel(), 0.0, -1.0, is_blank=True)
    low, high = float(ceilings.min()), float(floors.max())
    bright = int(np.count_nonzero(floors > (low + high) / 2)) / len(floors)
    is_noise = high - low <= _NOISE_SPANS * float(spreads.sum()) / len(spreads)
    return _Sample(values.ravel(), low, high, is_noise or min(bright, 1 - bright) < _FEW_SPOTS)


def _black_and_white(sample: _Sample) -> tuple[float, float]:
    values, low, high, _ = sample
    if low >= high:  # specks or thin lines are all that there is to see
        values = values[np.isfinite(values)]
        low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
    # Of widened bytes, every value is a whole step. A hundred values cannot be so by chance.
    some = [low, high, *(v for v in values[:: len(values) // 100 + 1].tolist() if low < v < high)]
    for black, white in _USUAL_RANGES:
        if all(_is_byte((value - black) * 255 / (white - black)) for value in some):
            return black, white

    margin = _HIGHLIGHTS * (high - low)
    near = values[(values >= low - margin) & (values <= high + margin)]
    low, high = float(near.min(initial=low)), float(near.max(initial=high))
    for (black, white), least_share in _USUAL_RANGES.items():
        if max(black - low, high - white) <= _OVERSHOOT * (white - black):
            if low == high or high - low >= least_share * (white - black):
                return black, white
            break
    return (low, high) if low < high else (min(low, 0), max(high, 0))


def _is_byte(level: float) -> bool:
    """Whether a level is a whole number up to 255, within the rounding of float32."""
    return 0 <= level < 255.5 and abs(level - round(level)) <= 2e-5 * level

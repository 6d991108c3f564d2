"""Changes that move no landmark: light, things in front of the object, and blur."""

from functools import cache

import numpy as np

from lbf.training.augmentation.kernels import ELLIPSE, TONE, blur, paste_ellipses
from lbf.training.augmentation.shapes import normal_points
from lbf.training.augmentation.warping import grid_lines
from lbf.training.config import Config
from lbf.training.data.crops import Crops

_SHADOW_SLOPE = 5  # a shadow's edge is about two fifths of an object size wide
_SHADOW_DEPTH = 0.6  # the darkest side then gets 30% of the lit side's light
# At `Config.light` = 1: the most grey levels that are added, and the most bend of the tone curve.
_OFFSET, _CURVE = 50, 2
_NOISE_STARTS = 4096  # places in one table of noise that an image's noise can start at
# An occluder's half axes, in object sizes: from a finger to a hand.
_SHORTEST, _LONGEST = (0.05, 0.1), (0.22, 0.4)
_OCCLUDER_SHIFT = 0.1  # object sizes from a landmark, so that its centre gives none away
_OCCLUDER_ZOOMS = 0.3, 1.5  # of its texture, from smooth to busy
_BLUR_SCALE = 50  # pixels of object size at which one pass is the most; a blur's width is a root
_MOST_PASSES = 8
_DIM_GAINS = 0.04, 0.2


def draw_gains(
    centres: np.ndarray,
    height: int,
    width: int,
    scale: float,
    config: Config,
    rng: np.random.Generator,
) -> np.ndarray:
    """A gain at each grid node, (N, rows, columns): exposure, side light, at times a shadow."""
    count, (xs, ys) = len(centres), grid_lines(height, width)
    xs = ((xs - centres.real[:, None]) / scale).astype(np.float32)[:, None]
    ys = ((ys - centres.imag[:, None]) / scale).astype(np.float32)[:, :, None]
    exposure, light_x, light_y, edge_x, edge_y, edge = rng.standard_normal((6, count, 1, 1), "f")
    depth = (rng.random((count, 1, 1)) < config.shadow) * rng.random((count, 1, 1))
    # Both lean to the dark side, since a brightened image would clip.
    light = exposure - 0.5 + light_x * xs + light_y * ys
    shade = (_SHADOW_SLOPE * (edge_x * xs + edge_y * ys) + edge).clip(-1, 1) - 0.5
    return np.exp(config.light * light + _SHADOW_DEPTH * depth.astype(np.float32) * shade)


def draw_tones(count: int, config: Config, rng: np.random.Generator) -> np.ndarray:
    """A `ToneRecord` for each of `count` images."""
    lows, highs = [-_OFFSET, -_CURVE, 0, 0], [_OFFSET, _CURVE, config.noise, _NOISE_STARTS]
    offset, curve, noise, noise_start = rng.uniform(lows, highs, (count, 4)).T
    tones = np.empty(count, TONE)
    tones["offset"], tones["curve"] = offset * config.light, curve * config.light
    tones["noise"], tones["noise_start"] = noise, noise_start.astype(np.float32)
    return tones


@cache
def noise_table(pixels: int) -> np.ndarray:
    """Standard normal noise for images of so many `pixels`. Drawing it anew would cost too much."""
    return np.random.default_rng(0).standard_normal(pixels + _NOISE_STARTS, np.float32)


def occlude(
    images: np.ndarray,
    shapes: np.ndarray,
    scale: float,
    crops: Crops,
    share: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """Paste an ellipse over a `share` of the images, cut from the background of a crop.

    Returns which of the points `shapes` (N, L) were covered.
    """
    chosen = np.flatnonzero(rng.random(len(images)) < share)
    count = len(chosen)
    ellipses = np.empty(count, ELLIPSE)
    ellipses["image"] = chosen
    landmarks = shapes[chosen, rng.integers(shapes.shape[1], size=count)]
    ellipses["centre"] = landmarks + _OCCLUDER_SHIFT * scale * normal_points(rng, count)
    direction = np.exp(1j * rng.uniform(0, np.pi, count))
    short, long = scale * rng.uniform(_SHORTEST, _LONGEST, (count, 2)).T
    ellipses["across"], ellipses["along"] = direction / short, direction * 1j / long
    ellipses["zoom"] = rng.uniform(*_OCCLUDER_ZOOMS, count)
    donors = crops.places[rng.integers(len(crops.places), size=count)]
    paste_ellipses(crops.pixels, donors, ellipses, images)
    arms, covered = shapes[chosen] - ellipses["centre"][:, None], np.zeros(shapes.shape, bool)
    across, along = ((arms * ellipses[axis][:, None].conj()).real for axis in ("across", "along"))
    covered[chosen] = across**2 + along**2 < 1
    return covered


def dim_some(images: np.ndarray, share: float, rng: np.random.Generator) -> None:
    """Leave a `share` of the images only a few grey levels, as in a photo taken in the dark."""
    chosen = np.flatnonzero(rng.random(len(images)) < share)
    gains = rng.uniform(*_DIM_GAINS, (len(chosen), 1, 1)).astype(np.float32)
    images[chosen] = images[chosen] * gains + 0.5


def blur_some(images: np.ndarray, scale: float, share: float, rng: np.random.Generator) -> None:
    count = len(images)
    passes = np.ceil(rng.random(count) ** 2 * (scale / _BLUR_SCALE) ** 2).astype(np.int64)
    passes = passes.clip(0, _MOST_PASSES) * (rng.random(count) < share)
    blur(images, passes, np.empty(images[0].size, np.uint8))

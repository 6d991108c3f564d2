"""The pixel work of augmentation. Images are (N, H, W) uint8, with H and W multiples of 16."""

import numpy as np
from numpy import float32, int32, uint8

from lbf.kernels.channels import blend
from lbf.kernels.constants import CACHE_LINE, LANES
from lbf.kernels.jit import inline, kernel
from lbf.kernels.pointers import Pointer, at, pointer, prefetch
from lbf.kernels.records import dtype_of
from lbf.kernels.simd import Vector, convert, gather, load, maximum, minimum, ramp, splat, store

CELL = 8  # pixels between the grid nodes of a warp or a gain, which are linear in between
CROP_SPARE_BYTES = 4  # after the last crop, since a pair of pixels is read as four bytes
# A warp is inverted by half steps, which converge wherever it stretches by less than four times.
_INVERSION_STEPS, _INVERSION_RATE = 12, 0.5


class CropRecord:
    """A crop within the array of all crops' pixels. Its sides are 2 or more."""

    start: int
    height: int
    width: int


class ToneRecord:
    """How one image's grey levels change."""

    offset: float32
    curve: float32  # bends the middle tones, by up to a quarter of this times white
    noise: float32  # its standard deviation
    noise_start: int  # in the table of noise


class BandsRecord:
    """The parallel bands in which another object shows in an image."""

    image: int
    across: float32  # bands to a pixel
    down: float32
    phase: float32


class EllipseRecord:
    """An ellipse of texture to paste into an image."""

    image: int
    centre: complex
    across: complex  # the directions of its axes, each divided by that half axis's length
    along: complex
    zoom: float  # texture pixels to an image pixel


class HullRecord:
    """How a convex shape that is painted into an image looks."""

    image: int
    level: float32  # at its centre
    slope_x: float32  # the share by which that changes from pixel to pixel
    slope_y: float32
    texture: float32  # how strongly another image shows on it


CROP, TONE, BANDS, ELLIPSE, HULL = map(
    dtype_of, (CropRecord, ToneRecord, BandsRecord, EllipseRecord, HullRecord)
)
HULL_DIRECTIONS = np.exp(2j * np.pi * np.arange(16) / 16)


@kernel
def add_bends(anchors: np.ndarray, pulls: np.ndarray, softness: float, warps: np.ndarray) -> None:
    """Add to `warps` (N, 2, rows, columns) a blend of `pulls` at `anchors`, both (N, L, 2).

    This is Shepard's interpolation: a pull weighs as the inverse fourth power of its distance.
    """
    for n in range(len(warps)):
        for row in range(warps.shape[2]):
            for column in range(0, warps.shape[3], LANES):
                xs = (ramp(float32, LANES) + column) * CELL
                weights = x = y = splat(0, float32, LANES)
                for i in range(anchors.shape[1]):
                    dx, dy = xs - anchors[n, i, 0], row * CELL - anchors[n, i, 1]
                    far = dx * dx + (dy * dy + softness * softness)
                    weight = splat(1, float32, LANES) / (far * far)
                    weights += weight
                    x, y = x + weight * pulls[n, i, 0], y + weight * pulls[n, i, 1]
                across, down = pointer(warps[n, 0, row]), pointer(warps[n, 1, row])
                store(across, column, load(across, column, LANES) + x / weights)
                store(down, column, load(down, column, LANES) + y / weights)


@inline
def _bilinear(corner: Pointer[float32], columns: int, u: float, v: float) -> float:
    upper = corner[0] + (corner[1] - corner[0]) * u
    lower = corner[columns] + (corner[columns + 1] - corner[columns]) * u
    return upper * (1 - v) + lower * v


@kernel
def invert_warps(warps: np.ndarray, sources: np.ndarray, points: np.ndarray) -> None:
    """Move `points` (N, L, 2) from a guess to where `warps` show the points `sources`."""
    rows, columns = warps.shape[2:]
    for n in range(len(warps)):
        for _ in range(_INVERSION_STEPS):
            for i in range(points.shape[1]):
                x, y = points[n, i, 0] / CELL, points[n, i, 1] / CELL
                column, row = min(max(int(x), 0), columns - 2), min(max(int(y), 0), rows - 2)
                for axis in range(2):
                    corner = at(pointer(warps[n, axis, row]), column)
                    shown = _bilinear(corner, columns, x - column, y - row)
                    points[n, i, axis] += _INVERSION_RATE * (sources[n, i, axis] - shown)


_X, _Y, _GAIN = range(3)  # the quantities that `render` interpolates along each grid row


def render_scratch(height: int, width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The `lines`, `offsets` and `fractions` that `render` needs."""
    lines = np.empty((height // CELL + 1, 3, width), float32)
    return lines, np.empty((2, width), int32), np.empty((2, width), float32)


@inline
def _between_rows(line: Pointer[float32], u: int, width: int, share: float) -> Vector[float32]:
    upper = load(line, u, LANES)
    return upper + (load(line, u + 3 * width, LANES) - upper) * share


@inline
def _between_bytes(words: Vector[int32], share: Vector[float32]) -> Vector[float32]:
    left = convert(words & 255, float32)
    return left + (convert((words >> 8) & 255, float32) - left) * share


@kernel
def render(
    pixels: np.ndarray,
    crops: np.ndarray,
    to_crops: np.ndarray,
    warps: np.ndarray,
    gains: np.ndarray,
    tones: np.ndarray,
    noise: np.ndarray,
    lines: np.ndarray,
    offsets: np.ndarray,
    fractions: np.ndarray,
    images: np.ndarray,
) -> None:
    """Fill `images` by bilinear reads of their `crops`, which lie in `pixels`.

    warps: (N, 2, rows, columns). to_crops: (N, 2, 3) affine maps from their values to the crops.
    gains: (N, rows, columns). tones: (N,) records. noise: the table that those point into.
    """
    height, width = images.shape[1:]
    uppers, lowers = pointer(offsets[0]), pointer(offsets[1])
    x_shares, y_shares = pointer(fractions[0]), pointer(fractions[1])
    levels = x_shares  # each is done with as its level is made
    for n in range(len(images)):
        crop, tone, image = crops[n], tones[n], pointer(images[n])
        source, grain = at(pointer(pixels), crop.start), at(pointer(noise), tone.noise_start)
        for i in range(0, crop.height * crop.width, CACHE_LINE):
            prefetch(source, i)

        # Along each grid row, spread the nodes' values over all pixels.
        for row in range(len(lines)):
            for quantity in range(3):
                line, previous = pointer(lines[row, quantity]), float32(0)
                for column in range(width // CELL + 1):
                    if quantity == _GAIN:
                        value = gains[n, row, column]
                    else:
                        affine = to_crops[n, quantity]
                        value = affine[2] + affine[0] * warps[n, _X, row, column]
                        value += affine[1] * warps[n, _Y, row, column]
                    if column:
                        ramped = ramp(float32, CELL) * ((value - previous) / CELL) + previous
                        store(line, (column - 1) * CELL, ramped)
                    previous = value

        for v in range(height):
            above, share = lines[v // CELL], v % CELL / CELL
            xs, ys, gain = pointer(above[_X]), pointer(above[_Y]), pointer(above[_GAIN])
            for u in range(0, width, LANES):  # where to read: just inside the crop at most
                x = minimum(maximum(_between_rows(xs, u, width, share), 0), crop.width - 1.01)
                y = minimum(maximum(_between_rows(ys, u, width, share), 0), crop.height - 1.01)
                left, top = convert(x, int32), convert(y, int32)
                store(uppers, u, top * crop.width + left)
                store(lowers, u, top * crop.width + left + crop.width)
                store(x_shares, u, x - convert(left, float32))
                store(y_shares, u, y - convert(top, float32))
            for u in range(0, width, LANES):
                upper = _between_bytes(gather(source, uppers, u, int32), load(x_shares, u, LANES))
                lower = _between_bytes(gather(source, lowers, u, int32), load(x_shares, u, LANES))
                store(levels, u, upper + (lower - upper) * load(y_shares, u, LANES))
            for u in range(0, width, LANES):
                level = load(levels, u, LANES)
                level += level * (level - 255) * (tone.curve / 255)
                level = level * _between_rows(gain, u, width, share) + tone.offset
                level += load(grain, v * width + u, LANES) * tone.noise
                level = minimum(maximum(level, 0), 255)
                store(image, v * width + u, convert(convert(level, int32), uint8))


@inline
def _band_share(x: float, y: float, across: float32, down: float32, phase: float32) -> float32:
    """From 0 to 1 and back. Each edge takes a ninth of the period, so that it leaves no seam."""
    turns = float32(x) * across + float32(y) * down + phase
    level = abs(turns - np.floor(turns) - float32(0.5)) * float32(9) - float32(1.75)
    return min(max(level, float32(0)), float32(1))


@kernel
def splice(
    bands: np.ndarray,
    others: np.ndarray,
    other_points: np.ndarray,
    images: np.ndarray,
    points: np.ndarray,
) -> None:
    """Blend `bands` (M,) of `others` (M, H, W) into `images`, and their points (., L, 2) alike."""
    height, width = images.shape[1:]
    for m in range(len(bands)):
        n, across, down, phase = bands[m].image, bands[m].across, bands[m].down, bands[m].phase
        for v in range(height):
            line, other = pointer(images[n, v]), pointer(others[m, v])
            for u in range(width):
                own, share = float32(line[u]), _band_share(int32(u), v, across, down, phase)
                line[u] = int32(own + share * (float32(other[u]) - own) + float32(0.5))
        for i in range(points.shape[1]):
            share = _band_share(points[n, i, 0], points[n, i, 1], across, down, phase)
            for axis in range(2):
                points[n, i, axis] += share * (other_points[m, i, axis] - points[n, i, axis])


@kernel
def paste_ellipses(
    pixels: np.ndarray, donors: np.ndarray, ellipses: np.ndarray, images: np.ndarray
) -> None:
    """Fill each of `ellipses` with the top left corner of its donor, a crop in `pixels`."""
    height, width = images.shape[1:]
    for m in range(len(ellipses)):
        ellipse, donor = ellipses[m], donors[m]
        x, y, zoom = ellipse.centre.real, ellipse.centre.imag, ellipse.zoom
        across, along = ellipse.across, ellipse.along
        reach = 1 / min(abs(across), abs(along))
        left, top = max(int(x - reach), 0), max(int(y - reach), 0)
        for v in range(top, min(int(y + reach), height)):
            line = donor.start + min(int((v - top) * zoom), donor.height - 1) * donor.width
            for u in range(left, min(int(x + reach), width)):
                first = across.real * (u - x) + across.imag * (v - y)
                second = along.real * (u - x) + along.imag * (v - y)
                if first**2 + second**2 < 1:
                    column = min(int((u - left) * zoom), donor.width - 1)
                    images[ellipse.image, v, u] = pixels[line + column]


@kernel
def blur(images: np.ndarray, passes: np.ndarray, scratch: np.ndarray) -> None:
    """Blur each image `passes` (N,) times with [1 2 1] / 4, both ways. `scratch` holds one."""
    width, size, spare = images.shape[2], images.shape[1] * images.shape[2], pointer(scratch)
    for n in range(len(images)):
        image = pointer(images[n])
        for k in range(2 * passes[n]):
            step = width if k & 1 else 1
            for i in range(width, size - width, LANES):
                before, after = load(image, i - step, LANES), load(image, i + step, LANES)
                store(spare, i, blend(before, load(image, i, LANES), after))
            for i in range(width, size - width, LANES):
                store(image, i, load(spare, i, LANES))


@kernel
def paint_hulls(hulls: np.ndarray, reaches: np.ndarray, images: np.ndarray) -> None:
    """Paint convex shapes, with edges one pixel soft.

    Shape m holds the points that reach no further than reaches[m] in any of the HULL_DIRECTIONS.
    Its texture is the next image, upside down.
    """
    count, height, width = images.shape
    quarter = len(HULL_DIRECTIONS) // 4
    for m in range(len(hulls)):
        hull, reach = hulls[m], reaches[m]
        right, bottom, left, top = (
            reach[0],
            reach[quarter],
            -reach[2 * quarter],
            -reach[3 * quarter],
        )
        image, donor = images[hull.image], images[(hull.image + 1) % count]
        for y in range(max(int(top), 0), min(int(bottom) + 2, height)):
            line, texture = pointer(image[y]), pointer(donor[height - 1 - y])
            light = 1 + hull.slope_y * (y - (top + bottom) / 2)
            for x in range(max(int(left), 0) // LANES * LANES, min(int(right) + 2, width), LANES):
                xs, share = ramp(float32, LANES) + x, splat(1, float32, LANES)
                for k in range(len(HULL_DIRECTIONS)):
                    direction = HULL_DIRECTIONS[k]
                    room = xs * -direction.real + (reach[k] + 0.5 - y * direction.imag)
                    share = minimum(share, room)
                level = ((xs - (left + right) / 2) * hull.slope_x + light) * hull.level
                level += (convert(load(texture, x, LANES), float32) - 128) * hull.texture
                own = convert(load(line, x, LANES), float32)
                mixed = own + (minimum(maximum(level, 0), 255) - own) * maximum(share, 0)
                store(line, x, convert(convert(mixed + 0.5, int32), uint8))

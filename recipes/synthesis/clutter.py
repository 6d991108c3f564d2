"""Pictures without faces, as cluttered as streets and crowds are, made from a few plain photos.

Shapes of all sizes are laid over each other, as in the "dead leaves" model of natural images.
"""

import string
from collections.abc import Sequence
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

_LETTERS = list(string.ascii_letters + string.ascii_uppercase + string.digits + "      ")


def piece_of(
    photos: Sequence[Image.Image], size: tuple[int, int], rng: np.random.Generator
) -> Image.Image:
    """A part of one of the grey `photos`, at a random zoom, turn and brightness."""
    photo = photos[rng.integers(len(photos))]
    sides = np.multiply(size, np.exp(rng.uniform(-1.2, 1)))
    sides *= min(1, *(0.999 * np.divide(photo.size, sides)))
    corner = rng.random(2) * (photo.size - sides)
    piece = photo.resize(size, Image.Resampling.BILINEAR, (*corner, *(corner + sides)))
    if rng.random() < 0.5:
        piece = piece.transpose(Image.Transpose(rng.choice([0, 1, 3])))
    levels = np.linspace(0, 1, 256) ** np.exp(rng.normal(-0.1, 0.4))
    ends = rng.uniform(-40, 40), rng.uniform(170, 320)
    darkest, brightest = ends[::-1] if rng.random() < 0.25 else ends
    return piece.point((darkest + levels * (brightest - darkest)).clip(0, 255).astype(int).tolist())


def collage(
    photos: Sequence[Image.Image],
    cutouts: Sequence[Image.Image],
    side: int,
    rng: np.random.Generator,
) -> Image.Image:
    """A square picture. `cutouts` are grey with alpha, such as people without their faces."""
    picture = piece_of(photos, (side, side), rng)
    for _ in range(int(rng.uniform(0.2, 1) * side**2 / 1500)):
        # Most things are small: from about a third of the smallest face to four times it.
        size = np.exp(rng.uniform(np.log(14), np.log(150)) + rng.normal(0, 0.35, 2)).astype(int) + 4
        corner = (rng.random(2) * side - size / 2).astype(int).tolist()
        kind, size = rng.random(), tuple(size.tolist())
        if kind < 0.25:
            cutout = cutouts[rng.integers(len(cutouts))]
            cutout = cutout.resize((2 * size[0], 2 * size[0]), Image.Resampling.BILINEAR)
            cutout = cutout.rotate(rng.normal(0, 25), Image.Resampling.BILINEAR)
            gain = rng.uniform(0.4, 1.2)
            fill = Image.fromarray(
                (np.asarray(cutout)[..., 0] * gain).clip(0, 255).astype(np.uint8)
            )
            mask = cutout.getchannel("A")
        else:
            mask = _outline(size, rng)
            fill = piece_of(photos, size, rng) if kind < 0.6 else _shading(size, rng)
        picture.paste(fill, corner, mask)
    return picture.filter(ImageFilter.GaussianBlur(rng.uniform(0.3, 1)))


def _shading(size: tuple[int, int], rng: np.random.Generator) -> Image.Image:
    """A smooth surface in uneven light."""
    levels = 255 * rng.random() ** 1.2 * np.exp(rng.normal(0, 0.25, rng.integers(1, 5, 2)))
    coarse = Image.fromarray(levels.clip(0, 255).astype(np.uint8))
    return coarse.resize(size, Image.Resampling.BICUBIC)


def _outline(size: tuple[int, int], rng: np.random.Generator) -> Image.Image:
    """The mask of an ellipse, a ring, a polygon, a box, some strokes, a grid or some lettering."""
    mask, (width, height), kind = Image.new("L", size), size, rng.integers(8)
    draw, thickness = ImageDraw.Draw(mask), int(rng.uniform(0.03, 0.2) * min(size)) + 1
    whole, corners = (0, 0, width - 1, height - 1), (rng.random((5, 2)) * size).ravel().tolist()
    if kind == 0:
        draw.ellipse(whole, 255)
    elif kind == 1:
        draw.ellipse(whole, outline=255, width=thickness)
    elif kind == 2:
        draw.polygon(corners, 255)
    elif kind == 3:
        draw.rectangle(whole, 255)
    elif kind == 4:
        draw.line(corners, 255, thickness, "curve")
    elif kind == 5:
        step_x, step_y = (thickness * rng.uniform(1.5, 5, 2)).astype(int) + 1
        bars = np.arange(width) % step_x < thickness, np.arange(height) % step_y < thickness
        return Image.fromarray(
            np.uint8(255) * (bars[0] | (bars[1][:, None] & (rng.random() < 0.6)))
        )
    else:
        font = _font(int(height / rng.integers(1, 4)) // 4 * 4 + 8)
        lines = ("".join(rng.choice(_LETTERS, 6)) for _ in range(3))
        draw.text((0, -font.size // 4), "\n".join(lines), 255, font, spacing=0)
    return mask


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.load_default(size)

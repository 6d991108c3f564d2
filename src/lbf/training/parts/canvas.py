"""An upright picture of one face, on which expressions are made by moving and painting pixels."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from lbf.geometry.layout import Opening
from lbf.geometry.similarity import Pose

_HALF_WIDTH, _ABOVE, _BELOW = 0.95, 0.9, 1.2  # in face sizes, with room for a dropped jaw
_LARGEST = 140  # pixels of face size: about what the finest part sees


@dataclass(eq=False)
class Canvas:
    """pixels: (H, W) float32. shape: (L,) complex. size: the face's, in pixels."""

    pixels: np.ndarray
    shape: np.ndarray
    size: float

    @classmethod
    def cut(cls, image: np.ndarray, shape: np.ndarray, pose: Pose) -> "Canvas":
        """The face with `shape` and `pose` in a grey `image`, whose edges are repeated."""
        size = min(float(pose.size), _LARGEST)
        step = pose.axis / size
        own = Pose(step, pose.origin - step * size * complex(_HALF_WIDTH, _ABOVE))
        sides = round(2 * _HALF_WIDTH * size), round((_ABOVE + _BELOW) * size)
        border = round(float(pose.size))
        corner = own.origin + (border + 0.5 - step / 2) * (1 + 1j)  # Pillow counts from corners
        matrix = step.real, -step.imag, corner.real, step.imag, step.real, corner.imag
        padded = Image.fromarray(np.pad(image, border, "edge"))
        upright = padded.transform(sides, Image.Transform.AFFINE, matrix, Image.Resampling.BICUBIC)
        return cls(np.array(upright, np.float32), own.from_image(shape), size)

    def image(self) -> np.ndarray:
        return (self.pixels + 0.5).clip(0, 255).astype(np.uint8)

    def region(self, low: complex, high: complex) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A view of the pixels between two corners, with their x (W,) and y (H, 1)."""
        height, width = self.pixels.shape
        left, right = np.clip([low.real, high.real], (0, 2), (width - 2, width)).astype(int)
        top, bottom = np.clip([low.imag, high.imag], (0, 2), (height - 2, height)).astype(int)
        xs, ys = np.arange(left, right, dtype=float), np.arange(top, bottom, dtype=float)
        return self.pixels[top:bottom, left:right], xs, ys[:, None]

    def level(self, centre: complex, reach: float) -> float:
        """The median grey level within `reach` pixels of a point."""
        corner = (reach + 1) * (1 + 1j)
        return float(np.median(self.region(centre - corner, centre + corner)[0]))


@dataclass(frozen=True)
class Edges:
    """The two edges of an upright opening, as smooth curves from corner to corner."""

    left: complex
    right: complex
    bulges: tuple[np.ndarray, np.ndarray]  # of each edge's points: x and height over the arch

    @classmethod
    def of(cls, part: Opening, shape: np.ndarray) -> "Edges":
        left, right = shape[part.upper[0]], shape[part.upper[-1]]
        chord = cls(left, right, (np.zeros((2, 1)),) * 2)

        def bulge(edge: tuple[int, ...]) -> np.ndarray:
            points = np.sort_complex(shape[list(edge[1:-1])])
            arch = np.maximum(chord.arch(points.real), 0.3)  # a point can lie almost at a corner
            return np.array([points.real, (points.imag - chord.at(points.real)[0]) / arch])

        return cls(left, right, (bulge(part.upper), bulge(part.lower)))

    @property
    def width(self) -> float:
        return self.right.real - self.left.real

    @property
    def middle(self) -> complex:
        return (self.left + self.right) / 2

    def across(self, xs: np.ndarray) -> np.ndarray:
        """From -1 at the left corner to 1 at the right one."""
        return 2 * (xs - self.middle.real) / self.width

    def arch(self, xs: np.ndarray) -> np.ndarray:
        """1 in the middle and 0 from the corners on, a little blunter than a parabola."""
        return np.maximum(1 - self.across(xs) ** 2, 0) ** 0.8

    def at(self, xs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The y of the upper and the lower edge."""
        chord = np.interp(xs, (self.left.real, self.right.real), (self.left.imag, self.right.imag))
        upper, lower = (chord + self.arch(xs) * np.interp(xs, *each) for each in self.bulges)
        return np.minimum(upper, lower), lower


def move_down(pixels: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """`pixels` (H, W) once each has gone down its column by its `moves`. None passes another."""
    height, width = pixels.shape
    places = np.arange(height)[:, None] + moves.clip(-height, height)
    places = np.maximum.accumulate(places, axis=0)
    wanted = np.arange(height)[:, None].clip(places[0], places[-1])
    apart = 4 * height * np.arange(width)  # so that one call serves all columns
    moved = np.interp((wanted + apart).T.ravel(), (places + apart).T.ravel(), pixels.T.ravel())
    return moved.reshape(width, height).T


def ramp(values: np.ndarray, zero: np.ndarray | float, one: np.ndarray | float) -> np.ndarray:
    """A smooth step, from 0 where `values` are at `zero` to 1 where they are at `one`."""
    share = ((values - zero) / (one - zero)).clip(0, 1)
    return share * share * (3 - 2 * share)


def paint(pixels: np.ndarray, levels: np.ndarray | float, share: np.ndarray) -> None:
    pixels += share * (levels - pixels)


def mottle(shape: tuple[int, ...], cells: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """Smooth noise (H, W) of spread 1, with so many `cells` down and across."""
    coarse = Image.fromarray(rng.standard_normal(cells, np.float32))
    return np.asarray(coarse.resize((shape[1], shape[0]), Image.Resampling.BICUBIC))

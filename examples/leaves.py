"""Make the tutorial's data: pictures of leaves, with their true landmarks as LabelMe files.

python examples/leaves.py out/leaves
"""

import json
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

NAMES = ("stalk", "base", "fork", "tip", "left_lobe", "right_lobe", "left_notch", "right_notch")
# As x + iy, for an upright leaf about 1 long.
_MEAN = np.array(
    [0.55j, 0.35j, 0.1j, -0.5j, -0.42 - 0.1j, 0.42 - 0.1j, -0.14 - 0.12j, 0.14 - 0.12j]
)
_BLADE, _VEINS = [1, 4, 6, 3, 7, 5], [(0, 1), (1, 2), (2, 3), (2, 4), (2, 5)]
_FINE = 3  # drawn this much larger, for smooth edges


def leaf(rng: np.random.Generator, size: float, middle: complex, turn: float = 10) -> np.ndarray:
    """One leaf's complex landmarks. `turn` is the spread of its direction, in degrees."""
    shape = _MEAN + rng.normal(0, 0.022, (len(NAMES), 2)) @ [1, 1j]
    shape = shape.real * rng.uniform(0.85, 1.15) + 1j * shape.imag
    return shape * size * np.exp(1j * np.radians(rng.normal(0, turn))) + middle


def picture(
    rng: np.random.Generator, leaves: list[np.ndarray], width: int, height: int
) -> Image.Image:
    """The leaves, on a mottled ground."""
    ground = rng.normal((205, 190, 165), 14, (height // 16, width // 16, 3)).clip(0, 255)
    size = (_FINE * width, _FINE * height)
    image = Image.fromarray(ground.astype(np.uint8)).resize(size, Image.Resampling.BILINEAR)
    pen = ImageDraw.Draw(image)
    for shape in leaves:
        points = [((z.real + 0.5) * _FINE, (z.imag + 0.5) * _FINE) for z in shape]
        pen.polygon([points[i] for i in _BLADE], tuple(rng.integers((50, 110, 30), (110, 160, 70))))
        stroke = round(_FINE * abs(shape[3] - shape[0]) / 70)
        for start, end in _VEINS:
            pen.line([points[start], points[end]], (40, 60, 20), stroke)
    pixels = np.asarray(image.reduce(_FINE).filter(ImageFilter.GaussianBlur(0.5)))
    noisy = pixels + rng.normal(0, 3, (height, width, 1))
    return Image.fromarray(noisy.clip(0, 255).astype(np.uint8))


def specimen(
    rng: np.random.Generator, side: int = 240, turn: float = 10
) -> tuple[Image.Image, np.ndarray]:
    """A picture that frames one leaf, and its landmarks (L, 2)."""
    middle = side * complex(*rng.uniform(0.45, 0.55, 2))
    shape = leaf(rng, side * rng.uniform(0.6, 0.72), middle, turn)
    return picture(rng, [shape], side, side), np.column_stack([shape.real, shape.imag])


def main(folder: Path) -> None:
    rng = np.random.default_rng(0)
    for part, count in (("train", 40), ("test", 15), ("new", 5)):
        (folder / part).mkdir(parents=True)
        for number in range(count):
            image, points = specimen(rng)
            path = folder / part / f"leaf{number:02}.png"
            image.save(path)
            shapes = [
                {"label": name, "points": [point], "shape_type": "point", "flags": {}}
                for name, point in zip(NAMES, points.round(2).tolist(), strict=True)
            ]
            labels = {"shapes": shapes, "imagePath": path.name, "imageData": None, "flags": {}}
            if part != "new":
                path.with_suffix(".json").write_text(json.dumps(labels, indent=1))


if __name__ == "__main__":
    main(Path(sys.argv[1]))

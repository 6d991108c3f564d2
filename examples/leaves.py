"""Make the tutorial's pictures of leaves, and stand in for the person who labels them.

python examples/leaves.py out/leaves
python examples/leaves.py out/leaves --correct out/second
"""

import argparse
import json
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageOps

NAMES = ("stalk", "base", "fork", "tip", "left_lobe", "right_lobe", "left_notch", "right_notch")
# As x + iy, for an upright leaf about 1 long.
_MEAN = np.array(
    [0.55j, 0.35j, 0.1j, -0.5j, -0.42 - 0.1j, 0.42 - 0.1j, -0.14 - 0.12j, 0.14 - 0.12j]
)
_BLADE, _VEINS = [1, 4, 6, 3, 7, 5], [(0, 1), (1, 2), (2, 3), (2, 4), (2, 5)]
_FINE = 3  # drawn this much larger, for smooth edges
_AUTUMN_EVERY = 6  # of the later pictures, one in so many is of a kind that the first ones lack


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


def in_autumn(image: Image.Image) -> Image.Image:
    """The picture as a yellow leaf on dark soil."""
    return ImageOps.colorize(image.convert("L"), "#fff0a0", "#30241c", "#d09820", 30, 200, 110)


def save_labels(image: Path, points: np.ndarray) -> None:
    """Write the file that LabelMe would save beside the image."""
    shapes = [
        {"label": name, "points": [point], "shape_type": "point", "flags": {}}
        for name, point in zip(NAMES, points.round(2).tolist(), strict=True)
    ]
    labels = {"shapes": shapes, "imagePath": image.name, "imageData": None, "flags": {}}
    image.with_suffix(".json").write_text(json.dumps(labels, indent=1))


def make(folder: Path) -> None:
    rng, truth = np.random.default_rng(0), {}
    for part, count in (("first", 15), ("new", 48), ("test", 18)):
        (folder / part).mkdir(parents=True)
        for number in range(1, count + 1):
            image, points = specimen(rng)
            path = folder / part / f"{part}{number:02}.png"
            is_autumn = part != "first" and number % _AUTUMN_EVERY == 0
            (in_autumn(image) if is_autumn else image).save(path)
            truth[path.name] = points.tolist()
            if part != "new":
                save_labels(path, points)
    (folder / "truth.json").write_text(json.dumps(truth))
    # A made-up second rater, whose hand shakes by a pixel and who ends the stalk 3 pixels early.
    rows = ["image,landmark,x,y"]
    for path in sorted((folder / "test").glob("*.png")):
        points = rng.normal(truth[path.name], 1)
        points[NAMES.index("stalk"), 1] -= 3
        named = zip(NAMES, points, strict=True)
        rows += [f"test/{path.name},{name},{x:.1f},{y:.1f}" for name, (x, y) in named]
    (folder / "second-rater.csv").write_text("\n".join(rows) + "\n")


def correct(folder: Path, predictions: Path) -> None:
    """Move every point in the LabelMe folder `predictions` to its true place."""
    truth = json.loads((folder / "truth.json").read_text())
    for image in predictions.glob("*.png"):
        save_labels(image, np.array(truth[image.name]))


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--correct", type=Path, metavar="PREDICTIONS")
    options = parser.parse_args(arguments)
    if options.correct:
        correct(options.folder, options.correct)
    else:
        make(options.folder)


if __name__ == "__main__":
    main()

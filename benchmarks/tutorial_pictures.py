"""The tutorial's pictures, from the folder `out` that its commands leave.

python benchmarks/tutorial_pictures.py out
"""

import sys
from pathlib import Path

from harness import ROOT
from PIL import Image, ImageDraw

import lbf

TILE, COUNT = 180, 4  # pixels across a leaf's picture, and pictures in a row
DOT = 4.5  # the radius of a point, which must still show once the picture is made small


def save(name: str, tiles: list[Image.Image]) -> None:
    row = Image.new("RGB", (TILE * len(tiles), TILE))
    for number, tile in enumerate(tiles):
        row.paste(tile.resize((TILE, TILE)), (TILE * number, 0))
    row.save(ROOT / "docs" / "images" / f"tutorial-{name}.jpg", quality=80, subsampling=0)


def dotted(sample: lbf.Sample, model: lbf.Model | None = None) -> Image.Image:
    """The sample's picture with its labels, or with the points that a model finds."""
    picture = Image.fromarray(sample.image)
    for point in (model.find(sample.image)[0] if model else sample).points.tolist():
        ImageDraw.Draw(picture).circle(point, DOT, "#00e5ff", "black")
    return picture


def main(out: Path) -> None:
    first, second = (lbf.load(out / f"{name}.lbf") for name in ("first", "second"))
    labelled, test = (lbf.read_dataset(out / "leaves" / name) for name in ("first", "test"))
    save("labels", [dotted(sample) for sample in labelled[:COUNT]])
    save("suggested", [dotted(s, first) for s in lbf.read_dataset(out / "second")[:COUNT]])
    worst = lbf.evaluate(first, test).errors.argsort()[-COUNT // 2 :].tolist()
    save("corrected", [dotted(test[i], model) for model in (first, second) for i in worst])


if __name__ == "__main__":
    main(Path(sys.argv[1]))

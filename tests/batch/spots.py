"""A model of three points that finds white pixels, and photos for it.

Run as a script, this is the `lbf` command with that model. It dies at a spot in column $DIE_AT.
"""

import os
import sys
from dataclasses import dataclass, field
from types import SimpleNamespace

import numpy as np
from PIL import Image

from lbf import Layout, Shape

CORNERS = np.array([(0, 0), (10, 0), (5, 8.25)])


def shape(points, errors, score, id=None):
    return Shape.of(np.reshape(points, (-1, 2)), errors, score, id)


def plain(shapes):
    return [(each.points.tolist(), each.errors.tolist(), each.score) for each in shapes]


@dataclass
class SpotModel:
    fingerprint: str = "first"
    layout: Layout = field(default_factory=lambda: Layout(("left", "right", "tip")))
    stop_at: int | None = None
    die_at: int | None = None
    visible: object = 1
    views: tuple = (SimpleNamespace(mirrored=False),)
    calls: list = field(default_factory=list)

    def align(self, image, box):
        return Shape.of(CORNERS + box[:2], (1, 2, 3), image.mean() / 255, visible=self.visible)

    def find(self, image, **options):
        spots = np.argwhere(image > 200)[:, ::-1]
        if self.stop_at in spots[:, 0]:
            raise KeyboardInterrupt
        if int(os.environ.get("DIE_AT", self.die_at or -1)) in spots[:, 0]:
            os._exit(9)
        self.calls.append(options)
        return [self.align(image, spot) for spot in spots]

    def crop(self, image, shape, size, framing):
        size = size or {None: 15, "arcface": 11}[framing]
        x, y = shape.points[0].astype(int)
        return image[y : y + size, x : x + size]


def photo(path, *columns):
    """A colour photo with a spot in each of `columns`, on row 5."""
    pixels = np.full((40, 60, 3), (90, 30, 60), np.uint8)
    pixels[5, list(columns)] = 255
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, quality=100)
    return path


def loader(model):
    """What stands in for the module `lbf.model.loading`."""
    return SimpleNamespace(load=lambda name: model)


if __name__ == "__main__":
    from lbf.cli.app import main

    sys.modules["lbf.model.loading"] = loader(SpotModel())
    main()

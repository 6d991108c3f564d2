"""The smoothed copies of an image that networks read."""

from dataclasses import replace

import numpy as np

from lbf.geometry.similarity import Pose
from lbf.kernels.steps import sample_patches
from lbf.native.images import ImageRefs

FINENESS, LEAST_SIDE = 0.55, 8


class Mipmapped(ImageRefs):
    """An image with the copies that a search has made of it so far."""

    __slots__ = ("copies", "step")

    def __init__(self, image):
        super().__init__(image.records, image)
        self.step, self.copies = 0, []

    def prepare(self, pixel):
        """For a level with pixels of this size."""
        if 0 < self.step <= max(int(FINENESS * pixel), 1):
            return
        self.step, self.copies = max(int(FINENESS * pixel / 2), 1), []
        width, height = (-(-side // self.step) for side in self.sides)
        grey = self._grey(width, height)
        while min(grey.shape) >= LEAST_SIDE:
            smooth = (grey[:-1, :-1] + grey[1:, :-1] + grey[:-1, 1:] + grey[1:, 1:] + 2) // 4
            self.copies.append(ImageRefs.of(smooth.astype(np.uint8)))
            grey = smooth[::2, ::2]

    def source(self, pixel):
        """The copy for patch pixels of this size and its pose in the image, or else None."""
        sizes = [self.step << n for n in range(len(self.copies))]
        fine = [size for size in sizes if size <= FINENESS * pixel]
        if not fine:
            return None
        return self.copies[len(fine) - 1], Pose(fine[-1], (fine[-1] - self.step / 2) * (1 + 1j))

    def _grey(self, width, height):
        origins = self.step * np.arange(0, width, 1024) + 0j
        strips = np.empty((len(origins), height, 1024), np.uint8)
        sample_patches(self.records, np.full(len(origins), self.step + 0j), origins, 1, 0, strips)
        return np.hstack(strips)[:, :width].astype(int)


def scan(runner, image, tiles, least):
    """What `NetworkRunner.scan` gives for the tiles of one level, but from their copy."""
    source = isinstance(image, Mipmapped) and image.source(abs(tiles["axis"][0]))
    if not source:
        return runner.scan(image, tiles, least)
    (copy, pose), tiles = source, tiles.copy()
    within = Pose(tiles["axis"], tiles["origin"]).within(pose)
    tiles["axis"], tiles["origin"], tiles["taps"] = within.axis, within.origin, 1
    seen = runner.scan(copy, tiles, least)
    return replace(seen, poses=seen.poses.then(pose))


def look(runner, image, place, facings):
    """Likewise `NetworkRunner.look`, for one place."""
    source = isinstance(image, Mipmapped) and image.source(place.size[0] / runner.tiling.scale)
    if not source:
        return runner.look(image, place, facings)
    seen = runner.look(source[0], place.within(source[1]), facings, taps=1)
    return replace(seen, poses=seen.poses.then(source[1]))

"""`lbf.Model`'s `align` and `find`."""

import numpy as np

from lbf.geometry.boxes import area, as_box
from lbf.model.shape import Shape
from lbf.native.images import ImageRefs
from lbf.parameters.detector import NetworkDetector, TreeDetector
from lbf.runtime import policy
from reference.aligner import Aligner
from reference.demand import Demand
from reference.finder import NetworkFinder
from reference.fits import Fits
from reference.mipmaps import Mipmapped
from reference.parts import Finisher
from reference.suppression import distinct
from reference.tree_finder import TreeFinder


def size_of(shape):
    return float(area(np.array(shape.box))) ** 0.5


class Model:
    def __init__(self, parameters):
        self.any_rotation, detector = parameters.any_rotation, parameters.detector
        self.aligner, self.finisher, self.finder = Aligner(parameters), Finisher(parameters), None
        if isinstance(detector, NetworkDetector):
            self.finder = NetworkFinder(detector, self.aligner.verifier)
        elif isinstance(detector, TreeDetector):
            self.finder = TreeFinder(detector, self.aligner.rough, self.aligner.fitter)

    def align(self, image, box):
        image = ImageRefs.of(image, box)
        return Shape(self.finisher.finish(image, self.aligner.align(image)).block[0])

    def find(
        self,
        pixels,
        min_size=None,
        max_size=None,
        any_rotation=False,
        min_score=None,
        detector=None,
        limit=None,
    ):
        finder, aligner, image = (
            None if detector else self.finder,
            self.aligner,
            Mipmapped(ImageRefs.of(pixels)),
        )
        if min_score is None:
            min_score = policy.MIN_SCORE if finder else 0
        any_rotation = any_rotation or self.any_rotation

        def wanted(fits):
            shapes = [Shape(self.finisher.finish(image, fit).block[0]) for fit in fits]
            shapes = [shape for shape in shapes if shape.score >= min_score]
            shapes = [s for s in shapes if (min_size or 0) <= size_of(s) <= (max_size or np.inf)]
            shapes = sorted(shapes, key=size_of, reverse=True)[:limit] if limit else shapes
            return sorted(shapes, key=lambda shape: -shape.score)

        if not finder:
            boxes = map(as_box, detector(pixels)) if detector else [aligner.home_box(image)]
            return wanted(aligner.fit_carefully(image, box, any_rotation) for box in boxes)
        tiles = finder.tiles(image, min_size, max_size, any_rotation)
        demand = Demand(min_score, any_rotation=any_rotation)
        aligner.fitter.lone_size = np.inf if limit else policy.SMALL_PIXELS
        if not limit:
            return wanted(finder.confirm(image, finder.propose(image, tiles), demand))
        # From large to small, until nothing that is left can be among the largest.
        fits, shapes = aligner.fitter.blank(0), []
        for level, largest_left in finder.levels(tiles):
            if len(windows := finder.propose(image, level)):
                fits = Fits.concatenate([fits, finder.confirm(image, windows, demand)])
                fits = fits[distinct(aligner.fitter, fits)]
                shapes = wanted(fits)
            if len(shapes) == limit and min(map(size_of, shapes)) >= largest_left:
                break
        return shapes

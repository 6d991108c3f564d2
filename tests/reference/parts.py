"""Going on from finished fits with a view's parts, and with a transfer to other landmarks."""

import numpy as np

from lbf.native.images import ImageRefs
from lbf.parameters.cascade import Cascade
from lbf.parameters.parameters import Parameters
from lbf.parameters.part import UNUSED
from lbf.parameters.view import View
from reference.fits import Fits
from reference.fitter import Fitter


class Finisher:
    """What a model does with a fit once it has chosen to report it."""

    def __init__(self, parameters: Parameters) -> None:
        layout, self._transfer = parameters.fitted_layout, parameters.transfer
        self._mirror = np.array(layout.mirror or range(len(layout)))
        self._facings = [
            (bool(flip), [(part, _both_ways(part.cascade)) for part in view.parts])
            for view in parameters.views
            for flip in range(1 + view.mirrored)
        ]
        self._first_facings = 1 + parameters.views[0].mirrored
        last = self._transfer.cascade if self._transfer else None
        self._last = [_both_ways(each) for each in (last, last.first_phases(0))] if last else []

    def finish(self, images: ImageRefs, fits: Fits) -> Fits:
        """`fits` (N,), each in its own image or all in the same, with their parts fitted again."""
        done = []
        for n, fit in enumerate(fits.copy()):
            image = images[n : n + 1] if len(images) > 1 else images
            done.append(self._transferred(image, self._with_parts(image, fit)))
        return Fits.concatenate(done) if done else fits

    def _with_parts(self, image: ImageRefs, fit: Fits) -> Fits:
        flipped, parts = self._facings[fit.facing]
        for part, fitter in parts:
            for flip in (flipped, not flipped)[: 1 + part.mirrored]:
                own = part.start_weights, part.targets
                weights, targets = part.reflected(self._mirror) if flip else own
                points = weights @ fit.points[0]
                if (weights @ fit.visible[0]).mean() >= part.least_visible:
                    points = fitter.fit(image, [points], int(flip)).points[0]
                fit.points_and_irises[0, targets[targets != UNUSED]] = points[targets != UNUSED]
        return fit

    def _transferred(self, image: ImageRefs, fit: Fits) -> Fits:
        if not (self._transfer and self._last):
            return fit
        weights, flip = self._transfer.start_weights, bool(fit.mirrored[0])
        plain = fit.facing >= self._first_facings or fit.score > self._transfer.most_score
        fitter = self._last[plain]
        own = fitter.fit(image, [weights @ fit.points[0]], int(flip))
        nearest = weights.argmax(axis=1)
        if not fitter.views[0].cascade.judge:
            own.errors[:] = fit.errors[:, nearest]
        own.visible[:] *= fit.visible[:, nearest]
        own.scores[:], own.facings[:] = fit.scores, fit.facings
        own.points_and_irises[:, len(weights) :] = fit.points_and_irises[:, weights.shape[1] :]
        return own


def _both_ways(cascade: Cascade) -> Fitter:
    return Fitter([View(cascade, mirrored=True)])

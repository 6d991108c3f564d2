"""Training one part of one view: first where its points start, and then its cascade."""

from dataclasses import dataclass, replace

import numpy as np

from lbf.geometry.layout import Opening
from lbf.geometry.similarity import box_pose, fit_pose, normalise, to_complex, to_points
from lbf.parameters.cascade import Cascade, Patch, Phase
from lbf.parameters.part import IRISES, UNUSED, Part
from lbf.stepwise.fitter import Fitter
from lbf.training.config import Config, PhasePlan
from lbf.training.data.training_set import TrainingSet
from lbf.training.landmarks.samples import Samples, fit_samples
from lbf.training.landmarks.stages import train_stage
from lbf.training.parts.expressions import iris_of
from lbf.training.parts.samples import Fitted, draw_fitted, shaken

_START_IMAGES = 3000  # plenty for some ten weights to a point
_START_RIDGE = 1e-4  # against large weights of opposite signs, which would magnify a fit's noise
_REWEIGHTINGS, _LEAST_MISS = 5, 0.005  # towards least distances, which few failures cannot sway
_LEAST_VISIBLE = 0.3  # under which a part is taken to be covered, and stays where it starts
_LOST = 0.25  # a mean error, in face sizes, from which the whole fit is lost and teaches nothing


@dataclass(frozen=True, eq=False)
class PartTrainer:
    """labelled: the view's faces, with irises. whole: its cascade.

    mirrored: whether the part also serves for its mirror image.
    """

    labelled: TrainingSet
    whole: Cascade
    opening: Opening
    mirrored: bool
    config: Config
    seed: list[int]
    threads: int | None

    @property
    def points(self) -> list[int]:
        """The part's points among those of `labelled`: its own, an eye's iris, and its context."""
        iris = [iris_of(self.labelled.layout, self.opening)] * (self.opening.kind == "eye")
        return [*self.opening.points, *iris, *self.opening.context]

    def train(self) -> Part:
        weights, points = self._start_weights(), self.points
        mean = weights @ to_complex(self.whole.mean)
        mean = to_points((mean - box_pose(mean).origin) / np.ptp(mean.real)).astype(np.float32)
        cascade = Cascade(mean, mean)
        for plan in self.config.phases:
            cascade = self._with_phase(cascade, weights, plan)
        targets = np.where(np.isin(points, self.opening.context), UNUSED, points).astype(np.int32)
        return Part(cascade, weights, targets, self.mirrored, _LEAST_VISIBLE)

    def _start_weights(self) -> np.ndarray:
        """(K, L) from the anchors, by robust regression. Without those, a point starts as it is."""
        count, anchors, points = len(self.whole.mean), list(self.opening.anchors), self.points
        own = np.eye(count + IRISES, count, dtype=np.float32)
        own[count:, list(self.opening.points)] = 1 / len(self.opening.points)
        if not anchors:
            return own[points]

        def upright(fitted: Fitted, _: np.random.Generator) -> np.ndarray:
            both = np.hstack([fitted.fits[:, anchors], fitted.truth[:, points]])
            both = fit_pose(self.labelled.mean, fitted.truth).from_image(both)
            return both - both[:, : len(anchors)].mean(axis=1, keepdims=True)

        images = min(_START_IMAGES, self.config.samples)
        drawn = draw_fitted(
            self.labelled, self.whole, images, self.config, upright, [*self.seed, 0], self.threads
        )
        given, wanted = np.hsplit(np.vstack(drawn), [len(anchors)])
        shares = np.ones((images, 1))
        for _ in range(_REWEIGHTINGS):
            weighted = given.conj().T * shares.T / shares.sum()
            gram = (weighted @ given).real + _START_RIDGE * np.eye(len(anchors))
            solution = np.linalg.solve(gram, (weighted @ wanted).real)
            misses = abs(given @ solution - wanted).mean(axis=1, keepdims=True)
            shares = 1 / np.maximum(misses, _LEAST_MISS)
        weights = np.zeros((len(points), count), np.float32)
        weights[:, anchors] = solution.T + (1 - solution.sum(axis=0))[:, None] / len(anchors)
        return weights

    def _sides(self) -> np.ndarray:
        """(K,) as `shaken` takes them. A point goes with the nearest point of the part's edges."""
        opening, mean = self.opening, self.labelled.mean
        edges = np.array(opening.upper + opening.lower)
        nearest = edges[abs(mean[self.points, None] - mean[edges]).argmin(axis=1)]
        sides = 1 * np.isin(nearest, opening.lower) - np.isin(nearest, opening.upper)
        return sides * np.isin(self.points, opening.points)

    def _with_phase(self, cascade: Cascade, weights: np.ndarray, plan: PhasePlan) -> Cascade:
        patch, seed = plan.patch(to_complex(cascade.mean)), [*self.seed, len(cascade.phases) + 1]
        samples = self._draw_samples(cascade, weights, patch, plan.shake, seed)
        rng, radii = np.random.default_rng(seed), np.geomspace(*plan.radius, plan.stages)
        stages = tuple(
            train_stage(samples, plan, radius * plan.scale, self.config, rng, self.threads)
            for radius in radii
        )
        return replace(cascade, phases=(*cascade.phases, Phase(patch, stages)))

    def _draw_samples(
        self, cascade: Cascade, weights: np.ndarray, patch: Patch, shake: float, seed: list[int]
    ) -> Samples:
        fitter, points, config = Fitter.of(cascade), self.points, self.config
        mean, mirror = self.labelled.mean[:-IRISES], self.labelled.layout.mirror
        sides = self._sides()

        def cut(fitted: Fitted, rng: np.random.Generator) -> Samples:
            fitted = fitted.with_mirror_images(mirror) if mirror and self.mirrored else fitted
            truth = fitted.truth[:, :-IRISES]
            errors = abs(fit_pose(mean, truth).from_image(fitted.fits) - normalise(mean, truth))
            kept = np.flatnonzero(errors.mean(axis=1) < _LOST).repeat(config.starts)
            starts = shaken(fitted.fits[kept] @ weights.T, fitter.means[0], sides, shake, rng)
            wanted = fitted.truth[kept][:, points]
            samples = fit_samples(fitter, fitted.images[kept], starts, patch, wanted)
            return replace(samples, guessed=fitted.guessed[kept][:, points])

        images = config.samples // (config.starts * (1 + self.mirrored))
        return Samples.join(
            draw_fitted(self.labelled, self.whole, images, config, cut, seed, self.threads)
        )


def iris_alone(labelled: TrainingSet, eye: Opening, mirrored: bool) -> Part:
    """A part without stages, that puts the iris in the middle of an eye that has no cascade."""
    corners = [eye.upper[0], eye.upper[-1]]
    weights = np.zeros((3, len(labelled.layout) - IRISES), np.float32)
    weights[0, list(eye.points)], weights[[1, 2], corners] = 1 / len(eye.points), 1
    mean = np.array([[0, 0], [-0.5, 0], [0.5, 0]], np.float32)
    targets = np.array([iris_of(labelled.layout, eye), UNUSED, UNUSED], np.int32)
    return Part(Cascade(mean, mean), weights, targets, mirrored)

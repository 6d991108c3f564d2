"""The linear map from a base's L points to M new ones, learned from a handful of objects.

Each new point is a weighted sum of the base's. The weights are real and sum to 1, so the map
follows any affine change of the object, and holds for poses that the data never showed. A prior
gives weights that follow the nearest points, and the data correct those only as far as they can.
Shapes here are complex, in the frame of the base's mean shape. Labels can have NaN.
"""

from dataclasses import dataclass, replace

import numpy as np

from lbf.geometry.similarity import mirror_shapes

# The prior takes an object's deformation for a random field, whose variance between two places is
# their distance to this power. The nugget is the base's own noise. Chosen on London's faces.
_ROUGHNESS, _NUGGET = 0.5, 0.02
_SLACK = 1e-3  # in meeting a point's mean place: a base that is nearly a line cannot reach far
_NEIGHBOURS = 68  # the base's points that can correct a new one: bounds the cost of large layouts
_PENALTIES = np.inf, 0.015, 0.002  # on a correction's weights, from none at all to a free one
_REACH = 0.3  # object sizes from the new point, at which a weight's penalty has doubled
_CHANCE = 2  # an offset whose square is under so many times its variance is taken for noise
_FOLDS = 5
WORTHWHILE = 0.98  # a bolder choice must cut the held-out error to this share: less can be chance


@dataclass(frozen=True, eq=False)
class Pairs:
    """fitted: (N, L), the base's fits. labels: (N, M). weights: (N,), how much each counts."""

    fitted: np.ndarray
    labels: np.ndarray
    weights: np.ndarray

    def __len__(self) -> int:
        return len(self.fitted)

    def select(self, chosen: np.ndarray) -> "Pairs":
        return Pairs(self.fitted[chosen], self.labels[chosen], self.weights[chosen])

    def with_mirrored(self, base_mirror: tuple[int, ...], mirror: tuple[int, ...]) -> "Pairs":
        return Pairs(
            np.concatenate([self.fitted, mirror_shapes(self.fitted, base_mirror)]),
            np.concatenate([self.labels, mirror_shapes(self.labels, mirror)]),
            np.tile(self.weights, 2) / 2,  # a mirror image is no new evidence
        )

    def mean_of(self, values: np.ndarray) -> np.ndarray:
        """(M,) the weighted mean of `values` (N, M) without their NaN, or 0 if all are."""
        totals = self.weights @ ~np.isnan(values)
        return self.weights @ np.nan_to_num(values) / np.maximum(totals, 1e-12)


@dataclass(frozen=True, eq=False)
class MapLearner:
    """prior: (M, L). trusted: (M,) its rows that stand for the same landmark as the base's.

    mirrors: the base's mirror map and the labels', if mirror images are learned too.
    """

    prior: np.ndarray
    trusted: np.ndarray
    penalty: float = np.inf
    mirrors: tuple[tuple[int, ...], tuple[int, ...]] | None = None

    def learn(self, pairs: Pairs) -> np.ndarray:
        """The weights (M, L)."""
        count = len(pairs)
        pairs = pairs.with_mirrored(*self.mirrors) if self.mirrors else pairs
        mean = np.average(pairs.fitted, axis=0, weights=pairs.weights)
        left = pairs.labels - pairs.fitted @ self.prior.T
        offsets = pairs.mean_of(left)
        left -= offsets
        chance = _CHANCE * pairs.mean_of(abs(left) ** 2) / max(count - 1, 1) * self.trusted
        offsets *= np.maximum(1 - chance / np.maximum(abs(offsets) ** 2, 1e-30), 0)
        weights = self.prior + _kriging(mean, np.zeros((len(mean), len(offsets))), 0, offsets)
        if self.penalty < np.inf:
            weights += _regress(pairs, left, mean, weights @ mean, self.penalty)
        return weights

    def unseen(self, pairs: Pairs) -> np.ndarray:
        """(N, M) each object's points by a map that has not seen it."""
        folds, placed = np.arange(len(pairs)) % _FOLDS, np.empty_like(pairs.labels)
        for fold in np.unique(folds):
            weights = self.learn(pairs.select(folds != fold))
            placed[folds == fold] = pairs.fitted[folds == fold] @ weights.T
        return placed

    def tried_on(
        self, pairs: Pairs, mirrors: tuple[tuple[int, ...], tuple[int, ...]] | None
    ) -> "MapLearner":
        """With the penalty that does best, and with `mirrors` unless the labels are lopsided."""

        def error(learner: MapLearner) -> float:
            return float(np.nanmean(abs(learner.unseen(pairs) - pairs.labels)))

        best = self
        if mirrors and WORTHWHILE * error(both := replace(self, mirrors=mirrors)) < error(self):
            best = both
        for penalty in _PENALTIES[1:]:
            bolder = replace(best, penalty=penalty)
            best = bolder if error(bolder) < WORTHWHILE * error(best) else best
        return best


def interpolation(mean: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Weights (M, L) that lead from the base's `mean` (L,) to `places` (M,) by its near points."""
    return _kriging(mean, -(abs(mean[:, None] - places) ** _ROUGHNESS), 1, places)


def _kriging(mean: np.ndarray, covariances: np.ndarray, total: int, ends: np.ndarray) -> np.ndarray:
    """The steadiest weights (M, L) that sum to `total` and take `mean` to `ends` (M,)."""
    among = _NUGGET * np.eye(len(mean)) - abs(mean[:, None] - mean) ** _ROUGHNESS
    return _constrained(among, covariances, mean, total, ends).T


def _regress(
    pairs: Pairs, left: np.ndarray, mean: np.ndarray, places: np.ndarray, penalty: float
) -> np.ndarray:
    """Ridge corrections (M, L) for what is `left` (N, M). They move no point of the mean shape."""
    moves = pairs.fitted - mean
    weighted = (moves.conj() * pairs.weights[:, None]).T
    spread, pulls = (weighted @ moves).real, (weighted @ np.nan_to_num(left)).real
    corrections = np.zeros((len(places), len(mean)))
    for i, distances in enumerate(abs(places[:, None] - mean)):
        near = np.argsort(distances, kind="stable")[:_NEIGHBOURS]
        ridge = np.diag(penalty * (1 + (distances[near] / _REACH) ** 2))
        corrections[i, near] = _constrained(
            spread[np.ix_(near, near)] + ridge, pulls[near, i : i + 1], mean[near], 0, np.zeros(1)
        )[:, 0]
    return corrections


def _constrained(
    gram: np.ndarray, pulls: np.ndarray, mean: np.ndarray, total: int, ends: np.ndarray
) -> np.ndarray:
    """Solve `gram` w = `pulls` (L, M) for columns that sum to `total` and take `mean` to `ends`."""
    affine = np.stack([np.ones(len(mean)), mean.real, mean.imag])
    system = np.block([[gram, affine.T], [affine, -np.diag([0, _SLACK, _SLACK])]])
    wanted = np.concatenate([pulls, [np.full(len(ends), total), ends.real, ends.imag]])
    return np.linalg.solve(system, wanted)[: len(mean)]

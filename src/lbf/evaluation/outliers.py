"""Shapes that do not look like the others. Points are complex numbers here: x + iy."""

from collections.abc import Iterator, Sequence

import numpy as np

from lbf.geometry.depth import fit_cameras
from lbf.geometry.hands import as_one_hand, find_mirrored
from lbf.geometry.known_layouts import recognise
from lbf.geometry.similarity import box_pose
from lbf.geometry.symmetry import find_mirror

MIN_SHAPES = 8
_LEAST_OF_A_HAND = 3  # fewer mirror images are as likely to be slips
_MODEL_SHAPES = 1000  # enough to learn the usual variation from
_STRAY = 14.0  # a point's distance from where it is expected, in medians of that distance
_SWAPPED = 5.0  # the same, for two points that each lie in the other's place
_UNLIKE = 6.0  # a shape's distance from the mean shape, in medians
_NOISE = 0.01  # a median counts as at least this share of the shape's radius
# Degrees of yaw that part the views: narrower ones raise more false alarms on 300-W and AFLW.
_VIEW_EDGES = -65, -40, 40, 65
_FROM_BEHIND = 120  # such a shape is a mirror image, which shows only among the frontal ones
_VIEW_SHAPES = 100  # enough to learn the variation of one view from


def odd_shapes(points: np.ndarray, names: Sequence[str]) -> Iterator[tuple[int, str, str]]:
    """The index, the kind of problem and a message for each odd one of shapes (N, L, 2)."""
    usable = np.flatnonzero(np.isfinite(points[..., 0]).sum(axis=1) >= 4)
    if len(usable) < MIN_SHAPES:
        return
    shapes = points[usable] @ np.array([1, 1j], np.complex64)
    shapes = _of_one_hand(shapes)
    views = _views(shapes)
    for view in np.unique(views):
        rows = np.flatnonzero(views == view)
        for row, kind, message in _odd_in_view(shapes[rows], names):
            yield int(usable[rows[row]]), kind, message


def _of_one_hand(shapes: np.ndarray) -> np.ndarray:
    """Specimens of both hands are nothing odd, unless the object is symmetric or one is rare."""
    mirrored = find_mirrored(shapes)
    if mirrored.sum() < _LEAST_OF_A_HAND:
        return shapes
    alike, known = as_one_hand(shapes, mirrored), np.isfinite(shapes)
    mean = _mean_shape(np.where(known, alike, 0), known)
    return shapes if recognise(mean) or find_mirror(mean / box_pose(mean).size) else alike


def _views(shapes: np.ndarray) -> np.ndarray:
    """A number (N,) for each shape's view, so that a profile is compared with other profiles.

    The shapes of a rare view join the nearest. Without a known 3-D mean there is only one.
    """
    known = np.isfinite(shapes)
    if not (layout := recognise(_mean_shape(np.where(known, shapes, 0), known))):
        return np.zeros(len(shapes), int)
    yaws = fit_cameras(layout, shapes.astype(complex)).yaws
    yaws[abs(yaws) > _FROM_BEHIND] = 0
    views = np.digitize(yaws, _VIEW_EDGES)
    counts = np.bincount(views)
    common = np.flatnonzero(counts >= min(_VIEW_SHAPES, counts.max()))
    middles = [np.median(yaws[views == view]) for view in common]
    nearest = common[abs(yaws[:, None] - middles).argmin(axis=1)]
    return np.where(np.isin(views, common), views, nearest)


def _odd_in_view(shapes: np.ndarray, names: Sequence[str]) -> Iterator[tuple[int, str, str]]:
    known = np.isfinite(shapes)
    shapes = np.where(known, shapes, 0)
    mean = _mean_shape(shapes, known)
    mirrored = _distance(_aligned(shapes.conj(), mean, known), mean, known)
    shapes = _aligned(shapes, mean, known)
    distance = _distance(shapes, mean, known)
    usual = max(np.median(distance), _NOISE)
    shapes, expected = _explained(shapes, mean, known, distance)
    errors = np.abs(shapes - expected) * known
    scale = np.ma.median(np.ma.array(errors, mask=~known), axis=0).filled(0)
    errors /= np.maximum(scale, max(np.median(scale), _NOISE))

    for row in np.flatnonzero((errors.max(axis=1) > _SWAPPED) | (distance > _UNLIKE * usual)):
        index, worst = int(row), int(errors[row].argmax())
        if distance[row] > 3 * max(mirrored[row], usual):
            yield index, "mirrored", "the shape is a mirror image of the others"
        elif pair := _swapped(shapes[row], expected[row], errors[row]):
            first, second = (names[point] for point in sorted(pair))
            yield index, "swapped", f"points {first} and {second} seem to be swapped"
        elif errors[row, worst] > _STRAY or distance[row] > _UNLIKE * usual:
            yield index, "outlier", f"the shape is unlike the others, most at point {names[worst]}"


def _aligned(shapes: np.ndarray, target: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Shapes (N, L), moved, turned and scaled so that `target` explains them best."""
    weights = weights.astype(np.float32)
    weights /= weights.sum(axis=1, keepdims=True)
    middle = (weights * target).sum(axis=1, keepdims=True)
    shapes, target = shapes - (weights * shapes).sum(axis=1, keepdims=True), target - middle
    turn = (weights * shapes.conj() * target).sum(axis=1, keepdims=True)
    spreads = [(weights * np.abs(z) ** 2).sum(axis=1, keepdims=True) for z in (target, shapes)]
    gain = np.sqrt(spreads[0] / (spreads[1] + 1e-12))
    return shapes * (gain * np.exp(1j * np.angle(turn))) + middle


def _distance(shapes: np.ndarray, mean: np.ndarray, known: np.ndarray) -> np.ndarray:
    return np.sqrt((np.abs(shapes - mean) ** 2 * known).sum(axis=1) / known.sum(axis=1))


def _mean_shape(shapes: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The median (L,) of the aligned shapes, with a radius of 1."""
    step = -(-len(shapes) // _MODEL_SHAPES)
    shapes, known = shapes[::step], known[::step]
    fullest = known.sum(axis=1).argmax()
    mean, placed = shapes[fullest], known[fullest]
    for _ in range(4):
        mean = mean - mean[placed].mean()
        mean /= np.sqrt((np.abs(mean[placed]) ** 2).mean()) + 1e-12
        moved = np.ma.array(_aligned(shapes, mean, known * (placed + 1e-6)), mask=~known)
        mean = np.ma.median(moved.real, axis=0) + 1j * np.ma.median(moved.imag, axis=0)
        mean, placed = mean.filled(0).astype(np.complex64), known.any(axis=0)
    return mean


def _explained(
    shapes: np.ndarray, mean: np.ndarray, known: np.ndarray, distance: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The shapes aligned anew, and where the usual variation would put their points.

    Points far from their place lose weight from round to round, so they cannot drag the fit along.
    """
    typical = np.flatnonzero(distance <= np.quantile(distance, 0.9))
    typical = typical[:: -(-len(typical) // _MODEL_SHAPES)]
    offsets = ((shapes[typical] - mean) * known[typical]).astype(np.complex64).view(np.float32)
    rank = min(len(typical) // 12, len(mean) // 4, 12)
    modes = np.linalg.svd(offsets, full_matrices=False)[2][:rank]
    expected = np.broadcast_to(mean, shapes.shape)
    for turn in range(10):
        errors = np.abs(shapes - expected) * known
        reach = 4 * np.quantile(errors + ~known * errors.max(), 0.4, axis=1, keepdims=True)
        weights = known / (1 + (errors / (reach + _NOISE)) ** 4)
        shapes = _aligned(shapes, expected, weights)
        if turn >= 4:
            trusted = (expected + weights * (shapes - expected) - mean).astype(np.complex64)
            expected = mean + (trusted.view(np.float32) @ modes.T @ modes).view(np.complex64)
    return shapes, expected


def _swapped(shape: np.ndarray, expected: np.ndarray, errors: np.ndarray) -> tuple[int, int] | None:
    """The worst point and another, if exchanging them removes most of the error of both."""
    worst = int(errors.argmax())
    before = np.abs(shape - expected)
    after = np.abs(shape[worst] - expected) + np.abs(shape - expected[worst])
    left = np.where(errors > _SWAPPED, after / (before + before[worst] + 1e-12), 1)
    other = int(left.argmin())
    return (worst, other) if left[other] < 0.35 else None

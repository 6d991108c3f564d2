"""Filling in missing points from the shapes' own statistics, so that whole shapes can be warped."""

import numpy as np

from lbf.geometry.similarity import fit_pose, to_complex, to_points

_ROUNDS = 12  # the guesses have stopped moving by then


def fill_missing(shapes: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Complex `shapes` (N, L), with each NaN replaced by its expectation given the other points.

    The shapes are taken as Gaussian in the mean shape's frame, and the Gaussian is fitted by turns
    with the guesses. Their own uncertainty stays in it, as expectation-maximisation asks.
    """
    gaps = np.isnan(shapes)
    if not gaps.any():
        return shapes
    filled = np.where(gaps, fit_pose(mean, shapes).to_image(mean), shapes)
    unknown = gaps.repeat(2, axis=1)
    uncertainty = np.zeros((unknown.shape[1],) * 2)
    for _ in range(_ROUNDS):
        poses = fit_pose(mean, filled)
        values = to_points(poses.from_image(filled)).reshape(unknown.shape)
        middle = values.mean(axis=0)
        values -= middle
        spread = (values.T @ values + uncertainty) / len(values)
        noise = np.trace(spread) / len(values) / 4 + 1e-8  # few samples do not pin it down
        precision = np.linalg.inv(spread + noise * np.eye(len(spread)) / np.sqrt(len(spread)))
        uncertainty[:] = 0
        for row, missing in zip(values, unknown, strict=True):
            if missing.any():
                block = np.ix_(missing, missing)
                row[missing] = 0
                covariance = np.linalg.inv(precision[block])
                row[missing] = -covariance @ (precision[missing] @ row)
                uncertainty[block] += covariance
        guesses = poses.to_image(to_complex((values + middle).reshape(*shapes.shape, 2)))
        filled = np.where(gaps, guesses, shapes)
    return filled

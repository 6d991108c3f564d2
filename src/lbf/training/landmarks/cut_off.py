"""Images of objects with one end out of sight.

Half a fish is easily taken for the other half of one that faces the other way. So where the data
show that ends are often missing, the cascade and the judges of two hands see many more such.
"""

import numpy as np

from lbf.training.data.training_set import TrainingSet

_OFTEN = 0.05  # the share of points without a label, from which objects count as often cut off
_SHARE = 0.1  # of the images
_KEPT = 0.55, 1.0  # of an object's length


def has_gaps(guessed: np.ndarray) -> bool:
    """Whether objects with these `guessed` (N, L) points are often partly out of sight."""
    return bool(guessed.mean() > _OFTEN)


def cut_off_some(
    images: np.ndarray, shapes: np.ndarray, labelled: TrainingSet, rng: np.random.Generator
) -> None:
    """In some of `images` (N, H, W), hide an end of its shape (N, L) in the grey of a corner."""
    if not (labelled.two_hands and has_gaps(labelled.guessed)):
        return
    wide = np.ptp(labelled.mean.real) > np.ptp(labelled.mean.imag)
    for i in np.flatnonzero(rng.random(len(images)) < _SHARE).tolist():
        lines, along = (images[i].T, shapes[i].real) if wide else (images[i], shapes[i].imag)
        kept = rng.uniform(*_KEPT) * np.ptp(along)
        if rng.random() < 0.5:
            lines[max(int(along.min() + kept), 0) :] = lines[0, 0]
        else:
            lines[: max(int(along.max() - kept), 0)] = lines[-1, -1]

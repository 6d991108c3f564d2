"""Whether the two sides of an object look different, where its landmarks lie symmetrically.

If they do, as the two ends of a fish do, mirrored labels mark specimens of the other hand. If they
do not, left and right were merely exchanged in some labels, and no model could learn those.
"""

import numpy as np

from lbf.errors import InputError
from lbf.formats.dataset import Dataset
from lbf.formats.images import read_grey
from lbf.geometry.known_layouts import recognise
from lbf.geometry.similarity import Pose, fit_pose
from lbf.geometry.symmetry import find_mirror
from lbf.native.images import ImageRefs
from lbf.parameters.cascade import Patch
from lbf.stepwise.patches import sample_patches

_PATCH = Patch(48, 48, 24, taps=4)  # an object's outline and its larger marks
_COMPARED = 20  # objects of each hand
_AGREEING = 0.85  # the share of each hand that must be lopsided as the rest are; chance gives half


def check_sides(
    data: Dataset, shapes: np.ndarray, mirrored: np.ndarray, mean: np.ndarray, any_rotation: bool
) -> None:
    """Refuse `mirrored` (N,) samples if nothing in their images shows it.

    `shapes` (N, L) are complex, and all of the hand of `mean`.
    """
    # Objects that stay upright show their hand by where they point, unless that is up or down.
    long_axis = np.exp(0.5j * np.angle(((mean - mean.mean()) ** 2).sum()))
    axes = [1, long_axis, 1j * long_axis] if any_rotation else [1]
    upright = next((mean / axis for axis in axes if find_mirror(mean / axis)), None)
    if recognise(mean) or (upright is not None and not _lopsided(data, shapes, mirrored, upright)):
        first = int(mirrored.argmax())
        raise InputError(
            f"{data[first].describe(first)}: its left and right points are exchanged (as with"
            f" {mirrored.sum()} of the {len(data)}). The object is symmetric, so no model could"
            " tell which is meant. Where an image is flipped, its points must change names too"
        )


def _lopsided(data: Dataset, shapes: np.ndarray, mirrored: np.ndarray, mean: np.ndarray) -> bool:
    """Whether the objects differ from their own mirror images, and all in the same way."""
    hands = [np.flatnonzero(mirrored == hand)[:_COMPARED] for hand in (False, True)]
    chosen, centred = np.concatenate(hands), mean - mean.real.mean()
    differences = []
    for i in chosen.tolist():
        image, pose = ImageRefs.of(read_grey(data[i].source)), fit_pose(centred, shapes[i : i + 1])
        if mirrored[i]:
            image, pose = image.mirrored(), Pose(pose.axis, pose.origin + image.widths - 1)
        patch = sample_patches(image, _PATCH.pose(pose), _PATCH)[0].astype(float)
        difference = (patch - patch[:, ::-1]).ravel()
        differences.append(difference / max(np.linalg.norm(difference), 1))
    each = np.array(differences)
    agrees = (each * (each.sum(axis=0) - each)).sum(axis=1) > 0
    return all(agrees[mirrored[chosen] == hand].mean() >= _AGREEING for hand in (False, True))

"""The 68 points, defined on MediaPipe's face mesh by geometry alone. No map is fitted to labels.

Each point is a vertex of the mesh, lies halfway between two, or lies at an even step along a line
of them. The jaw line follows the face's silhouette.
"Left" is the image's left, and x is right, y down and z away.
"""

import numpy as np

JAW = 17  # points
IRISES = [468, 473]

# Four rings of vertices, from one temple under the mouth to the other. The first is the mesh's rim,
# and each of the others lies further in. As the head turns, they take over the silhouette.
_LEFT_RINGS = [
    [127, 234, 93, 132, 58, 172, 136, 150, 149, 176, 148],
    [34, 227, 137, 177, 215, 138, 135, 169, 170, 140, 171],
    [143, 116, 123, 147, 213, 192, 214, 210, 211, 32, 208],
    [35, 117, 50, 187, 207, 216, 212, 202, 204, 194, 201],
]
_RIGHT_RINGS = [
    [356, 454, 323, 361, 288, 397, 365, 379, 378, 400, 377],
    [264, 447, 366, 401, 435, 367, 364, 394, 395, 369, 396],
    [372, 345, 352, 376, 433, 416, 434, 430, 431, 262, 428],
    [265, 346, 280, 411, 427, 436, 432, 422, 424, 418, 421],
]
RINGS = np.hstack([_LEFT_RINGS, [[152], [175], [199], [200]], np.fliplr(_RIGHT_RINGS)])
_CHIN = RINGS.shape[1] // 2
# The direction in which each part of a ring faces outwards: 0 is left, and a right angle is down.
_OUTWARD = np.radians(np.interp(range(RINGS.shape[1]), [0, 3, _CHIN, 19, 22], [0, 6, 90, 174, 180]))

# The upper and the lower edge of each brow, and the lids from corner to corner.
_BROWS = (
    ([70, 63, 105, 66, 107], [46, 53, 52, 65, 55]),
    ([336, 296, 334, 293, 300], [285, 295, 282, 283, 276]),
)
_LIDS = (
    ([33, 246, 161, 160, 159, 158, 157, 173, 155], [155, 154, 153, 145, 144, 163, 7, 33]),
    ([382, 398, 384, 385, 386, 387, 388, 466, 263], [263, 249, 390, 373, 374, 380, 381, 382]),
)
_RIDGE = [168, 6, 197, 195, 5, 4]
# Each of these points lies halfway between two vertices, which can be the same.
_NOSE_BASE = [(75, 240), (97, 97), (2, 164), (326, 326), (305, 460)]
_OUTER_LIPS = [
    *[(61, 61), (39, 40), (37, 72), (0, 11), (267, 302), (269, 270)],
    *[(291, 291), (405, 321), (314, 314), (17, 17), (84, 84), (181, 91)],
]
_INNER_LIPS = [(78, 95), (82, 82), (13, 13), (312, 312), (308, 324), (317, 317), (14, 14), (87, 87)]

# These, and which of two neighbouring vertices to take, were chosen by the error on 300-W's
# training faces, each from a few round values.
_BROW_HEIGHTS = np.array([[0.5], [1], [1], [1], [0.5]])  # from its lower edge to its upper one
_BROW_REACH = 0.03  # of its length, beyond the mesh's at either end
_RIDGE_TOP = 0.05  # of its length, below the mesh's vertex between the eyes
_UNDER_CHIN = 0.025  # of the face's width: the mesh's rim ends that far above the chin's outline


def along(line: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The points at `shares` of the length of a line (K, D)."""
    lengths = np.append(0, np.linalg.norm(np.diff(line, axis=0), axis=1).cumsum())
    return np.column_stack([np.interp(shares * lengths[-1], lengths, each) for each in line.T])


def inner_points(mesh: np.ndarray) -> np.ndarray:
    """Points 17 to 67 of a mesh (478, 3), with their depths."""
    brows, steps = [], np.linspace(0, 1, 5)
    for top, low in _BROWS:
        brow = along(mesh[low] + _BROW_HEIGHTS * (mesh[top] - mesh[low]), steps)
        brows.append(brow + _BROW_REACH * np.outer(2 * steps - 1, brow[-1] - brow[0]))
    ridge = along(mesh[_RIDGE], np.linspace(_RIDGE_TOP, 1, 4))
    lids = [along(mesh[lid], np.arange(3) / 3) for eye in _LIDS for lid in eye]
    base, lips = (mesh[pairs, :].mean(axis=1) for pairs in (_NOSE_BASE, _OUTER_LIPS + _INNER_LIPS))
    return np.vstack([*brows, ridge, base, *lids, lips])


def jaw_points(rings: np.ndarray) -> np.ndarray:
    """Points 0 to 16, from the places (4, 23, 3) of the vertices of `RINGS`.

    They lie on the outline that the camera sees, at even steps on either side of the chin.
    """
    across = rings[0, -1, :2] - rings[0, 0, :2]
    across /= np.linalg.norm(across)
    down = np.array([-across[1], across[0]])
    outward = np.outer(-np.cos(_OUTWARD), across) + np.outer(np.sin(_OUTWARD), down)
    outermost = (rings[..., :2] * outward).sum(axis=-1).argmax(axis=0)
    outline = rings[outermost, np.arange(len(outward)), :2]
    outline += (
        _UNDER_CHIN * np.linalg.norm(rings[0, -1] - rings[0, 0]) * np.outer(np.sin(_OUTWARD), down)
    )
    steps = np.linspace(0, 1, JAW // 2 + 1)
    return np.vstack([along(outline[: _CHIN + 1], steps), along(outline[_CHIN:], steps)[1:]])

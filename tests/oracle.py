"""The kernels' work in plain NumPy, written for clarity alone."""

import numpy as np

from lbf.kernels.trees import unpack_nodes


def grey(image):
    if image.ndim == 2:
        return image.astype(int)
    return (image[..., :3].astype(int) @ [19595, 38470, 7471] + 32768) >> 16


def pose(mean, shape):
    """a and t, so that a * mean + t is nearest to the complex shape."""
    return np.linalg.lstsq(np.column_stack([mean, np.ones(len(mean))]), shape)[0]


def cut(image, a, t, width, height, taps, skip=1):
    image, summed = grey(image)[::skip], 0
    offsets = (np.arange(taps) + 0.5) / taps - 0.5
    for offset in (offsets + 1j * offsets[:, None]).ravel():
        z = t + a * (np.arange(width) + 1j * np.arange(height)[:, None] + offset)
        x = np.floor(z.real + 0.5).clip(0, image.shape[1] - 1).astype(int)
        y = np.floor(z.imag / skip + 0.5).clip(0, image.shape[0] - 1).astype(int)
        summed += image[y, x]
    return summed // taps**2


def channels(patch):
    """(4, H, W). The patch is one long row, with its first and last lines repeated."""
    width, size = patch.shape[1], patch.size
    long = np.concatenate([patch[0], patch.ravel(), patch[-1]]).astype(int)

    def change(step):
        return long[width + step :][:size] - long[width - step :][:size]

    def blur(values, step):
        wide = np.pad(values, step)
        return (((wide[:size] + wide[2 * step :] + 1) >> 1) + values + 1) >> 1

    runs = (np.arange(size // 4, size - size // 4, 48)[:, None] + np.arange(16)).ravel()
    contrast = (abs(change(1)) + abs(change(width)))[runs].sum()
    gain = max(16 * 170 * len(runs) // (contrast + 5 * len(runs)), 1)
    planes = []
    for step in (1, -1, width, -width):
        plane = change(step).clip(0, min(4095 // gain, 255)) * gain >> 4
        for reach in (1, width, 2, 2 * width):
            plane = blur(plane, reach)
        planes.append(plane.reshape(patch.shape))
    return np.array(planes)


def walk(planes, nodes, xs, ys):
    """The leaves of trees (T, nodes) about whole pixels (..., T)."""
    dx, dy, channel, threshold = unpack_nodes(nodes)
    tree, node = np.arange(len(nodes)), np.zeros(np.shape(xs), int)
    for _ in range(nodes.shape[1].bit_length()):
        first, second = (
            planes[
                channel[i][tree, node],
                (ys + dy[i][tree, node]).clip(0, planes.shape[1] - 1),
                (xs + dx[i][tree, node]).clip(0, planes.shape[2] - 1),
            ]
            for i in (0, 1)
        )
        node = 2 * node + 1 + (first - second > threshold[tree, node])
    return node - nodes.shape[1]


def leaves(planes, shape, stage):
    own = shape[stage.landmarks]
    xs, ys = (np.floor(each + 0.5).clip(0).astype(int) for each in (own.real, own.imag))
    return walk(planes, stage.nodes, xs, ys)


def outputs(stage, lit):
    summed = stage.weights[np.arange(len(lit)), lit].sum(axis=0, dtype=float)
    return stage.bias + (summed * stage.scales) @ stage.basis


def frame(mean, shape, patch):
    """The patch's pose in the image."""
    a, t = pose(mean, shape)
    return a / patch.scale, t - a / patch.scale * complex(patch.width - 1, patch.height - 1) / 2


def fit(cascade, image, shape):
    """The points, their errors and the score, from a complex start."""
    mean = cascade.mean.astype(float) @ [1, 1j]
    detail = max(phase.patch.scale * phase.patch.taps for phase in cascade.phases)
    skip = max(int(abs(pose(mean, shape)[0]) / detail + 0.6), 1)
    for phase in cascade.phases:
        patch = phase.patch
        a, t = frame(mean, shape, patch)
        planes = channels(cut(image, a, t, patch.width, patch.height, patch.taps, skip))
        for stage in phase.stages:
            moves = outputs(stage, leaves(planes, (shape - t) / a, stage))
            shape = shape + a * (moves.reshape(-1, 2) @ [1, 1j])
    verdict = outputs(cascade.judge, leaves(planes, (shape - t) / a, cascade.judge))
    score = np.prod(1 / (1 + np.exp(-verdict[-2:])))
    return np.column_stack([shape.real, shape.imag]), verdict[:-2].clip(0.3) ** 4 * abs(a), score


def align(cascade, image, box):
    left, top, right, bottom = box
    size, middle = np.sqrt((right - left) * (bottom - top)), complex(left + right, top + bottom) / 2
    return fit(cascade, image, size * (cascade.start.astype(float) @ [1, 1j]) + middle)


def window_sums(detector, patch):
    """The votes of every second window of a tile's patch; -32768 where it is dropped."""
    ys, xs = np.mgrid[
        16 : patch.shape[0] - 16 : 2, 16 : patch.shape[1] - 16 : 2, : len(detector.nodes)
    ][:2]
    lit = walk(channels(patch), detector.nodes, xs, ys)
    sums = detector.votes[np.arange(len(detector.nodes)), lit].cumsum(axis=-1)
    return np.where((sums > detector.thresholds).all(axis=-1), sums[..., -1], -32768)


def ridge(lit, tests, targets, penalty):
    """(T, leaves, R), by the normal equations."""
    features = np.eye(2**tests)[lit].reshape(len(lit), -1)
    gram = features.T @ features + penalty * np.eye(features.shape[1])
    return np.linalg.solve(gram, features.T @ targets).reshape(lit.shape[1], 2**tests, -1)

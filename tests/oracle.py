"""The kernels' work in plain NumPy, written for clarity alone.

A fit rounds to whole pixels at every stage, so a difference in the last bit can send it another
way. The oracle therefore computes in float32 where the kernels do, and adds up in their order.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lbf.kernels.nodes import unpack_nodes


def grey(image):
    if image.ndim == 2:
        return image.astype(int)
    return (image[..., :3].astype(int) @ [19595, 38470, 7471] + 32768) >> 16


def complex_of(points):
    return np.ravel(points).astype(np.float32).view(np.complex64)


def moved(shape, a, t):
    """a * shape + t."""
    a, t, u, v = np.complex64(a), np.complex64(t), shape.real, shape.imag
    return (t.real + a.real * u - a.imag * v) + 1j * (t.imag + a.imag * u + a.real * v)


def total(terms):
    """The sum, as a vector of 16 lanes takes it: lane by lane, and then by halves."""
    lanes = sum(np.pad(terms, (0, -len(terms) % 16)).reshape(-1, 16))
    while len(lanes) > 1:
        lanes = sum(lanes.reshape(2, -1))
    return complex(lanes[0])


def pose(mean, shape):
    """a and t, so that a * mean + t is nearest to the complex shape."""
    solver = np.linalg.pinv(np.vander(mean.astype(complex), 2)).astype(np.complex64)
    return [
        total(np.column_stack([row * shape.real, 1j * row * shape.imag]).ravel()) for row in solver
    ]


def cut(image, a, t, width, height, taps, skip=1, hand=1):
    """With a `hand` of -1, of the image as it is mirrored about x = 0."""
    image, summed, columns = grey(image)[::skip], 0, np.arange(width, dtype=np.float32)

    def nearest(step, starts, count):
        places = columns * np.float32(step) + np.float32(starts + 0.5)
        return np.floor(places).clip(0, count - 1).astype(int)

    offsets = (np.arange(taps) + 0.5) / taps - 0.5
    for offset in (offsets + 1j * offsets[:, None]).ravel():
        lines = t + a * (1j * np.arange(height)[:, None] + offset)
        x = nearest(hand * a.real, hand * lines.real, image.shape[1])
        y = nearest(a.imag / skip, lines.imag / skip, image.shape[0])
        summed += image[y, x]
    return summed // taps**2


def brightened(patch, least_white):
    white = max(patch.max(), 1)
    return patch * (256 * least_white // white) >> 8 if white < least_white else patch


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


def outputs(stage, lit, before=0):
    """before + bias + (the lit leaves' summed weights * scales) @ basis."""
    summed = stage.weights[np.arange(len(lit)), lit].sum(axis=0).astype(np.float32)
    terms, result = (summed * stage.scales)[:, None] * stage.basis, before + stage.bias
    for block in np.split(terms, range(32, len(terms), 32)):
        result = sum(block[0::2], result) + sum(block[1::2])
    return result


def frame(a, t, patch):
    """The pose of the patch, for an object with the pose a and t."""
    return a / patch.scale, t - a / patch.scale * complex(patch.width - 1, patch.height - 1) / 2


def chances(regressed):
    """Within 0.1 of 0 and 1, and beyond, they bend so that they never get there."""
    inner = regressed.clip(0.1, 0.9)
    beyond = regressed - inner
    return inner + 0.1 * beyond / (0.1 + abs(beyond))


def align(cascade, image, box, mirror=None):
    """The points, their errors, their visibility and the score.

    The shape lies as a * shape + t in the image or, given a `mirror` map, in its mirror image.
    """
    hand, order = (-1, list(mirror)) if mirror else (1, slice(None))
    left, top, right, bottom = box
    a, t = (
        np.sqrt((right - left) * (bottom - top)),
        complex(hand * (left + right), top + bottom) / 2,
    )
    mean, shape = complex_of(cascade.mean), complex_of(cascade.start)
    detail = max(phase.patch.scale * phase.patch.taps for phase in cascade.phases)
    skip = max(int(abs(a * pose(mean, shape)[0]) / detail + 0.6), 1)
    for phase in cascade.phases:
        patch = phase.patch
        pixel, corner = frame(*pose(mean, shape), patch)
        shape, a, t = moved(shape, 1 / pixel, -corner / pixel), a * pixel, a * corner + t
        levels = cut(image, a, t, patch.width, patch.height, patch.taps, skip, hand)
        planes = channels(brightened(levels, patch.least_white))
        for stage in phase.stages:
            shape = complex_of(outputs(stage, leaves(planes, shape, stage), shape.view(np.float32)))
    verdict = outputs(cascade.judge, leaves(planes, shape, cascade.judge)).astype(float)
    score = np.prod(1 / (1 + np.exp(-verdict[-2:])))
    points = moved(shape, a, t).view(np.float32).reshape(-1, 2) * [hand, 1]
    visible = ((points >= -0.5) & (points <= np.array(image.shape[1::-1]) - 0.5)).all(axis=1) * 1.0
    if stage := cascade.visibility:
        visible *= chances(outputs(stage, leaves(planes, shape, stage)))
    errors = verdict[:-2].clip(0.3) ** 4 * abs(a)
    return points[order], errors[order], visible[order], score


def window_sums(detector, patch):
    """The votes of every second window of a tile's patch; -32768 where it is dropped."""
    ys, xs = np.mgrid[
        16 : patch.shape[0] - 16 : 2, 16 : patch.shape[1] - 16 : 2, : len(detector.nodes)
    ][:2]
    lit = walk(channels(patch), detector.nodes, xs, ys)
    sums = detector.votes[np.arange(len(detector.nodes)), lit].cumsum(axis=-1)
    return np.where((sums > detector.thresholds).all(axis=-1), sums[..., -1], -32768)


def network_inputs(levels):
    """log2((levels + 3) / 64), with straight lines between the powers of two, in 256ths."""
    return np.floor(256 * np.interp(levels + 3.0, 2.0 ** np.arange(10), np.arange(10) - 6)) / 256


def network_outputs(layers, levels, fixed=True):
    """(..., rows, columns, 16) for the windows of `levels` (..., H, W).

    They are in fixed point, as in inference, or else in float64, as training wants them.
    """
    values = network_inputs(levels)[..., None]
    for layer in layers:
        filters, bias = layer.weights[:-1].astype(float), layer.weights[-1].astype(float)
        if fixed:
            filters, bias = np.rint(filters * 2**13) / 2**13, np.rint(bias * 2**21) / 2**21
        windows = sliding_window_view(values, (layer.size, layer.size), axis=(-3, -2))
        windows = windows[..., :: layer.stride, :: layer.stride, :, :, :]
        filters = filters.reshape(layer.size, layer.size, -1, layer.channels)
        made = np.tensordot(windows, filters, [(-2, -1, -3), (0, 1, 2)]) + bias
        if fixed:
            made = np.floor(made * 256 + 0.5).clip(-32768, 32767) / 256
        values = made.clip(0)
    return made


def ridge(lit, tests, targets, penalty):
    """(T, leaves, R), by the normal equations."""
    features = np.eye(2**tests)[lit].reshape(len(lit), -1)
    gram = features.T @ features + penalty * np.eye(features.shape[1])
    return np.linalg.solve(gram, features.T @ targets).reshape(lit.shape[1], 2**tests, -1)

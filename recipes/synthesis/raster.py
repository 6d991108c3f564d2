"""Drawing a mesh of triangles, as a distant camera sees it, and reading images between pixels."""

import numba
import numpy as np

FAR = 1e6  # the depth where there is no triangle


@numba.njit(nogil=True, fastmath=True)
def rasterise(
    vertices: np.ndarray, triangles: np.ndarray, values: np.ndarray, height: int, width: int
) -> tuple[np.ndarray, np.ndarray]:
    """The nearest depth at each pixel (H, W), and the vertices' `values` (V, K) there (H, W, K).

    vertices: (V, 3) in pixels, with z away.
    """
    depths = np.full((height, width), np.float32(FAR))
    drawn = np.zeros((height, width, values.shape[1]), np.float32)
    for t in range(len(triangles)):
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        ax, bx, cx = vertices[a, 0], vertices[b, 0], vertices[c, 0]
        ay, by, cy = vertices[a, 1], vertices[b, 1], vertices[c, 1]
        area = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay)
        if abs(area) < 1e-9:
            continue
        left, right = max(int(np.ceil(min(ax, bx, cx))), 0), min(int(max(ax, bx, cx)), width - 1)
        top, bottom = max(int(np.ceil(min(ay, by, cy))), 0), min(int(max(ay, by, cy)), height - 1)
        for y in range(top, bottom + 1):
            for x in range(left, right + 1):
                of_b = ((x - ax) * (cy - ay) - (cx - ax) * (y - ay)) / area
                of_c = ((bx - ax) * (y - ay) - (x - ax) * (by - ay)) / area
                of_a = 1 - of_b - of_c
                depth = of_a * vertices[a, 2] + of_b * vertices[b, 2] + of_c * vertices[c, 2]
                if min(of_a, of_b, of_c) >= -1e-5 and depth < depths[y, x]:
                    depths[y, x] = depth
                    for k in range(values.shape[1]):
                        mixed = of_a * values[a, k] + of_b * values[b, k] + of_c * values[c, k]
                        drawn[y, x, k] = mixed
    return depths, drawn


def depth_map(vertices: np.ndarray, triangles: np.ndarray, height: int, width: int) -> np.ndarray:
    no_values = np.empty((len(vertices), 0), np.float32)
    return rasterise(
        np.ascontiguousarray(vertices, np.float32), triangles, no_values, height, width
    )[0]


def behind(depths: np.ndarray, points: np.ndarray) -> np.ndarray:
    """How far each of `points` (N, 3) lies behind the surface in a map of `depths`."""
    height, width = depths.shape
    xs, ys = (points[:, 0] + 0.5).clip(0, width - 1), (points[:, 1] + 0.5).clip(0, height - 1)
    return points[:, 2] - depths[ys.astype(int), xs.astype(int)]


@numba.njit(nogil=True, fastmath=True)
def normals(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """Each vertex's outward normal (V, 3)."""
    sums = np.zeros(vertices.shape, np.float32)
    for t in range(len(triangles)):
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        for axis in range(3):
            i, j = (axis + 1) % 3, (axis + 2) % 3
            part = (vertices[b, i] - vertices[a, i]) * (vertices[c, j] - vertices[a, j])
            part -= (vertices[b, j] - vertices[a, j]) * (vertices[c, i] - vertices[a, i])
            for corner in (a, b, c):
                sums[corner, axis] += part
    for v in range(len(sums)):
        length = np.sqrt(sums[v, 0] ** 2 + sums[v, 1] ** 2 + sums[v, 2] ** 2) + 1e-12
        for axis in range(3):
            sums[v, axis] /= length
    return sums


@numba.njit(nogil=True, fastmath=True)
def sample(image: np.ndarray, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
    """A float32 image (H, W) at places (N,), bilinearly. Beyond the image its edge repeats."""
    height, width = image.shape
    values = np.empty(len(xs), np.float32)
    for n in range(len(xs)):
        x, y = min(max(xs[n], 0), width - 1.001), min(max(ys[n], 0), height - 1.001)
        left, top = int(x), int(y)
        upper = image[top, left] + (x - left) * (image[top, left + 1] - image[top, left])
        lower = image[top + 1, left] + (x - left) * (
            image[top + 1, left + 1] - image[top + 1, left]
        )
        values[n] = upper + (y - top) * (lower - upper)
    return values


def blurred(image: np.ndarray, sigma: float) -> np.ndarray:
    def weights(count: int) -> np.ndarray:
        steps = np.arange(count, dtype=np.float32)
        gaussian = np.exp(-np.minimum(((steps[:, None] - steps) / sigma) ** 2 / 2, 30))
        return gaussian / gaussian.sum(axis=1, keepdims=True)

    return weights(image.shape[0]) @ image @ weights(image.shape[1]).T


def ramp(values: np.ndarray, zero: float, one: float) -> np.ndarray:
    """0 up to where `values` are `zero`, 1 from where they are `one`, and straight in between."""
    return np.clip((values - zero) / (one - zero), 0, 1)

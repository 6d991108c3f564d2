"""Head pose: the best linear view of the mean face, made rigid."""

import math

from numpy import complex64, float64

from lbf.kernels.elementary import angle, square
from lbf.kernels.jit import part
from lbf.kernels.pointers import Pointer

_DEGREES = 180 / math.pi


@part
def head_angles(
    camera: Pointer[float64], points: Pointer[complex64], count: int
) -> tuple[float, float, float]:
    """Yaw, pitch and roll in degrees. `camera` (3, count) takes the points to their linear view."""
    # Where the head's three axes point in the image.
    x = y = z = 0j
    for i in range(count):
        arm = points[i] - points[0]
        x, y, z = x + camera[i] * arm, y + camera[count + i] * arm, z + camera[2 * count + i] * arm
    # That view stretches the image along one direction. This is the map which undoes it, up to a
    # factor, so that the view's rows become those of a rotation.
    power, lopsided = square(x) + square(y) + square(z), x * x + y * y + z * z
    skew = lopsided * (1 / (power + math.sqrt(max(power**2 - square(lopsided), 0.0)) + 1e-300))
    x, y, z = x - skew * x.conjugate(), y - skew * y.conjugate(), z - skew * z.conjugate()
    # The line of sight, in the head's frame.
    away_x, away_y = (y.conjugate() * z).imag, (z.conjugate() * x).imag
    away_z = (x.conjugate() * y).imag
    pitch = -angle(math.sqrt(away_x**2 + away_z**2), away_y)
    return _DEGREES * angle(away_z, away_x), _DEGREES * pitch, _DEGREES * angle(y.imag, -y.real)

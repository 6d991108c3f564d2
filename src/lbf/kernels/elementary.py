"""exp, log and angles, from arithmetic alone.

So the runtime needs no maths library, and gives the same bits on every platform. All are good to
about 1e-13, and take any input: none loops for longer or traps on an infinity or a NaN.
"""

import math

from numpy import float64, int64

from lbf.kernels.jit import inline, part

_LN2, _ROOT2 = math.log(2), math.sqrt(2)
_FRACTION_BITS, _EXPONENT_BIAS = 52, 1023  # of a float64
_LARGEST = 700.0  # whose exp is still finite
_SUREST = 1e-6  # the least distance of a chance from 0 and 1, which keeps its log odds finite


@inline
def clamp(value: float, low: float, high: float) -> float:
    """A NaN becomes `low`."""
    return min(value, high) if value > low else low


@inline
def rounded_up(value: float) -> int:
    whole = int(value)
    return whole + (whole < value)


@part
def exp(value: float) -> float:
    value = clamp(value, -_LARGEST, _LARGEST)
    doublings = int64(value / _LN2 + (0.5 if value > 0 else -0.5))
    rest, series = value - doublings * _LN2, 1.0
    for n in range(11, 0, -1):
        series = 1 + series * (rest * (1 / n))
    return series * int64((doublings + _EXPONENT_BIAS) << _FRACTION_BITS).view(float64)


@part
def log(value: float) -> float:
    """Of a positive number."""
    doublings = (float64(value * _ROOT2).view(int64) >> _FRACTION_BITS) - _EXPONENT_BIAS
    near_one = int64(float64(value).view(int64) - (doublings << _FRACTION_BITS)).view(float64)
    ratio, series = (near_one - 1) / (near_one + 1), 0.0
    for n in range(17, 0, -2):
        series = 1 / n + series * (ratio * ratio)
    return 2 * ratio * series + doublings * _LN2


@inline
def probability(log_odds: float) -> float:
    return 1 / (1 + exp(-log_odds))


@inline
def log_odds(chance: float) -> float:
    held = clamp(chance, _SUREST, 1 - _SUREST)
    return log(held / (1 - held))


@part
def direction(radians: float) -> complex:
    """exp(i radians), for up to a full turn either way."""
    step, series = 1j * (radians / 16), 1 + 0j
    for n in range(12, 0, -1):
        series = 1 + series * (step * (1 / n))
    for _ in range(4):
        series *= series
    return series


@part
def angle(x: float, y: float) -> float:
    """The radians from the x axis to (x, y), from -pi to pi."""
    if not (x or y):
        return 0.0
    across, up = abs(x), abs(y)
    for _ in range(3):  # a vector plus its length along x has half of its angle
        across += math.sqrt(across * across + up * up)
    slope, series = up / across, 0.0
    for n in range(17, 0, -2):
        series = 1 / n - series * (slope * slope)
    radians = 8 * slope * series if x >= 0 else math.pi - 8 * slope * series
    return radians if y >= 0 else -radians


@inline
def square(z: complex) -> float:
    """The square of its length."""
    return z.real * z.real + z.imag * z.imag


@inline
def length(z: complex) -> float:
    return math.sqrt(square(z))

"""The runtime's own exp, log and angles, against the standard library's."""

import cmath
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lbf.kernels.elementary import angle, direction, exp, log
from lbf.kernels.jit import kernel


@kernel
def all_of(power, positive, radians):
    turned = positive * direction(radians)
    return exp(power), log(positive), direction(radians), angle(turned.real, turned.imag)


@given(st.floats(-700, 700), st.floats(1e-100, 1e100), st.floats(-3.14, 3.14))
def test_they_are_right_to_twelve_digits(power, positive, radians):
    wanted = math.exp(power), math.log(positive), cmath.exp(1j * radians), radians
    assert all_of(power, positive, radians) == pytest.approx(wanted, rel=1e-12, abs=1e-12)


@pytest.mark.parametrize("power", [math.inf, -math.inf, math.nan])
def test_exp_is_always_finite(power):
    assert math.isfinite(all_of(power, 1.0, 0.0)[0])

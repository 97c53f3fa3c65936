"""Exponentials and logarithms of vectors, to a relative error of about 1e-6."""

import math
from collections.abc import Callable

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from hearsim.base.jit import inlined
from hearsim.base.simd.vectors import (
    Floats,
    bits_of,
    broadcast,
    fma,
    from_bits,
    maximum,
    minimum,
    to_floats,
    where,
)
from hearsim.base.units import FloatArray

LOG2_E = 1 / math.log(2)
_MANTISSA_BITS = 23
_ROUNDER = 1.5 * 2**_MANTISSA_BITS  # Adding it leaves the nearest integer in the lowest bits.
_ONE_BITS = 0x3F800000
_ROOT_HALF_BITS = 0x3F3504F3


def fit(f: Callable[[FloatArray], FloatArray], degree: int, *domain: float) -> tuple[float, ...]:
    """The coefficients of a polynomial close to `f`, from the constant up."""
    series = Chebyshev.interpolate(f, degree, domain).convert(kind=Polynomial)
    return tuple(float(np.float32(coefficient)) for coefficient in series.coef)


# The domain of the first is lopsided only to keep a node off 0 / 0.
_EXP2 = fit(lambda x: np.expm1(x / LOG2_E) / x, 4, -0.5, 0.501)
_LOG2 = fit(lambda x: np.log1p(x) * LOG2_E / x, 6, math.sqrt(0.5) - 1, math.sqrt(2) - 1)


@inlined
def exp2(x: Floats) -> Floats:
    """Exactly 1 at 0. It saturates at 2**±100, so it never gives a denormal."""
    x = minimum(maximum(x, -100.0), 100.0)
    rounded = x + _ROUNDER
    f = x - (rounded - _ROUNDER)
    c, square = _EXP2, f * f
    high = fma(square, fma(f, c[4], c[3]), fma(f, c[2], c[1]))
    fraction = fma(square, high, fma(f, c[0], 1.0))
    return from_bits(bits_of(fraction) + (bits_of(rounded) << _MANTISSA_BITS))


@inlined
def _split(x: Floats) -> tuple[Floats, Floats]:
    """The whole e and the f near 0 for which x = 2**e * (1 + f)."""
    bits = bits_of(x) + (_ONE_BITS - _ROOT_HALF_BITS)
    mantissa = from_bits((bits & (2**_MANTISSA_BITS - 1)) + _ROOT_HALF_BITS)
    return to_floats(bits >> _MANTISSA_BITS) - 127.0, mantissa - 1.0


@inlined
def polynomial(coefficients: tuple[float, ...], x: Floats) -> Floats:
    series = broadcast(coefficients[-1])
    for power in range(len(coefficients) - 2, -1, -1):
        series = fma(series, x, coefficients[power])
    return series


@inlined
def log2(x: Floats) -> Floats:
    """For x >= 0; 0 gives -127."""
    exponent, f = _split(x)
    return fma(polynomial(_LOG2, f), f, exponent)


@inlined
def log2_1p(x: Floats) -> Floats:
    """log2(1 + x) for x >= 0, accurate however small x is."""
    exponent, f = _split(x + 1.0)
    f = where(exponent == 0.0, x, f)
    return fma(polynomial(_LOG2, f), f, exponent)

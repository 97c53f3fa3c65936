"""The human middle ear: three second-order sections, in double precision."""

import math

import numpy as np
from numpy.typing import NDArray

from hearsim.base.jit import inlined, kernel
from hearsim.base.simd.vectors import Record
from hearsim.base.units import FloatArray
from hearsim.periphery.grid import RATE_HZ

NEGLIGIBLE = 1e-20
"""Smaller signals become 0 before they can decay into denormals, which are slow."""

# Numerator and denominator of each section, as coefficients of s**2, s and 1.
_ANALOGUE = (
    ((1, 5.6665e3, 0), (1, 5.9761e3, 2.5255e7)),
    ((1, 5.8934e3, 1.7926e8), (1, 6.4255e3, 1.3975e8)),
    ((0, 3.1137e3, 6.9768e8), (1, 2.4891e4, 1.27e9)),
)
_PEAK_GAIN = 2.0


def _digital() -> FloatArray:
    """The bilinear transform, exact at 1 kHz."""
    k = 2 * math.pi * 1000 / math.tan(math.pi * 1000 / RATE_HZ)
    s2, s1, s0 = np.moveaxis(np.array(_ANALOGUE) * [k * k, k, 1], -1, 0)
    sections = np.stack([s2 + s1 + s0, 2 * (s0 - s2), s2 - s1 + s0], axis=-1)
    return np.ascontiguousarray(sections / sections[:, 1:, :1])


_SECTIONS = _digital()
_FLUSH_EVERY = 1000  # samples, in which no section decays from NEGLIGIBLE**2 to a denormal
_Pair = tuple[float, float]
MIDDLE_EAR = np.dtype([("memory", np.float64, (4, 2))])
"""A pair for each section, and the last two outputs."""
STAPES = np.dtype([("now", np.float32), ("difference", np.float32), ("sum", np.float32)])
"""x[n], with the x[n] - x[n-2] and x[n] + 2 x[n-1] + x[n-2] that every chirp filter starts from."""


@kernel
def transmit(ears: NDArray[np.void], pascals: FloatArray, stapes: NDArray[np.void]) -> None:
    """Continue the one MIDDLE_EAR in `ears` through `pascals`."""
    ear = ears[0]
    # Tuples stay in registers, which makes the feedback twice as quick.
    first, second, third, previous = _pair(ear, 0), _pair(ear, 1), _pair(ear, 2), _pair(ear, 3)
    for n in range(len(pascals)):
        x, first = _section(0, first, pascals[n] / _PEAK_GAIN)
        x, second = _section(1, second, x)
        x, third = _section(2, third, x)
        x = _flushed(x)
        stapes[n]["now"] = x
        stapes[n]["difference"] = x - previous[1]
        stapes[n]["sum"] = x + 2 * previous[0] + previous[1]
        previous = x, previous[0]
        if n % _FLUSH_EVERY == 0:
            first, second, third = _settled(first), _settled(second), _settled(third)
    for row, pair in enumerate((first, second, third, previous)):
        ear["memory"][row, 0], ear["memory"][row, 1] = pair


@inlined
def _pair(ear: Record, row: int) -> _Pair:
    return ear["memory"][row, 0], ear["memory"][row, 1]


@inlined
def _section(index: int, memory: _Pair, x: float) -> tuple[float, _Pair]:
    b, a = _SECTIONS[index, 0], _SECTIONS[index, 1]
    y = b[0] * x + memory[0]
    return y, (b[1] * x + memory[1] - a[1] * y, b[2] * x - a[2] * y)


@inlined
def _flushed(x: float) -> float:
    return x if abs(x) > NEGLIGIBLE else 0.0


@inlined
def _settled(memory: _Pair) -> _Pair:
    return memory if max(abs(memory[0]), abs(memory[1])) > NEGLIGIBLE**2 else (0.0, 0.0)

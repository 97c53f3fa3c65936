"""Fourth-order gammatone filters, with channels across lanes.

Each is four equal complex one-pole sections, which stay accurate in single precision where one
real filter of order 8 fails even in double. The real part is `scipy.signal.gammatone`'s IIR filter,
and the magnitude is its envelope. A kernel that needs no waveform calls `start` and `step` itself.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hearsim.base.errors import InputError
from hearsim.base.jit import inlined, kernel
from hearsim.base.simd.lanes import LANES
from hearsim.base.simd.vectors import Floats, broadcast, fma, load, store
from hearsim.base.units import FloatArray

ORDER = 4
_BLOCK = 256
_NO_DENORMALS = 1e-15
"""Added to the input, so that no state decays into the numbers on which processors crawl."""


class Filterbank:
    """Gammatones with a gain of 1 at their centres, `bandwidth_erbs` times as wide as the ear's."""

    def __init__(self, cfs_hz: ArrayLike, rate_hz: float, bandwidth_erbs: float = 1.0) -> None:
        self.cfs_hz, self.rate_hz = np.array(cfs_hz, dtype=float, ndmin=1), rate_hz
        if outside := [cf_hz for cf_hz in self.cfs_hz if not 0 < cf_hz <= rate_hz / 2]:
            raise InputError(
                f"a gammatone at {outside[0]:g} Hz is not between 0 and half the sample rate, "
                f"{rate_hz / 2:g} Hz"
            )
        if not bandwidth_erbs > 0:
            raise InputError(f"bandwidth_erbs must be positive, not {bandwidth_erbs}")
        decay_hz = 1.019 * bandwidth_erbs * erb_hz(self.cfs_hz)
        poles = np.exp(2 * np.pi * (1j * self.cfs_hz - decay_hz) / rate_hz)
        # The gain is that of the poles as they are rounded.
        self._poles = poles.astype(np.complex64).astype(complex)
        self._scale = 1 / self._unscaled_gains(self.cfs_hz)
        self.coefficients = in_lanes(self._poles.real, self._poles.imag, self._scale)
        """One element for each vector of channels, to be given to `start`."""

    def gains(self, frequency_hz: float) -> FloatArray:
        """Each channel's gain for a steady tone."""
        return self._scale * self._unscaled_gains(frequency_hz)

    def filter(self, samples: ArrayLike) -> FloatArray:
        """The filters' outputs from rest, channel x sample, in single precision."""
        samples = np.array(samples, dtype=np.float32)
        if samples.ndim != 1:
            raise InputError(f"expected one row of samples, not an array of shape {samples.shape}")
        outputs = np.empty((len(self.cfs_hz), len(samples)), np.float32)
        block = np.empty((_BLOCK, LANES), np.float32)
        for index, coefficients in enumerate(self.coefficients):
            _filter(samples, coefficients, block, outputs[index * LANES : (index + 1) * LANES])
        return outputs

    def _unscaled_gains(self, frequency_hz: FloatArray | float) -> FloatArray:
        delay = np.exp(-2j * np.pi * frequency_hz / self.rate_hz)
        both = (1 - self._poles * delay) ** -ORDER + (1 - self._poles.conj() * delay) ** -ORDER
        return np.asarray(np.abs(both) / 2)


def erb_hz(frequency_hz: FloatArray) -> FloatArray:
    """Glasberg and Moore's equivalent rectangular bandwidth of the ear's filters."""
    return 24.7 + frequency_hz / 9.26449


def in_lanes(*rows: FloatArray) -> NDArray[np.float32]:
    """Rows of one value a channel, as vector x row x lane. The last channel fills spare lanes."""
    padded = np.pad(np.array(rows), ((0, 0), (0, -len(rows[0]) % LANES)), mode="edge")
    return np.ascontiguousarray(padded.reshape(len(rows), -1, LANES).swapaxes(0, 1), np.float32)


@inlined
def start(coefficients: NDArray[np.float32]) -> tuple[Any, Any]:
    """Return the coefficients of one SIMD vector of channels, and their state at rest."""
    rest = broadcast(0.0), broadcast(0.0)
    filters = load(coefficients, 0), load(coefficients, 1), load(coefficients, 2)
    return filters, (rest, rest, rest, rest)


@inlined
def _section(filters: Any, state: Any, given: Any) -> tuple[Floats, Floats]:
    real, imaginary = state
    return (
        fma(filters[0], real, fma(-filters[1], imaginary, given[0])),
        fma(filters[0], imaginary, fma(filters[1], real, given[1])),
    )


@inlined
def step(filters: Any, state: Any, sample: float) -> tuple[Any, Floats, Floats]:
    """Filter one sample. Return the next state, the output, and the output in quadrature."""
    first = _section(filters, state[0], (broadcast(sample) + _NO_DENORMALS, broadcast(0.0)))
    second = _section(filters, state[1], first)
    third = _section(filters, state[2], second)
    fourth = _section(filters, state[3], third)
    return (first, second, third, fourth), fourth[0] * filters[2], fourth[1] * filters[2]


@kernel
def _filter(
    samples: FloatArray, coefficients: NDArray[np.float32], block: FloatArray, outputs: FloatArray
) -> None:
    filters, state = start(coefficients)
    for first in range(0, len(samples), _BLOCK):
        part = samples[first : first + _BLOCK]
        for index in range(len(part)):
            state, output, _ = step(filters, state, part[index])
            store(block, output, index)
        for lane in range(len(outputs)):
            row = outputs[lane, first : first + _BLOCK]
            for index in range(len(part)):
                row[index] = block[index, lane]

"""Fractional Gaussian noise with a Hurst index of 0.9, drawn at 10 Hz and interpolated.

Its autocovariance is a mixture of decaying exponentials, so a few first-order autoregressive
processes add up to it. They need no record of the past and no knowledge of the sound's length.
"""

import math

import numpy as np

from hearsim.base.jit import inlined
from hearsim.base.simd.vectors import Floats, Record, broadcast, fma, lanes, load, store
from hearsim.base.units import FloatArray
from hearsim.periphery.nerve.kernels.draws import STREAM, normal
from hearsim.periphery.nerve.kernels.drive import REACH, resampling_filter

KNOT_STEPS = 1000
"""Steps of the synapse from one draw, or knot, to the next."""
SEGMENT_STEPS = 25
"""Steps over which the noise, which has nothing above 6 Hz, is taken to be straight."""
_HURST = 0.9
_KNOTS = 2 * REACH


def _covariance(knots: FloatArray) -> FloatArray:
    power = 2 * _HURST
    return (
        np.abs(knots + 1) ** power - 2 * np.abs(knots) ** power + np.abs(knots - 1) ** power
    ) / 2


def correlation(steps: FloatArray) -> FloatArray:
    """Between two values of the noise that are up to a second or so apart."""
    knots = np.arange(-100.0, 101.0)
    return np.asarray(np.sinc(steps[:, None] / KNOT_STEPS - knots) @ _covariance(knots))


def _mixture(power: int) -> FloatArray:
    """The variance of each process, for a sum with this power of the noise's autocovariance."""
    lags = np.r_[0, np.rint(np.geomspace(1, 1e5, 100))][:, None]
    shapes = CORRELATIONS**lags / _covariance(lags) ** power
    return np.asarray(np.maximum(np.linalg.lstsq(shapes, np.ones(len(lags)))[0], 0))


def _interpolation() -> FloatArray:
    """The weight of each knot in a NOISE at the start of each segment of the middle interval."""
    taps = KNOT_STEPS * resampling_filter(KNOT_STEPS)
    steps = np.arange(0, KNOT_STEPS, SEGMENT_STEPS)[:, None]
    return np.array(taps[steps + KNOT_STEPS * np.arange(_KNOTS)[::-1]], np.float32)


CORRELATIONS = np.r_[0, np.exp(-np.exp(-1.5 * np.arange(9))), 1]
"""Of each process, from one knot to the next: from white to constant."""
VARIANCES, SQUARE_VARIANCES = _mixture(1), _mixture(2)
"""For the noise, and for a noise with the autocorrelation of its square."""
_WEIGHTS = _interpolation()
SETTLED_STEP = REACH * KNOT_STEPS
"""Up to here the noise rings, since the knots before the start are 0."""
NOISE = np.dtype(
    [("stream", STREAM), ("processes", lanes(len(VARIANCES))), ("knots", lanes(_KNOTS))]
)


def sds() -> FloatArray:
    """The noise's SD at the start of each segment, until one knot after it has settled."""
    knots = np.arange(_KNOTS, dtype=float)
    drawn = knots >= REACH - 1 - np.arange(REACH + 1)[:, None, None]
    weights = (_WEIGHTS * drawn).reshape(-1, _KNOTS)
    variances = np.sum(weights @ _covariance(knots[:, None] - knots) * weights, axis=1)
    return np.asarray(np.sqrt(variances))


@inlined
def noise_at(noise: Record, step: int, variances: FloatArray = VARIANCES) -> Floats:
    """The noise at `step`. Call it for 0 and then for each multiple of SEGMENT_STEPS in turn."""
    segment = step % KNOT_STEPS // SEGMENT_STEPS
    if segment == 0:
        # As in the published model, the knots before the start are 0.
        for knot in range(REACH + 1 if step == 0 else 1):
            _draw_knot(noise, step == 0 and knot == 0, variances)
    total = broadcast(0.0)
    for knot in range(_KNOTS):
        total = fma(load(noise.knots, knot), _WEIGHTS[segment, knot], total)
    return total


@inlined
def _draw_knot(noise: Record, first: bool, variances: FloatArray) -> None:
    total = broadcast(0.0)
    for i in range(len(VARIANCES)):
        kept = 0.0 if first else CORRELATIONS[i]
        fresh = normal(noise.stream) * math.sqrt(variances[i] * (1 - kept * kept))
        store(noise.processes, fma(load(noise.processes, i), kept, fresh), i)
        total = total + load(noise.processes, i)
    for knot in range(_KNOTS - 1):
        store(noise.knots, load(noise.knots, knot + 1), knot)
    store(noise.knots, total, _KNOTS - 1)

"""Ramps, filters and sums of sinusoids, from which stimuli are built."""

import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from hearsim.base.errors import ParameterError
from hearsim.base.units import FloatArray

RampShape = Literal["raised_cosine", "gaussian", "linear"]

AUDIBLE_HIGH_HZ = 20_000.0
_GAUSSIAN_RAMP_SDS = 3


def rise(time_ms: FloatArray, ramp_ms: float) -> FloatArray:
    """A raised-cosine step from 0 to 1, with its midpoint at time 0."""
    if ramp_ms == 0:
        return (time_ms >= 0).astype(np.float64)
    return np.asarray(0.5 + 0.5 * np.sin(np.pi * np.clip(time_ms / ramp_ms, -0.5, 0.5)))


def sample_centres_ms(count: int, rate_hz: float) -> FloatArray:
    """The time at the centre of each sample, so that a rising ramp mirrors a falling one."""
    return (np.arange(count) + 0.5) * (1000 / rate_hz)


def ramped(
    samples: FloatArray, ramp_ms: float, rate_hz: float, shape: RampShape = "raised_cosine"
) -> FloatArray:
    """Applies ramps to both ends, in place. A Gaussian ramp is three standard deviations long."""
    count = min(math.ceil(ramp_ms * rate_hz / 1000), len(samples))
    if count:
        ramp = np.minimum(sample_centres_ms(count, rate_hz) / ramp_ms, 1)
        if shape == "raised_cosine":
            ramp = rise(ramp - 0.5, 1)
        elif shape == "gaussian":
            ramp = np.exp(-0.5 * (_GAUSSIAN_RAMP_SDS * (1 - ramp)) ** 2)
        samples[:count] *= ramp
        samples[-count:] *= ramp[::-1]
    return samples


def fitted(samples: FloatArray, count: int) -> FloatArray:
    """Cut or pad to `count` samples, in case resampling rounded the length another way."""
    return samples[:count] if len(samples) >= count else np.pad(samples, (0, count - len(samples)))


def fast_length(count: int) -> int:
    """The shortest FFT of at least `count` samples that is quick."""
    from scipy.fft import next_fast_len

    # Whole durations at 44.1 kHz have factors of 7. They keep their length as they do at other
    # rates, so that a spectrum's edges are as sharp.
    return count if next_fast_len(count) == count else int(next_fast_len(count, real=True))


def band_passed(samples: FloatArray, rate_hz: float, low_hz: float, high_hz: float) -> FloatArray:
    """Remove the components outside a band, whose edges are included."""
    length = fast_length(len(samples))
    spectrum = np.fft.rfft(samples, length)
    spectrum[: math.ceil(low_hz * length / rate_hz)] = 0
    spectrum[math.floor(high_hz * length / rate_hz) + 1 :] = 0
    return np.fft.irfft(spectrum, length)[: len(samples)]


def sinusoids(
    frequencies_hz: ArrayLike, phasors: ArrayLike, count: int, rate_hz: float
) -> FloatArray:
    """The sum of |phasor| sin(2 pi f t + arg phasor).

    Time is split into a coarse and a fine part, and sin(a + b) = sin a cos b + cos a sin b turns
    the sum into one matrix product, which needs 4 sqrt(count) sines for each frequency.
    """
    width = math.isqrt(count) + 1
    steps = 2j * np.pi * np.atleast_1d(frequencies_hz) / rate_hz
    coarse = np.exp(np.outer(np.arange(0, count, width), steps)) * np.asarray(phasors)
    fine = np.exp(np.outer(steps, np.arange(width)))
    blocks = np.hstack([coarse.imag, coarse.real]) @ np.vstack([fine.real, fine.imag])
    return np.asarray(blocks.ravel()[:count])


def sine(frequency_hz: float, phase_deg: float, count: int, rate_hz: float) -> FloatArray:
    return sinusoids(frequency_hz, np.exp(1j * math.radians(phase_deg)), count, rate_hz)


def check_below_nyquist(key: str, frequency_hz: float, rate_hz: float) -> None:
    """Refuse a sinusoid at or above the Nyquist frequency, where its level is not defined."""
    if frequency_hz >= rate_hz / 2:
        raise ParameterError(
            key,
            f"gives {frequency_hz:g} Hz, which is not below the Nyquist frequency, "
            f"{rate_hz / 2:g} Hz",
        )


def check_band(low_hz: float, high_hz: float) -> None:
    if low_hz >= high_hz:
        raise ParameterError("low_hz", f"{low_hz:g} Hz is not below high_hz, {high_hz:g} Hz")

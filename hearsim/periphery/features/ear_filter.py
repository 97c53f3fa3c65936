"""The outer and middle ear of Glasberg and Moore's loudness model, as a filter."""

from functools import lru_cache
from typing import Literal

import numpy as np

from hearsim.base.units import FloatArray

EarPath = Literal["outer_and_middle", "middle", "none"]

# Hz, dB from a frontal free field to the eardrum, and dB on to the cochlea: ANSI S3.4-2007.
_TABLE = np.array([
    (20, 0, -39.6), (25, 0, -32), (31.5, 0, -25.85), (40, 0, -21.4), (50, 0, -18.5),
    (63, 0, -15.9), (80, 0, -14.1), (100, 0, -12.4), (125, 0.1, -11), (160, 0.3, -9.6),
    (200, 0.5, -8.3), (250, 0.9, -7.4), (315, 1.4, -6.2), (400, 1.6, -4.8), (500, 1.7, -3.8),
    (630, 2.5, -3.3), (750, 2.7, -2.9), (800, 2.6, -2.6), (1000, 2.6, -2.6), (1250, 3.2, -4.5),
    (1500, 5.2, -5.4), (1600, 6.6, -6.1), (2000, 12, -8.5), (2500, 16.8, -10.4),
    (3000, 15.3, -7.3), (3150, 15.2, -7), (4000, 14.2, -6.6), (5000, 10.7, -7), (6000, 7.1, -9.2),
    (6300, 6.4, -10.2), (8000, 1.8, -12.2), (9000, -0.9, -10.8), (10_000, -1.6, -10.1),
    (11_200, 1.9, -12.7), (12_500, 4.9, -15), (14_000, 2, -18.2), (15_000, -2, -23.8),
    (16_000, 2.5, -32.3), (18_000, 2.5, -45.5), (20_000, 2.5, -50),
])  # fmt: skip
_LENGTH_S = 0.128


def through_ear(samples: FloatArray, rate_hz: float, path: EarPath) -> FloatArray:
    if path == "none":
        return samples
    from scipy.signal import oaconvolve

    return np.asarray(oaconvolve(samples, _impulse_response(rate_hz, path))[: len(samples)])


@lru_cache(maxsize=16)
def _impulse_response(rate_hz: float, path: EarPath) -> FloatArray:
    """The filter's impulse response. It has minimum phase, so frames need no shift in time."""
    from scipy.signal import firwin2, minimum_phase

    table_hz, outer_db, middle_db = _TABLE.T
    taps = 2 * round(_LENGTH_S * rate_hz / 2) + 1
    grid_hz = np.linspace(0, rate_hz / 2, taps)
    gains_db = np.interp(grid_hz, table_hz, middle_db + outer_db * (path == "outer_and_middle"))
    linear_phase = firwin2(taps, grid_hz, 10 ** (gains_db / 20), fs=rate_hz)
    return np.asarray(minimum_phase(linear_phase, n_fft=16 * taps, half=False))

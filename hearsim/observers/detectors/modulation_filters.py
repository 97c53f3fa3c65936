"""How much of the ear's noise masks a fluctuation of its response, by the fluctuation's rate.

A matched filter admits as little noise at a high rate of modulation as at a low one. A listener
admits all that passes the modulation filter at that rate, and those filters widen with rate. Their
Q is 1 in Ewert and Dau (2000), and the narrowest is 5 Hz wide in Dau, Kollmeier and Kohlrausch
(1997).
"""

import numpy as np

from hearsim.base.units import FloatArray

_NARROWEST_HZ = 5.0


def efficiency(cfs_hz: FloatArray, bins: int, bin_ms: float, q: float) -> FloatArray:
    """Channel x cosine of `filtered`: the narrowest filter's width over that of the cosine's own.

    No channel is wide enough for an envelope above half its centre frequency. Such fluctuations
    are fine structure, and pass no modulation filter. Nor does any of the periphery `waveform`,
    whose one channel is centred on 0 Hz.
    """
    rates_hz = np.arange(bins) * 500 / (bins * bin_ms)
    of_envelope = _NARROWEST_HZ / np.maximum(rates_hz / q, _NARROWEST_HZ)
    return np.where(rates_hz < cfs_hz[:, None] / 2, of_envelope, 1.0)


def filtered(activity: FloatArray, gains: FloatArray) -> FloatArray:
    """Filter along time without delay, by a gain for each cosine of the discrete cosine
    transform."""
    from scipy.fft import dct, idct

    if np.all(gains == 1):
        return activity
    return np.asarray(idct(dct(activity) * gains.astype(activity.dtype)))

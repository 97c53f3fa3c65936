"""How much of the ear's noise masks a fluctuation of its response, by its rate and duration.

A matched filter for a change that lasts T seconds admits the noise in a band of 1/T Hz, whatever
the rate of modulation. A listener admits all that passes the modulation filter at that rate, and
those filters widen with rate. Their Q is 1 in Ewert and Dau (2000), and the narrowest is 5 Hz wide
in Dau, Kollmeier and Kohlrausch (1997). Sustained fast modulation is thus masked by noise that a
matched filter would reject. A brief change fills the modulation filters itself, and loses nothing.
"""

import numpy as np

from hearsim.base.units import FloatArray

_NARROWEST_HZ = 5.0


def efficiency(change: FloatArray, cfs_hz: FloatArray, bin_ms: float, q: float) -> FloatArray:
    """Channel x cosine of `filtered`: the share of the modulation filter that the change fills.

    No channel is wide enough for an envelope above half its centre frequency. Such fluctuations
    are fine structure, and pass no modulation filter. Nor does any of the periphery `waveform`,
    whose one channel is centred on 0 Hz.
    """
    bins = change.shape[-1]
    rates_hz = np.arange(bins) * 500 / (bins * bin_ms)
    change_hz = max(1000 / (equivalent_bins(change) * bin_ms), _NARROWEST_HZ)
    of_envelope = change_hz / np.maximum(rates_hz / q, change_hz)
    return np.where(rates_hz < cfs_hz[:, None] / 2, of_envelope, 1.0)


def equivalent_bins(change: FloatArray) -> float:
    """The duration in bins: (sum of p)^2 / (sum of p^2), where p is the squared Hilbert envelope.

    For a burst of a sinusoid this is its length. The sums over time are taken in each channel, so
    that delays between channels do not count, and the channels that change most weigh most.
    """
    from scipy.fft import ifft, rfft  # scipy.signal, which has `hilbert`, is slow to import.

    bins = change.shape[-1]
    spectrum = rfft(change)
    spectrum[..., 1 : (bins + 1) // 2] *= 2
    power = np.square(np.abs(ifft(spectrum, bins)))
    squares = np.square(power).sum()
    return float(np.square(power.sum(axis=-1)).sum() / squares) if squares else bins


def filtered(activity: FloatArray, gains: FloatArray) -> FloatArray:
    """Filter along time without delay, by a gain for each cosine of the discrete cosine
    transform."""
    from scipy.fft import dct, idct

    if np.all(gains == 1):
        return activity
    return np.asarray(idct(dct(activity) * gains.astype(activity.dtype)))

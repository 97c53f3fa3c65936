"""Minimum-phase filters, which have the least delay of all causal filters with their gains."""

import numpy as np

from hearsim.base.units import FloatArray


def impulse_response(log_gains: FloatArray, taps: int) -> FloatArray:
    """Return the filter's taps from its log gains, evenly spaced from 0 Hz to half the rate.

    The logarithms are natural. Folding the cepstrum gives the minimum phase. The second half of the
    taps fades out.
    """
    cepstrum = np.fft.irfft(log_gains)
    half = len(cepstrum) // 2
    cepstrum[1:half] *= 2
    cepstrum[half + 1 :] = 0
    response = np.fft.irfft(np.exp(np.fft.rfft(cepstrum)))[:taps].copy()
    response[-(taps // 2) :] *= np.hanning(2 * (taps // 2))[taps // 2 :]
    return response

"""The shapes of noise, each given as the power that lies below a frequency."""

import math
from functools import lru_cache
from typing import Literal

import numpy as np

from hearsim.base.units import FloatArray
from hearsim.stimuli.corpora.audio_files import Channel
from hearsim.stimuli.corpora.corpus import Corpus, Folder, survey

Spectrum = Literal["white", "pink", "speech"]

REFERENCE_HZ = 1000.0
_RESOLUTION_HZ = 15.625  # frames of 64 ms

# Byrne et al. (1994), JASA 96, 2108-2120, Table II, men and women combined: the levels in dB SPL
# of the third-octave bands from 63 Hz to 16 kHz, for speech at 70 dB SPL.
_SPEECH_BANDS_DB = (
    *(38.6, 43.5, 54.4, 57.7, 56.8, 60.2, 60.3, 59.0, 62.1, 62.1, 60.5, 56.8, 53.7),
    *(53.0, 52.0, 48.7, 48.1, 46.8, 45.6, 44.5, 44.3, 43.7, 43.4, 41.3, 40.7),
)
_SPEECH_EDGES_HZ = 10 ** (np.arange(17.5, 43) / 10)
_SPEECH_BELOW = np.cumsum([0, *10 ** (np.array(_SPEECH_BANDS_DB) / 10)])


def power_below(spectrum: Spectrum | Corpus, frequencies_hz: FloatArray) -> FloatArray:
    """Return the power below each frequency, up to a factor and a constant.

    Its differences give the exact powers of bands.
    """
    if isinstance(spectrum, Corpus):
        return np.interp(frequencies_hz, *_long_term(*spectrum.selection))
    if spectrum == "speech":
        return np.asarray(np.interp(frequencies_hz, _SPEECH_EDGES_HZ, _SPEECH_BELOW))
    return np.log(frequencies_hz) if spectrum == "pink" else frequencies_hz


def occupied_hz(edges_hz: FloatArray, below: FloatArray) -> tuple[float, float]:
    """The band that holds the middle 99 % of the power, given how much lies below each edge."""
    low_hz, high_hz = np.interp(
        below[0] + np.ptp(below) * np.array([0.005, 0.995]), below, edges_hz
    )
    return float(low_hz), float(high_hz)


def occupied_within(
    spectrum: Spectrum | Corpus, low_hz: float = 0.0, high_hz: float = math.inf
) -> tuple[float, float]:
    """The part of a band that has power. White and pink noise fill all of it."""
    if isinstance(spectrum, Corpus):
        edges_hz = _long_term(*spectrum.selection)[0]
    elif spectrum == "speech":
        edges_hz = _SPEECH_EDGES_HZ
    else:
        return low_hz, high_hz
    edges_hz = np.clip(edges_hz, low_hz, high_hz)
    return occupied_hz(edges_hz, power_below(spectrum, edges_hz))


def reference_density(spectrum: Spectrum | Corpus) -> float:
    """The power in a band of 1 Hz at the frequency where a spectrum level holds."""
    return float(np.ptp(power_below(spectrum, REFERENCE_HZ + np.array([-0.5, 0.5]))))


@lru_cache(maxsize=16)
def _long_term(
    folder: Folder, pattern: str | None, channel: Channel | None
) -> tuple[FloatArray, FloatArray]:
    """The long-term spectrum of all recordings end to end, each at the same RMS."""
    from scipy.signal import welch

    items = survey(folder, pattern, channel)
    rate_hz = max(item.rate_hz for item in items)
    frame = 2 * max(1, round(rate_hz / _RESOLUTION_HZ / 2))
    energy = np.zeros(frame // 2 + 1)
    for item in items:
        padded = np.pad(item.levelled(rate_hz), frame)  # so that the ends count in full
        density = welch(padded, nperseg=frame, noverlap=3 * frame // 4, detrend=False)[1]
        energy += density * (len(padded) - frame)
    edges_hz = np.clip((np.arange(len(energy) + 1) - 0.5) * rate_hz / frame, 0, rate_hz / 2)
    return edges_hz, np.cumsum([0, *energy])

"""Filters for spectro-temporal modulation, as in the cortical model of the NSL toolbox.

As there, the first rate and scale are low-pass and the last high-pass, so that the bank covers
every modulation. Both axes are padded with zeros to twice a power of two, which shapes the filters.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from hearsim.base.units import FloatArray

RATES_HZ = 2 ** np.arange(1, 5.5, 0.5)
SCALES_PER_OCTAVE = 2 ** np.arange(-2, 3.5, 0.5)


def cortex(
    pictures: FloatArray, frame_ms: float, channels_per_octave: float, scales: FloatArray
) -> Iterator[FloatArray]:
    """For each rate, direction and scale in turn, the magnitude of the filtered pictures.

    Pictures are ... x channel x frame, and magnitudes ... x frame x channel. The first direction is
    that of ripples that move down in frequency.
    """
    from scipy.fft import fft, ifft

    channels, frames = pictures.shape[-2:]
    across, along = (1 << (size - 1).bit_length() for size in (channels, frames))
    spectrum = fft(pictures.astype(np.float32), 2 * across, axis=-2)[..., :across, :]
    spectrum = fft(spectrum, 2 * along, axis=-1)
    scale_gains = _scale_gains(scales, across, channels_per_octave).astype(np.float32)
    for gains in _rate_gains(along, frame_ms):
        by_rate = ifft(spectrum * gains.astype(np.complex64), axis=-1)[..., :frames]
        by_rate = np.ascontiguousarray(by_rate.swapaxes(-1, -2))
        for scale in scale_gains:
            yield np.abs(ifft(by_rate * scale, 2 * across, axis=-1)[..., :channels])


def _open_ends(gains: FloatArray) -> FloatArray:
    opened = gains.copy()
    opened[0, : gains[0].argmax()] = 1
    opened[-1, gains[-1].argmax() + 1 :] = 1
    return opened


def _rate_gains(length: int, frame_ms: float) -> NDArray[np.complex128]:
    """Each rate's one-sided transfer function and then its mirror image, at 2 * length points."""
    cycles = np.outer(RATES_HZ, np.arange(length) * frame_ms / 1000)
    impulses = cycles**2 * np.exp(-3.5 * cycles) * np.sin(2 * np.pi * cycles)
    spectra = np.fft.rfft(impulses - impulses.mean(axis=1, keepdims=True), 2 * length)[:, :length]
    sizes = _open_ends(np.abs(spectra) / np.abs(spectra).max(axis=1, keepdims=True))
    spectra[:, 0] = 1  # With the mean removed, its phase would be rounding error.
    gains = np.zeros((len(RATES_HZ), 2, 2 * length), np.complex128)
    gains[:, 0, :length] = sizes * np.exp(1j * np.angle(spectra))
    gains[:, 1] = gains[:, 0, -np.arange(2 * length)].conj()
    gains[:, 1, length] = sizes[:, -1]
    return gains.reshape(-1, 2 * length)


def _scale_gains(scales: FloatArray, length: int, channels_per_octave: float) -> FloatArray:
    """At the first half of 2 * length points. Opening an end leaves its area as it was."""
    squared = (np.arange(length) * channels_per_octave / (2 * length) / scales[:, None]) ** 2
    gains = squared * np.exp(1 - squared)
    opened = _open_ends(gains)
    return np.asarray(opened * (gains.sum(axis=1) / opened.sum(axis=1))[:, None])

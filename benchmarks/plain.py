"""Ears as one would write them in NumPy and SciPy, for models that have no installable peer."""

import numpy as np
from scipy import fft, ndimage, signal

from hearsim.periphery.gammatone.filterbank import erb_hz
from hearsim.stimuli.sound import REFERENCE_PA


def _filtered(pascals, cf_hz, rate_hz):
    """A complex gammatone. `signal.gammatone` is unstable for low channels at high rates."""
    pole = np.exp(2 * np.pi * (1j * cf_hz - 1.019 * erb_hz(cf_hz)) / rate_hz)
    section = [(1 - abs(pole)) ** 2, 0, 0, 1, -2 * pole, pole**2]
    return 2 * signal.sosfilt([section] * 2, pascals / REFERENCE_PA)


def _smoothed(activity, rate_hz, low_pass_hz=1200):
    decay = np.exp(-2 * np.pi * low_pass_hz / rate_hz)
    return signal.lfilter([(1 - decay) ** 2], [1, -2 * decay, decay**2], activity)


def _binned(samples, width):
    return samples[: len(samples) // width * width].reshape(-1, width).sum(axis=1)


def _log_energy(squares, hop, hops):
    return np.log10(np.convolve(_binned(squares, hop), np.ones(hops))[: 1 - hops] + 1e-3)


def gammatone(pascals, cfs_hz, rate_hz):
    """The same stages, uncalibrated, in bins of 1 ms."""
    rows = []
    for cf_hz in cfs_hz:
        output = _filtered(pascals, cf_hz, rate_hz)
        envelope = np.abs(output) + 1e-15
        gain = np.clip((envelope / 30) ** -0.75, 0.002, 1)
        drive = np.maximum(gain - 1 / envelope, 0) * np.maximum(output.real, 0)
        rows.append(_binned(_smoothed(drive, rate_hz), rate_hz // 1000))
    return np.array(rows)


def mrcg(pascals, cfs_hz, rate_hz):
    """Without the differences in time."""
    squares = (
        signal.lfilter(*signal.gammatone(f, "iir", fs=rate_hz), pascals) ** 2 for f in cfs_hz
    )
    energies = [[_log_energy(each, rate_hz // 100, n) for n in (2, 20)] for each in squares]
    short, long = np.swapaxes(energies, 0, 1)
    return np.vstack([short, long, *(ndimage.uniform_filter(short, cells) for cells in (11, 23))])


def aim(pascals, cfs_hz, rate_hz):
    """Without the outer ear, and with cheaper strobes: the highest peak of every 10 ms, so that a
    channel needs no loop over time."""
    hop, lags, energies, images = rate_hz // 100, np.arange(int(0.035 * rate_hz) + 1), [], []
    for cf_hz in cfs_hz:
        motion = _filtered(pascals, cf_hz, rate_hz)
        energies.append(_log_energy(np.abs(motion) ** 2, hop, 2))
        activity = _smoothed(20 * np.log10(np.maximum(motion.real, 1)), rate_hz)
        starts = hop * np.arange(len(activity) // hop)
        strobes = starts + activity[: hop * len(starts)].reshape(-1, hop).argmax(axis=1)
        read = lags[np.minimum(np.geomspace(0.5, 10, 80) * rate_hz / cf_hz, lags[-1]).astype(int)]
        added = np.pad(activity, (0, len(lags)))[strobes[:, None] + read]
        images.append(signal.lfilter([1], [1, -(0.5 ** (10 / 30))], added, axis=0))
    images = np.stack(images, axis=2)
    strongest = np.sort(np.argsort(-np.square(images).sum(axis=2))[:, :12])
    columns = np.take_along_axis(images, strongest[..., None], axis=1)
    return energies, fft.dct(columns, norm="ortho")[..., 1:22]

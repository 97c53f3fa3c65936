"""The energy of gammatone filters in frames, without keeping their waveforms."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hearsim.base.jit import kernel
from hearsim.base.simd.lanes import LANES
from hearsim.base.simd.vectors import broadcast, fma, load, store
from hearsim.base.units import FloatArray, IntArray
from hearsim.periphery.gammatone.filterbank import Filterbank, start, step
from hearsim.stimuli.sound import samples_in

FLOOR = 1e-3
"""The energy of silence: about -50 dB SPL in a frame of 20 ms, for samples in units of 20 µPa."""


def cochleagrams(
    samples: FloatArray,
    bank: Filterbank,
    ends: IntArray,
    frames_ms: Sequence[float],
    envelope: bool = False,
) -> NDArray[np.float32]:
    """log10 of summed squares, frame length x frame x channel. The first frames are cut short.

    With `envelope`, a square is half the squared envelope, which has no ripple at twice the CF.
    """
    lengths = np.array([[samples_in(frame_ms, bank.rate_hz)] for frame_ms in frames_ms])
    starts = np.maximum(ends - lengths, 0)
    # Frames are sums of the stretches between edges. Differences of a running sum would lose
    # what is quiet after what is loud.
    edges = np.unique(np.concatenate([[0], ends, starts.ravel()]))
    firsts = np.searchsorted(edges, starts).ravel()
    lasts = np.tile(np.searchsorted(edges, ends), len(lengths))
    single = samples.astype(np.float32)
    stretches = np.empty((len(edges), LANES), np.float32)
    sums = np.empty((len(bank.coefficients), len(firsts), LANES), np.float32)
    for coefficients, part in zip(bank.coefficients, sums, strict=True):
        _sum_squares(single, coefficients, 0.5 * envelope, edges, stretches)
        _join(stretches, firsts, lasts, part)
    energies = sums.swapaxes(0, 1).reshape(len(lengths), len(ends), -1)[..., : len(bank.cfs_hz)]
    return np.log10(np.maximum(energies, np.float32(FLOOR)))


@kernel
def _sum_squares(
    samples: NDArray[np.float32],
    coefficients: NDArray[np.float32],
    quadrature_share: float,
    edges: IntArray,
    stretches: NDArray[np.float32],
) -> None:
    filters, state = start(coefficients)
    for stretch in range(len(edges) - 1):
        real = imaginary = broadcast(0.0)
        for index in range(edges[stretch], edges[stretch + 1]):
            state, output, quadrature = step(filters, state, samples[index])
            # In silence the outputs are tiny, and their squares alone would be denormal.
            real = fma(output, output, real + 1e-20)
            imaginary = fma(quadrature, quadrature, imaginary + 1e-20)
        store(stretches, real * (1 - quadrature_share) + imaginary * quadrature_share, stretch)


@kernel
def _join(
    stretches: NDArray[np.float32], firsts: IntArray, lasts: IntArray, sums: NDArray[np.float32]
) -> None:
    for frame in range(len(firsts)):
        total = broadcast(0.0)
        for stretch in range(firsts[frame], lasts[frame]):
            total = total + load(stretches, stretch)
        store(sums, total, frame)

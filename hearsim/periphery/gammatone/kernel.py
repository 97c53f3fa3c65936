"""The gammatone periphery from sound to bins in one pass, with channels across lanes."""

import numpy as np
from numpy.typing import NDArray

from hearsim.base.jit import kernel
from hearsim.base.simd.elementary import exp2, log2
from hearsim.base.simd.lanes import LANES
from hearsim.base.simd.vectors import broadcast, fma, load, maximum, minimum, sqrt, store
from hearsim.periphery.gammatone.filterbank import start, step

_BLOCK = 128
_GAIN_SAMPLES = 4
"""The gain follows the envelope, which is slow, so it is held for this many samples."""
_LEAK = 1e-12
"""Taken from the low-pass filters at each sample, so that they come to rest at exactly 0."""


@kernel
def count(
    pascals: NDArray[np.float32],
    coefficients: NDArray[np.float32],
    growth: NDArray[np.float32],
    compression: float,
    decay: float,
    bin_samples: int,
    block: NDArray[np.float32],
    sums: NDArray[np.float32],
) -> None:
    """Add the output of one vector of channels to `sums`, bin x lane.

    The rows of `growth` are log2 of the active, compressed and passive gain at an envelope of
    1 Pa, on a scale where the threshold is 1. `decay` is the pole of both low-pass filters.
    """
    filters, state = start(coefficients)
    active, compressed, passive = load(growth, 0), load(growth, 1), load(growth, 2)
    slope, pole, rest = broadcast((compression - 1) / 2), broadcast(decay), broadcast(1 - decay)
    first = second = broadcast(0.0)
    bin_index, room = 0, bin_samples
    # Three short loops over a block keep the processor fuller than one long one.
    for begin in range(0, len(pascals), _BLOCK):
        part = pascals[begin : begin + _BLOCK]
        for index in range(len(part)):
            state, output, quadrature = step(filters, state, part[index])
            store(block, output, 2 * index)
            if index % _GAIN_SAMPLES == 0:
                store(block, quadrature, 2 * index + 1)
        for index in range(0, len(part), _GAIN_SAMPLES):
            output, quadrature = load(block, 2 * index), load(block, 2 * index + 1)
            power = fma(output, output, fma(quadrature, quadrature, 1e-30))
            gain = exp2(maximum(passive, minimum(active, fma(log2(power), slope, compressed))))
            # This takes the threshold, 1, off the envelope.
            store(block, maximum(gain - 1.0 / sqrt(power), 0.0) * rest, 2 * index + 1)
        total = broadcast(0.0)
        for index in range(len(part)):
            gain = load(block, 2 * (index & -_GAIN_SAMPLES) + 1)
            drive = fma(maximum(load(block, 2 * index), 0.0), gain, -_LEAK)
            first = maximum(fma(first, pole, drive), 0.0)
            second = maximum(fma(second, pole, fma(first, rest, -_LEAK)), 0.0)
            total, room = total + second, room - 1
            if room == 0 or index == len(part) - 1:
                store(sums, load(sums, bin_index) + total, bin_index)
                total = broadcast(0.0)
            if room == 0:
                bin_index, room = bin_index + 1, bin_samples


def scratch() -> NDArray[np.float32]:
    """The `block` that `count` works in."""
    return np.empty((2 * _BLOCK, LANES), np.float32)

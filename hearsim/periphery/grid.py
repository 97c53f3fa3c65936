"""The sample rate of the ear models, and the number of samples in a time bin."""

import math

from hearsim.base.errors import ParameterError

RATE_HZ = 100_000
"""The sample rate of the cochlea and of spike times."""
STEP = 10
"""Samples in one step of the synapse, which runs at 10 kHz."""
BLOCK = 10_000
"""Samples that pass through all stages at a time. Part of the model: it decides rounding."""
BLOCK_STEPS = BLOCK // STEP


def samples_per_bin(bin_ms: float) -> int:
    samples = bin_ms * RATE_HZ / 1000
    if not (0.5 < samples < 2**62 and math.isclose(samples, round(samples), rel_tol=1e-9)):
        raise ParameterError("bin_ms", f"{bin_ms:g} ms is not a whole number of 0.01 ms samples")
    return round(samples)

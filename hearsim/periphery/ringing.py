"""How long cochlear filters go on responding after a sound has ended."""

import math

_NEURAL_MS = 5.0
"""For the delays of the middle ear, hair cell and synapse, and of a built-in hearing aid."""


def nerve_tail_ms(lowest_cf_hz: float) -> float:
    """The time that holds over 90 % of the nerve's squared response to a 4-ms tone at CF.

    That share has arrived 36 ms after the tone at 125 Hz, 15 ms at 500 Hz and 1.4 ms at 8 kHz.
    """
    return float(math.ceil(_NEURAL_MS + 35 * min(1, 125 / lowest_cf_hz) ** 0.7))


def gammatone_tail_ms(lowest_cf_hz: float, bandwidth_erbs: float = 1.0) -> float:
    """The time that holds 99 % of the energy of a fourth-order gammatone's impulse response."""
    decay_hz = 1.019 * bandwidth_erbs * 24.7 * (1 + 0.00437 * lowest_cf_hz)
    # The energy has a gamma distribution of shape 7, whose 99th percentile is 14.57.
    return float(math.ceil(_NEURAL_MS + 1000 * 14.57 / (4 * math.pi * decay_hz)))

"""Finding the input level at which a hearing aid gives a certain output level."""

import math
from collections.abc import Callable

import numpy as np

from hearsim.base.search import lowest_passing
from hearsim.stimuli.shaping import ramped, sine
from hearsim.stimuli.sound import Sound, rms_pa, samples_in
from hearsim.stimuli.stimulus import DEFAULT_RATE_HZ

_TONE_MS, _RAMP_MS = 200, 10
_LOWEST_DB_SPL, _HIGHEST_DB_SPL, _STRIDE_DB, _BISECTIONS = -120, 130, 10, 10
SEARCH_MS = 25 * _TONE_MS
"""About how much sound one search plays."""


def input_threshold_db_spl(
    process: Callable[[Sound], Sound], frequency_hz: float, output_db_spl: float
) -> float | None:
    """The lowest level at which a tone comes out this strong at its own frequency, if any."""
    count = samples_in(_TONE_MS, DEFAULT_RATE_HZ)
    sin, cos = (math.sqrt(2) * sine(frequency_hz, deg, count, DEFAULT_RATE_HZ) for deg in (0, 90))
    window = np.hanning(count)
    analyser, tone = (
        (sin + 1j * cos) * window / window.sum(),
        ramped(sin, _RAMP_MS, DEFAULT_RATE_HZ),
    )

    def reaches(level_db_spl: float) -> bool:
        output = process(Sound(tone * rms_pa(level_db_spl), DEFAULT_RATE_HZ)).pascals
        return bool(abs(analyser @ output) >= rms_pa(output_db_spl))

    return lowest_passing(reaches, _LOWEST_DB_SPL, _HIGHEST_DB_SPL, _STRIDE_DB, _BISECTIONS)

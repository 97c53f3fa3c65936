"""A plugin ear has its coverage checked if it states its frequency resolution."""

import numpy as np
import pytest

from hearsim import InputError
from hearsim.periphery import Waveform
from hearsim.periphery.coverage import check_coverage
from hearsim.periphery.resolution import FrequencyResolution
from hearsim.stimuli.cue import Band


class TwoFilters(Waveform):
    def frequency_resolution(self, rate_hz):
        cfs_hz = np.array([1000.0, 2000.0])
        return FrequencyResolution(cfs_hz, lambda hz: 0.2 * hz, remedy="add a filter")


def test_a_tone_must_lie_within_the_stated_filters():
    # The lower filter is 200 Hz wide, so it reaches 88 Hz to either side.
    check_coverage(TwoFilters(), [Band(1085, 0)], "the tone", 100_000)
    with pytest.raises(InputError, match=r"at 1000 and 2000 Hz, are too far apart.*add a filter"):
        check_coverage(TwoFilters(), [Band(1091, 0)], "the tone", 100_000)


def test_an_ear_that_states_nothing_is_not_checked():
    check_coverage(Waveform(), [Band(1091, 0)], "the tone", 100_000)

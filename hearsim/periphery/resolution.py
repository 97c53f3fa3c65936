"""What an ear states about its channels, so that sounds can be checked against them."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hearsim.base.units import FloatArray

LOWEST_HZ, HIGHEST_HZ = 125.0, 20_000.0
"""The range of characteristic frequencies that the nerve models and `gammatone` allow."""
REACH_BANDWIDTHS = 0.44
"""A tone this far from a channel's centre needs 3 dB more, in gammatones and in the nerve."""
RANGE_MARGIN = 1.12
"""A range of channels that an error message suggests goes this factor beyond the sound."""


def glasberg_moore_erb_hz(cfs_hz: FloatArray) -> FloatArray:
    """The equivalent rectangular bandwidth of human filters by Glasberg and Moore (1990)."""
    return 24.7 * (1 + 0.00437 * cfs_hz)


def shera_erb_hz(cfs_hz: FloatArray) -> FloatArray:
    """The narrower bandwidth of human filters by Shera, Guinan and Oxenham (2002)."""
    return np.asarray(cfs_hz / (12.7 * (cfs_hz / 1000) ** 0.3))


def quiet_threshold_db_spl(frequency_hz: FloatArray) -> FloatArray:
    """The usual formula for a young listener's free-field threshold in quiet."""
    khz = frequency_hz / 1000
    return np.asarray(3.64 * khz**-0.8 - 6.5 * np.exp(-0.6 * (khz - 3.3) ** 2) + 1e-3 * khz**4)


@dataclass(frozen=True)
class SpreadOfExcitation:
    """By how much the nearest channel's filter may weaken an audible cue at no cost to the result.

    A pedestal is a single sound that is present in every interval, and whose change is the cue.
    """

    pedestal_loss_db: float
    """The most by which a pedestal may be weakened."""
    pedestal_db_sl: float
    """The level above threshold that the weakened pedestal must keep."""
    masked_loss_db: float
    """The most by which a cue in a clearly audible noise may be weakened."""
    certain_db_sl: float
    """The level above threshold at which a sound cannot be mistaken for silence."""


@dataclass(frozen=True, eq=False)
class FrequencyResolution:
    """The positions and widths of an ear's channels, from `Periphery.frequency_resolution`.

    A protocol is refused if its sound falls between or beyond these channels. The error message
    suggests values for `low_hz`, `high_hz` and `count_key`. An ear whose channels are not set by
    such parameters, or are not log-spaced, can give a `remedy` or override the methods below.
    """

    cfs_hz: FloatArray
    """The centre frequency of each channel, in rising order."""
    bandwidth_hz: Callable[[FloatArray], FloatArray] = glasberg_moore_erb_hz
    """A function from centre frequencies to the equivalent rectangular bandwidths of filters."""
    listed_by_hand: bool = False
    """Whether the user listed the channels. They may then miss the sound on purpose."""
    limits_hz: tuple[float, float] = (LOWEST_HZ, HIGHEST_HZ)
    """The lowest and the highest frequency at which the model can have a channel."""
    count_key: str = "channels"
    """The name of the ear's parameter that sets how many `cfs_hz` there are."""
    passband_hz: tuple[float, float] = (-math.inf, math.inf)
    """Sounds outside this band are not checked, because the real listener would miss them too."""
    is_thinned: bool = True
    """Whether an observer that reads every nth channel gets only every nth of `cfs_hz`."""
    remedy: str = ""
    """Advice that replaces the suggested values, such as "give the periphery more filters"."""
    spread: SpreadOfExcitation | None = None
    """What lets an audible sound lie further from a channel. None treats every sound as faint."""

    def reach_hz(self, cfs_hz: FloatArray) -> FloatArray:
        """How far a tone may lie from channels at these frequencies and still be heard."""
        return REACH_BANDWIDTHS * self.bandwidth_hz(cfs_hz)

    def channels_needed(self, low_hz: float, high_hz: float) -> int:
        """How many channels put every tone of this range within the reach of one."""
        reach = float(self.reach_hz(np.array([high_hz]))[0]) / high_hz
        return math.ceil(math.log(high_hz / low_hz) / (2 * math.log1p(reach))) + 1

    def remedy_beyond_limits(self, frequency_hz: float) -> str:
        """The advice for a sound at this frequency, which lies outside `limits_hz`."""
        return "move the sound or, to listen at other frequencies on purpose, list them in `cfs_hz`"

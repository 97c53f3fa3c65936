"""The constants of the medial olivocochlear reflex of Smalt, Heinz and Strickland (2014)."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hearsim.periphery.nerve.places import APEX_HZ, amplifier_db

WINDOW_MS = 20
"""Over which the outer hair cell's output is averaged. The reflex waits until it is full."""
THRESHOLD_DB = -130.5076
SLOPE_PER_DB = 0.016384 * 0.4654
"""Of the drive, over 20 log10 of the mean square. The second factor is the same ear's share."""
RATES_PER_MS = tuple((-np.roots([100, 2, 0.0065])).tolist())
"""The two poles of the time course: 1 / 62.8 ms and 1 / 244.9 ms."""
HEALTH_SERIES = (3.16628781, -8.5119792, 9.10475877, -4.06027288, 1.16017783, 0.14102768, 0.0)
"""The outer hair cells' health as a polynomial in the fraction of their gain in dB that is left."""


class Reflex(NamedTuple):
    """What the kernel needs to know of a channel. Gains are fractions of the healthy gain in dB."""

    innervation: float
    most_drive: float
    resting_gain: float


@lru_cache(maxsize=4096)
def reflex(cf_hz: float, ohc_health: float, moc_gain_db: float) -> Reflex:
    if not moc_gain_db:
        return Reflex(0.0, 0.0, 0.0)
    # The innervation was fitted to cats, so take the cat's frequency at the same relative place.
    cat_khz = 0.456 * (cf_hz / APEX_HZ + 0.08)
    innervation = (cat_khz / 5.415) ** 0.7933 * math.exp(-(cat_khz - 5.415) / 6.8264)
    gains = np.linspace(0, 1, 1001)
    resting_gain = float(np.interp(ohc_health, np.polyval(HEALTH_SERIES, gains), gains))
    return Reflex(innervation, min(1.0, moc_gain_db / amplifier_db(cf_hz)), resting_gain)

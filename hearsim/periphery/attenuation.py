"""The part of an audiogram that hair-cell damage cannot give, as a filter before the cochlea.

Damage falls short in two ways. It can raise a place's threshold only so far. And where the
audiogram is steep, a tone would be heard at a better place before it is heard at its own. A
filter has neither limit, since it weakens the tone for every place. A negative loss is a gain.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from hearsim.base.units import FloatArray
from hearsim.periphery.audiograms.audiogram import Audiogram
from hearsim.periphery.grid import RATE_HZ
from hearsim.stimuli.minimum_phase import impulse_response

_TAPS, _DESIGN_SAMPLES = RATE_HZ // 5, 2**17  # long enough for steep slopes at 125 Hz
_NEGLIGIBLE_DB, _MOST_ROUNDS = 0.05, 100


@dataclass(frozen=True, eq=False)
class DividedLoss:
    """An audiogram, divided between damage to hair cells and attenuation."""

    audiogram: Audiogram
    places_hz: FloatArray
    most_damage_db: FloatArray
    """The greatest loss that damage may give at each of those places."""

    @classmethod
    def of(
        cls,
        audiogram: Audiogram,
        places_hz: FloatArray,
        allowed_db: Callable[[FloatArray], FloatArray],
    ) -> "DividedLoss":
        """Divide an audiogram between damage and attenuation.

        `allowed_db` takes the damage at all places and returns the most that each may have. Less
        damage at one place allows less at its neighbours, so this repeats until nothing changes.
        """
        most_db = np.full(len(places_hz), np.inf)
        damage_db = np.maximum(audiogram.at(places_hz), 0)
        for _ in range(_MOST_ROUNDS):
            most_db = np.clip(allowed_db(damage_db), 0, most_db)
            if np.all(damage_db <= most_db + _NEGLIGIBLE_DB):
                break
            damage_db = np.minimum(damage_db, most_db)
        return cls(audiogram, places_hz, most_db)

    def damage_db(self, frequencies_hz: ArrayLike) -> FloatArray:
        """The loss that the hair cells give."""
        most_db = np.interp(np.log(frequencies_hz), np.log(self.places_hz), self.most_damage_db)
        return np.asarray(np.clip(self.audiogram.at(frequencies_hz), 0, most_db))

    def attenuation_db(self, frequencies_hz: ArrayLike) -> FloatArray:
        """The part of the loss that the filter gives."""
        return np.asarray(self.audiogram.at(frequencies_hz) - self.damage_db(frequencies_hz))

    def attenuated(self, pascals: FloatArray) -> FloatArray:
        """Filter a sound that is sampled at RATE_HZ. Without attenuation it is returned as it
        is."""
        if self._taps is None:
            return pascals
        from scipy.signal import oaconvolve

        # From the first sound on, so that silence before it stays exactly silent.
        onset = int(np.argmax(pascals != 0))
        count, filtered = len(pascals) - onset, np.zeros(len(pascals))
        filtered[onset:] = oaconvolve(pascals[onset:], self._taps[:count])[:count]
        return filtered

    @cached_property
    def _taps(self) -> FloatArray | None:
        corners_hz = np.r_[self.places_hz, list(self.audiogram)]
        if np.abs(self.attenuation_db(corners_hz)).max() <= _NEGLIGIBLE_DB:
            return None
        frequencies_hz = np.maximum(np.fft.rfftfreq(_DESIGN_SAMPLES, 1 / RATE_HZ), 1)
        return impulse_response(self.attenuation_db(frequencies_hz) * (-np.log(10) / 20), _TAPS)

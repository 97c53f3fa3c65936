"""The tail of a response: the part that comes after the sound has ended.

An ear responds for as long as the sound that it is given, so silence is appended to the sound.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache, cached

from hearsim.base.errors import InputError
from hearsim.base.seeds import Seed
from hearsim.periphery.listener import Listener
from hearsim.periphery.neurogram import Neurogram
from hearsim.stimuli.aids.aid import Aid, Amplifier
from hearsim.stimuli.sound import Sound, rms_pa, samples_in
from hearsim.stimuli.stimulus import Stimulus

_BURST_MS, _BURST_DB_SPL, _LONGEST_AID_TAIL_MS = 50.0, 65.0, 450.0


class Timing(NamedTuple):
    """Where the sound of an interval ends, and for how long the ear is simulated."""

    sound_ms: float
    """The end of the last sound, from the start of the interval."""
    unpadded_ms: float
    """The length of the interval without its final padding."""
    total_ms: float
    """The length of the interval, including its padding."""
    tail_ms: float = 0.0
    """How long the response lasts after the sound."""

    @classmethod
    def of(cls, stimuli: Sequence[Stimulus], tail_ms: float = 0.0) -> "Timing":
        """Return one timing for all stimuli that are compared, since a difference would be a
        cue."""
        # Rounded, so that the same sound has the same timing whatever its padding.
        sound_ms = round(max(each.end_ms for each in stimuli), 6)
        unpadded_ms = max(each.total_ms - each.pad_ms[1] for each in stimuli)
        return cls(sound_ms, unpadded_ms, max(each.total_ms for each in stimuli), tail_ms)

    @classmethod
    def of_sound(cls, duration_ms: float, tail_ms: float = 0.0) -> "Timing":
        """The timing of a sound that is not known to end in silence."""
        return cls(duration_ms, duration_ms, duration_ms, tail_ms)

    @property
    def duration_ms(self) -> float:
        """The interval with the appended silence. Its own final padding counts towards the tail."""
        return max(self.total_ms, self.unpadded_ms + self.tail_ms)

    def extended(self, sound: Sound) -> Sound:
        """The sound with the appended silence."""
        missing = samples_in(self.duration_ms, sound.rate_hz) - len(sound.pascals)
        if missing <= 0:
            return sound
        return Sound(np.concatenate([sound.pascals, np.zeros(missing)]), sound.rate_hz)

    def marked(self, response: Neurogram) -> Neurogram:
        """Return the response to an `extended` sound with its `sound_ms` and `tail_ms` set."""
        return replace(response, sound_ms=self.sound_ms, tail_ms=self.tail_ms)


def with_tail(stimuli: Sequence[Stimulus], tail_ms: float) -> list[Stimulus]:
    """Stimuli that are compared, each padded to the end of the response's tail."""
    duration_ms = Timing.of(stimuli, tail_ms).duration_ms
    return [each.padded_to(duration_ms) for each in stimuli]


@cached(LRUCache[object, float](1024), key=lambda listener, rate_hz: (listener.aid_key, rate_hz))
def aid_tail_ms(listener: Listener, rate_hz: float) -> float:
    """How long after a burst of noise the listener's aids have given 99 % of their output.

    Every ear's own tail allows for the built-in aids, which have next to no delay.
    """
    aids = (listener.aid,) if isinstance(listener.aid, Aid) else listener.aid or ()
    if all(isinstance(aid, Amplifier) for aid in aids):
        return 0.0
    count = samples_in(_BURST_MS, rate_hz)
    burst = np.zeros(count + samples_in(_LONGEST_AID_TAIL_MS, rate_hz))
    burst[:count] = Seed("aid tail").generator().normal(0, rms_pa(_BURST_DB_SPL), count)
    try:
        output, own_noise = (listener.aided(Sound(x, rate_hz)).pascals for x in (burst, 0 * burst))
    except InputError:  # The trials will report a failing aid, and they can name their cell.
        return 0.0
    energy = np.cumsum(np.square(output - own_noise))
    late_samples = int(np.searchsorted(energy, 0.99 * energy[-1])) - count
    return float(max(0, math.ceil(1000 * late_samples / rate_hz)))

"""A nerve's threshold for a tone, by the permutation test of Lindahl et al.

They compare the rates of 100 fibres for a tone and for silence, with 10,000 permutations at the 1 %
level. One such test passes or fails by luck over several dB, so the threshold here is the level at
which half of many pass. That, the tone's length and the type of fibre are our choices.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from hearsim.base.search import lowest_passing
from hearsim.base.seeds import Seed
from hearsim.base.units import MAX_LEVEL_DB_SPL, FloatArray, IntArray
from hearsim.periphery.grid import RATE_HZ
from hearsim.periphery.listener import FIBRE_TYPES, Listener
from hearsim.periphery.resolution import HIGHEST_HZ, LOWEST_HZ
from hearsim.stimuli.sound import Sound, rms_pa

_GROUP, _PERMUTATIONS, _SIGNIFICANCE, _TESTS = 100, 10_000, 0.01, 25
FIBRES = _GROUP * _TESTS
TONE_MS, _RAMP_MS, _TAIL_MS = 50, 2.5, 5
_LOWEST_DB_SPL, _STRIDE_DB, _BISECTIONS = -20.0, 10.0, 5
_PLACES_HZ = np.geomspace(LOWEST_HZ, HIGHEST_HZ, 353)  # 48 to the octave


def probe_tone(frequency_hz: float, level_db_spl: float) -> Sound:
    """The test tone, followed by a little silence to allow for the response's latency."""
    time_ms = np.arange((TONE_MS + _TAIL_MS) * RATE_HZ // 1000) * (1000 / RATE_HZ)
    envelope = np.clip(np.minimum(time_ms, TONE_MS - time_ms) / _RAMP_MS, 0, 1)
    carrier = np.sqrt(2) * np.sin(2 * np.pi * frequency_hz * time_ms / 1000)
    return Sound(rms_pa(level_db_spl) * envelope * carrier, RATE_HZ)


def listening_places(frequency_hz: float, listener: Listener) -> list[tuple[float, str]]:
    """The nearest CF with fibres on each side, and the most sensitive type that is left there."""
    places = {}
    for side in (
        _PLACES_HZ[frequency_hz > _PLACES_HZ][::-1],
        _PLACES_HZ[frequency_hz < _PLACES_HZ],
    ):
        cfs_hz = np.r_[frequency_hz, side]
        alive = listener.fibre_loss_at(cfs_hz) < 1
        for nearest in np.flatnonzero(alive.any(axis=0))[:1]:
            places[float(cfs_hz[nearest])] = FIBRE_TYPES[np.flatnonzero(alive[:, nearest])[-1]]
    return list(places.items())


def search(
    counts: Callable[[Sound, Seed], IntArray], frequency_hz: float, seed: Seed
) -> float | None:
    """Find the threshold in dB SPL. `counts` returns the spike count of each of the FIBRES."""
    silent = counts(probe_tone(frequency_hz, -np.inf), seed.child("silence")).reshape(_TESTS, -1)

    def is_heard(level_db_spl: float) -> bool:
        # All levels get the same noise, which keeps the outcome monotonic in level.
        driven = counts(probe_tone(frequency_hz, level_db_spl), seed.child("tone"))
        driven = driven.reshape(_TESTS, -1)
        rose = driven.sum(axis=1) > silent.sum(axis=1)
        return bool(np.mean(rose & (p_values(driven, silent) < _SIGNIFICANCE)) > 0.5)

    return lowest_passing(is_heard, _LOWEST_DB_SPL, MAX_LEVEL_DB_SPL, _STRIDE_DB, _BISECTIONS)


def p_values(first: IntArray, second: IntArray) -> FloatArray:
    """Two-sided p values for equal means in each pair of rows of 100 counts."""
    observed = np.abs(first.sum(axis=1) - second.sum(axis=1))
    shuffled = np.abs(_signs() @ np.hstack([first, second]).T.astype(np.float32))
    return np.asarray((1 + np.sum(shuffled >= observed, axis=0)) / (1 + _PERMUTATIONS))


@cache
def _signs() -> FloatArray:
    """For each permutation, the group that each count falls in, as 1 or -1."""
    signs = np.tile(np.repeat(np.array([1, -1], np.float32), _GROUP), (_PERMUTATIONS, 1))
    return Seed("permutations").generator().permuted(signs, axis=1)

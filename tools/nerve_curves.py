"""Physiological measurements on the nerve models, for the docs' pictures and for the tests."""

import numpy as np

from hearsim.base.units import FloatArray
from hearsim.periphery import Listener
from hearsim.periphery.grid import RATE_HZ
from hearsim.periphery.nerve.nerve import Nerve
from hearsim.periphery.nerve.tone_threshold import probe_tone
from hearsim.stimuli.sound import Sound, rms_pa

LEAD_MS = 700
"""Of a masker before the tone: long enough for the reflex to come near its full strength."""


def tone(frequency_hz: float, level_db_spl: float, duration_ms: float) -> FloatArray:
    """In pascals, with 2.5 ms ramps."""
    time_ms = np.arange(round(duration_ms * RATE_HZ / 1000)) * (1000 / RATE_HZ)
    envelope = np.minimum(np.minimum(time_ms, duration_ms - time_ms) / 2.5, 1)
    carrier = np.sqrt(2) * np.sin(2 * np.pi * frequency_hz * time_ms / 1000)
    return rms_pa(level_db_spl) * envelope * carrier


def final_rate_hz(ear: Nerve, pascals: FloatArray, listener: Listener, last_ms: int = 50) -> float:
    """A fibre's mean rate at the end of the sound."""
    counts = ear.neurogram(Sound(pascals, RATE_HZ), listener).counts[..., -last_ms:]
    return float(1000 * counts.sum() / last_ms / ear.fibre_counts().sum())


def rate_threshold_db_spl(model: Nerve, cf_hz: float, listener: Listener, seed: int = 7) -> float:
    """Where a 50 ms tone adds 10 spikes/s, to 0.3 dB, with other fibres than the tables'."""
    ear = model.at_one_place(cf_hz, "high", 1000)

    def spikes(level_db_spl: float) -> float:
        response = ear.neurogram(probe_tone(cf_hz, level_db_spl), listener, seed, seed)
        return float(response.counts[..., 2:52].sum() / 1000)

    needed = spikes(-np.inf) + 10 * 0.05
    high = float(next(level for level in range(-10, 141, 10) if spikes(level) >= needed))
    for step_db in (5, 2.5, 1.25, 0.625):
        high -= step_db * (spikes(high - step_db) >= needed)
    return high - 0.3125


def rates_in_noise_hz(
    ear: Nerve, listener: Listener, noise_db_spl: float, tones_db_spl: FloatArray
) -> FloatArray:
    """For a 50 ms tone at CF, at the end of a white noise of 0 to 50 kHz."""
    (cf_hz,), rates = ear.channel_cfs_hz, []
    noise = np.random.default_rng(1).normal(0, rms_pa(noise_db_spl), (LEAD_MS + 50) * 100)
    for level_db_spl in tones_db_spl:
        probe = np.pad(tone(cf_hz, level_db_spl, 50), (LEAD_MS * 100, 0))
        rates.append(final_rate_hz(ear, noise + probe, listener))
    return np.array(rates)

"""The cochlea against the oracle. `pytest -rP` shows the errors."""

import numpy as np
import pytest

from benchmarks import oracle, oracle2014
from hearsim.periphery import Bruce2018, Listener, Zilany2014
from hearsim.periphery.listener import HEALTHY
from hearsim.periphery.nerve.kernels import cochlea
from hearsim.stimuli.sound import Sound, rms, rms_pa

CFS_HZ = [125, 250, 500, 1000, 2000, 4000, 8000, 14_000, 20_000]
LEVELS_DB_SPL = [0, 30, 60, 90, 110]
EARS = {
    "healthy": (Listener(), "shera"),
    "broad": (Listener(), "glasberg_moore"),
    "impaired": (Listener(ohc_health=0.4, ihc_health=0.3), "shera"),
    "no outer hair cells": (Listener(ohc_health=0), "shera"),
    "no inner hair cells": (Listener(ihc_health=0), "shera"),
}
TIME_S = np.arange(5000) / 100_000
RAMP = np.sin(np.pi / 2 * np.minimum(1, np.minimum(TIME_S, TIME_S[::-1]) / 0.005)) ** 2
# Sounds start with 0, since the oracle's middle ear counts a first sample twice.
CLICK = np.r_[np.zeros(100), np.ones(10), np.zeros(3000)]
NOISE = np.r_[0, np.random.default_rng(2).normal(size=5000)]


def tone(frequency_hz):
    return np.sqrt(2) * np.sin(2 * np.pi * frequency_hz * TIME_S) * RAMP


def ours(pascals, cf_hz, listener=HEALTHY, tuning="shera"):
    return Bruce2018(cfs_hz=[cf_hz], tuning=tuning).hair_cells(Sound(pascals, 100_000), listener)[0]


def nudged(pascals):
    yield pascals * (1 + 1e-5)
    yield pascals * (1 - 1e-5)
    yield pascals + 1e-6 * rms(pascals) * np.random.default_rng(3).normal(size=len(pascals))


def check(shapes, ear, floor_v):
    """Require 1 % RMS, or `floor_v`, at each CF and level. Gives the cases that have no answer.

    A loud sound with nothing near CF can make the model ill-conditioned, even chaotic. A case is
    excused only if the oracle itself moves by more than the tolerance when the level changes by
    0.0001 dB, or when noise is added 120 dB below the sound.
    """
    errors, excused = {}, []
    for cf_hz, shape in shapes.items():
        for level in LEVELS_DB_SPL:
            pascals, settings = shape * rms_pa(level), (cf_hz, *EARS[ear])
            expected = oracle.hair_cell(pascals, *settings)
            size = max(rms(expected), floor_v / 0.01)
            error = rms(ours(pascals, *settings) - expected) / size
            others = (oracle.hair_cell(other, *settings) for other in nudged(pascals))
            if error >= 0.01 and any(rms(other - expected) / size > 0.01 for other in others):
                excused.append((cf_hz, level))
            else:
                errors[cf_hz, level] = error
    worst, median = max(errors, key=errors.get), np.median([*errors.values()])
    print(f"worst {errors[worst]:.3%} at {worst}; median {median:.4%}; excused at {excused}")
    assert errors[worst] < 0.01
    return excused


@pytest.mark.parametrize("ear", EARS)
@pytest.mark.parametrize("name", ["tone", "click", "noise"])
def test_within_one_percent_of_the_oracle(name, ear):
    """The floor is for 20 kHz at 0 dB SPL, to which an impaired ear answers with a picovolt."""
    shapes = {
        cf_hz: {"tone": tone(cf_hz), "click": CLICK, "noise": NOISE}[name] for cf_hz in CFS_HZ
    }
    assert check(shapes, ear, floor_v=1e-13) == []


@pytest.mark.parametrize("ear", EARS)
def test_zilany2014_within_one_percent_of_its_own_oracle(ear):
    """With the same floor of 0.1 pV."""
    listener, tuning = EARS[ear]
    model, errors = Zilany2014(cfs_hz=CFS_HZ, tuning=tuning), []
    for level in LEVELS_DB_SPL:
        pascals = NOISE * rms_pa(level)
        for cf_hz, volts in zip(
            CFS_HZ, model.hair_cells(Sound(pascals, 100_000), listener), strict=True
        ):
            expected = oracle2014.hair_cell(pascals, cf_hz, listener, tuning)
            errors.append(rms(volts - expected) / max(rms(expected), 1e-13 / 0.01))
    print(f"worst {max(errors):.3%}")
    assert max(errors) < 0.01


@pytest.mark.parametrize("ear", EARS)
def test_speech_within_one_percent_of_the_oracle(ear, data):
    path = data / "speech/librispeech/163-121908-0000.flac"
    speech = Sound.read(path, level_db_spl=60).resampled(100_000).pascals
    peak = np.argmax(np.abs(speech))
    excerpt = np.r_[0, speech[peak - 6000 : peak + 5000]]
    excused = check(dict.fromkeys(CFS_HZ, excerpt / rms(excerpt)), ear, floor_v=1e-13)
    assert all(cf_hz > 8000 and level >= 90 for cf_hz, level in excused)  # above the recording


@pytest.mark.parametrize("frequency_hz", [125, 1000, 4000, 20_000])
def test_tones_away_from_cf(frequency_hz):
    """Here the filters take away so much that float32's rounding sets a floor."""
    excused = check(dict.fromkeys(CFS_HZ, tone(frequency_hz)), "healthy", floor_v=1e-7)
    assert all(level >= 90 and abs(np.log2(cf / frequency_hz)) >= 2 for cf, level in excused)


def test_first_sample_is_like_any_other():
    click = np.r_[1.0, np.zeros(2999)]
    early, late = ours(click, 500), ours(np.roll(click, 100), 500)
    np.testing.assert_allclose(early[:-100], late[100:], atol=1e-4 * early.max())


def test_channel_is_bit_identical_whatever_its_neighbours(noise):
    ear = Bruce2018(channels=37)
    together = ear.hair_cells(noise)
    assert together.shape == (37, len(noise.pascals))
    for channel in (0, 7, 8, 15, 16, 36):
        alone = ours(noise.pascals, ear.channel_cfs_hz[channel])
        np.testing.assert_array_equal(together[channel], alone)


def test_bit_identical_for_other_blocks_and_lengths(noise, monkeypatch):
    whole = ours(noise.pascals, 300)
    np.testing.assert_array_equal(ours(noise.pascals[:12_345], 300), whole[:12_345])
    monkeypatch.setattr(cochlea, "BLOCK", 700)
    np.testing.assert_array_equal(ours(noise.pascals, 300), whole)


def test_silence_after_a_sound_reaches_zero_and_no_denormals(noise):
    sound = Sound(np.r_[noise.pascals[:2000], np.zeros(150_000)], 100_000)
    volts = np.abs(Bruce2018(channels=16).hair_cells(sound))
    assert not volts[:, -1000:].any()
    assert volts[volts > 0].min() > np.finfo(np.float32).tiny


def test_finite_for_the_loudest_sounds():
    for shape in (tone(125), tone(4000), np.r_[np.sqrt(5000), np.zeros(4999)]):
        volts = Bruce2018(channels=16).hair_cells(Sound(shape * rms_pa(140), 100_000))
        assert np.isfinite(volts).all()


def test_other_rates_are_resampled():
    time_s = np.arange(2205) / 44_100
    pascals = 0.02 * np.interp(time_s, TIME_S, RAMP) * np.sqrt(2) * np.sin(2000 * np.pi * time_s)
    volts = Bruce2018(cfs_hz=[1000]).hair_cells(Sound(pascals, 44_100))[0]
    expected = oracle.hair_cell(0.02 * tone(1000), 1000)
    assert rms(volts - expected) < 0.01 * rms(expected)

"""The olivocochlear reflex."""

import numpy as np
import pytest

from benchmarks import oracle
from hearsim.periphery import Bruce2018, Listener
from hearsim.periphery.nerve.places import amplifier_db
from hearsim.periphery.nerve.reflex import HEALTH_SERIES, reflex
from hearsim.stimuli.sound import Sound, rms
from tools.nerve_curves import final_rate_hz, rates_in_noise_hz, tone

CF_HZ, OFF, ON = 2000, Listener(), Listener(moc_gain_db=20)


def volts(pascals, listener):
    return Bruce2018(cfs_hz=[CF_HZ]).hair_cells(Sound(pascals, 100_000), listener)[0]


def step_response(time_ms):
    """Of 100 y'' + 2 y' + 0.0065 y, which reaches half at 239 ms."""
    time_ms = max(time_ms, 0)
    return 1 - (244.9 * np.exp(-time_ms / 244.9) - 62.8 * np.exp(-time_ms / 62.8)) / (244.9 - 62.8)


def test_published_constants():
    def at_cat(cat_hz):
        return reflex(165.4 * (cat_hz / 456 - 0.08), 1, 20).innervation

    assert [at_cat(1000), at_cat(4000), at_cat(5415)] == pytest.approx([0.5, 0.97, 1], abs=0.005)
    assert np.polyval(HEALTH_SERIES, [0, 0.5, 1]) == pytest.approx([0, 0.2055, 1], abs=1e-4)
    assert (np.diff(np.polyval(HEALTH_SERIES, np.linspace(0, 1, 1001))) > 0).all()


@pytest.mark.parametrize("gain_left", [1, 0.7])
def test_time_course_against_the_oracle_with_static_damage(gain_left):
    """A 60 dB tone saturates the drive for 600 ms; one of 10 dB then shows the gain recovering."""
    resting = min(np.polyval(HEALTH_SERIES, gain_left), 1)
    found = volts(
        np.r_[tone(CF_HZ, 60, 600), tone(CF_HZ, 10, 700)],
        Listener(ohc_health=resting, moc_gain_db=10),
    )
    depth = reflex(CF_HZ, 1, 10).innervation * 10 / amplifier_db(CF_HZ)
    for time_ms in (50, 120, 259, 550, 750, 900, 1250):
        # The drive starts when the 20 ms window has filled, and stops when it has emptied.
        activity = depth * (step_response(time_ms - 20) - step_response(time_ms - 624))
        static = Listener(ohc_health=np.polyval(HEALTH_SERIES, gain_left * (1 - activity)))
        expected = oracle.hair_cell(tone(CF_HZ, 60 if time_ms < 600 else 10, 60), CF_HZ, static)
        now = found[100 * time_ms - 100 : 100 * time_ms + 100]
        assert rms(now) == pytest.approx(rms(expected[4000:4200]), rel=0.02), time_ms


def test_strength_grows_with_level_and_stays_within_the_setting():
    def lost_db(level_db_spl, listener):
        """From a quiet probe just after the elicitor, whose own ringing has died away."""
        pascals = np.r_[tone(CF_HZ, level_db_spl, 1000), tone(CF_HZ, 5, 40)]
        off, on = (np.std(volts(pascals, each)[-1000:-500]) for each in (OFF, listener))
        return 20 * np.log10(off / on)

    by_level = [lost_db(level, ON) for level in (10, 25, 35, 80)]
    assert by_level[0] == 0
    assert (np.diff(by_level) > 2).all()
    assert [by_level[-1], lost_db(80, Listener(moc_gain_db=10))] == pytest.approx([20, 10], abs=2)


@pytest.mark.parametrize("damage", [{}, {"ohc_health": 0.37}, {"audiogram": "N2"}])
def test_an_idle_reflex_changes_nothing(kind, noise, damage):
    """At 0 dB, for the first 20 ms, and for sounds below its threshold."""
    ear, quiet = kind(channels=8, fibres=80), Sound(noise.pascals / 300, 100_000)
    none, zero, on = Listener(**damage), *(Listener(**damage, moc_gain_db=db) for db in ("off", 20))
    np.testing.assert_array_equal(ear.hair_cells(noise, zero), ear.hair_cells(noise, none))
    np.testing.assert_array_equal(ear.hair_cells(quiet, on), ear.hair_cells(quiet, none))
    differs = (ear.hair_cells(noise, on) != ear.hair_cells(noise, none)).any(axis=0)
    assert 2000 <= np.flatnonzero(differs)[0] < 2500


def test_no_outer_hair_cells_no_reflex(noise):
    np.testing.assert_array_equal(
        volts(noise.pascals, Listener(ohc_health=0, moc_gain_db=60)),
        volts(noise.pascals, Listener(ohc_health=0)),
    )


def test_rate_level_curve_moves_to_higher_levels(kind):
    ear, levels = kind().at_one_place(CF_HZ, "low", 200), np.arange(20, 71, 10)
    off, on = (
        [final_rate_hz(ear, tone(CF_HZ, level, 1000), each, 200) for level in levels]
        for each in (OFF, ON)
    )
    shift_db = np.interp(20, on, levels) - np.interp(20, off, levels)
    print(f"{shift_db:.1f} dB at 20 spikes/s")
    assert 10 < shift_db < 22


def test_a_tone_in_noise_is_unmasked(kind):
    """The noise alone drives the fibres less, which leaves them more range for the tone."""
    ear = kind().at_one_place(CF_HZ, "high", 400)
    off, on = (rates_in_noise_hz(ear, each, 60, [-np.inf, 70]) for each in (OFF, ON))
    print(f"noise, then noise and tone: {off.round()} without, {on.round()} with")
    assert on[0] < off[0] - 10
    assert on[1] - on[0] > 1.3 * (off[1] - off[0])

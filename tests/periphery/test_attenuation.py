"""Listeners have the audiogram that was asked for, however severe, steep or good it is."""

from functools import cache

import numpy as np
import pytest

from hearsim.periphery import Bruce2018, Gammatone, Listener, Zilany2014
from hearsim.periphery.nerve.hair_cell_loss import divided_loss
from hearsim.stimuli import Sound, Tone
from tools.threshold_tables import MODELS

RISING, CLIFF = {500: 100, 2000: 0}, {1000: 0, 1500: 100}
NOTCH, SLOPE = {3000: 0, 4000: 80, 6000: 0}, {250: -20, 2000: -10, 8000: 120}
CASES = [({1000: 120}, 250), (RISING, 500), (CLIFF, 1500), (NOTCH, 4000), (SLOPE, 1000)]


@cache
def healthy_db_spl(ear, frequency_hz):
    return ear.threshold_db_spl(frequency_hz)


def error_db(ear, frequency_hz, listener):
    shift_db = ear.threshold_db_spl(frequency_hz, listener) - healthy_db_spl(ear, frequency_hz)
    return shift_db - float(listener.audiogram.at(frequency_hz))


@pytest.mark.parametrize("name", MODELS)
def test_the_models_own_audiogram_is_the_one_asked_for(name):
    # The tables take the cases and the shares of outer hair cells in turn.
    turn = list(MODELS).index(name)
    cases, shares = (2 * CASES)[turn : turn + 3], np.roll([0, 2 / 3, 1], 2 * turn).tolist()
    errors = [
        error_db(MODELS[name], frequency_hz, Listener(audiogram=audiogram, ohc_share=share))
        for (audiogram, frequency_hz), share in zip(cases, shares, strict=True)
    ]
    print(np.round(errors, 1))
    assert np.abs(errors).max() < 5


@pytest.mark.parametrize("frequency_hz", [125, 20_000])
def test_a_threshold_above_the_loudest_sound_is_still_measured(frequency_hz):
    assert abs(error_db(Bruce2018(), frequency_hz, Listener(audiogram={1000: 120}))) < 5


@pytest.mark.parametrize("ohc_share", [0, 2 / 3, 1])
@pytest.mark.parametrize("audiogram", [audiogram for audiogram, _ in CASES])
def test_no_gammatone_channel_hears_a_tone_sooner_than_the_audiogram_says(audiogram, ohc_share):
    ear, listener = Gammatone(), Listener(audiogram=audiogram, ohc_share=ohc_share)
    frequencies_hz = [125, 250, 500, 750, 1000, 1500, 2000, 3000, 4000, 6000, 8000, 16_000]
    assert max(abs(error_db(ear, hz, listener)) for hz in frequencies_hz) < 2
    assert ear.reached_loss_db(listener, list(audiogram)) == pytest.approx([*audiogram.values()])


@pytest.mark.parametrize("audiogram", [RISING, CLIFF, NOTCH, SLOPE, {125: 0, 250: 120}])
def test_the_filter_weakens_steady_tones_as_stated(audiogram):
    loss = divided_loss("bruce2018-shera", Listener(audiogram=audiogram))
    frequencies_hz = np.array([125, 177, 250, 500, 750, 1000, 1500, 2000, 4000, 8000, 16_000])
    spectrum = np.fft.rfft(loss.attenuated(np.eye(1, 100_000)[0]))[frequencies_hz]
    expected_db = loss.attenuation_db(frequencies_hz)
    assert -20 * np.log10(np.abs(spectrum)) == pytest.approx(expected_db, abs=1)


def detection_db_spl(ear, frequency_hz, listener, lowest_db_spl):
    """Where the spike counts of all channels together give 30 fibres in each a d' of 1.5."""
    tone = Tone(frequency_hz=frequency_hz, level_db_spl=0, duration_ms=100, ramp_ms=45).render()

    def counts(gain):
        sound = Sound(gain * tone.pascals, tone.rate_hz)
        return ear.neurogram(sound, listener, bin_ms=100).counts[2, :, 0] / 3000

    silent, levels, d_primes = counts(0), [], [0]
    while d_primes[-1] < 1.5:
        levels.append(lowest_db_spl + 2 * len(levels))
        added = counts(10 ** (levels[-1] / 20)) - silent
        d_primes.append(np.sqrt(30 * np.sum(added**2 / silent)))
    return np.interp(1.5, d_primes[-2:], [levels[-1] - 2, levels[-1]])


@pytest.mark.parametrize(
    ("audiogram", "frequency_hz", "settings"),
    [
        (RISING, 500, {}),
        ({1000: 0, 2000: 90}, 2000, {"ohc_share": 1}),
        ({2000: 0, 4000: 80, 8000: 0}, 4000, {}),
        (SLOPE, 1000, {}),
        ({1000: 60}, 1000, {"ohc_share": 0, "moc_gain_db": 20}),
    ],
)
def test_a_tone_is_not_heard_sooner_at_another_place(audiogram, frequency_hz, settings):
    cfs_hz = (250 * 2 ** (np.arange(16) / 3)).tolist()
    ear = Bruce2018(cfs_hz=cfs_hz, fibres_per_channel={"high": 3000}, sampling="pooled")
    listener = Listener(audiogram=audiogram, **settings)
    expected = detection_db_spl(ear, frequency_hz, Listener(), 0)
    expected += float(listener.audiogram.at(frequency_hz))
    found = detection_db_spl(ear, frequency_hz, listener, expected - 10)
    print(f"{found - expected:.1f} dB")
    assert found == pytest.approx(expected, abs=5)


@pytest.mark.parametrize("ear", [Bruce2018(), Zilany2014(), Gammatone()])
def test_a_moderate_loss_is_damage_alone_and_a_better_ear_is_gain_alone(ear):
    frequencies_hz = [250, 500, 1000, 2000, 4000, 8000]
    moderate, good = Listener(audiogram="N2"), Listener(audiogram={1000: -10})
    assert not ear.attenuation_db(moderate, frequencies_hz).any()
    assert ear.attenuation_db(good, frequencies_hz) == pytest.approx([-10] * 6)
    assert ear.reached_loss_db(good, frequencies_hz) == pytest.approx([-10] * 6)


def test_every_view_of_the_nerve_has_the_attenuation(noise):
    ear, good = Bruce2018(cfs_hz=[1000], fibres=20), Listener(audiogram={1000: -20})
    louder = Sound(10 * noise.pascals, noise.rate_hz)
    np.testing.assert_allclose(ear.hair_cells(noise, good), ear.hair_cells(louder), atol=1e-5)
    assert sum(map(len, ear.spike_times(noise, good))) == ear.neurogram(noise, good).counts.sum()


def test_an_aid_gives_its_prescribed_gain_to_a_profound_loss():
    ear, aided = Bruce2018(), Listener(audiogram={1000: 120}, aid={"kind": "nal_r"})
    benefit_db = ear.threshold_db_spl(1000, aided.unaided) - ear.threshold_db_spl(1000, aided)
    assert benefit_db == pytest.approx(0.05 * 180 + 0.116 * 180 + 0.31 * 120 + 1, abs=1)

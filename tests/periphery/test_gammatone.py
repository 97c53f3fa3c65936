import numpy as np
import pytest
from scipy import signal

from hearsim import Listener, Sound
from hearsim.base.errors import InputError, ParameterError
from hearsim.base.seeds import Seed
from hearsim.periphery import Bruce2018, Gammatone
from hearsim.periphery.audiograms.audiogram import STANDARD_AUDIOGRAMS
from hearsim.stimuli.sound import rms_pa

FREQUENCIES_HZ = [250, 500, 1000, 2000, 3000, 4000, 6000, 8000]
HEALTHY = Listener()
ONE_CHANNEL = Gammatone(cfs_hz=[1000])
NOISE = Sound(np.random.default_rng(1).normal(0, 0.05, 3055), 100_000)


def tone(frequency_hz, level_db_spl, samples=20_000):
    wave = np.sqrt(2) * np.sin(2 * np.pi * frequency_hz * np.arange(samples) / 100_000)
    return Sound(rms_pa(level_db_spl) * wave * signal.windows.tukey(samples, 0.5), 100_000)


def flat(loss_db, **settings):
    return Listener(audiogram={500: loss_db, 4000: loss_db}, **settings)


def rate(above_healthy_db, listener=HEALTHY, ear=ONE_CHANNEL):
    """Per second, in the steady part of a tone."""
    sound = tone(1000, ear.threshold_db_spl(1000) + above_healthy_db)
    return 20 * ear.neurogram(sound, listener, bin_ms=50).counts[0, 0, 2]


@pytest.mark.parametrize("listener", [HEALTHY, flat(70, ohc_share=0), Listener(audiogram="S3")])
@pytest.mark.parametrize("frequency_hz", [250, 1000, 6000])
def test_the_threshold_is_where_the_response_begins(frequency_hz, listener):
    ear = Gammatone(channels=64)
    threshold = ear.threshold_db_spl(frequency_hz, listener)
    assert not ear.neurogram(tone(frequency_hz, threshold - 0.1), listener).counts.any()
    assert ear.neurogram(tone(frequency_hz, threshold + 0.1), listener).counts.any()


@pytest.mark.parametrize("name", STANDARD_AUDIOGRAMS)
def test_threshold_shifts_land_on_the_audiogram(name):
    ear, listener = Gammatone(), Listener(audiogram=name)
    shifts = [ear.threshold_db_spl(f, listener) - ear.threshold_db_spl(f) for f in FREQUENCIES_HZ]
    assert shifts == pytest.approx(listener.hearing_loss_db(FREQUENCIES_HZ), abs=1)


@pytest.mark.parametrize("ohc_share", [0, 0.4, 1])
@pytest.mark.parametrize("loss_db", [15, 45, 110])
def test_the_shift_is_the_same_however_the_loss_is_shared(loss_db, ohc_share):
    listener = flat(loss_db, ohc_share=ohc_share)
    assert rate(loss_db - 0.05, listener) == 0 < rate(loss_db + 0.05, listener)


@pytest.mark.parametrize(("above_db", "output_db"), [(20, 20), (70, 40), (110, 57.5)])
def test_growth_is_linear_then_compressed_then_linear(above_db, output_db):
    assert rate(above_db) == pytest.approx(10 ** (output_db / 20) - 1, rel=0.002)
    linear = Gammatone(cfs_hz=[1000], compression=1)
    assert rate(above_db, ear=linear) == pytest.approx(10 ** (above_db / 20) - 1, rel=0.002)


def test_only_loss_of_outer_hair_cells_gives_recruitment():
    outer, inner = flat(40, ohc_share=1), flat(40, ohc_share=0)
    assert rate(50, outer) < 0.05 * rate(50)
    assert rate(90, outer) == pytest.approx(rate(90), rel=1e-5)
    # 30 dB of attenuation, the compressed growth above 30 dB, and 10 dB of inner hair cells.
    assert rate(90, inner) == pytest.approx(10 ** ((30 + 30 / 4 - 10) / 20) - 1, rel=0.01)


@pytest.mark.parametrize(("frequency_hz", "low_pass_hz"), [(500, 1200), (4000, 1200), (500, 200)])
def test_phase_locking_is_that_of_a_rectified_sine_through_two_poles(frequency_hz, low_pass_hz):
    ear = Gammatone(cfs_hz=[frequency_hz], low_pass_hz=low_pass_hz)
    counts = ear.neurogram(tone(frequency_hz, 60), bin_ms=0.01).counts[0, 0, 10_000:14_000]
    phases = np.exp(2j * np.pi * frequency_hz * np.arange(4000) / 100_000)
    expected = np.pi / 4 / (1 + (frequency_hz / low_pass_hz) ** 2)
    assert abs(counts @ phases) / counts.sum() == pytest.approx(expected, rel=0.01)


def test_bins_add_up_and_the_last_is_cut_short():
    ear = Gammatone(channels=19)
    fine, coarse = (ear.neurogram(NOISE, bin_ms=bin_ms) for bin_ms in (0.01, 3))
    assert (coarse.counts.shape, coarse.whole_bins) == ((1, 19, 11), 10)
    added = np.add.reduceat(fine.counts, range(0, 3055, 300), axis=2, dtype=float)
    np.testing.assert_allclose(coarse.counts, added, rtol=1e-5)


def test_a_response_depends_on_neither_seed_nor_company():
    ear, listener = Gammatone(channels=19), Listener(audiogram="N2")
    _, shared = ear.respond(NOISE, [HEALTHY, listener], 3, Seed.of(9), 1.0)
    assert np.array_equal(shared.counts, ear.neurogram(NOISE, listener).counts)


def test_a_dead_region_is_silent_and_tones_in_it_are_heard_elsewhere():
    ear, listener = Gammatone(), Listener(dead_regions_hz=[2000, 20_000])
    response = ear.neurogram(NOISE, listener)
    assert np.array_equal(response.counts.any(axis=(0, 2)), response.cfs_hz < 2000)
    assert ear.threshold_db_spl(2500, listener) > ear.threshold_db_spl(2500) + 20
    assert ear.threshold_db_spl(1000, Listener(dead_regions_hz=[0, 20_000])) is None


def test_channels_are_those_of_the_nerve_models():
    settings = {"channels": 12, "high_hz": 8000}
    assert np.array_equal(
        Gammatone(**settings).channel_cfs_hz, Bruce2018(**settings).channel_cfs_hz
    )


def test_what_it_cannot_do_is_refused():
    with pytest.raises(ParameterError, match="fibre_loss"):
        ONE_CHANNEL.neurogram(NOISE, Listener(fibre_loss=0.5))
    with pytest.raises(ParameterError, match="bin_ms"):
        ONE_CHANNEL.neurogram(NOISE, bin_ms=0.015)
    with pytest.raises(InputError, match="8000 Hz is outside this ear's channels, 125 to 4000 Hz"):
        Gammatone(high_hz=4000).threshold_db_spl(8000)
    with pytest.raises(ValueError, match="they must rise"):
        Gammatone(cfs_hz=[1000, 500])


def test_an_observer_without_noise_guesses_below_threshold(run):
    sound = {"kind": "tone", "frequency_hz": 1000, "duration_ms": 50, "ramp_ms": 10}
    spec = {
        "name": "quiet",
        "stimulus": sound | {"level_db_spl": "$level_db_spl"},
        "periphery": {"kind": "gammatone", "cfs_hz": [1000]},
        "listeners": {"impaired": {"audiogram": {500: 40, 4000: 40}}},
        "observers": {"energy": {"kind": "energy"}},
        "procedure": {
            "kind": "nafc",
            "variable": "level_db_spl",
            "reference": {"level_db_spl": "off"},
            "track": {"kind": "constant", "values": [42, 45], "trials": 60},
        },
    }
    accuracy = run(spec).trials.groupby("level_db_spl")["correct"].mean()
    assert accuracy[42] == pytest.approx(0.5, abs=0.2)
    assert accuracy[45] == 1

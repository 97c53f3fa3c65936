"""The built-in hearing aids, against pyclarity and closed forms."""

import numpy as np
import pytest
from scipy import signal

from hearsim import Listener, Sound
from hearsim.periphery.audiograms.audiogram import STANDARD_AUDIOGRAMS
from hearsim.stimuli import Click, Compression, Linear, NalR, Noise
from hearsim.stimuli.sound import rms_pa

RATE_HZ = 100_000
N3 = STANDARD_AUDIOGRAMS["N3"]
AIDS = [NalR(), Compression(), Linear(gain_db={500: 0, 4000: 30})]
each_aid = pytest.mark.parametrize("aid", AIDS, ids=lambda aid: aid.kind)


def tone(frequency_hz, level_db_spl, seconds=0.2, rate_hz=RATE_HZ):
    time_s = np.arange(round(seconds * rate_hz)) / rate_hz
    return np.sqrt(2) * rms_pa(level_db_spl) * np.sin(2 * np.pi * frequency_hz * time_s)


def gain_db(aid, frequency_hz, level_db_spl=50, audiogram=N3, rate_hz=RATE_HZ):
    given = tone(frequency_hz, level_db_spl, rate_hz=rate_hz)
    output = aid.process(Sound(given, rate_hz), audiogram).pascals
    return 20 * np.log10(output[len(given) // 2 :].std() / given.std())


def theirs(audiogram):
    from clarity.utils.audiogram import Audiogram

    return Audiogram(np.array(list(audiogram.values()), float), np.array(list(audiogram)))


@pytest.mark.parametrize("name", ["N1", "N3", "N5", "S2"])
def test_nal_r_has_the_gains_of_pyclarity(name, monkeypatch):
    nalr = pytest.importorskip("clarity.enhancer.nalr")
    # The gains that it asks of its filter, every 250 Hz; the filter itself rounds off the corners.
    monkeypatch.setattr(nalr, "firwin2", lambda taps, frequencies, gains: 20 * np.log10(gains))
    audiogram = STANDARD_AUDIOGRAMS[name]
    expected = nalr.NALR(32, 16_000).build(theirs(audiogram))[0][nalr.NALR_FREQS // 250]
    assert [NalR().gains_db(audiogram)[hz] for hz in nalr.NALR_FREQS] == pytest.approx(expected)
    found = [gain_db(NalR(), hz, audiogram=audiogram) for hz in nalr.NALR_FREQS]
    assert found == pytest.approx(expected, abs=0.3)


@pytest.mark.parametrize("rate_hz", [16_000, 44_100, RATE_HZ])
def test_nal_r_for_a_flat_loss_is_46_per_cent_of_it_and_a_constant(rate_hz):
    added_db = {250: -17, 500: -8, 750: -3, 1000: 1, 1500: 1, 2000: -1, 3000: -2, 6000: -2}
    found = [gain_db(NalR(fitted_to=50), hz, rate_hz=rate_hz) for hz in added_db]
    assert found == pytest.approx([23 + each for each in added_db.values()], abs=0.3)


@pytest.mark.parametrize("name", ["N1", "N3", "N5", "S2"])
def test_compression_is_fitted_as_by_pyclaritys_camfit(name):
    camfit = pytest.importorskip("clarity.enhancer.gha.gainrule_camfit")
    audiogram, aid = STANDARD_AUDIOGRAMS[name], Compression(max_gain_db=100)
    levels = np.arange(25.0, 101, 5)  # above every knee
    model = {"frequencies": aid.bands_hz, "edge_frequencies": [0, *aid.edges_hz], "levels": levels}
    table = camfit.gainrule_camfit_compr(*[theirs(audiogram)] * 2, model, max_output_level=200)[0]
    assert aid.fitting(audiogram).gains_db(levels[:, None]) == pytest.approx(table[..., 0], abs=0.2)


@pytest.mark.parametrize("name", ["N3", "S2"])
@pytest.mark.parametrize("rate_hz", [11_025, RATE_HZ])
def test_tones_get_the_fitted_gain(name, rate_hz):
    audiogram, aid = STANDARD_AUDIOGRAMS[name], Compression()
    for level in (10, 50, 90):
        found = [gain_db(aid, hz, level, audiogram, rate_hz) for hz in aid.bands_hz]
        assert found == pytest.approx(aid.fitting(audiogram).gains_db(level), abs=1)


def test_speech_shaped_noise_gets_the_gain_for_speech():
    aid = Compression()
    noise = Noise(spectrum="speech", level_db_spl=65, duration_ms=1000).render()
    sounds = noise, aid.process(noise, N3)
    (hz, before), (_, after) = (signal.welch(s.pascals, RATE_HZ, nperseg=4096) for s in sounds)
    thirds = [abs(np.log2((hz + 1e-9) / centre)) < 1 / 6 for centre in aid.bands_hz]
    found = [10 * np.log10(after[each].sum() / before[each].sum()) for each in thirds]
    assert found == pytest.approx(aid.fitting(N3).speech_gain_db, abs=1)


def test_own_ratio_and_knee_give_the_textbook_curve():
    aid = Compression(bands_hz=[1000], gain_db=10, ratio=3, knee_db_spl=44)
    found = [gain_db(aid, 1000, level, None) for level in (20, 44, 65, 110)]
    assert found == pytest.approx([24, 24, 10, -20], abs=0.1)


def test_speech_below_the_knee_gets_the_gain_for_speech():
    aid = Compression(bands_hz=[1000], gain_db=10, ratio=3, knee_db_spl=80)
    found = [gain_db(aid, 1000, level, None) for level in (20, 65, 80, 110)]
    assert found == pytest.approx([10, 10, 10, -10], abs=0.1)


def test_a_gain_of_ones_own_is_not_capped_in_silence():
    with pytest.raises(ValueError, match="gain_db: 70 dB is above `max_gain_db`, 65"):
        Compression(gain_db={500: 20, 4000: 70})
    assert Compression(gain_db=70, ratio=1, max_gain_db=70).fitting().gains_db(40).min() == 70


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"gain_db": 10, "ratio": 4, "attack_ms": 20, "release_ms": 200},
        {"gain_db": 10, "ratio": 2, "attack_ms": 10, "release_ms": 30, "bands_hz": [1000]},
    ],
)
def test_attack_and_release_are_those_of_the_ansi_test(settings):
    aid, steps = Compression(**settings), np.repeat([1, 10 ** (35 / 20), 1], RATE_HZ)
    output = aid.process(Sound(tone(2000, 55, 3) * steps, RATE_HZ), N3).pascals
    _, loud, soft = 20 * np.log10(output.reshape(3, -1, 50).std(axis=2))  # cycles of 0.5 ms
    attack_ms, release_ms = (
        0.5 * np.count_nonzero(abs(each - each[-1]) > within_db)
        for each, within_db in ((loud, 3), (soft, 4))
    )
    assert attack_ms == pytest.approx(aid.attack_ms, abs=1)
    assert release_ms == pytest.approx(aid.release_ms, abs=1.5, rel=0.02)


def test_an_interval_gets_the_gain_of_an_aid_that_ran_through_the_pause_before_it():
    noise = Noise(spectrum="speech", level_db_spl=65, duration_ms=500).render()
    trial = Sound(np.r_[noise.pascals, 0 * noise.pascals, noise.pascals], RATE_HZ)
    second = Sound(Compression().process(trial, N3).pascals[-len(noise.pascals) :], RATE_HZ)
    alone = Compression().process(noise, N3)
    assert alone.level_db_spl == pytest.approx(second.level_db_spl, abs=0.01)


def test_a_slow_aid_comes_out_of_silence_unless_it_is_settled():
    slow = {"bands_hz": [1000], "gain_db": 0, "ratio": 3, "knee_db_spl": 35, "attack_ms": 5000}
    sound = Sound(np.pad(tone(1000, 65), 20_000), RATE_HZ)
    found = [
        Compression(**slow, settled=settled).process(sound).level_db_spl - sound.level_db_spl
        for settled in (False, True)
    ]
    assert found == pytest.approx([19.5, 0], abs=0.3)


@each_aid
def test_a_click_is_neither_late_nor_heard_early(aid):
    click = Click(peak_db_spl=40, pad_ms=(20, 20)).render()
    # After a faint first sample, since an aid skips the silence at the start.
    output = aid.process(Sound(np.r_[1e-30, click.pascals[1:]], RATE_HZ), N3).pascals
    energy = np.cumsum(output**2) / np.sum(output**2)
    assert len(output) == len(click.pascals)
    assert energy[1999] < 1e-20
    assert energy[2100] > 0.95


@each_aid
def test_padding_and_silence_change_nothing(aid):
    noise = Noise(level_db_spl=65, duration_ms=50).render().pascals
    bare = aid.process(Sound(noise, RATE_HZ), N3).pascals
    padded = aid.process(Sound(np.pad(noise, (1234, 30_000)), RATE_HZ), N3).pascals
    assert not padded[:1234].any()
    # All but the last hop of the compressor's gain, which the padding completes.
    assert padded[1234:][:4980] == pytest.approx(bare[:4980], abs=1e-12)
    assert not aid.process(Sound(np.zeros(100), RATE_HZ), N3).pascals.any()
    assert len(aid.process(Sound([0.01], RATE_HZ), N3).pascals) == 1


def test_a_long_sound_is_filtered_like_a_short_one():
    noise = Noise(level_db_spl=60, duration_ms=3000).render(16_000)
    response = NalR().process(Sound(np.r_[1e-3, np.zeros(399)], 16_000), N3).pascals / 1e-3
    expected = np.convolve(noise.pascals, response)[:48_000]
    assert NalR().process(noise, N3).pascals == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("aid", AIDS[:2], ids=["nal_r", "compression"])
def test_the_gain_ends_above_the_aids_band(aid):
    assert gain_db(aid, 8000) == pytest.approx(gain_db(aid, 6000), abs=0.5)
    assert gain_db(aid, 30_000) == pytest.approx(0, abs=0.1)


@pytest.mark.parametrize("aid", AIDS[:2], ids=["nal_r", "compression"])
def test_normal_hearing_gets_no_gain(aid):
    noise = Noise(level_db_spl=30, duration_ms=50).render()
    for audiogram in (None, {500: 0, 4000: -10}):
        output = Listener(audiogram=audiogram, aid=aid).aided(noise)
        assert output.pascals == pytest.approx(noise.pascals, abs=1e-15)


@pytest.mark.parametrize(("loss_db", "limit_db_spl"), [(60, 120), (105, 125), (120, 135)])
def test_a_prescribed_limit_lies_above_a_profound_loss(loss_db, limit_db_spl):
    loud = Noise(level_db_spl=130, duration_ms=50).render()
    for aid, expected in ((NalR(), limit_db_spl), (NalR(limit_db_spl=100), 100)):
        peak_pa = abs(aid.process(loud, {1000: loss_db}).pascals).max()
        assert peak_pa == pytest.approx(np.sqrt(2) * rms_pa(expected))


def test_the_limit_is_the_level_of_the_loudest_tone():
    aid = Linear(gain_db=60, limit_db_spl=105)
    assert gain_db(aid, 1000, 44) == pytest.approx(60)
    assert 120 + gain_db(aid, 1000, 120) == pytest.approx(105, abs=0.2)
    loud = aid.process(Noise(level_db_spl=130, duration_ms=50).render())
    assert abs(loud.pascals).max() == pytest.approx(np.sqrt(2) * rms_pa(105))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"aid": {"kind": "nal_r"}}, "aid: nal_r is fitted to the listener's `audiogram`"),
        ({"audiogram": None, "ohc_health": 0.5, "aid": [AIDS[2], AIDS[1]]}, "aid.1: compression"),
        ({"aid": "nal_r"}, "expected an aid such as"),
        ({"aid": {"kind": "nalr"}}, "did you mean 'nal_r'"),
        ({"aid": {"kind": "linear", "gain_db": {0.5: 3, 1: 6}}}, "is it in kHz"),
        ({"aid": {"kind": "compression", "bands_hz": [1000, 500]}}, "not a third of an octave"),
        ({"aid": {"kind": "compression", "high_hz": 3000}}, "highest band's centre"),
        ({"aid": {"kind": "compression", "gain_db": 1, "ratio": 2, "fitted_to": 9}}, "no effect"),
    ],
)
def test_mistakes_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        Listener(**settings)

import numpy as np
import pytest

from hearsim.stimuli import Click, InNoise, MaskerProbe, Mix, Noise, Sequence, Sound, Tone
from hearsim.stimuli.stimulus import equally_long

NOISE = {"kind": "noise", "duration_ms": 300}
TONE = {"kind": "tone", "frequency_hz": 1000, "duration_ms": 100}
LEVEL = {"level_db_spl": 60}


def block(duration_ms, level_db_spl=60, **given):
    return Click(width_ms=duration_ms, level_db_spl=level_db_spl, **given)


def edges_ms(sound, least_pa=1e-6):
    on = np.diff(abs(sound.pascals) > least_pa, prepend=False, append=False)
    return pytest.approx(np.flatnonzero(on) * 1000 / sound.rate_hz, abs=1000 / sound.rate_hz)


def test_mix_places_parts_and_keeps_the_time_of_a_silent_one(rate):
    parts = [block(10, onset_ms=5), block(10, onset_ms=30), block(5, "off", onset_ms=95)]
    sound = Mix(parts=parts).render(rate)
    assert edges_ms(sound) == [5, 15, 30, 40]
    assert sound.duration_ms == 100


def test_mixed_tones_add_in_pressure_and_noises_in_power(rate):
    assert Mix(parts=[TONE | LEVEL] * 2).render(rate).level_db_spl == pytest.approx(66.02, abs=0.01)
    assert Mix(parts=[NOISE | LEVEL] * 2).render(rate).level_db_spl == pytest.approx(63.01, abs=0.1)


def test_equal_durations_give_equal_lengths_whatever_the_rounding():
    sounds = [block(1.01, pad_ms=(k / 100, 5 - k / 100)).render(44_100) for k in range(0, 501, 7)]
    assert {len(sound.pascals) for sound in sounds} == {round(6.01 * 44.1)}


def test_sequence(rate):
    sound = Sequence(parts=[block(10), block(5, "off"), block(20)], gap_ms=2).render(rate)
    assert edges_ms(sound) == [0, 10, 19, 39]


def test_repeats_do_not_drift(rate):
    sequence = Sequence(parts=[block(1)], gap_ms=1.013, repeats=200)
    starts_ms = 2.013 * np.arange(200)
    assert edges_ms(sequence.render(rate)) == np.sort([*starts_ms, *starts_ms + 1])
    assert sequence.sounding_ms == pytest.approx((0, starts_ms[-1] + 1))


@pytest.mark.parametrize(
    ("between", "delay_ms", "masker_ms", "probe_ms"),
    [
        ("offset_onset", 20, [5, 105], [125, 135]),
        ("offset_offset", 20, [5, 105], [115, 125]),
        ("onset_onset", 20, [5, 105], [25, 35]),
        ("onset_onset", -30, [33, 133], [3, 13]),
    ],
)
def test_delay_runs_between_the_sounds(between, delay_ms, masker_ms, probe_ms, rate):
    pair = MaskerProbe(
        masker=block(100, pad_ms=(5, 50)),
        probe=block(10, pad_ms=(3, 0)),
        delay_ms=delay_ms,
        delay_between=between,
        duration_ms=250,
    )
    masker, probe = (
        pair.changed((key,), gain_db="off").render(rate) for key in ("probe", "masker")
    )
    assert edges_ms(masker) == masker_ms
    assert edges_ms(probe) == probe_ms
    assert masker.duration_ms == probe.duration_ms == 250


def split(stimulus, rate):
    """The signal and the noise."""
    noise = stimulus.changed(("signal",), gain_db="off").render(rate)
    return Sound(stimulus.render(rate).pascals - noise.pascals, rate), noise


@pytest.mark.parametrize(
    ("given", "levels"),
    [
        ({"signal": TONE, "noise": NOISE | LEVEL}, (55, 60)),
        (
            {"signal": TONE | {"level_db_spl": 90}, "noise": NOISE | LEVEL | {"gain_db": 3}},
            (58, 63),
        ),
        ({"signal": TONE | LEVEL, "noise": NOISE, "fixed": "signal"}, (60, 65)),
        (
            {
                "signal": {"kind": "am", "modulation_hz": 40, "depth_db": 0, "carrier": TONE},
                "noise": {"kind": "mix", "parts": [NOISE | LEVEL, TONE | {"level_db_spl": "off"}]},
            },
            (55, 60),
        ),
    ],
)
def test_snr(given, levels, rate):
    signal, noise = split(InNoise(snr_db=-5, **given), rate)
    assert signal.level_db_spl + 10 * np.log10(3) == pytest.approx(levels[0], abs=1e-6)
    assert noise.level_db_spl == pytest.approx(levels[1])


def test_snr_of_calibrated_recording_and_spectrum_level(write, sine):
    word = {"kind": "file", "path": write("a.wav", 0.1 * sine(500, 0.3)), "full_scale_db_spl": 100}
    noise = Noise(duration_ms=300, spectrum_level_db=30, low_hz=1000, high_hz=2000)
    signal, _ = split(InNoise(signal=word, noise=noise, snr_db=4), 44_100)
    assert signal.level_db_spl == pytest.approx(64)


def test_signal_is_centred_unless_delayed(rate):
    noise = NOISE | LEVEL | {"pad_ms": (10, 50)}
    stimulus = InNoise(signal=block(100, pad_ms=(20, 0)), noise=noise, snr_db=0)
    assert edges_ms(split(stimulus, rate)[0]) == [110, 210]
    assert edges_ms(split(stimulus.changed((), delay_ms=30), rate)[0]) == [40, 140]


def test_every_way_of_switching_the_signal_off_gives_the_same_noise():
    stimulus = InNoise(signal=TONE, noise=NOISE | LEVEL, snr_db=0)
    noise = split(stimulus, 16_000)[1].pascals
    for off in (
        stimulus.changed((), snr_db="off"),
        stimulus.changed(("signal",), level_db_spl="off"),
        stimulus.changed(("signal",), duration_ms=20, gain_db="off"),
    ):
        assert np.array_equal(off.render(16_000).pascals, noise)
    assert np.array_equal(stimulus.render(16_000).pascals[:1600], noise[:1600])


def test_sensation_level_need_not_be_known_for_checking():
    noise = NOISE | {"level_db_sl": 30, "sl_re": "pta"}
    stimulus = InNoise(signal=TONE, noise=noise, snr_db=0)
    stimulus.check(16_000)
    known = stimulus.changed(("noise",), level_db_spl=50, level_db_sl=None, sl_re=None)
    assert split(known, 16_000)[0].level_db_spl == pytest.approx(50 - 10 * np.log10(3))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"signal": TONE | {"duration_ms": 400}}, "the noise only from 0 to 300 ms"),
        ({"delay_ms": 250}, "delay_ms: the signal would last from 250 to 350 ms"),
        ({"signal": TONE | {"onset_ms": 10}}, "`delay_ms` says when"),
        ({"signal": TONE | {"gain_db": 3}}, "`snr_db` sets this level"),
        ({"snr_db": 90}, "150 dB SPL"),
        ({"fixed": "signal", "signal": TONE | LEVEL, "snr_db": "off"}, "gain_db: off"),
        ({"fixed": "signal", "signal": TONE | {"level_db_spl": "off"}}, "gain_db: off"),
        ({"noise": NOISE}, "needs a level"),
    ],
)
def test_snr_refusals(given, message):
    with pytest.raises(ValueError, match=message):
        InNoise(**{"signal": TONE, "noise": NOISE | LEVEL, "snr_db": 0} | given).check(16_000)


def test_masker_and_probe_must_fit_their_duration():
    pair = MaskerProbe(masker=TONE | LEVEL, probe=block(10), delay_ms=50, duration_ms=150)
    with pytest.raises(ValueError, match="take 160 ms"):
        pair.check(16_000)


def test_a_stimulus_that_has_played_is_checked_again_at_another_rate_or_as_a_copy():
    played = Mix(parts=[TONE | {"level_db_spl": 60}])
    played.render(16_000)
    high = played.parts[0].changed((), frequency_hz=9000)
    for stimulus, rate in [(played, 100), (played.model_copy(update={"parts": (high,)}), 16_000)]:
        with pytest.raises(ValueError, match="Nyquist"):
            stimulus.render(rate)


def test_nested_mistake_names_its_path():
    high = Tone(frequency_hz=9000, duration_ms=10, level_db_spl=60)
    with pytest.raises(ValueError, match=r"parts\.1\.parts\.0\.frequency_hz"):
        Sequence(parts=[block(1), Mix(parts=[high])]).check(16_000)


def test_gains_count_towards_the_limit_before_anything_is_rendered():
    def mix(inner_db, outer_db):
        return Mix(parts=[NOISE | LEVEL, TONE | LEVEL | {"gain_db": inner_db}], gain_db=outer_db)

    with pytest.raises(ValueError, match=r"parts.1.gain_db: gives 141.0 dB SPL"):
        mix(70, 11).check(100_000)
    assert mix(90, -20).render().level_db_spl == pytest.approx(130 - 4.77, abs=0.01)


@pytest.mark.parametrize("duration_ms", [100.004, 105, 115, 133.3])
def test_equally_long_adds_only_silence(duration_ms, rate):
    tones = [Tone(**TONE | LEVEL | {"duration_ms": ms}) for ms in (100, duration_ms)]
    first, second = (each.render(rate).pascals for each in equally_long(*tones, rate))
    assert len(first) == len(second)
    for tone, padded in zip(tones, (first, second), strict=True):
        assert np.array_equal(np.trim_zeros(padded, "b"), tone.render(rate).pascals)

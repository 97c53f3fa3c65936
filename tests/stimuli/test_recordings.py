import shutil

import numpy as np
import pytest
import soundfile

from hearsim.base.seeds import Seed
from hearsim.stimuli import Babble, Click, Noise, Recording, Reverb, Sound, Tone

FORMATS = [
    *((f"WAV.{s}", 44_100) for s in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")),
    *(("WAV.PCM_16", hz) for hz in (8000, 11_025, 22_050, 48_000, 96_000, 100_000, 192_000)),
    *(("WAV.ULAW", 8000), ("WAV.ALAW", 8000), ("WAVEX.PCM_24", 48_000), ("RF64.PCM_16", 48_000)),
    *(("FLAC.PCM_16", 16_000), ("FLAC.PCM_24", 88_200), ("AIFF.PCM_16", 32_000)),
    *(("NIST.PCM_16", 16_000), ("CAF.FLOAT", 48_000), ("AU.PCM_16", 8000)),
    *(("OGG.VORBIS", 44_100), ("OGG.OPUS", 48_000), ("MP3.MPEG_LAYER_III", 44_100)),
]


@pytest.mark.parametrize(("form", "file_hz"), FORMATS)
def test_any_format_keeps_calibration_phase_and_duration(form, file_hz, rate, write, sine, line):
    container, subtype = form.split(".")
    path = write("a.sound", 0.5 * sine(1000, 0.2, file_hz), file_hz, subtype, format=container)
    sound = Recording(path=path, full_scale_db_spl=80).render(rate)
    lossy = container in ("OGG", "MP3") or subtype in ("PCM_U8", "ULAW", "ALAW")
    level, phase = line(sound, 1000)
    assert level == pytest.approx(80 - 9.031, abs=0.2 if lossy else 0.005)
    assert phase == pytest.approx(0, abs=3 if lossy else 0.05)
    assert sound.duration_ms == 200


@pytest.mark.parametrize(("channel", "hz"), [("left", 100), ("right", 200), (0, 100), (5, 600)])
def test_channel(channel, hz, write, sine, line):
    path = write("a.wav", np.transpose([sine(100 * k) for k in range(1, 7)]))
    sound = Recording(path=path, channel=channel, level_db_spl=65).render(16_000)
    assert line(sound, hz)[0] == pytest.approx(65)
    assert np.allclose(Sound.read(path, channel=channel, level_db_spl=65).pascals, sound.pascals)


def test_excerpt_starts_on_time_and_has_the_level(write, sine, rate, line):
    path = write("a.wav", sine(250, 4) * np.repeat([1, 1, 0.1, 0.1], 16_000))
    sound = Recording(path=path, start_ms=2501, duration_ms=200, level_db_spl=70).render(rate)
    level, phase = line(sound, 250)
    assert level == pytest.approx(70)
    assert phase == pytest.approx(90, abs=180 * 250 / rate)


def test_length_is_the_rounded_duration_at_awkward_rates(write):
    for frames in range(100, 112):
        stimulus = Recording(
            path=write(f"{frames}.wav", np.sin(np.arange(frames)), 8000), level_db_spl=60
        )
        assert len(stimulus.render().pascals) == round(frames * 12.5)


def test_downsampling_does_not_alias(write, sine):
    path = write("a.wav", sine(30_000, 0.2, 96_000) * np.hanning(19_200), 96_000)
    assert Recording(path=path, full_scale_db_spl=100).render(44_100).level_db_spl < 0


@pytest.mark.parametrize(
    ("samples", "given", "message"),
    [
        (np.ones((160, 2)), {}, "2 channels; choose one"),
        (np.ones(160), {"channel": "right"}, "no channel right"),
        (np.zeros(160), {}, "silent"),
        (np.full(160, 0.1), {}, "silent"),
        (np.r_[np.full(80, 0.1), np.arange(80) / 100], {"duration_ms": 4}, "silent"),
        (np.zeros(0), {}, "no samples"),
        (np.full(160, np.nan), {}, "not finite"),
        (np.ones(160), {"start_ms": 5, "duration_ms": 6}, "lasts 10 ms"),
        (np.ones(160), {"level_db_spl": None}, "needs a level"),
        (np.ones(160), {"full_scale_db_spl": 90}, "not both"),
    ],
)
def test_recording_refusals(samples, given, message, write):
    with pytest.raises(ValueError, match=message):
        Recording(**{"path": write("a.wav", samples), "level_db_spl": 60} | given).check(16_000)


def babble(**given):
    return Babble(**{"talkers": 2, "duration_ms": 100, "level_db_spl": 60} | given)


@pytest.fixture
def talkers(write, sine, tmp_path):
    """Four talkers, each a tone at another level and rate, in files shorter than a token."""
    for k, file_hz in enumerate([8000, 16_000, 16_000, 22_050], 1):
        for take in range(4):
            write(f"all/t{k}/{take}_t{k}.wav", sine(500 * k, 0.08, file_hz) / k**3, file_hz)
    return tmp_path / "all"


@pytest.mark.parametrize("pattern", [None, "*/{take}_{talker}.wav"])
def test_babble_has_n_different_talkers_at_equal_levels(pattern, talkers, rate, line):
    stimulus, heard = babble(folder=talkers, pattern=pattern, talkers=3), set()
    for seed in range(12):
        sound = stimulus.render(rate, seed)
        levels = np.array([line(sound, 500 * k)[0] for k in range(1, 5)])
        assert sound.level_db_spl == pytest.approx(60)
        assert sound.duration_ms == 100
        assert np.sort(levels)[1:] == pytest.approx(60 - 10 * np.log10(3), abs=0.05)
        heard.add(levels.argmin())
    assert len(heard) > 2


def test_babble_of_one_is_an_unbroken_excerpt_from_anywhere(write, tmp_path):
    write("a.wav", np.arange(4000.0) ** 2, subtype="DOUBLE")  # its slope tells the place
    stimulus, firsts = babble(folder=tmp_path, talkers=1), []
    for seed in range(50):
        token = stimulus.render(16_000, seed).pascals
        parabola = np.polyfit(np.arange(1600), token, 2)
        assert np.allclose(np.polyval(parabola, np.arange(1600)), token, atol=1e-7)
        firsts.append(parabola[1] / parabola[0] / 2)
    assert -0.1 < min(firsts) < 300 < 2100 < max(firsts) < 2400.1


def test_babble_is_fresh_unless_frozen(talkers):
    for frozen in (False, True):
        stimulus = babble(folder=talkers, frozen=frozen)
        tokens = [stimulus.render(16_000, Seed("a").at(k)).pascals for k in (0, 1)]
        assert np.array_equal(*tokens) == frozen


def test_babble_never_draws_digital_silence(write, sine, tmp_path):
    write("a.wav", np.pad(sine(500, 0.1), 8000))
    stimulus = babble(folder=tmp_path, talkers=1)
    assert [stimulus.render(seed=k).level_db_spl for k in range(10)] == pytest.approx([60] * 10)


def test_key_follows_bytes_and_not_the_place(talkers, tmp_path, write, sine):
    key = babble(folder=talkers).content_key
    moved = shutil.copytree(talkers, tmp_path / "moved")
    (moved / "notes.txt").write_text("not audio")
    (moved / "._0_t1.wav").write_text("left by macOS")
    assert babble(folder=moved).content_key == key
    write("moved/t1/0_t1.wav", sine(501, 0.08, 8000), 8000)
    assert babble(folder=moved).content_key != key


def test_all_faulty_files_are_named(talkers, write):
    write("all/quiet.wav", np.zeros(100))
    (talkers / "broken.flac").write_text("not audio")
    with pytest.raises(ValueError, match=r"broken\.flac as audio.*quiet\.wav is silent"):
        babble(folder=talkers)


def test_corpus_by_name(talkers, monkeypatch):
    monkeypatch.setenv("HEARSIM_DATA", str(talkers.parent))
    named = babble(name="all")
    assert named.settings()["name"] == "all"
    assert np.array_equal(named.render().pascals, babble(folder=talkers).render().pascals)
    with pytest.raises(ValueError, match=f"get LibriSpeech.*{talkers.parent}/speech/librispeech"):
        babble(name="speech/librispeech")
    monkeypatch.delenv("HEARSIM_DATA")
    with pytest.raises(ValueError, match="HEARSIM_DATA is not set"):
        babble(name="all")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"talkers": 5}, "5 are needed.* has 4"),
        ({"duration_ms": 400}, "0 speak for 400 ms"),
        ({"pattern": "{talker}.flac"}, "matches no file"),
        ({"folder": None}, "needs a `folder`"),
        ({"folder": "nowhere"}, "not a folder"),
    ],
)
def test_babble_refusals(given, message, talkers):
    with pytest.raises(ValueError, match=message):
        babble(**{"folder": talkers} | given).check(16_000)


def test_real_babble_has_the_spectrum_of_its_corpus(data):
    folder = data / "speech" / "librispeech"
    shaped = Noise(spectrum_of={"folder": folder}, duration_ms=8000, level_db_spl=60)
    levels = []
    for stimulus in (shaped, babble(folder=folder, talkers=12, duration_ms=1000)):
        tokens = np.array([stimulus.render(16_000, seed).pascals for seed in range(20)])
        power = np.mean(abs(np.fft.rfft(tokens, norm="forward")) ** 2, axis=0)
        starts = np.array([125, 250, 500, 1000, 2000, 4000]) * tokens.shape[1] // 16_000
        levels.append(10 * np.log10(np.add.reduceat(power, starts)))
    assert levels[0] == pytest.approx(levels[1], abs=1.5)


@pytest.mark.parametrize("file_hz", [16_000, 44_100, 192_000])
@pytest.mark.parametrize(("normalise", "gain"), [("none", 1), ("response", 1 / np.sqrt(1.25))])
def test_reverb_is_a_direct_sound_and_an_echo(normalise, gain, file_hz, rate, write):
    response = np.zeros(file_hz // 50 + 1)
    response[[0, -1]] = 1, -0.5
    dry = Tone(frequency_hz=1234, duration_ms=50, ramp_ms=10, level_db_spl=60)
    path = write("room.wav", response, file_hz)
    wet = Reverb(carrier=dry, impulse_response=path, normalise=normalise).render(rate).pascals
    direct = np.pad(dry.render(rate).pascals, (0, rate // 50))
    assert abs(wet - gain * (direct - 0.5 * np.roll(direct, rate // 50))).max() < 1e-6


def test_reverb_keeps_the_energy_and_cutting_the_tail_changes_nothing_else(data, rate):
    dry = Noise(spectrum="speech", duration_ms=100, level_db_spl=60)
    reverb = Reverb(carrier=dry, impulse_response=data / "rir" / "rir_clap.wav")
    wet = reverb.render(rate)
    assert wet.level_db_spl + 10 * np.log10(wet.duration_ms / 100) == pytest.approx(60, abs=1e-3)
    short = reverb.changed((), tail_ms=50).render(rate)
    assert short.duration_ms == 150
    assert np.array_equal(short.pascals, wet.pascals[: len(short.pascals)])
    assert not reverb.changed(("carrier",), level_db_spl="off").render(rate).pascals.any()


def test_a_click_in_a_room_is_its_impulse_response(data):
    path = data / "rir" / "rir_clap.wav"
    click = Click(width_ms=1 / 44.1, peak_db_spl=100)
    wet = Reverb(carrier=click, impulse_response=path, normalise="none").render(44_100)
    assert np.allclose(wet.pascals, 2 * soundfile.read(path)[0])


def test_silent_impulse_response_is_refused(write):
    with pytest.raises(ValueError, match=r"room\.wav is silent"):
        Reverb(carrier=Click(peak_db_spl=60), impulse_response=write("room.wav", np.zeros(9)))


def test_a_calibration_above_the_limit_is_refused_before_rendering(write, sine):
    path = write("a.wav", 0.1 * sine(1000))
    assert Recording(path=path, full_scale_db_spl=150).render().level_db_spl < 128
    with pytest.raises(ValueError, match=r"full_scale_db_spl: gives 147.0 dB SPL"):
        Recording(path=path, full_scale_db_spl=170).check(100_000)


def test_a_room_without_a_file_decays_by_60_db_in_its_reverberation_time():
    room = Reverb(carrier=Click(peak_db_spl=60), reverberation_time_ms=600).render(48_000)
    remaining_db = 10 * np.log10(np.cumsum(room.pascals[::-1] ** 2)[::-1])  # Schroeder's integral
    assert remaining_db[2400] - remaining_db[16_800] == pytest.approx(30, abs=0.5)
    with pytest.raises(ValueError, match="exactly one of"):
        Reverb(carrier=Click(peak_db_spl=60))

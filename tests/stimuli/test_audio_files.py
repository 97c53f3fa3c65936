"""A recording plays whole and at its level, or is refused with the cause."""

import io
import struct

import av
import numpy as np
import pytest
import soundfile

from hearsim.stimuli import Babble, Click, Noise, Recording, Reverb, Sound
from hearsim.stimuli.corpora.labelled import LabelledCorpus

RATE_HZ = 16_000
TONE = 0.3 * np.sin(2 * np.pi * 500 * np.arange(3 * RATE_HZ) / RATE_HZ)
NOISY = TONE + 0.01 * np.random.default_rng(0).standard_normal(len(TONE))


def encoded(form, samples=NOISY, rate_hz=RATE_HZ, comment=""):
    container, _, subtype = form.partition(".")
    file = io.BytesIO()
    with soundfile.SoundFile(file, "w", rate_hz, 1, subtype or None, format=container) as audio:
        if comment:
            audio.title = audio.comment = comment
        audio.write(samples)
    return file.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(data):
        (path := tmp_path / "sound").write_bytes(data)
        return Sound.read(path, full_scale_db_spl=100)

    return read


@pytest.mark.parametrize("loud_first", [True, False])
def test_an_mp3_with_a_variable_bit_rate_and_no_length_plays_whole(loud_first, read):
    noise = 0.2 * np.random.default_rng(0).standard_normal(RATE_HZ)
    parts = [noise, np.zeros(2 * RATE_HZ)] if loud_first else [np.zeros(2 * RATE_HZ), noise]
    data = encoded("MP3", np.concatenate([*parts, TONE[:8000]]))
    with av.open(io.BytesIO(data)) as container:  # the packets leave out the Xing header
        sound = read(b"".join(map(bytes, container.demux())))
    assert 3500 <= sound.duration_ms < 3650
    ending = Sound(sound.pascals[-6000:-2000], RATE_HZ)
    assert ending.level_db_spl == pytest.approx(100 + 20 * np.log10(TONE.std()), abs=0.2)


def test_joined_mp3_files_play_whole_unless_their_rates_differ(read):
    assert 6000 <= read(encoded("MP3") * 2).duration_ms < 6200
    with pytest.raises(ValueError, match="changes its sample rate"):
        read(encoded("MP3") + encoded("MP3", rate_hz=44_100))


FORMS = ["WAV", "WAVEX", "RF64", "W64", "AIFF", "AU", "NIST", "FLAC", "OGG", "OGG.OPUS", "MP3"]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("percent", [70, 97])
def test_a_file_that_is_cut_short_is_refused(form, percent, read):
    data = encoded(form)
    with pytest.raises(ValueError, match="is cut short"):
        read(data[: len(data) * percent // 100])


@pytest.mark.parametrize("form", ["WAV", "AIFF"])
def test_long_metadata_do_not_hide_a_cut(form, read):
    data = encoded(form, comment="c" * 1500)
    assert read(data).duration_ms == 3000
    with pytest.raises(ValueError, match="is cut short"):
        read(data[:-9000])


@pytest.mark.parametrize("form", ["FLAC", "OGG", "OGG.OPUS", "MP3"])
def test_a_hole_in_a_compressed_file_is_refused(form, read):
    data = bytearray(encoded(form))
    data[len(data) * 6 // 10 : len(data) * 6 // 10 + 600] = bytes(600)
    with pytest.raises(ValueError, match="damaged"):
        read(data)


@pytest.mark.parametrize(
    ("form", "tail"),
    [
        *((form, b"TAG" + b"\xe9" * 125) for form in ("WAV", "AIFF", "FLAC", "OGG", "MP3")),
        ("WAV", bytes(4000)),
        ("WAV", b"iXML" + struct.pack("<I", 900) + b"x" * 900),
        ("MP3", b"APETAGEX" + b"x" * 3000),
    ],
    ids=lambda each: str(each[:4]),
)
def test_tags_and_padding_after_the_sound_do_no_harm(form, tail, read):
    clean = read(encoded(form)).pascals
    assert read(encoded(form) + tail).pascals[: len(clean)] == pytest.approx(clean, abs=1e-4)


@pytest.mark.parametrize("form", ["WAV", "WAV.PCM_U8"])
@pytest.mark.parametrize("declared", [0, 4096])
def test_a_header_that_declares_too_few_samples_is_blamed(form, declared, read):
    data = encoded(form, NOISY / 20)
    with pytest.raises(ValueError, match="more bytes of sound than its header declares"):
        read(data[:40] + struct.pack("<I", declared) + data[44:])


def test_files_that_were_written_to_a_pipe(read):
    wav, flac = encoded("WAV"), encoded("FLAC")
    assert read(wav[:40] + b"\xff" * 4 + wav[44:]).duration_ms == 3000
    with pytest.raises(ValueError, match="does not say how long it is"):
        read(flac[:22] + bytes(4) + flac[26:])


def padded_wav(bits, width_bytes, shift_bits):
    words = (NOISY * 2 ** (bits - 1)).astype("<i4") << shift_bits
    body = words.view("u1").reshape(-1, 4)[:, :width_bytes].tobytes()
    layout = struct.pack("<IHHIIHH", 16, 1, 1, RATE_HZ, RATE_HZ * width_bytes, width_bytes, bits)
    chunks = b"WAVEfmt " + layout + b"data" + struct.pack("<I", len(body)) + body
    return b"RIFF" + struct.pack("<I", len(chunks)) + chunks


@pytest.mark.parametrize(("bits", "width_bytes"), [(24, 4), (20, 3), (12, 2)])
def test_samples_with_spare_bits_have_their_level_or_are_refused(bits, width_bytes, read):
    standard = read(padded_wav(bits, width_bytes, 8 * width_bytes - bits))
    assert standard.level_db_spl == pytest.approx(100 + 20 * np.log10(NOISY.std()), abs=0.02)
    with pytest.raises(ValueError, match=f"{bits}-bit samples in {width_bytes} bytes"):
        read(padded_wav(bits, width_bytes, 0))


@pytest.mark.parametrize("coding", [b"pcm,embedded-shorten-v2.00", b"ulaw,embedded-shorten-v1.09"])
def test_a_compressed_sphere_file_is_named_as_such(coding, read):
    header = b"NIST_1A\n   1024\nsample_coding -s%d %s\nend_head\n" % (len(coding), coding)
    with pytest.raises(ValueError, match=r"shorten compression.*sph2pipe"):
        read(header.ljust(1024) + b"ajkg")


PLAYERS = {
    "file": lambda path: Recording(path=path, level_db_spl=65).render(48_000),
    "calibrated": lambda path: Recording(path=path, full_scale_db_spl=90).render(48_000),
    "excerpt": lambda path: Recording(
        path=path, start_ms=1200, duration_ms=20, level_db_spl=65
    ).render(48_000),
    "read": lambda path: Sound.read(path, level_db_spl=65),
    "babble": lambda path: Babble(
        folder=path.parent, talkers=1, duration_ms=2000, level_db_spl=65
    ).render(48_000),
    "spectrum": lambda path: Noise(
        spectrum_of={"folder": path.parent}, duration_ms=200, level_db_spl=65
    ).render(48_000),
}


@pytest.mark.parametrize("play", PLAYERS.values(), ids=PLAYERS)
@pytest.mark.parametrize("padding", [0, 4000])
def test_a_dc_offset_changes_nothing(play, padding, write):
    clean = write("clean/a.wav", np.pad(NOISY, padding), subtype="DOUBLE")
    offset = write("offset/a.wav", np.pad(NOISY + 0.5, padding), subtype="DOUBLE")
    assert play(offset).pascals == pytest.approx(play(clean).pascals, abs=1e-6)


def test_an_excerpt_has_its_level_when_the_offset_drifts(write):
    path = write("a.wav", TONE / 30 + np.repeat([0.1, 0.2, 0.6], RATE_HZ))
    sound = Recording(path=path, start_ms=1200, duration_ms=500, level_db_spl=65).render(RATE_HZ)
    assert 20 * np.log10(sound.pascals.std() / 20e-6) == pytest.approx(65, abs=0.01)


def test_real_speech_with_an_offset_has_its_level(data):
    path = data / "digits/speech_commands/eight/3d3ddaf8_nohash_0.flac"
    pascals = Recording(path=path, level_db_spl=65).render().pascals
    assert 20 * np.log10(pascals.std() / 20e-6) == pytest.approx(65, abs=0.01)


def test_a_click_in_silence_and_an_impulse_response_keep_their_means(write):
    pulse = np.pad(np.full(2, 0.5), 800)
    sound = Sound.read(write("click.wav", pulse), full_scale_db_spl=20 * np.log10(1 / 20e-6))
    assert sound.pascals == pytest.approx(pulse)
    click = Click(width_ms=1 / 16, peak_db_spl=100)
    room = Reverb(carrier=click, impulse_response=write("room.wav", [0.5] * 9), normalise="none")
    assert room.render(RATE_HZ).pascals == pytest.approx([1] * 9)


def test_a_manifest_finds_a_file_whose_accent_is_stored_apart(write, tmp_path):
    write("e\u0301te\u0301.wav", TONE)
    (manifest := tmp_path / "m.csv").write_text("file,class\n\xe9t\xe9.wav,a\n", encoding="utf-8")
    (item,) = LabelledCorpus(manifest=manifest).items()
    assert item.fields == {"class": "a"}

"""Decoding an audio file whole, or refusing it with the cause.

libsndfile decodes every format except MP3. It reads what it can of a faulty file, and reports the
fault only in its log, so the log is checked here.
"""

import io
import re

import numpy as np
import soundfile

from hearsim.base.errors import InputError
from hearsim.base.files import InputFile
from hearsim.base.units import FloatArray

_UNKNOWN_LENGTH = 2**31 - 2**25  # programs that write to a pipe declare about 2 or 4 GiB
_SLACK_BYTES = 128  # some programs count the header among the samples, or append an ID3v1 tag
_MPEG_DELAY_SAMPLES = 529  # the decoder's delay, by which two decoders' lengths may differ
_TAGS = (b"ID3", b"TAG", b"APETAGEX")

_CHUNKED_FORMATS = ("WAV", "WAVEX", "RF64", "AIFF", "CAF", "AU")
_CHUNK_START = re.compile(rb"[ -~]{4}(.{4})", re.DOTALL)

# Lines of libsndfile's log. The line about the samples is lost if metadata fill the log.
_LOG_FULL_CHARACTERS = 2000
_SAMPLES_SHORT = re.compile(
    r"\n *(?:data|SSND|BODY|riff|Data Size|Data length) *:? (\d+) \(?should be (\d+)"
)
_FILE_SHORT = re.compile(r"\n(?:RIFF|RIFX|FORM) : (\d+) \(should be (\d+)")
_TRUNCATED = re.compile(r"to be (?:a )?truncated|does not match value from 'ds64'")
_OGG_REMAINDER = "Junk after the last page"
_SAMPLE_LAYOUT = re.compile(r"Block Align +: (\d+).*\n +Bit Width +: (\d+)")

_SPHERE_COMPRESSION = re.compile(rb"NIST_1A.{0,2048}?embedded-([a-z]+)", re.DOTALL)
_SPHERE_SAMPLES = re.compile(rb"sample_count -i (\d+)")


class _Faulty(Exception):
    """What is wrong with a file, worded to follow its path."""


def decode(file: InputFile) -> tuple[FloatArray, int]:
    """The samples as time by channel, with full scale at 1, and their rate in Hz."""
    data = file.read()
    try:
        return _decode(data)
    except soundfile.LibsndfileError as error:
        raise InputError(f"cannot read {file.path} as audio: {error.error_string}") from None
    except _Faulty as fault:
        raise InputError(f"{file.path} {fault}") from None


def _decode(data: bytes) -> tuple[FloatArray, int]:
    if compression := _SPHERE_COMPRESSION.match(data):
        raise _Faulty(
            f"is a SPHERE file with {compression[1].decode()} compression; convert it to WAV "
            "first, for example with sph2pipe"
        )
    source = io.BytesIO(data)
    with soundfile.SoundFile(source) as audio:
        if audio.subtype.startswith("MPEG"):
            return _decode_mpeg(data, audio.format.lower(), audio.frames)
        if audio.frames >= _UNKNOWN_LENGTH:
            raise _Faulty("does not say how long it is; save it again as a file")
        try:
            samples = audio.read(audio.frames, always_2d=True)
        except soundfile.LibsndfileError as error:
            raise _Faulty(f"is cut short or damaged ({error.error_string})") from None
        log = audio.extra_info
        _check_sample_layout(audio, log, samples)
        _check_not_cut_short(audio, log, data)
        if audio.format in _CHUNKED_FORMATS:
            _check_no_samples_in(data[source.tell() :])
        declared = _SPHERE_SAMPLES.search(data, 0, 2048) if audio.format == "NIST" else None
        _check_length(len(samples), int(declared[1]) if declared else audio.frames)
        return samples, audio.samplerate


def _check_sample_layout(audio: soundfile.SoundFile, log: str, samples: FloatArray) -> None:
    """Refuse samples that do not fill their bytes, unless the spare bits are the lowest ones."""
    layout = _SAMPLE_LAYOUT.search(log)
    if layout is None or not audio.subtype.startswith(("PCM", "FLOAT")):
        return
    width_bytes, bits = int(layout[1]) // audio.channels, int(layout[2])
    if bits >= 8 * width_bytes:
        return
    if audio.subtype != f"PCM_{8 * width_bytes}" or (samples * 2 ** (bits - 1) % 1).any():
        raise _Faulty(
            f"stores {bits}-bit samples in {width_bytes} bytes each, and its header does not say "
            "which bits hold the sound; save it with 16, 32 or packed 24 bits (arecord: S24_3LE)"
        )


def _check_not_cut_short(audio: soundfile.SoundFile, log: str, data: bytes) -> None:
    shortfall = _FILE_SHORT if len(log) > _LOG_FULL_CHARACTERS else _SAMPLES_SHORT
    if found := shortfall.search(log):
        declared, present = map(int, found.groups())
        if present + _SLACK_BYTES < declared < _UNKNOWN_LENGTH:
            raise _Faulty(f"is cut short: it has {present:,} of {declared:,} bytes of sound")
    if _TRUNCATED.search(log) and audio.subtype != "GSM610":  # it is said of whole GSM files too
        raise _Faulty("is cut short: it ends before its last sample")
    if _OGG_REMAINDER in log and not data[-_SLACK_BYTES:].startswith(_TAGS):
        raise _Faulty("is cut short, or is several Ogg files joined; save it again as one file")


def _check_no_samples_in(unread: bytes) -> None:
    """Only metadata and padding may follow the samples that the header declares."""
    rest = unread.lstrip(b"\0")
    if len(rest.rstrip(b"\0")) <= _SLACK_BYTES or rest.startswith(_TAGS):
        return
    chunk = _CHUNK_START.match(rest)
    if chunk is None or min(int.from_bytes(chunk[1], "little"), int.from_bytes(chunk[1])) > len(
        rest
    ):
        raise _Faulty(
            f"has {len(unread):,} more bytes of sound than its header declares, as when a recorder "
            "is interrupted; repair the header, or save the file again from an audio editor"
        )


def _check_length(present: int, declared: int, tolerance: int = 0) -> None:
    if present + tolerance < declared:
        raise _Faulty(f"is cut short or damaged: it has {present:,} of {declared:,} samples")


def _decode_mpeg(data: bytes, format: str, header_samples: int) -> tuple[FloatArray, int]:
    """Decode with FFmpeg. libsndfile would stop at a length that is often only an estimate."""
    import av  # slow to load, and most protocols have no MP3

    frames: list[av.AudioFrame] = []
    try:
        with av.open(io.BytesIO(data), "r", format) as container:
            stream = container.streams.audio[0]
            # The encoder's header gives both the delay and the true length.
            declared = header_samples if stream.start_time else 0
            skipped = False
            for packet in container.demux(stream):
                try:
                    decoded = packet.decode()
                except av.InvalidDataError:  # harmless if it is only a tag at the end
                    skipped = bool(frames)
                    continue
                if skipped and decoded:
                    raise _Faulty("is damaged: part of its MP3 stream cannot be decoded")
                frames += decoded
    except av.FFmpegError as error:
        raise _Faulty(f"cannot be decoded as MP3: {error.strerror}") from None
    if not frames:
        raise _Faulty("holds no samples")
    if len({(frame.sample_rate, frame.layout.nb_channels) for frame in frames}) > 1:
        raise _Faulty("changes its sample rate or its channels midway; save it again as one file")
    to_floats = av.AudioResampler(format="fltp")
    blocks = [each.to_ndarray() for frame in frames for each in to_floats.resample(frame)]
    samples = np.hstack(blocks).T.astype(np.float64)
    _check_length(len(samples), declared, _MPEG_DELAY_SAMPLES)
    return samples, frames[0].sample_rate

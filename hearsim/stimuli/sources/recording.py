"""Recordings as stimuli."""

import math
from functools import lru_cache
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from hearsim.base.errors import InputError, ParameterError
from hearsim.base.files import FilePath, InputFile
from hearsim.base.methods import MethodsContext, amount, quoted
from hearsim.base.units import MAX_LEVEL_DB_SPL, OFF, Decibels, FloatArray, NonNegative, Positive
from hearsim.stimuli.corpora.audio_files import Channel, decoded, without_dc
from hearsim.stimuli.shaping import fast_length, fitted
from hearsim.stimuli.sound import resample, rms, samples_in
from hearsim.stimuli.source import Source
from hearsim.stimuli.sources.spectra import occupied_hz
from hearsim.stimuli.stimulus import Stage


class Recording(Source):
    """An audio file in any format that libsndfile reads, without its DC offset and resampled."""

    level_keys = (*Source.level_keys, "full_scale_db_spl")

    kind: Literal["file"] = "file"
    path: FilePath
    """The file, relative to the protocol."""
    full_scale_db_spl: Decibels | None = None
    """The level of a signal with an RMS of 1. It keeps the level differences between files."""
    channel: Channel | None = None
    """`left`, `right` or a number that counts from 0; required if the file has several."""
    start_ms: NonNegative = 0.0
    """Where in the file to start."""
    duration_ms: Positive | None = None
    """How much to play; by default all the rest. `level_db_spl` is the level of this excerpt."""

    @model_validator(mode="after")
    def _check_file(self) -> Self:
        try:
            file_ms = self._file_ms
        except InputError as error:
            raise ParameterError("path" if self.channel is None else (), str(error)) from None
        end_ms = self.start_ms + self._needed_ms
        if end_ms > file_ms + 1e-6 or self.start_ms >= file_ms:
            raise ParameterError(
                "start_ms" if self.start_ms >= file_ms else "duration_ms",
                f"reaches {end_ms:g} ms, but {self.path.path.name} lasts {file_ms:g} ms",
            )
        return self

    @property
    def _needed_ms(self) -> float:
        return self.duration_ms or 0.0

    @property
    def _file_ms(self) -> float:
        samples, rate_hz = decoded(self.path, self.channel)
        return 1000 * len(samples) / rate_hz

    @property
    def body_ms(self) -> float:
        return self.duration_ms or self._file_ms - self.start_ms

    @property
    def band_hz(self) -> tuple[float, float]:
        return _occupied_hz(self.path, self.channel, self.start_ms, self.body_ms)

    def check_body(self, rate_hz: float, start_ms: float) -> None:
        super().check_body(rate_hz, start_ms)
        if self.full_scale_db_spl is None and not self._played().any():
            raise ParameterError("path", f"{self.path.path.name} is silent, so it has no level")
        may_exceed = (self.full_scale_db_spl or 0) + min(self.gain_db, 0) > MAX_LEVEL_DB_SPL
        if may_exceed and (level_db_spl := self.played_db_spl((), rate_hz)) > MAX_LEVEL_DB_SPL:
            raise ParameterError(
                "full_scale_db_spl",
                f"gives {level_db_spl:.1f} dB SPL, above the limit, {MAX_LEVEL_DB_SPL:g}",
            )

    def _played(self) -> FloatArray:
        """The samples that are played, at the file's rate."""
        rate_hz = decoded(self.path, self.channel)[1]
        duration_ms = self._needed_ms or self._file_ms - self.start_ms
        return excerpt(self.path, self.channel, self.start_ms, duration_ms, rate_hz)

    def unit_db_spl(self, rate_hz: float) -> float:
        if self.full_scale_db_spl is None:
            return super().unit_db_spl(rate_hz)
        return self.full_scale_db_spl

    def waveform_rms(self, rate_hz: float) -> float:
        return 1.0 if self.full_scale_db_spl is None else rms(self._excerpt(rate_hz))

    def own_db_spl(self, rate_hz: float) -> float:
        size = self.waveform_rms(rate_hz)
        return self.unit_db_spl(rate_hz) + 20 * math.log10(size) if size else OFF

    def _excerpt(self, rate_hz: float) -> FloatArray:
        return excerpt(self.path, self.channel, self.start_ms, self.body_ms, rate_hz)

    def waveform(self, stage: Stage) -> FloatArray:
        samples = self._excerpt(stage.rate_hz)
        return samples / rms(samples) if self.full_scale_db_spl is None else samples

    def methods_text(self, context: MethodsContext) -> str:
        text = f"the recording {quoted(self.path.path.name)}"
        text += f" (channel {self.channel})" * (self.channel is not None)
        text += f", played for {amount(self.body_ms, 'ms')}"
        return text + f" from {amount(self.start_ms, 'ms')} on" * bool(self.start_ms)

    def methods_level(self) -> str:
        if self.full_scale_db_spl is None:
            return f"{super().methods_level()} (RMS over the part that was played)"
        return (
            f"as recorded, with an RMS of 1 standing for {amount(self.full_scale_db_spl, 'dB SPL')}"
        )


@lru_cache(maxsize=8)
def excerpt(
    file: InputFile, channel: Channel | None, start_ms: float, duration_ms: float, rate_hz: float
) -> FloatArray:
    """Part of a recording at a rate, without the DC offset that this part has."""
    samples, file_rate_hz = decoded(file, channel)
    # A margin of whole seconds keeps the resampler's edges away and its samples on the same grid.
    from_s, to_s = max(0, int(start_ms / 1000) - 1), int((start_ms + duration_ms) / 1000) + 2
    around, lead_ms = samples[from_s * file_rate_hz : to_s * file_rate_hz], start_ms - 1000 * from_s
    start, count = samples_in(lead_ms, file_rate_hz), samples_in(duration_ms, file_rate_hz)
    if count < len(samples):  # an offset may drift within a file
        before, played, after = np.split(around, [start, start + count])
        around = np.concatenate([before, without_dc(played, file_rate_hz), after])
    resampled = resample(around, file_rate_hz, rate_hz)
    return fitted(resampled[samples_in(lead_ms, rate_hz) :], samples_in(duration_ms, rate_hz))


@lru_cache(maxsize=256)
def _occupied_hz(
    file: InputFile, channel: Channel | None, start_ms: float, duration_ms: float
) -> tuple[float, float]:
    rate_hz = decoded(file, channel)[1]
    played = excerpt(file, channel, start_ms, duration_ms, rate_hz)
    length = fast_length(max(len(played), rate_hz))
    power = np.abs(np.fft.rfft(played - played.mean(), length)) ** 2
    edges_hz = np.maximum(np.arange(len(power) + 1) - 0.5, 0) * rate_hz / length
    return occupied_hz(edges_hz, np.r_[0, np.cumsum(power)])

"""Reverberation from an impulse response."""

import math
from functools import lru_cache
from typing import Annotated, Literal, Self, cast

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from hearsim.base.errors import InputError, ParameterError
from hearsim.base.files import FilePath, InputFile
from hearsim.base.methods import MethodsContext, amount, quoted, sentences
from hearsim.base.seeds import Seed
from hearsim.base.units import FloatArray, NonNegative, Number
from hearsim.stimuli.corpora.audio_files import Channel, read_samples
from hearsim.stimuli.shaping import fast_length, fitted
from hearsim.stimuli.sound import resample, samples_in
from hearsim.stimuli.stimulus import Stage, Stimulus

# Resampling spreads an impulse over this many samples each way. Cutting them would colour it.
_RINGING = 128
_DIFFUSE_RATE_HZ = 48_000

_Room = tuple[InputFile, Channel | None] | float
"""A recorded impulse response, or a reverberation time in ms."""


class Reverb(Stimulus):
    """A stimulus convolved with an impulse response, whose own delay is kept."""

    kind: Literal["reverb"] = "reverb"
    carrier: Stimulus
    """Any stimulus: the dry sound."""
    impulse_response: FilePath | None = None
    """An audio file at any rate, relative to the protocol."""
    reverberation_time_ms: Annotated[Number, Field(ge=10, le=10_000)] | None = None
    """The reverberation time of a synthetic room, in place of a file. Its impulse response is one
    fixed token of white noise that decays by 60 dB in this time, as far from the source."""
    channel: Channel | None = None
    """`left`, `right` or a number that counts from 0; required if the file has several."""
    normalise: Literal["sound", "response", "none"] = "sound"
    """`sound` gives each token, tail included, the energy that it had when dry. `response` scales
    the file's samples to an energy of 1, and `none` takes them as they are: these two are fixed
    filters, so the room raises some sounds and lowers others."""
    tail_ms: NonNegative | None = None
    """How long to go on after the dry sound; by default as long as the impulse response."""

    @model_validator(mode="after")
    def _check_file(self) -> Self:
        if (self.impulse_response is None) == (self.reverberation_time_ms is None):
            raise ParameterError(
                (), "needs exactly one of impulse_response and reverberation_time_ms"
            )
        if self.impulse_response is None:
            if self.channel is not None:
                raise ParameterError(
                    "channel", "selects a channel of `impulse_response`, which is not given"
                )
            return self
        try:
            if not _response(self._room)[0].any():
                raise InputError(f"{self.impulse_response.path} is silent")
        except InputError as error:
            raise ParameterError("impulse_response", str(error)) from None
        return self

    @property
    def _room(self) -> _Room:
        return self.reverberation_time_ms or (cast(InputFile, self.impulse_response), self.channel)

    @property
    def body_ms(self) -> float:
        if self.tail_ms is not None:
            return self.carrier.total_ms + self.tail_ms
        response, rate_hz = _response(self._room)
        return self.carrier.total_ms + 1000 * (len(response) - 1) / rate_hz

    def body(self, stage: Stage) -> FloatArray:
        (dry,) = self.child_samples(stage)
        room = (self._room, stage.rate_hz)
        response, early = _resampled(*room)
        length = fast_length(len(dry) + len(response) - 1)
        wet = np.fft.irfft(np.fft.rfft(dry, length) * _transfer(*room, length), length)[early:]
        if self.normalise == "sound" and (energy := _energy(wet)):
            wet *= math.sqrt(_energy(dry) / energy)
        elif self.normalise == "response":
            wet /= math.sqrt(_energy(_response(self._room)[0]))
        return fitted(wet, samples_in(self.body_ms, stage.rate_hz))

    def methods_subject(self) -> str:
        return self.carrier.methods_subject()

    def methods_text(self, context: MethodsContext) -> str:
        room = (
            "a synthetic room response (one token of white noise that decayed by 60 dB in "
            f"{amount(self.reverberation_time_ms or 0, 'ms')})"
        )
        if self.impulse_response:
            room = f"the impulse response {quoted(self.impulse_response.path.name)}"
            room += f" (channel {self.channel})" * (self.channel is not None)
        scaling = {
            "sound": ", and scaled to the energy that it had when dry",
            "response": ", which was scaled to unit energy",
            "none": ", without rescaling",
        }[self.normalise]
        tail = f"; the reverberation was cut {amount(self.tail_ms or 0, 'ms')} after the dry sound"
        return sentences(
            context.describe(self.carrier),
            f"{self.methods_subject()} was convolved with {room}{scaling}"
            + tail * (self.tail_ms is not None),
        )


def _energy(samples: FloatArray) -> float:
    return float(np.square(samples).sum())


@lru_cache(maxsize=8)
def _response(room: _Room) -> tuple[FloatArray, int]:
    if isinstance(room, tuple):
        return read_samples(*room)  # the mean stays: it is the filter's gain at low frequencies
    count = samples_in(room, _DIFFUSE_RATE_HZ)
    response = Seed("room").generator().standard_normal(count) * np.logspace(0, -3, count)
    return response / math.sqrt(_energy(response)), _DIFFUSE_RATE_HZ


@lru_cache(maxsize=8)
def _resampled(room: _Room, rate_hz: float) -> tuple[FloatArray, int]:
    """The response with the same gain at this rate, and how many samples come before time 0."""
    response, file_rate_hz = _response(room)
    if file_rate_hz == rate_hz:
        return response, 0
    # A second of silence on either side keeps time 0 on a sample.
    padded = resample(np.pad(response, file_rate_hz), file_rate_hz, rate_hz)
    second = round(rate_hz)
    early = min(second, math.ceil(_RINGING * max(1, rate_hz / file_rate_hz)))
    return padded[second - early : len(padded) - second + early] * (file_rate_hz / rate_hz), early


@lru_cache(maxsize=8)
def _transfer(room: _Room, rate_hz: float, length: int) -> NDArray[np.complex128]:
    return np.fft.rfft(_resampled(room, rate_hz)[0], length)

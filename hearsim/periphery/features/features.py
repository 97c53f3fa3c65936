"""What the front ends for classifiers have in common: ERB-spaced gammatones, cut into frames."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from hearsim.base.errors import InputError, ParameterError
from hearsim.base.methods import MethodsContext, amount, number, sentences
from hearsim.base.seeds import Seed
from hearsim.base.units import Count, Flag, FloatArray, IntArray, Number
from hearsim.periphery.gammatone.gammatone import PATTERSON
from hearsim.periphery.listener import HEALTHY, Listener
from hearsim.periphery.neurogram import Neurogram
from hearsim.periphery.periphery import Cost, Periphery, check_unaided
from hearsim.periphery.resolution import RANGE_MARGIN, REACH_BANDWIDTHS, FrequencyResolution
from hearsim.periphery.ringing import gammatone_tail_ms
from hearsim.stimuli.sound import REFERENCE_PA, Sound, rms

if TYPE_CHECKING:
    from hearsim.periphery.gammatone.filterbank import Filterbank

FrameLength = Annotated[Number, Field(ge=1, le=2000)]
HOP_MS = 10.0
_HOP_RANGE_MS = (1.0, 1000.0)
_TOP_RATE_HZ = 16_000.0
_LOWEST_HZ = 20.0
_USABLE_BAND = 0.475
"""The highest centre frequency by default, as a share of the sample rate."""
_NORMAL_RMS = 1000.0
_ERB_SLOPE = 0.00437


class FeatureEar(Periphery):
    """The base class of ears that give a vector of features for each frame of a sound.

    There is one frame for each whole hop of `bin_ms`, and it ends where its hop ends.
    """

    quantity = "features"
    published_high_hz: ClassVar[float]

    rate_hz: Annotated[Number, Field(ge=1000, le=100_000)] | None = None
    """The sample rate of the model; if not given the sound's, but 16,000 at most."""
    channels: Annotated[Count, Field(ge=2, le=512)] = 64
    """The number of gammatone filters, evenly spaced in ERBs from `low_hz` to `high_hz`."""
    low_hz: Annotated[Number, Field(ge=20)]
    """The lowest centre frequency."""
    high_hz: Number | None = None
    """The highest centre frequency; if not given the published one, or 95 % of half the sample
    rate if that is lower."""
    frame_ms: FrameLength = 20.0
    """The length of a frame. The hop between frames is the observer's `bin_ms`."""
    normalise: Flag = False
    """Whether each sound is first set to 60 dB SPL, which takes away level as a cue."""

    @model_validator(mode="after")
    def _check_band(self) -> Self:
        self.channel_cfs_hz(self.rate_hz or _TOP_RATE_HZ)
        return self

    def model_rate_hz(self, sound_rate_hz: float) -> float:
        """The rate at which the model runs for a sound of this rate."""
        return self.rate_hz or min(sound_rate_hz, _TOP_RATE_HZ)

    def channel_cfs_hz(self, rate_hz: float) -> FloatArray:
        """The filters' centres when the model runs at this rate."""
        high_hz = self.high_hz
        if high_hz is None:
            high_hz = min(self.published_high_hz, _USABLE_BAND * rate_hz)
        if high_hz > rate_hz / 2:
            raise ParameterError(
                "high_hz",
                f"{high_hz:g} Hz is above half the sample rate, {rate_hz / 2:g} Hz; "
                "lower it, or give the periphery a higher `rate_hz`",
            )
        if self.low_hz >= high_hz:
            raise ParameterError(
                "low_hz", f"{self.low_hz:g} Hz is not below high_hz, {high_hz:g} Hz"
            )
        steps = np.geomspace(1 + _ERB_SLOPE * self.low_hz, 1 + _ERB_SLOPE * high_hz, self.channels)
        return np.clip((steps - 1) / _ERB_SLOPE, self.low_hz, high_hz)

    def neurogram(
        self,
        sound: Sound,
        listener: Listener = HEALTHY,
        subject: int = 0,
        seed: Seed | int = 1,
        bin_ms: float = HOP_MS,
    ) -> Neurogram:
        return super().neurogram(sound, listener, subject, seed, bin_ms)

    def respond(
        self, sound: Sound, listeners: Sequence[Listener], subject: int, seed: Seed, bin_ms: float
    ) -> list[Neurogram]:
        check_unaided(listeners)
        samples, bank, ends = self._framed(sound, bin_ms)
        values = self._values(samples, bank, ends, bin_ms)
        cfs_hz = self._value_cfs_hz(bank.cfs_hz)
        return [Neurogram(values[None], cfs_hz, bin_ms, sound.duration_ms)] * len(listeners)

    def cost(self, duration_ms: float, listeners: Sequence[Listener], bin_ms: float) -> Cost:
        rate_hz, frames = self.rate_hz or _TOP_RATE_HZ, int(duration_ms / bin_ms + 1e-9)
        values = len(self._value_cfs_hz(np.zeros(self.channels)))
        return Cost(self._cpu_s(duration_ms * rate_hz / 1000, frames), 4 * values * frames)

    def describe(self, duration_ms: float, rate_hz: float, bin_ms: float) -> Neurogram:
        filters_hz = self.channel_cfs_hz(self.rate_hz or min(rate_hz, _TOP_RATE_HZ))
        return self.labelled(Neurogram.blank(self._value_cfs_hz(filters_hz), bin_ms, duration_ms))

    def frequency_resolution(self, rate_hz: float) -> FrequencyResolution | None:
        model_rate_hz = self.model_rate_hz(rate_hz)
        try:
            cfs_hz = self.channel_cfs_hz(model_rate_hz)
        except ParameterError:  # `describe` reports a range that does not fit the rate.
            return None
        return _ErbSpacedResolution(cfs_hz, limits_hz=(_LOWEST_HZ, model_rate_hz / 2))

    def response_tail_ms(self, bin_ms: float) -> float:
        """The filters' ringing time plus one hop, since only whole hops give a frame."""
        return gammatone_tail_ms(self.low_hz) + bin_ms

    def noise_seed(self, seed: Seed) -> Seed:
        """The model has no noise, but a subclass's own `respond` may add some."""
        return Seed("") if type(self).respond is FeatureEar.respond else seed

    def check_bin(self, bin_ms: float) -> None:
        shortest_ms, longest_ms = _HOP_RANGE_MS
        if not shortest_ms <= bin_ms <= longest_ms:
            raise ParameterError(
                "bin_ms",
                f"it is the hop between the frames of {self.kind}, "
                f"from {shortest_ms:g} to {longest_ms:g} ms, not {bin_ms:g}",
            )

    def _framed(self, sound: Sound, bin_ms: float) -> tuple[FloatArray, "Filterbank", IntArray]:
        """The samples in units of 20 µPa, the filters, and the sample before which frames end."""
        self.check_bin(bin_ms)
        frames = int(sound.duration_ms / bin_ms + 1e-9)
        if frames == 0:
            raise InputError(
                f"the sound lasts {sound.duration_ms:g} ms, less than one hop of {bin_ms:g} ms"
            )
        rate_hz = self.model_rate_hz(sound.rate_hz)
        samples = sound.resampled(rate_hz).pascals / REFERENCE_PA
        if self.normalise and (size := rms(samples)):
            samples *= _NORMAL_RMS / size
        ends = np.floor(np.arange(1, frames + 1) * (bin_ms * rate_hz / 1000) + 0.5)
        return samples, _bank(self, rate_hz), np.minimum(ends, len(samples)).astype(np.int64)

    @abstractmethod
    def _values(
        self, samples: FloatArray, bank: "Filterbank", ends: IntArray, bin_ms: float
    ) -> NDArray[np.float32]:
        """Return the features, value x frame, for the frames that end at the samples `ends`."""

    @abstractmethod
    def _value_cfs_hz(self, cfs_hz: FloatArray) -> FloatArray:
        """The centre frequency behind each value; 0 for one that draws on all channels."""

    @abstractmethod
    def _cpu_s(self, samples: float, frames: int) -> float:
        """Estimate the CPU seconds for a sound with this many samples and frames."""

    def methods_filterbank(self, context: MethodsContext) -> str:
        """Sentences on what comes before the features."""
        rate_hz = self.rate_hz or min(context.rate_hz, _TOP_RATE_HZ)
        low_hz, *_, high_hz = self.channel_cfs_hz(rate_hz).tolist()
        return sentences(
            f"It ran at {amount(rate_hz, 'Hz')}, with {self.channels} gammatone filters "
            f"{context.cite(PATTERSON)} spaced evenly on the ERB scale from {number(low_hz)} to "
            f"{amount(high_hz, 'Hz')}",
            "Each sound was first scaled to 60 dB SPL" * self.normalise,
        )

    def methods_bins(self, bin_ms: float) -> str:
        return f"in frames that were {amount(bin_ms, 'ms')} apart"


class _ErbSpacedResolution(FrequencyResolution):
    """Filters that are evenly spaced in ERBs, up to half of a sample rate that can be raised."""

    def channels_needed(self, low_hz: float, high_hz: float) -> int:
        ratio = (1 + _ERB_SLOPE * high_hz) / (1 + _ERB_SLOPE * low_hz)
        span_erbs = math.log(ratio) / (24.7 * _ERB_SLOPE)
        return math.ceil(span_erbs / (2 * REACH_BANDWIDTHS)) + 1

    def remedy_beyond_limits(self, frequency_hz: float) -> str:
        if frequency_hz < _LOWEST_HZ:
            return "move the sound"
        high_hz = math.ceil(RANGE_MARGIN * frequency_hz)
        count = max(len(self.cfs_hz), self.channels_needed(self.cfs_hz[0], high_hz))
        rate_hz = 1000 * math.ceil(2.1 * high_hz / 1000)
        return f"give it `high_hz: {high_hz}`, `rate_hz: {rate_hz}` and `channels: {count}`"


@lru_cache(maxsize=32)
def _bank(model: FeatureEar, rate_hz: float) -> "Filterbank":
    from hearsim.periphery.gammatone.filterbank import Filterbank

    return Filterbank(model.channel_cfs_hz(rate_hz), rate_hz)

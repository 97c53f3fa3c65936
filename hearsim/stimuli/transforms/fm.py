"""Frequency modulation of any carrier."""

import math
from functools import lru_cache
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from hearsim.base.errors import ParameterError
from hearsim.base.methods import MethodsContext, amount
from hearsim.base.units import FloatArray, NonNegative, Number, Positive
from hearsim.stimuli.shaping import fast_length, sine
from hearsim.stimuli.sound import resample, samples_in
from hearsim.stimuli.stimulus import Stage
from hearsim.stimuli.transforms.modulator import Modulator

# Silence after the sound, so that the Hilbert transform of its end does not reach its start.
_GUARD_MS = 20
# From this rate on, quintic splines follow all audible frequencies to about -70 dB.
_SPLINE_RATE_HZ = 96_000


class FrequencyModulation(Modulator):
    """A carrier whose frequencies move by deviation times sin(2 pi f t + phase).

    The time t counts from the carrier's onset. A deviation of 0 leaves the carrier untouched.
    """

    kind: Literal["fm"] = "fm"
    modulation_hz: Positive
    """The modulation frequency, f."""
    deviation_hz: NonNegative | None = None
    """The peak deviation, the same for every component: half the peak-to-peak excursion."""
    deviation_percent: Annotated[NonNegative, Field(le=50)] | None = None
    """The peak deviation relative to each component's frequency, so that harmonics stay harmonic.
    It varies the playing speed. The duration is kept, and with it the mean frequency, also when
    the modulator stops within a cycle."""
    phase_deg: Number = 0.0
    """The modulator's starting phase: 0 starts at the carrier's frequency and rises."""

    @model_validator(mode="after")
    def _check_deviation(self) -> Self:
        if (self.deviation_hz is None) == (self.deviation_percent is None):
            raise ParameterError((), "needs exactly one of deviation_hz and deviation_percent")
        return self

    def modulate(self, samples: FloatArray, stage: Stage) -> None:
        rate_hz, sounding = stage.rate_hz, self.sounding(stage.rate_hz)
        end = len(samples) - int(np.argmax(samples[::-1] != 0))  # a room's tail moves too
        played = samples[sounding.start : max(sounding.stop, end)]
        modulator = (self.modulation_hz, self.phase_deg, len(played), rate_hz)
        if self.deviation_hz:
            cosine, sine_ = _rotation(self.deviation_hz, *modulator)
            played[:] = played * cosine - _hilbert(played, rate_hz) * sine_
        elif self.deviation_percent:
            lead_s = _integral_s(*modulator) * (self.deviation_percent / 100)
            steps = np.arange(len(played))
            positions = steps + rate_hz * (lead_s[:-1] - lead_s[-1] * steps / len(played))
            played[:] = _read_at(played, positions, rate_hz)

    def methods_text(self, context: MethodsContext) -> str:
        deviation = f"{amount(self.deviation_percent or 0, '%')} of each component's frequency"
        if self.deviation_hz is not None:
            deviation = amount(self.deviation_hz, "Hz")
        change = (
            f"was sinusoidally frequency-modulated at {amount(self.modulation_hz, 'Hz')}, with a "
            f"peak deviation of {deviation} and a starting phase of "
            f"{amount(self.phase_deg, 'degrees')} relative to a sine"
        )
        return self.methods_modulated(
            context, change * bool(self.deviation_hz or self.deviation_percent)
        )


def _integral_s(modulation_hz: float, phase_deg: float, count: int, rate_hz: float) -> FloatArray:
    """The modulator's integral up to each sample, and up to the end."""
    cosine = sine(modulation_hz, phase_deg + 90, count + 1, rate_hz)
    return np.asarray((cosine[0] - cosine) / (2 * np.pi * modulation_hz))


@lru_cache(maxsize=8)
def _rotation(
    deviation_hz: float, modulation_hz: float, phase_deg: float, count: int, rate_hz: float
) -> tuple[FloatArray, FloatArray]:
    angle = 2 * np.pi * deviation_hz * _integral_s(modulation_hz, phase_deg, count, rate_hz)[:-1]
    return np.cos(angle), np.sin(angle)


def _hilbert(samples: FloatArray, rate_hz: float) -> FloatArray:
    length = fast_length(len(samples) + samples_in(_GUARD_MS, rate_hz))
    return np.fft.irfft(-1j * np.fft.rfft(samples, length), length)[: len(samples)]


def _read_at(samples: FloatArray, positions: FloatArray, rate_hz: float) -> FloatArray:
    from scipy.ndimage import map_coordinates

    factor = math.ceil(_SPLINE_RATE_HZ / rate_hz)
    dense = resample(samples, rate_hz, factor * rate_hz)
    return np.asarray(map_coordinates(dense, factor * positions[None], order=5, mode="mirror"))

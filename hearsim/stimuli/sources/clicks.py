"""Rectangular clicks, alone and in trains."""

import math
from typing import Literal

import numpy as np

from hearsim.base.errors import ParameterError
from hearsim.base.methods import MethodsContext, amount
from hearsim.base.units import FloatArray, Positive, SoundLevel
from hearsim.stimuli.sound import samples_in
from hearsim.stimuli.source import Source
from hearsim.stimuli.stimulus import Stage
from hearsim.stimuli.transforms.timing import TOLERANCE_MS


class Pulses(Source):
    """Rectangular pulses. Sampling keeps their area, and so their spectrum at low frequencies."""

    level_keys = (*Source.level_keys, "peak_db_spl", "peak_equivalent_db_spl")

    width_ms: Positive = 0.1
    """The duration of one click."""
    peak_db_spl: SoundLevel | None = None
    """The level of the pressure during a click."""
    peak_equivalent_db_spl: SoundLevel | None = None
    """The level of a tone with the same peak, measured from zero: 3.01 dB below `peak_db_spl`."""

    @property
    def duty_cycle(self) -> float:
        return 1.0

    @property
    def band_hz(self) -> tuple[float, float]:
        return 0.0, 908 / self.width_ms  # where the main lobe of the spectrum is 20 dB down

    def unit_db_spl(self, rate_hz: float) -> float:
        if self.peak_db_spl is not None:
            return self.peak_db_spl + 10 * math.log10(self.duty_cycle)
        if self.peak_equivalent_db_spl is not None:
            return self.peak_equivalent_db_spl + 10 * math.log10(2 * self.duty_cycle)
        return super().unit_db_spl(rate_hz)

    def methods_level(self) -> str:
        if self.peak_db_spl is not None:
            return f"{amount(self.peak_db_spl, 'dB SPL')} at the peak"
        if self.peak_equivalent_db_spl is not None:
            return (
                f"{amount(self.peak_equivalent_db_spl, 'dB')} peak-equivalent SPL (baseline to "
                "peak)"
            )
        return super().methods_level()


class Click(Pulses):
    """One rectangular click. Its `level_db_spl` is the RMS over its width, which is its peak."""

    kind: Literal["click"] = "click"
    polarity: Literal["condensation", "rarefaction"] = "condensation"
    """Whether the pressure is positive or negative."""

    @property
    def body_ms(self) -> float:
        return self.width_ms

    def waveform(self, stage: Stage) -> FloatArray:
        count = samples_in(self.width_ms, stage.rate_hz)
        height = self.width_ms * stage.rate_hz / 1000 / count
        return np.full(count, -height if self.polarity == "rarefaction" else height)

    def methods_text(self, context: MethodsContext) -> str:
        return f"a rectangular {self.polarity} click of {amount(self.width_ms, 'ms')}"


class ClickTrain(Pulses):
    """Regular clicks, the first at the start. `level_db_spl` is the RMS over whole periods.

    Clicks are timed to a fraction of a sample. Only those that fit whole are played.
    """

    kind: Literal["click_train"] = "click_train"
    click_rate_hz: Positive
    """The number of clicks in a second."""
    duration_ms: Positive
    """The duration, ramps included."""
    polarity: Literal["condensation", "rarefaction", "alternating"] = "condensation"
    """Whether the pressure is positive, negative, or first positive and then each in turn."""

    @property
    def body_ms(self) -> float:
        return self.duration_ms

    @property
    def duty_cycle(self) -> float:
        return self.width_ms * self.click_rate_hz / 1000

    @property
    def band_hz(self) -> tuple[float, float]:
        lowest_hz = self.click_rate_hz / (2 if self.polarity == "alternating" else 1)
        return lowest_hz, max(lowest_hz, super().band_hz[1])

    def check_body(self, rate_hz: float, start_ms: float) -> None:
        super().check_body(rate_hz, start_ms)
        if self.duty_cycle >= 1 or self.width_ms > self.duration_ms:
            raise ParameterError(
                "width_ms",
                f"a click of {self.width_ms:g} ms does not fit in a period of "
                f"{1000 / self.click_rate_hz:g} ms and a duration of {self.duration_ms:g} ms",
            )

    def waveform(self, stage: Stage) -> FloatArray:
        period_ms, step_ms = 1000 / self.click_rate_hz, 1000 / stage.rate_hz
        clicks = np.arange((self.duration_ms - self.width_ms + TOLERANCE_MS) // period_ms + 1)
        signs = np.full(len(clicks), -1.0 if self.polarity == "rarefaction" else 1.0)
        if self.polarity == "alternating":
            signs[1::2] = -1
        # A sample is the growth of the pulses' integral over the time that it stands for.
        corners_ms = np.add.outer(clicks * period_ms, [0, self.width_ms]).ravel()
        areas = np.cumsum(np.outer(signs, [0, self.width_ms]))
        edges_ms = np.arange(samples_in(self.duration_ms, stage.rate_hz) + 1) * step_ms
        heights = np.diff(np.interp(edges_ms, corners_ms, areas)) / step_ms
        return np.asarray(heights / math.sqrt(self.duty_cycle))

    def methods_text(self, context: MethodsContext) -> str:
        return (
            f"a train of rectangular clicks of {amount(self.width_ms, 'ms')} and {self.polarity} "
            f"polarity, at a rate of {amount(self.click_rate_hz, 'Hz')}, that lasted "
            f"{amount(self.duration_ms, 'ms')}"
        )

"""Harmonic complex tones."""

import math
from functools import lru_cache
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from hearsim.base.errors import ParameterError
from hearsim.base.methods import MethodsContext, amount, listed, sentences
from hearsim.base.seeds import Seed
from hearsim.base.units import Count, Flag, FloatArray, IntArray, Number, Positive, SoundLevel
from hearsim.stimuli.shaping import AUDIBLE_HIGH_HZ, check_band, check_below_nyquist, sinusoids
from hearsim.stimuli.sound import samples_in
from hearsim.stimuli.source import Source
from hearsim.stimuli.sources.tone import Shift
from hearsim.stimuli.stimulus import Stage

MAX_HARMONIC = 5000
_ROUNDING = 1e-12

Phase = Literal[
    "sine", "cosine", "alternating", "schroeder_positive", "schroeder_negative", "random"
]


class HarmonicComplex(Source):
    """The sum of sin(2 pi n f0 t + phase n). Its level is that of the steady sound."""

    level_keys = (*Source.level_keys, "component_level_db_spl")

    kind: Literal["harmonic_complex"] = "harmonic_complex"
    f0_hz: Positive
    """The fundamental frequency."""
    duration_ms: Positive
    """The duration, ramps included."""
    component_level_db_spl: SoundLevel | None = None
    """The level of each harmonic in the passband; with a slope, that of the lowest harmonic."""
    lowest_harmonic: Count = 1
    """The number of the first harmonic."""
    highest_harmonic: Count | None = None
    """The number of the last; by default the last up to 20 kHz and below the Nyquist frequency."""
    phase: Phase = "sine"
    """`alternating` has odd harmonics in sine phase and even ones in cosine phase. Schroeder phases
    are plus or minus pi n (n + 1) / N for N harmonics; the positive sweeps down in each period."""
    frozen: Flag = False
    """Keep random phases the same in every interval and trial of a subject."""
    shift_percent: Shift = 0.0
    """The percentage by which the fundamental is raised, for its discrimination; 0 in the
    reference."""
    slope_db_per_octave: Annotated[Number, Field(ge=-100, le=100)] = 0.0
    """The tilt of the spectrum."""
    low_hz: Positive | None = None
    """The lower edge of a passband, which stays where it is when the fundamental moves."""
    high_hz: Positive | None = None
    """The upper edge of the passband."""
    skirt_db_per_octave: Positive | None = None
    """How fast harmonics fall outside the passband; by default they are left out."""

    @property
    def body_ms(self) -> float:
        return self.duration_ms

    @property
    def played_hz(self) -> float:
        return self.f0_hz * (1 + self.shift_percent / 100)

    def _highest(self, rate_hz: float) -> int:
        top_hz = max(AUDIBLE_HIGH_HZ, self.high_hz or 0) * (1 + _ROUNDING)
        top_hz = min(top_hz, rate_hz / 2 * (1 - _ROUNDING))
        return self.highest_harmonic or int(top_hz / self.played_hz)

    def harmonics(self, rate_hz: float) -> tuple[IntArray, FloatArray]:
        """Return the numbers and the amplitudes of the harmonics that are played."""
        numbers = np.arange(self.lowest_harmonic, self._highest(rate_hz) + 1)
        frequencies_hz = numbers * self.played_hz
        nearest_hz = np.clip(frequencies_hz, self.low_hz or 0, self.high_hz or math.inf)
        octaves_outside = np.abs(np.log2(frequencies_hz / nearest_hz))
        gains_db = self.slope_db_per_octave * np.log2(numbers / self.lowest_harmonic)
        if self.skirt_db_per_octave:
            return numbers, 10 ** ((gains_db - self.skirt_db_per_octave * octaves_outside) / 20)
        inside = octaves_outside < _ROUNDING
        return numbers[inside], 10 ** (gains_db[inside] / 20)

    @property
    def band_hz(self) -> tuple[float, float]:
        top_hz = max(AUDIBLE_HIGH_HZ, self.high_hz or 0)
        top_hz = self.highest_harmonic * self.f0_hz if self.highest_harmonic else top_hz
        edges_hz = self.lowest_harmonic * self.f0_hz, top_hz  # unshifted, as for a tone
        low_hz, high_hz = np.clip((self.low_hz or 0, self.high_hz or math.inf), *edges_hz)
        return float(low_hz), float(high_hz)

    def check_body(self, rate_hz: float, start_ms: float) -> None:
        super().check_body(rate_hz, start_ms)
        check_band(self.low_hz or 0, self.high_hz or math.inf)
        highest = self._highest(rate_hz)
        if highest > MAX_HARMONIC:
            raise ParameterError(
                "highest_harmonic", f"would be {highest:,}; the limit is {MAX_HARMONIC:,}"
            )
        check_below_nyquist("highest_harmonic", highest * self.played_hz, rate_hz)
        if highest < self.lowest_harmonic:
            raise ParameterError("lowest_harmonic", f"is above the highest harmonic, {highest}")
        if self.skirt_db_per_octave and not (self.low_hz or self.high_hz):
            raise ParameterError("skirt_db_per_octave", "needs a passband: low_hz or high_hz")
        if not np.square(self.harmonics(rate_hz)[1]).any():
            raise ParameterError((), f"no harmonic of {self.played_hz:g} Hz lies in the passband")

    def unit_db_spl(self, rate_hz: float) -> float:
        if self.component_level_db_spl is None:
            return super().unit_db_spl(rate_hz)
        power = np.sum(self.harmonics(rate_hz)[1] ** 2)
        return self.component_level_db_spl + 10 * math.log10(power)

    def _phases(self, numbers: IntArray, seed: Seed) -> FloatArray:
        if self.phase == "random":  # drawn by number, so a harmonic's does not depend on the others
            return np.asarray(seed.generator().uniform(0, 2 * np.pi, numbers[-1] + 1)[numbers])
        schroeder = numbers * (numbers + 1) / len(numbers)
        half_turns = {
            "sine": 0,
            "cosine": 0.5,
            "alternating": 0.5 * (numbers % 2 == 0),
            "schroeder_positive": schroeder,
            "schroeder_negative": -schroeder,
        }
        return np.asarray(np.pi * np.asarray(half_turns[self.phase]))

    def _token(self, rate_hz: float, seed: Seed) -> FloatArray:
        numbers, amplitudes = self.harmonics(rate_hz)
        phasors = amplitudes * np.exp(1j * self._phases(numbers, seed))
        phasors /= math.sqrt(np.sum(amplitudes**2) / 2)
        count = samples_in(self.duration_ms, rate_hz)
        return sinusoids(numbers * self.played_hz, phasors, count, rate_hz)

    def waveform(self, stage: Stage) -> FloatArray:
        if self.phase == "random" and not self.frozen:
            return self._token(stage.rate_hz, stage.seed)
        return _kept_token(self, stage.rate_hz, stage.seed.frozen())

    def methods_text(self, context: MethodsContext) -> str:
        top_hz = min(max(AUDIBLE_HIGH_HZ, self.high_hz or 0), context.rate_hz / 2)
        highest = self.highest_harmonic
        last = f"number {highest}" if highest else amount(top_hz, "Hz")
        phase = {
            "alternating": "alternating phase (odd harmonics in sine and even "
            "ones in cosine phase)",
            "schroeder_positive": "positive Schroeder phase",
            "schroeder_negative": "negative Schroeder phase",
            "random": "random phases, drawn "
            + ("once for each subject" if self.frozen else "anew for each interval"),
        }.get(self.phase, f"{self.phase} phase")
        outside = listed(
            f"{side} {amount(edge_hz, 'Hz')}"
            for side, edge_hz in (("below", self.low_hz), ("above", self.high_hz))
            if edge_hz
        )
        fate = "were left out"
        if self.skirt_db_per_octave:
            fate = f"were attenuated by {amount(self.skirt_db_per_octave, 'dB')} per octave"
        slope = f"a spectral slope of {amount(self.slope_db_per_octave, 'dB')} per octave"
        return sentences(
            f"a harmonic complex tone with a fundamental of {amount(self.f0_hz, 'Hz')} that lasted "
            f"{amount(self.duration_ms, 'ms')}",
            f"Its fundamental was raised by {amount(self.shift_percent, '%')}"
            * bool(self.shift_percent),
            f"Its harmonics ran from number {self.lowest_harmonic} up to {last}, with "
            + (slope if self.slope_db_per_octave else "equal amplitudes"),
            f"Its components {outside} {fate}" * bool(outside),
            f"Its components were added in {phase}",
        )

    def methods_level(self) -> str:
        if self.component_level_db_spl is None:
            return super().methods_level()
        which = "for the lowest harmonic" if self.slope_db_per_octave else "for each harmonic"
        which += " in the passband" * bool(
            self.skirt_db_per_octave and not self.slope_db_per_octave
        )
        return f"{amount(self.component_level_db_spl, 'dB SPL')} {which}"


_kept_token = lru_cache(maxsize=8)(HarmonicComplex._token)

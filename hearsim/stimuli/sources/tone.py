"""Pure tones."""

import math
from typing import Annotated, Literal

from pydantic import Field

from hearsim.base.methods import MethodsContext, amount, sentences
from hearsim.base.units import FloatArray, Number, Positive
from hearsim.stimuli.shaping import check_below_nyquist, sine
from hearsim.stimuli.sound import samples_in
from hearsim.stimuli.source import Source
from hearsim.stimuli.stimulus import Stage

Shift = Annotated[Number, Field(gt=-100)]


class Tone(Source):
    """A sinusoid. Its level is that of the steady tone, however few cycles are played."""

    kind: Literal["tone"] = "tone"
    frequency_hz: Positive
    """The frequency."""
    duration_ms: Positive
    """The duration, ramps included."""
    phase_deg: Number = 0.0
    """The starting phase: 0 is a sine and 90 a cosine."""
    shift_percent: Shift = 0.0
    """The percentage by which the frequency is raised, for frequency discrimination; 0 in the
    reference."""

    @property
    def body_ms(self) -> float:
        return self.duration_ms

    @property
    def played_hz(self) -> float:
        return self.frequency_hz * (1 + self.shift_percent / 100)

    @property
    def band_hz(self) -> tuple[float, float]:
        return self.frequency_hz, self.frequency_hz  # unshifted, or else the level would be a cue

    def check_body(self, rate_hz: float, start_ms: float) -> None:
        super().check_body(rate_hz, start_ms)
        key = "shift_percent" if self.shift_percent else "frequency_hz"
        check_below_nyquist(key, self.played_hz, rate_hz)

    def waveform(self, stage: Stage) -> FloatArray:
        count = samples_in(self.duration_ms, stage.rate_hz)
        return math.sqrt(2) * sine(self.played_hz, self.phase_deg, count, stage.rate_hz)

    def methods_text(self, context: MethodsContext) -> str:
        return sentences(
            f"a pure tone of {amount(self.frequency_hz, 'Hz')} that lasted "
            f"{amount(self.duration_ms, 'ms')}, with a starting phase of "
            f"{amount(self.phase_deg, 'degrees')} relative to a sine",
            f"Its frequency was raised by {amount(self.shift_percent, '%')}"
            * bool(self.shift_percent),
        )

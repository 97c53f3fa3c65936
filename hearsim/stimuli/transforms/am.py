"""Amplitude modulation of any carrier."""

import math
from typing import Literal

from hearsim.base.errors import ParameterError
from hearsim.base.methods import MethodsContext, amount
from hearsim.base.units import Decibels, Flag, FloatArray, Number, Positive
from hearsim.stimuli.shaping import sine
from hearsim.stimuli.stimulus import Stage
from hearsim.stimuli.transforms.modulator import Modulator


class AmplitudeModulation(Modulator):
    """A carrier times 1 + m sin(2 pi f t + phase), where t counts from the carrier's onset."""

    kind: Literal["am"] = "am"
    modulation_hz: Positive
    """The modulation frequency, f."""
    depth_db: Decibels
    """The modulation depth, 20 log10(m): 0 is full modulation, and `off` leaves the carrier
    untouched."""
    phase_deg: Number = 0.0
    """The modulator's starting phase: 0 is a sine, and -90 starts in a trough, as 1 - m cos."""
    equal_rms: Flag = True
    """Whether the sound is divided by sqrt(1 + m^2 / 2), so that its level is no cue to the
    modulation."""

    def check_body(self, rate_hz: float, start_ms: float) -> None:
        super().check_body(rate_hz, start_ms)
        if self.depth_db > 0:
            raise ParameterError("depth_db", f"{self.depth_db:g} dB is above full modulation, 0 dB")

    def modulate(self, samples: FloatArray, stage: Stage) -> None:
        if depth := math.pow(10, self.depth_db / 20):
            played = samples[self.sounding(stage.rate_hz).start :]
            modulator = sine(self.modulation_hz, self.phase_deg, len(played), stage.rate_hz)
            played *= 1 + depth * modulator
            if self.equal_rms:
                samples /= math.sqrt(1 + depth**2 / 2)

    def methods_text(self, context: MethodsContext) -> str:
        change = (
            f"was sinusoidally amplitude-modulated at {amount(self.modulation_hz, 'Hz')}, with a "
            f"depth (20 log10 m) of {amount(self.depth_db, 'dB')} and a starting phase of "
            f"{amount(self.phase_deg, 'degrees')} relative to a sine, "
            + (
                "and scaled to keep its power"
                if self.equal_rms
                else "with no correction of its power"
            )
        )
        return self.methods_modulated(context, change * (self.depth_db > -math.inf))

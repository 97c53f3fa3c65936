"""A silent gap in any carrier."""

from typing import Literal

from hearsim.base.errors import ParameterError
from hearsim.base.methods import MethodsContext, amount
from hearsim.base.units import FloatArray, NonNegative
from hearsim.stimuli.shaping import rise, sample_centres_ms
from hearsim.stimuli.sound import samples_in
from hearsim.stimuli.stimulus import Stage
from hearsim.stimuli.transforms.modulator import Modulator
from hearsim.stimuli.transforms.timing import TOLERANCE_MS


class Gap(Modulator):
    """A carrier with a gap in it."""

    kind: Literal["gap"] = "gap"
    gap_ms: NonNegative
    """The time between the midpoints of the two ramps; 0 leaves the carrier untouched."""
    at_ms: NonNegative | None = None
    """The gap's centre, from the start of the interval; by default the carrier's centre."""
    ramp_ms: NonNegative = 0.0
    """The gap's raised-cosine ramps. They add, so a shorter gap never reaches silence."""

    def _centre_ms(self, start_ms: float) -> float:
        return sum(self.carrier.sounding_ms) / 2 if self.at_ms is None else self.at_ms - start_ms

    def check_body(self, rate_hz: float, start_ms: float) -> None:
        super().check_body(rate_hz, start_ms)
        onset_ms, offset_ms = self.carrier.sounding_ms
        reach_ms = (self.gap_ms + self.ramp_ms) / 2 - TOLERANCE_MS
        if 2 * reach_ms > offset_ms - onset_ms:
            raise ParameterError(
                "gap_ms",
                f"a gap of {self.gap_ms:g} ms with ramps of {self.ramp_ms:g} ms is longer than "
                f"its carrier, {offset_ms - onset_ms:g} ms",
            )
        if not onset_ms + reach_ms <= self._centre_ms(start_ms) <= offset_ms - reach_ms:
            raise ParameterError(
                "at_ms",
                f"a gap of {self.gap_ms:g} ms at {self.at_ms:g} ms reaches outside its carrier, "
                f"which sounds from {start_ms + onset_ms:g} to {start_ms + offset_ms:g} ms",
            )
        if self.ramp_ms == 0 and 0 < self.gap_ms < 1000 / rate_hz:
            raise ParameterError("gap_ms", f"{self.gap_ms:g} ms is under one sample; add a ramp_ms")

    def modulate(self, samples: FloatArray, stage: Stage) -> None:
        if self.gap_ms == 0:
            return
        rate_hz, span_ms = stage.rate_hz, self.gap_ms + self.ramp_ms
        centre_ms = self._centre_ms(stage.start_ms) + TOLERANCE_MS  # edges on a sample fall one way
        first = max(0, samples_in(centre_ms - span_ms / 2, rate_hz) - 1)
        gated = samples[first : first + samples_in(span_ms, rate_hz) + 3]
        time_ms = sample_centres_ms(len(gated), rate_hz) + (1000 * first / rate_hz - centre_ms)
        closing = rise(time_ms + self.gap_ms / 2, self.ramp_ms)
        gated *= 1 - closing + rise(time_ms - self.gap_ms / 2, self.ramp_ms)

    def methods_text(self, context: MethodsContext) -> str:
        place = "at its temporal centre"
        if self.at_ms is not None:
            place = f"centred {amount(self.at_ms, 'ms')} after the start of the interval"
        edges = "with abrupt edges"
        if self.ramp_ms:
            edges = (
                "measured between the midpoints of raised-cosine ramps of "
                f"{amount(self.ramp_ms, 'ms')}"
            )
        change = f"had a gap of {amount(self.gap_ms, 'ms')} {place}, {edges}"
        return self.methods_modulated(context, change * bool(self.gap_ms))

"""What gaps and modulations share: a carrier, and a filter after the change."""

from abc import abstractmethod

from hearsim.base.methods import MethodsContext, amount, listed, sentences
from hearsim.base.units import FloatArray, NonNegative, Positive
from hearsim.stimuli.shaping import band_passed, check_band
from hearsim.stimuli.sound import samples_in
from hearsim.stimuli.stimulus import Stage, Stimulus
from hearsim.stimuli.transforms.timing import check_steady


class Modulator(Stimulus):
    """The base class of stimuli that change a carrier over time. A subclass defines `modulate`."""

    ends_with_children = True

    carrier: Stimulus
    """Any stimulus. Its onset and offset are shaped by its own `ramp_ms`."""
    low_hz: NonNegative | None = None
    """The frequency below which sound is removed after gating or modulating, to limit spectral
    splatter."""
    high_hz: Positive | None = None
    """The frequency above which sound is removed after gating or modulating."""

    @abstractmethod
    def modulate(self, samples: FloatArray, stage: Stage) -> None:
        """Change the carrier's samples, padding included, in place."""

    @property
    def body_ms(self) -> float:
        return self.carrier.total_ms

    def sounding(self, rate_hz: float) -> slice:
        """The carrier's samples without its padding."""
        return slice(*(samples_in(edge_ms, rate_hz) for edge_ms in self.carrier.sounding_ms))

    def check_body(self, rate_hz: float, start_ms: float) -> None:
        check_band(self.low_hz or 0, self.high_hz or rate_hz / 2)
        check_steady("carrier", self.carrier)

    def body(self, stage: Stage) -> FloatArray:
        (samples,) = self.child_samples(stage)
        self.modulate(samples, stage)
        if self.low_hz is None and self.high_hz is None:
            return samples
        # Also in a reference, or else the filter itself would tell the intervals apart.
        return band_passed(samples, stage.rate_hz, self.low_hz or 0, self.high_hz or stage.rate_hz)

    def methods_subject(self) -> str:
        return self.carrier.methods_subject()

    def methods_modulated(self, context: MethodsContext, change: str) -> str:
        """The carrier, then `change`, which starts with its verb, and then the filter."""
        subject = self.methods_subject()
        removed = listed(
            f"{side} {amount(edge_hz, 'Hz')}"
            for side, edge_hz in (("below", self.low_hz), ("above", self.high_hz))
            if edge_hz
        )
        return sentences(
            context.describe(self.carrier),
            f"{subject} {change}" * bool(change),
            f"{subject} was then filtered to remove all components {removed}" * bool(removed),
        )

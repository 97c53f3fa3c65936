"""A probe timed by its masker: forward, simultaneous and backward masking."""

from collections.abc import Iterator
from typing import Literal

from hearsim.base.errors import ParameterError
from hearsim.base.methods import MethodsContext, amount, sentences
from hearsim.base.units import FloatArray, Number, Positive
from hearsim.stimuli.stimulus import Part, Stage, Stimulus
from hearsim.stimuli.transforms.timing import TOLERANCE_MS, check_placeable, check_steady, overlaid


class MaskerProbe(Stimulus):
    """A masker, and a probe at a delay. A part that is `off` keeps its time."""

    ends_with_children = True

    kind: Literal["masker_probe"] = "masker_probe"
    masker: Stimulus
    """The masker, which can be any stimulus."""
    probe: Stimulus
    """The probe, which can be any stimulus."""
    delay_ms: Number
    """The probe's delay, by default from the masker's end to the probe's start. Both are the points
    of zero amplitude, outside the ramps and inside any padding. It may be negative."""
    delay_between: Literal["offset_onset", "offset_offset", "onset_onset"] = "offset_onset"
    """From which end of the masker to which end of the probe `delay_ms` runs."""
    duration_ms: Positive | None = None
    """The duration to which the end is padded with silence, so that intervals are equally long at
    every delay."""

    def children(self) -> Iterator[Part]:
        from_end, to_end = (end == "offset" for end in self.delay_between.split("_"))
        lag_ms = self.masker.sounding_ms[from_end] + self.delay_ms - self.probe.sounding_ms[to_end]
        yield Part(("masker",), self.masker, max(0.0, -lag_ms))
        yield Part(("probe",), self.probe, max(0.0, lag_ms))

    @property
    def _needed_ms(self) -> float:
        return max(part.start_ms + part.stimulus.total_ms for part in self.children())

    @property
    def body_ms(self) -> float:
        return self.duration_ms or self._needed_ms

    def check_body(self, rate_hz: float, start_ms: float) -> None:
        check_steady("masker", self.masker)
        check_placeable("probe", self.probe)
        if self.duration_ms and self._needed_ms > self.duration_ms + TOLERANCE_MS:
            raise ParameterError(
                "duration_ms",
                f"{self.duration_ms:g} ms is too short: at a delay of {self.delay_ms:g} ms, masker "
                f"and probe take {self._needed_ms:g} ms",
            )

    def body(self, stage: Stage) -> FloatArray:
        return overlaid(self, stage)

    def methods_subject(self) -> str:
        return "The pair of masker and probe"

    def methods_text(self, context: MethodsContext) -> str:
        start, end = self.delay_between.split("_")
        return sentences(
            f"a masker and a probe, with {amount(self.delay_ms, 'ms')} from the masker's {start} "
            f"to the probe's {end} (at the points of zero amplitude)",
            f"The masker was {context.describe(self.masker)}",
            f"The probe was {context.describe(self.probe)}",
            f"Silence at the end brought the pair to {amount(self.duration_ms or 0, 'ms')}"
            * bool(self.duration_ms),
        )

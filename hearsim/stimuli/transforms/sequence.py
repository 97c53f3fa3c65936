"""Sounds played one after another."""

from collections.abc import Iterator
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from hearsim.base.methods import MethodsContext, amount, counted, letter, number, sentences
from hearsim.base.units import Count, FloatArray, NonNegative
from hearsim.stimuli.sound import samples_in
from hearsim.stimuli.stimulus import Part, Stage, Stimulus
from hearsim.stimuli.transforms.timing import add_at


class Sequence(Stimulus):
    """Several stimuli played one after another, each with its own padding."""

    ends_with_children = True

    kind: Literal["sequence"] = "sequence"
    parts: Annotated[tuple[Stimulus, ...], Field(min_length=1)]
    """Any stimuli. A part that is `off` keeps its time."""
    gap_ms: NonNegative = 0.0
    """The silence from the very end of one part to the very start of the next."""
    repeats: Annotated[Count, Field(le=10_000)] = 1
    """How often to play the parts. Repeats are exact copies, noise and roved values included."""

    @property
    def _cycle_ms(self) -> float:
        return sum(part.total_ms + self.gap_ms for part in self.parts)

    @property
    def body_ms(self) -> float:
        return (self.repeats - 1) * self._cycle_ms + max(
            part.start_ms + part.stimulus.total_ms for part in self.children()
        )

    @property
    def sounding_ms(self) -> tuple[float, float]:
        onset_ms, offset_ms = super().sounding_ms
        return onset_ms, offset_ms + (self.repeats - 1) * self._cycle_ms

    def children(self) -> Iterator[Part]:
        start_ms = 0.0
        for index, part in enumerate(self.parts):
            yield Part(("parts", index), part, start_ms)
            start_ms += part.total_ms + self.gap_ms

    def body(self, stage: Stage) -> FloatArray:
        total, cycle_ms = np.zeros(samples_in(self.body_ms, stage.rate_hz)), self._cycle_ms
        for part, samples in zip(self.children(), self.child_samples(stage), strict=True):
            for repeat in range(self.repeats):  # each rounded alone, so that the tempo is exact
                add_at(total, samples, part.start_ms + repeat * cycle_ms, stage.rate_hz)
        return total

    def methods_subject(self) -> str:
        return "The sequence"

    def methods_text(self, context: MethodsContext) -> str:
        text = f"a sequence of {counted(len(self.parts), 'sound')}"
        text += f", played {number(self.repeats)} times as exact copies" * (self.repeats > 1)
        text += f", with {amount(self.gap_ms, 'ms')} of silence between sounds" * bool(self.gap_ms)
        parts = [
            f"Sound {letter(index)} of the sequence was {context.describe(part)}"
            for index, part in enumerate(self.parts)
        ]
        return sentences(text, *parts)

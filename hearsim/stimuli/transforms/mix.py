"""Sounds played together."""

from typing import Annotated, Literal

from pydantic import Field

from hearsim.base.methods import MethodsContext, counted, letter, sentences
from hearsim.base.units import FloatArray
from hearsim.stimuli.stimulus import Stage, Stimulus
from hearsim.stimuli.transforms.timing import overlaid


class Mix(Stimulus):
    """Several stimuli played together, each from its `onset_ms`, until the last one ends."""

    ends_with_children = True

    kind: Literal["mix"] = "mix"
    parts: Annotated[tuple[Stimulus, ...], Field(min_length=1)]
    """Any stimuli. A part that is `off` keeps its time, so all intervals are equally long."""

    @property
    def body_ms(self) -> float:
        return max(part.total_ms for part in self.parts)

    def body(self, stage: Stage) -> FloatArray:
        return overlaid(self, stage)

    def methods_subject(self) -> str:
        return "The mixture"

    def methods_text(self, context: MethodsContext) -> str:
        parts = [
            f"Sound {letter(index)} of the mixture was {context.describe(part)}"
            for index, part in enumerate(self.parts)
        ]
        return sentences(f"a mixture of {counted(len(parts), 'sound')}", *parts)

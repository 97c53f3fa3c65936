"""Forced choice among intervals."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from hearsim.base.methods import MethodsContext
from hearsim.base.seeds import Seed
from hearsim.observers.observer import Observer
from hearsim.procedures.procedure import Layout, Procedure, largest, pick


class ForcedChoice(Procedure):
    """The target is in one interval, chosen at random, and the answer names an interval."""

    intervals: Annotated[int, Field(ge=2, le=16)] = 2
    """The number of intervals. `target` and `response` count them from 0."""

    @property
    def answers(self) -> int:
        return self.intervals

    @property
    def intervals_per_trial(self) -> int:
        return self.intervals

    def check_observer(self, observer: Observer) -> None:
        observer.check_intervals(self.intervals)

    def layout(self, seed: Seed) -> Layout:
        target = pick(self.intervals, seed)
        return Layout(tuple(interval == target for interval in range(self.intervals)), target)


class Nafc(ForcedChoice):
    """Forced choice among n intervals, of which a random one holds the target.

    The answer is the interval with the most evidence. Ties are broken at random.
    """

    kind: Literal["nafc"] = "nafc"

    def choose(
        self, evidence: Sequence[float], observer: Observer, criterion: float | None, seed: Seed
    ) -> int:
        return largest(evidence, seed)

    def methods_text(self, context: MethodsContext) -> str:
        return (
            f"a {self.intervals}-interval forced choice, in which one interval, chosen at random, "
            "held the target and the others the reference. Unless stated otherwise above, an "
            "observer chose the interval with the most evidence"
        )

"""Forced choice of the interval that differs from the others, in whatever direction."""

import math
from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from hearsim.base.methods import MethodsContext
from hearsim.base.seeds import Seed
from hearsim.base.units import FloatArray, IntArray
from hearsim.observers.observer import Observer
from hearsim.procedures.procedure import largest
from hearsim.procedures.tasks.nafc import ForcedChoice


class OddOneOut(ForcedChoice):
    """The target is in one interval, and the observer is not told which way it differs.

    The score that is farthest from the mean of the others wins. Votes and probabilities compare
    the intervals already, and count as they do in `nafc`.
    """

    kind: Literal["odd_one_out"] = "odd_one_out"
    intervals: Annotated[int, Field(ge=3, le=16)] = 3
    """The number of intervals. `target` and `response` count them from 0."""

    def choose(
        self, evidence: Sequence[float], observer: Observer, criterion: float | None, seed: Seed
    ) -> int:
        if observer.gives != "scores":
            return largest(evidence, seed)
        total = math.fsum(evidence)
        return largest([abs(self.intervals * score - total) for score in evidence], seed)

    def decision_variables(
        self, evidence: FloatArray, target: IntArray, gives: str
    ) -> tuple[FloatArray, NDArray[np.bool_]]:
        if gives == "scores":
            total = evidence.sum(axis=1, keepdims=True)
            evidence = np.abs(self.intervals * evidence - total) / (self.intervals - 1)
        return super().decision_variables(evidence, target, gives)

    def success_rate(self, d_prime: float, false_alarm_rate: float, gives: str) -> float:
        from scipy.special import ndtr
        from scipy.stats.qmc import MultivariateNormalQMC

        if gives != "scores":
            return super().success_rate(d_prime, false_alarm_rate, gives)
        # The target's distance from the references' mean is independent of their scatter about
        # it, so only the scatter needs quadrature. The target wins once it is past `needed`.
        count = self.intervals
        scatter = MultivariateNormalQMC(np.zeros(count - 1), seed=0).random(2**13)
        scatter -= scatter.mean(axis=1, keepdims=True)
        needed = np.maximum(scatter.max(axis=1), -scatter.min(axis=1) * count / (count - 2))
        sd = math.sqrt(count / (count - 1))
        return float(np.mean(ndtr((d_prime - needed) / sd) + ndtr((-d_prime - needed) / sd)))

    def methods_text(self, context: MethodsContext) -> str:
        return (
            f"a {self.intervals}-interval odd-one-out task, in which one interval, chosen at "
            "random, held the target and the others the reference. An observer that scored each "
            "interval by itself chose the one whose score was farthest from the mean of the "
            "others"
        )

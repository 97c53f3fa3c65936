"""Two intervals, which may or may not differ."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import Literal

from hearsim.base.methods import MethodsContext
from hearsim.base.seeds import Seed
from hearsim.base.units import NonNegative
from hearsim.procedures.procedure import Layout, pick
from hearsim.procedures.tasks.detection import Detection

_DIFFERENCE = NormalDist(0, math.sqrt(2))
"""Of two scores with unit variance."""


class SameDifferent(Detection):
    """Target and reference in random order or, in a catch trial, two references.

    The answer is different (1) if the scores are further apart than the criterion, and otherwise
    same (0). d' follows the same rule, which is the differencing model.
    """

    kind: Literal["same_different"] = "same_different"
    criterion: NonNegative | None = None
    """The distance between the scores that must be exceeded. By default it is learned."""

    @property
    def intervals_per_trial(self) -> int:
        return 2

    @property
    def classes(self) -> Sequence[str]:
        return ("same", "different")

    def layout(self, seed: Seed) -> Layout:
        if seed.uniform() < self.catch_share:
            return Layout((False, False), 0, catch=True)
        place = pick(2, seed.child("order"))
        return Layout((place == 0, place == 1), 1)

    def decision_variable(self, evidence: Sequence[float]) -> float:
        return abs(evidence[0] - evidence[1])

    def success_rate(self, d_prime: float, false_alarm_rate: float, gives: str) -> float:
        limit = -_DIFFERENCE.inv_cdf(false_alarm_rate / 2)
        return _DIFFERENCE.cdf(d_prime - limit) + _DIFFERENCE.cdf(-d_prime - limit)

    def sensitivity(self, hit_rate: float, false_alarm_rate: float) -> float:
        from scipy.optimize import brentq

        def excess(d_prime: float) -> float:
            return self.success_rate(d_prime, false_alarm_rate, "scores") - hit_rate

        # The model has no d' for fewer hits than false alarms.
        return 0.0 if excess(0) >= 0 else float(brentq(excess, 0, 40))

    def methods_text(self, context: MethodsContext) -> str:
        return (
            "a two-interval same-different task, with target and reference in random order, in "
            "which the observer answered “different” if the evidence of the two intervals "
            "differed by more than a criterion"
        )

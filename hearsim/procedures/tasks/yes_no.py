"""One interval, which may or may not hold the target."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import Literal

from hearsim.base.methods import MethodsContext
from hearsim.base.seeds import Seed
from hearsim.observers.detectors.energy import GREEN_SWETS
from hearsim.procedures.procedure import Layout
from hearsim.procedures.tasks.detection import Detection

_NORMAL = NormalDist()


class YesNo(Detection):
    """One interval holds the target or, in a catch trial, the reference.

    The answer is yes (1) if its score exceeds the criterion, and otherwise no (0).
    """

    kind: Literal["yes_no"] = "yes_no"

    @property
    def intervals_per_trial(self) -> int:
        return 1

    @property
    def classes(self) -> Sequence[str]:
        return ("no", "yes")

    def layout(self, seed: Seed) -> Layout:
        catch = seed.uniform() < self.catch_share
        return Layout((not catch,), int(not catch), catch)

    def decision_variable(self, evidence: Sequence[float]) -> float:
        return evidence[0]

    def success_rate(self, d_prime: float, false_alarm_rate: float, gives: str) -> float:
        return _NORMAL.cdf(d_prime + _NORMAL.inv_cdf(false_alarm_rate))

    def sensitivity(self, hit_rate: float, false_alarm_rate: float) -> float:
        return _NORMAL.inv_cdf(hit_rate) - _NORMAL.inv_cdf(false_alarm_rate)

    def methods_text(self, context: MethodsContext) -> str:
        return (
            f"a single-interval yes-no task {context.cite(GREEN_SWETS)}, in which the observer "
            "answered “yes” if its evidence exceeded a criterion"
        )

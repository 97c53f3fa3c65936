"""The threshold at which sensitivity reaches a d'."""

import math
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from hearsim.analysis.rule import Threshold, Trials
from hearsim.analysis.thresholds.detections import Detections
from hearsim.analysis.thresholds.limits import within_possible
from hearsim.analysis.thresholds.psychometric import FittedRule
from hearsim.base.errors import InputError, ParameterError
from hearsim.base.methods import MethodsContext, number
from hearsim.base.units import Positive
from hearsim.observers.detectors.energy import GREEN_SWETS
from hearsim.procedures.procedure import Procedure
from hearsim.procedures.tasks.detection import Detection

_Z_95 = 1.96


class DPrime(FittedRule):
    """The value at which the answers show a given d', which can be compared across procedures.

    It fits a psychometric function, and reads it where the procedure's model of signal detection
    puts that d'. With catch trials, that depends on the false alarms that were made.
    """

    kind: Literal["d_prime"] = "d_prime"
    d_prime: Annotated[Positive, Field(le=5)] = 1.0
    """The sensitivity at threshold. With two intervals, 1 is 76 % correct."""

    def check(self, procedure: Procedure) -> None:
        super().check(procedure)
        if isinstance(procedure, Detection):
            return
        target = procedure.success_rate(self.d_prime, 0, "votes")
        if target >= self._ceiling:
            raise ParameterError(
                "d_prime", f"needs {target:.3g} correct, and the ceiling is {self._ceiling:g}"
            )

    def estimate(self, trials: Trials) -> Threshold:
        if (record := trials.record) is None:
            raise InputError("the rule d_prime needs the record of the procedure that was run")
        detections = Detections.of(trials)

        def target(false_alarm_rate: float) -> float:
            return record.procedure.success_rate(self.d_prime, false_alarm_rate, record.gives)

        result = self._estimate(trials, target(floor := detections.floor))
        if detections.catch is None or result.status != "ok":
            return result
        # The false-alarm rate is an estimate too, and it moves the point that is read.
        references = detections.catch.sum() + 1
        logit = math.log(floor / (1 - floor))
        reach = _Z_95 / math.sqrt(references * floor * (1 - floor))
        targets = [target(1 / (1 + math.exp(-logit - side * reach))) for side in (-1, 1)]
        moved = float(np.ptp(targets)) / 2 / abs(result.details["slope"])
        log = result.details["log_axis"]
        ends = np.array([result.lower, result.threshold, result.upper], dtype=float)
        lower, middle, upper = np.log10(ends) if log else ends
        ends = middle + np.array([-1, 1]) * np.hypot([middle - lower, upper - middle], moved)
        lower, upper = (10**ends if log else ends).tolist()
        return within_possible(replace(result, lower=lower, upper=upper), trials)

    def methods_text(self, context: MethodsContext) -> str:
        return self.methods_fit(
            context,
            f"the performance that corresponds in this task to a d' of {number(self.d_prime)} "
            f"{context.cite(GREEN_SWETS)}",
        )

"""What procedures with catch trials share: a decision variable, and a criterion to pass."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from hearsim.base.errors import ParameterError
from hearsim.base.methods import MethodsContext, counted, number, percent
from hearsim.base.seeds import Seed
from hearsim.base.units import Count, FloatArray, IntArray, Number
from hearsim.observers.observer import Observer
from hearsim.procedures.procedure import Procedure
from hearsim.procedures.track import AdaptiveTrack

_Share = Annotated[Number, Field(gt=0, lt=1)]


class Detection(Procedure):
    """The base class of procedures with catch trials.

    The answer is 1 if the decision variable exceeds a criterion. In catch trials 0 is right.
    """

    catch_share: _Share = 0.5
    """The probability that a trial has no target. Catch trials count among a track's trials, but
    never move an adaptive track."""
    criterion: Number | None = None
    """The criterion, in the units of the observer's scores. A score that equals it gets a random
    answer. By default the criterion is learned."""
    false_alarm_rate: _Share = 0.1
    """The rate at which a learned criterion aims. Scores that tie give fewer false alarms."""
    practice_trials: Annotated[Count, Field(le=1_000_000)] = 200
    """The number of trials without a target from which the criterion is learned before the test."""

    @abstractmethod
    def decision_variable(self, evidence: Sequence[float]) -> float:
        """Reduce a trial's evidence to the one number that is compared with the criterion."""

    @abstractmethod
    def sensitivity(self, hit_rate: float, false_alarm_rate: float) -> float:
        """Return d' for rates between 0 and 1. This is the inverse of `success_rate`."""

    @property
    def answers(self) -> int:
        return 2

    @property
    def guess_rate(self) -> float:
        return self.false_alarm_rate if self.criterion is None else 0.0

    @property
    def criterion_trials(self) -> int:
        return self.practice_trials if self.criterion is None else 0

    def learn_criterion(self, evidence: Sequence[Sequence[float]]) -> float:
        # A new reference exceeds the k-th largest of n with probability k / (n + 1), whatever
        # the distribution.
        rank = round(self.false_alarm_rate * (len(evidence) + 1))
        return sorted(map(self.decision_variable, evidence))[-rank]

    def choose(
        self, evidence: Sequence[float], observer: Observer, criterion: float | None, seed: Seed
    ) -> int:
        if self.criterion is not None:
            criterion = self.criterion
        assert criterion is not None
        found = self.decision_variable(evidence)
        # A learned criterion is a reference's own score, which may be the only one there is.
        if found == criterion and self.criterion is not None:
            return int(seed.child("tie").uniform() < 0.5)
        return int(found > criterion)

    def decision_variables(
        self, evidence: FloatArray, target: IntArray, gives: str
    ) -> tuple[FloatArray, NDArray[np.bool_]]:
        found = np.array([self.decision_variable(row) for row in evidence.tolist()], dtype=float)
        return found[:, None], target[:, None] == 1

    def check_observer(self, observer: Observer) -> None:
        if observer.gives != "scores":
            raise ParameterError(
                (),
                f"gives {observer.gives}, which only say which interval is most like the target, "
                f"and {self.kind} needs a score for each; use nafc or odd_one_out",
            )

    @model_validator(mode="after")
    def _check_criterion(self) -> Self:
        rate, fields = self.false_alarm_rate, type(self).model_fields
        if self.criterion is not None:
            for name in ("false_alarm_rate", "practice_trials"):
                if getattr(self, name) != fields[name].default:
                    raise ParameterError(name, "is for a learned criterion; leave out `criterion`")
        elif self.practice_trials < (needed := math.ceil(round(1 / min(rate, 1 - rate), 6))):
            raise ParameterError(
                "practice_trials", f"a false-alarm rate of {rate:g} needs at least {needed}"
            )
        return self

    def methods_additions(self, context: MethodsContext) -> list[str]:
        criterion = (
            f"The criterion was set before the test, from {counted(self.practice_trials, 'trial')} "
            f"without a target, to give a false-alarm rate of {percent(self.false_alarm_rate)}"
        )
        if self.criterion is not None:
            criterion = f"The criterion was fixed at {number(self.criterion)}"
        catch = (
            "Each trial was a catch trial, without the target, with a probability of "
            f"{number(self.catch_share)}"
        )
        catch += "; catch trials did not move the track" * isinstance(self.track, AdaptiveTrack)
        return [criterion, catch, *super().methods_additions(context)]

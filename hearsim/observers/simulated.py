"""A listener whose psychometric function is known, for trying out procedures."""

import math
from collections.abc import Sequence
from typing import Literal, Self

from pydantic import model_validator

from hearsim.base.errors import ParameterError
from hearsim.base.methods import MethodsContext, amount, number
from hearsim.base.seeds import Seed
from hearsim.base.units import Number, Positive
from hearsim.observers.observer import InformedObserver

_DETECTED = 10.0
"""Far enough above any uniform score to decide a trial of any procedure."""


class Simulated(InformedObserver):
    """A simulated listener who detects the target with a known probability F, and hears nothing.

    F is logistic in the procedure's variable, or one half if there is no variable. Each interval
    scores between 0 and 1 at random, and a detected target 10 more. So a share g + (1 - g) F of
    targets is found, where g is chance or the false-alarm rate.
    """

    kind: Literal["simulated"] = "simulated"
    threshold: Number
    """The value of the variable at which F is one half: 75 % correct with two intervals."""
    spread: Positive = 1.0
    """The width of the psychometric function F = 1 / (1 + exp(-(x - threshold) / spread)). On a log
    axis, x and the threshold enter as their natural logarithms."""
    axis: Literal["linear", "log"] = "linear"
    """Whether x is the variable or its logarithm. Values of 0 or less lie at a log axis's end."""
    direction: Literal["rising", "falling"] = "rising"
    """Whether F rises with the variable, or falls as it would with a masker's level."""

    def p_detected(self, value: float | None) -> float:
        if value is None:
            return 0.5
        if self.axis == "linear":
            distance = value - self.threshold
        else:
            distance = math.log(value / self.threshold) if value > 0 else -math.inf
        rise = 0.5 * math.tanh(0.5 * distance / self.spread)
        return 0.5 + rise if self.direction == "rising" else 0.5 - rise

    def evidence(self, signal: Sequence[bool], value: float | None, seed: Seed) -> list[float]:
        bonus = _DETECTED if any(signal) and seed.uniform() < self.p_detected(value) else 0.0
        return [seed.at(place).uniform() + bonus * held for place, held in enumerate(signal)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.axis == "log" and self.threshold <= 0:
            raise ParameterError("threshold", "must be above 0 on a log axis")
        return self

    def methods_text(self, context: MethodsContext) -> str:
        text = (
            "a simulated listener, who did not hear the sounds but detected the target with a "
            "probability"
        )
        if not context.procedure.variable:
            return f"{text} of one half, and otherwise guessed"
        axis = "the natural logarithm of x" if self.axis == "log" else "x"
        return (
            f"{text} that was a {self.direction} logistic function of {axis}, with its midpoint "
            f"at x = {amount(self.threshold, context.variable_unit)} and a scale parameter of "
            f"{number(self.spread)}, and otherwise guessed"
        )

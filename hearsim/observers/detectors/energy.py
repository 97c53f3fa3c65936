"""The energy detector."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from hearsim.base.methods import Citation, MethodsContext, number
from hearsim.base.units import Positive
from hearsim.observers.observer import Memory, ScoringObserver
from hearsim.observers.window import WindowedObserver
from hearsim.periphery.neurogram import Neurogram

GREEN_SWETS = Citation(
    "Green, D. M.; Swets, J. A.",
    1966,
    "Signal Detection Theory and Psychophysics",
    "Wiley, New York",
)


class Energy(WindowedObserver, ScoringObserver):
    """Scores the sum of the squared response over all channels and bins, and learns nothing.

    Fibre types are pooled before squaring. It picks the strongest interval, so it suits targets
    that add something to the reference.
    """

    reads_internal_noise = False

    kind: Literal["energy"] = "energy"
    exponent: Annotated[Positive, Field(le=16)] = 2.0
    """The power to which each magnitude is raised; 1 counts spikes."""

    def score(self, response: Neurogram, memory: Memory) -> float:
        pooled = self.attended(response).sum(axis=0, dtype=np.float64)
        return float(np.sum(np.abs(pooled) ** self.exponent))

    def methods_text(self, context: MethodsContext) -> str:
        name = (
            f"an energy detector {context.cite(GREEN_SWETS)}"
            if self.exponent == 2
            else "a detector"
        )
        return (
            f"{name}, which raised the magnitude of the response to the power "
            f"{number(self.exponent)} and summed it over channels and time"
        )

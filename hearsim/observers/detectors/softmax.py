"""The softmax detector of Martens, Briaire and Frijns (2026), equations 1 to 3."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from hearsim.base.methods import MethodsContext, number, sentences
from hearsim.base.seeds import Seed
from hearsim.base.units import Positive
from hearsim.central.forward_masking import MARTENS
from hearsim.observers.detectors.correlation import CorrelatingObserver
from hearsim.observers.observer import Memory
from hearsim.periphery.neurogram import Neurogram


class Softmax(CorrelatingObserver):
    """Hamacher's correlations, turned into probabilities in each critical band and then averaged.

    The answer is drawn from these probabilities. Bands that the target does not reach stay at
    chance, so accuracy levels off below 100 %.
    """

    gives = "probabilities"
    decision_keys = CorrelatingObserver.decision_keys | {"temperature"}
    reads_internal_noise = False

    kind: Literal["softmax"] = "softmax"
    temperature: Positive = 0.02
    """The divisor of the correlations before the softmax. Near 0 the largest correlation gets all
    the probability; far above 1 all intervals are about equally likely."""

    def evidence(self, responses: Sequence[Neurogram], memory: Memory, seed: Seed) -> list[float]:
        correlations = self.correlations(responses, memory, seed)
        weights = np.exp((correlations - correlations.max(axis=0)) / self.temperature)
        return list(map(float, (weights / weights.sum(axis=0)).mean(axis=1)))

    def methods_text(self, context: MethodsContext) -> str:
        return sentences(
            f"the softmax detector of {context.cite_by_name(MARTENS)}",
            self.methods_correlations(context),
            "It turned each band's correlations into probabilities by a softmax with a "
            f"temperature of {number(self.temperature)}, and drew its answer from their mean over "
            "the bands",
        )

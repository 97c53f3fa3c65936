"""Hamacher's detector, as the appendix of Martens et al. (2026) gives it."""

from collections.abc import Sequence
from typing import Literal

from hearsim.base.methods import MethodsContext, sentences
from hearsim.base.seeds import Seed
from hearsim.central.forward_masking import MARTENS
from hearsim.observers.detectors.correlation import CorrelatingObserver
from hearsim.observers.learner import PracticeValue
from hearsim.observers.observer import Memory
from hearsim.periphery.neurogram import Neurogram


class Hamacher(CorrelatingObserver):
    """Each critical band votes for the interval that correlates best with the remembered target.

    Responses pass a forward-masking stage and get noise, and the remembered reference is taken from
    them. The evidence is each interval's number of votes; a band that finds a tie splits its vote.
    """

    gives = "votes"
    reads_internal_noise = False

    kind: Literal["hamacher"] = "hamacher"
    learn_at: PracticeValue = "current"
    """The remembered target: `current`, the value of the variable in each trial, as Hamacher had
    it; `easiest`, which is an adaptive track's start; or a number."""

    def evidence(self, responses: Sequence[Neurogram], memory: Memory, seed: Seed) -> list[float]:
        correlations = self.correlations(responses, memory, seed)
        best = correlations == correlations.max(axis=0)
        return list(map(float, (best / best.sum(axis=0)).sum(axis=1).round(9)))  # ties stay ties

    def methods_text(self, context: MethodsContext) -> str:
        return sentences(
            f"Hamacher's detector, as {context.cite_by_name(MARTENS)} give it",
            self.methods_correlations(context),
            "Its evidence for an interval was the number of bands in which that interval had the "
            "largest correlation",
        )

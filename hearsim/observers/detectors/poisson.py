"""The ideal observers of spike counts that are independent and Poisson."""

from abc import abstractmethod
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from hearsim.base.methods import Citation, MethodsContext, sentences
from hearsim.base.units import Flag, Positive
from hearsim.observers.detectors.averaging import Average
from hearsim.observers.learner import LearningObserver, added, weighted_sum
from hearsim.observers.observer import Memory, Practice, ScoringObserver
from hearsim.periphery.neurogram import FIRING, Neurogram, checked_firing
from hearsim.periphery.periphery import Periphery

_HEINZ = Citation(
    "Heinz, M. G.; Colburn, H. S.; Carney, L. H.",
    2001,
    "Evaluating auditory performance limits: I. One-parameter discrimination using a "
    "computational model for the auditory nerve",
    "Neural Computation 13, 2273-2316",
)

_PRIOR_SPIKES = 0.5
"""Jeffreys's prior: a cell that never fired in practice is unlikely to fire, but it may."""


class PoissonObserver(LearningObserver, ScoringObserver):
    """Scores the log likelihood ratio of target to reference, with rates learned in practice."""

    accepts = (*FIRING, "features")

    standardised: Flag = False
    """Whether the score is divided by its SD for Poisson spikes at the reference's rates. An
    `internal_noise` of s then divides their d' by sqrt(1 + s^2), whatever the task."""

    def in_fixed_unit(self) -> Self:
        return self.model_validate(self.settings() | {"standardised": True})

    @abstractmethod
    def _cells(self, activity: NDArray[Any]) -> NDArray[Any]:
        """The counts that the observer tells apart."""

    def _counts(self, response: Neurogram) -> NDArray[Any]:
        return self._cells(checked_firing(self.attended(response), self.kind))

    def learn(self, practice: Practice) -> Memory:
        # The difference has its own average, since the noise that a pair shares cancels in it.
        difference, baseline = Average(), Average()
        for pair in range(self.pairs):
            target, reference = (self._counts(each).astype(np.float64) for each in practice(pair))
            difference.add(added(target, -reference))
            baseline.add(added(reference, np.zeros_like(target)))
        reference = np.maximum(baseline.denoised(), 0)
        target = np.maximum(reference + difference.denoised(), 0)
        prior = _PRIOR_SPIKES / self.pairs
        weights = np.log((target + prior) / (reference + prior))
        unit = 1.0
        if self.standardised:
            unit = float(np.sqrt(np.sum(weights**2 * (reference + prior)))) or 1.0
        return {"weights": weights / unit, "offset": np.asarray(np.sum(reference - target) / unit)}

    def score(self, response: Neurogram, memory: Memory) -> float:
        return weighted_sum(self._counts(response), memory["weights"]) + float(memory["offset"])

    def methods_ideal(self, context: MethodsContext, name: str, counts: str) -> str:
        return sentences(
            f"the ideal {name} observer of independent Poisson spikes {context.cite(_HEINZ)}",
            f"Its evidence was the log likelihood ratio of target to reference for {counts}, with "
            "expected counts that were estimated in practice"
            + ", divided by its standard deviation for the reference"
            * self.standardised,
        )


class RatePlace(PoissonObserver):
    """The ideal Poisson observer of each channel's and fibre type's spike count, without timing.

    The score is the natural log of the likelihood ratio of target to reference.
    """

    reads_internal_noise = False

    kind: Literal["rate_place"] = "rate_place"

    def _cells(self, activity: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(activity.sum(axis=-1, keepdims=True, dtype=np.float64))

    def methods_text(self, context: MethodsContext) -> str:
        counts = "the spike count of each channel and fibre type, summed over time"
        return self.methods_ideal(context, "rate-place", counts)


class AllInformation(PoissonObserver):
    """The ideal Poisson observer of spike times in each channel and fibre type.

    The score is the natural log of the likelihood ratio of target to reference.
    """

    reads_internal_noise = False

    kind: Literal["all_information"] = "all_information"
    bin_ms: Positive = 0.1
    """The precision of the spike times."""

    def check(self, periphery: Periphery, duration_ms: float) -> None:
        super().check(periphery, duration_ms)
        self.check_averaged_size(periphery, duration_ms)

    def _cells(self, activity: NDArray[Any]) -> NDArray[Any]:
        return activity

    def methods_text(self, context: MethodsContext) -> str:
        counts = "the spike count of each channel, fibre type and time bin"
        return self.methods_ideal(context, "all-information", counts)

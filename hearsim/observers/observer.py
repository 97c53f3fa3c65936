"""What every observer offers: responses of the ear in, one number per interval out."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray

from hearsim.base.component import Component
from hearsim.base.hashing import digest, digest_bytes
from hearsim.base.methods import MethodsContext, number, percent
from hearsim.base.seeds import Seed
from hearsim.base.units import Fraction, NonNegative, Positive
from hearsim.central.pathway import Pathway
from hearsim.central.stage import CentralStage
from hearsim.periphery.neurogram import Neurogram, Quantity
from hearsim.periphery.periphery import Periphery

Memory = Mapping[str, NDArray[Any]]
"""What an observer has learned before the test trials."""
Practice = Callable[[int], tuple[Neurogram, Neurogram]]
"""Gives pair number n of responses to target and reference, which share their noise token."""
USUAL_PAIRS = 64


class KeyedMemory(dict[str, NDArray[Any]]):
    """A memory that knows its content key, so that work on it can be cached."""

    def __init__(self, arrays: Memory, content_key: str | None = None) -> None:
        super().__init__(arrays)
        self.content_key = content_key or memory_key(arrays)


def memory_key(memory: Memory) -> str:
    """A key of a memory's content. It is quick for a `KeyedMemory`, and reads any other whole."""
    if isinstance(memory, KeyedMemory):
        return memory.content_key
    arrays = {name: np.asarray(array) for name, array in memory.items()}
    return digest({name: (a.shape, digest_bytes(a.tobytes())) for name, a in arrays.items()})


class Observer(Component, family="observer"):
    """Turns a trial into evidence."""

    gives: ClassVar[Literal["scores", "votes", "probabilities"]] = "scores"
    """A score is about one interval alone. Votes and probabilities compare a trial's intervals."""

    internal_noise: NonNegative = 0.0
    """The SD of Gaussian noise on each interval's evidence (on its logarithm, if a probability)."""
    lapse_rate: Fraction = 0.0
    """The share of trials on which the answer is a guess."""

    def in_fixed_unit(self) -> Self | None:
        """This observer with evidence whose unit is the same in every task, so that one
        `internal_noise` can serve them all. None if what it learns may change the unit."""
        return self

    def check_intervals(self, intervals: int) -> None:
        """Raise a ParameterError unless it can choose among so many intervals."""

    def with_noise(self, evidence: Sequence[float], seed: Seed) -> list[float]:
        """The evidence as the procedure gets it."""
        noisy = [float(number) for number in evidence]
        if not all(map(math.isfinite, noisy)):
            raise FloatingPointError(f"the observer {self.kind} gave the evidence {noisy}")
        if self.internal_noise == 0:
            return noisy
        noise = self.internal_noise * seed.generator().standard_normal(len(noisy))
        if self.gives != "probabilities":
            return list(map(float, noisy + noise))
        weights = noisy * np.exp(np.maximum(noise - noise.max(), -700))
        return list(map(float, weights / weights.sum()))

    def methods_additions(self, context: MethodsContext) -> list[str]:
        what = "the logarithm of its evidence" if self.gives == "probabilities" else "its evidence"
        return [
            f"It had internal noise: a Gaussian value with a standard deviation of "
            f"{number(self.internal_noise)} was added to {what} for each alternative"
            * bool(self.internal_noise),
            f"It guessed at random on {percent(self.lapse_rate)} of trials" * bool(self.lapse_rate),
        ]


class InformedObserver(Observer):
    """An observer that hears nothing and is told the trial instead, for trying out procedures."""

    @abstractmethod
    def evidence(self, signal: Sequence[bool], value: float | None, seed: Seed) -> Sequence[float]:
        """`signal` says which intervals hold the target stimulus, at this value of the variable."""


class ListeningObserver(Observer):
    """An observer that has only the responses of the ear, and what it learned in practice."""

    decision_keys: ClassVar[frozenset[str]] = frozenset({"internal_noise", "lapse_rate"})
    """Parameters that `learn` does not read, so that a sweep over them learns once."""

    accepts: ClassVar[tuple[Quantity, ...] | None] = None
    """The quantities of response that it can judge; None for all."""
    reads_internal_noise: ClassVar[bool] = True
    """Set this to False if `evidence` does not read `internal_noise`, which is added afterwards.
    Observers that differ only in that noise then share one call."""

    bin_ms: Positive = 1.0
    """The width of the time bins in which the ear's response is counted."""

    @abstractmethod
    def evidence(
        self, responses: Sequence[Neurogram], memory: Memory, seed: Seed
    ) -> Sequence[float]:
        """One number for each interval."""

    def check(self, periphery: Periphery, duration_ms: float) -> None:
        """Raise a ParameterError unless it can judge such an interval through this ear."""
        periphery.check_bin(self.bin_ms)

    @property
    def channel_step(self) -> int:
        """It is given only `response.thinned(channel_step)`, so the rest need not be simulated."""
        return 1

    @property
    def central(self) -> tuple[CentralStage, ...]:
        """Stages that belong to this observer. They follow those of the protocol."""
        return ()

    def at_end_of(self, pathway: Pathway) -> Pathway:
        """The pathway with this observer's bins, channels and central stages."""
        present = {stage.kind for stage in pathway.central}
        added = [stage for stage in self.central if stage.kind not in present]
        central = (*pathway.central, *added)
        return replace(pathway, central=central, bin_ms=self.bin_ms, channel_step=self.channel_step)

    @property
    def practice_pairs(self) -> int:
        """About how many pairs `learn` listens to, for estimates of time. With 0, `learn` is not
        called."""
        return 0 if type(self).learn is ListeningObserver.learn else USUAL_PAIRS

    def in_fixed_unit(self) -> Self | None:
        return None if self.practice_pairs and self.gives == "scores" else self

    def practice_value(self, value: float, easiest: Callable[[], float]) -> float:
        """The value of the variable at which to learn, for a test trial at `value`."""
        return easiest()

    def learn(self, practice: Practice) -> Memory:
        """Arrays by name, which `evidence` and `score` get as their `memory`."""
        return {}

    def learner(self) -> Self:
        """This observer, without what only its decisions depend on."""
        fields = type(self).model_fields
        return self.model_copy(update={key: fields[key].default for key in self.decision_keys})

    def methods_input(self, context: MethodsContext) -> str:
        """What it gets of the ear's response, as it follows "It received"."""
        return f"the response {context.periphery.methods_bins(self.bin_ms)}"

    def methods_additions(self, context: MethodsContext) -> list[str]:
        return [f"It received {self.methods_input(context)}", *super().methods_additions(context)]


class ScoringObserver(ListeningObserver):
    """An observer that scores each interval by itself."""

    @abstractmethod
    def score(self, response: Neurogram, memory: Memory) -> float:
        """Larger for a response that is more like the target's."""

    def evidence(self, responses: Sequence[Neurogram], memory: Memory, seed: Seed) -> list[float]:
        return [self.score(response, memory) for response in responses]

"""The base classes of observers, which turn responses into one number for each interval."""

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
"""What an observer has learned before the test trials, as arrays by name."""
Practice = Callable[[int], tuple[Neurogram, Neurogram]]
"""A function from n to the nth pair of practice responses, (target, reference). The two sounds of a
pair share their noise token."""
USUAL_PAIRS = 64


class KeyedMemory(dict[str, NDArray[Any]]):
    """A memory that stores its content key, so that results computed from it can be cached."""

    def __init__(self, arrays: Memory, content_key: str | None = None) -> None:
        super().__init__(arrays)
        self.content_key = content_key or memory_key(arrays)


def memory_key(memory: Memory) -> str:
    """Return a key of a memory's content. Any memory but a `KeyedMemory` is hashed in full."""
    if isinstance(memory, KeyedMemory):
        return memory.content_key
    arrays = {name: np.asarray(array) for name, array in memory.items()}
    return digest({name: (a.shape, digest_bytes(a.tobytes())) for name, a in arrays.items()})


class Observer(Component, family="observer"):
    """The base class of observers, which give the evidence from which a procedure answers.

    A plugin subclasses `ScoringObserver`, `ListeningObserver` or `TrainedObserver`.
    """

    gives: ClassVar[Literal["scores", "votes", "probabilities"]] = "scores"
    """The kind of evidence. A score depends on one interval alone, while votes and probabilities
    compare the intervals of a trial."""

    internal_noise: NonNegative = 0.0
    """The SD of Gaussian noise on each interval's evidence (on its logarithm, if a probability)."""
    lapse_rate: Fraction = 0.0
    """The share of trials on which the answer is a guess."""

    def in_fixed_unit(self) -> Self | None:
        """Return a version of this observer whose evidence has the same unit in every task.

        One `internal_noise` can then serve all tasks. Return None if what the observer learns may
        change the unit.
        """
        return self

    def check_intervals(self, intervals: int) -> None:
        """Raise a ParameterError if the observer cannot choose among this many intervals."""

    def with_noise(self, evidence: Sequence[float], seed: Seed) -> list[float]:
        """Return the evidence with the internal noise added, as the procedure gets it."""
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
    """An observer that is told what the trial holds and hears nothing, for testing procedures."""

    @abstractmethod
    def evidence(self, signal: Sequence[bool], value: float | None, seed: Seed) -> Sequence[float]:
        """Return one number for each interval.

        `signal` says which intervals hold the target, and `value` is that of the procedure's
        variable. All randomness must come from `seed`.
        """


class ListeningObserver(Observer):
    """The base class of observers that judge a trial from the ear's responses.

    A subclass defines `evidence`. One that practises before the test also defines `learn`.
    """

    decision_keys: ClassVar[frozenset[str]] = frozenset({"internal_noise", "lapse_rate"})
    """The names of parameters that `learn` does not read. A sweep over them learns only once."""

    accepts: ClassVar[tuple[Quantity, ...] | None] = None
    """The values of `Neurogram.quantity` that the observer can judge; None for all."""
    reads_internal_noise: ClassVar[bool] = True
    """Set this to False if `evidence` does not read `internal_noise`, which is added afterwards.
    Observers that differ only in that noise then share one call. It is not inherited."""

    bin_ms: Positive = 1.0
    """The width of the time bins in which the ear's response is counted."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.reads_internal_noise = vars(cls).get("reads_internal_noise", True)

    @abstractmethod
    def evidence(
        self, responses: Sequence[Neurogram], memory: Memory, seed: Seed
    ) -> Sequence[float]:
        """Return one number for each interval's response, larger where the target is likelier.

        `memory` is what `learn` returned. All randomness must come from `seed`.
        """

    def check(self, periphery: Periphery, duration_ms: float) -> None:
        """Raise a ParameterError if it cannot judge intervals of this duration through this ear."""
        periphery.check_bin(self.bin_ms)

    @property
    def channel_step(self) -> int:
        """The step between the channels that the observer reads; 1 for all of them.

        It is given only `response.thinned(channel_step)`, so the rest need not be simulated.
        """
        return 1

    @property
    def central(self) -> tuple[CentralStage, ...]:
        """The central stages that this observer adds after those of the protocol."""
        return ()

    def at_end_of(self, pathway: Pathway) -> Pathway:
        """Return the pathway with this observer's bins, channels and central stages."""
        present = {stage.kind for stage in pathway.central}
        added = [stage for stage in self.central if stage.kind not in present]
        central = (*pathway.central, *added)
        return replace(pathway, central=central, bin_ms=self.bin_ms, channel_step=self.channel_step)

    @property
    def practice_pairs(self) -> int:
        """About how many pairs `learn` uses, for estimates of time. If 0, `learn` is not called."""
        return 0 if type(self).learn is ListeningObserver.learn else USUAL_PAIRS

    def in_fixed_unit(self) -> Self | None:
        return None if self.practice_pairs and self.gives == "scores" else self

    def practice_value(self, value: float, easiest: Callable[[], float]) -> float:
        """Return the value of the variable at which to practise for a test trial at `value`.

        Calling `easiest` gives a clearly audible value, which is the default.
        """
        return easiest()

    def learn(self, practice: Practice) -> Memory:
        """Learn before the test trials, and return the `memory` for `evidence` and `score`.

        `practice(n)` gives the nth pair of responses to the target and the reference.
        """
        return {}

    def learner(self) -> Self:
        """Return a copy with the `decision_keys` at their defaults, which keys what is learned."""
        fields = type(self).model_fields
        return self.model_copy(update={key: fields[key].default for key in self.decision_keys})

    def methods_input(self, context: MethodsContext) -> str:
        """Return the phrase that follows "It received" in a report's Methods."""
        return f"the response {context.periphery.methods_bins(self.bin_ms)}"

    def methods_additions(self, context: MethodsContext) -> list[str]:
        return [f"It received {self.methods_input(context)}", *super().methods_additions(context)]


class ScoringObserver(ListeningObserver):
    """The base class of observers that score each interval by itself. A subclass defines
    `score`."""

    @abstractmethod
    def score(self, response: Neurogram, memory: Memory) -> float:
        """Return a number for one interval's response, larger if it is more like the target's.

        `memory` is what `learn` returned, and is empty for an observer that does not learn.
        """

    def evidence(self, responses: Sequence[Neurogram], memory: Memory, seed: Seed) -> list[float]:
        return [self.score(response, memory) for response in responses]

"""What every trained observer offers: labelled responses in, a score for each class out."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hearsim.base.errors import InputError, ParameterError
from hearsim.base.seeds import Seed
from hearsim.base.units import FloatArray, IntArray
from hearsim.observers.observer import Memory, ScoringObserver
from hearsim.periphery.neurogram import Neurogram

_SURE = 20.0
"""The log odds beyond which a probability is within 2.1e-9 of 0 or 1."""


class Examples(ABC):
    """A training set. Responses are read one at a time, in any order, and may differ in length."""

    classes: Sequence[str]
    """In a detection task, the reference and then the target."""
    labels: IntArray
    """Each example's class."""
    groups: IntArray
    """Equal for examples that share a recording, talker or noise token. A validation set takes
    whole groups."""

    def __len__(self) -> int:
        return len(self.labels)

    @abstractmethod
    def __getitem__(self, index: int) -> Neurogram: ...


class Checkpoints(NamedTuple):
    """Lets training that was cut off go on, to the result that it would have had."""

    last: Memory | None = None
    save: Callable[[Memory], None] = lambda state: None


NO_CHECKPOINTS = Checkpoints()


class TrainedObserver(ScoringObserver):
    """An observer that is fitted to labelled examples. What it learns is plain arrays."""

    @abstractmethod
    def train(
        self,
        examples: Examples,
        seed: Seed,
        start: Memory | None = None,
        checkpoints: Checkpoints = NO_CHECKPOINTS,
    ) -> Memory:
        """`seed` draws initial weights and order. `start` is the `tested` memory of another."""

    @abstractmethod
    def class_scores(self, response: Neurogram, memory: Memory) -> FloatArray:
        """Decision by class, as log odds. There is one decision, unless it is `framewise`."""

    @abstractmethod
    def training_s(self, examples: int, shape: tuple[int, int, int], classes: int) -> float:
        """Rough CPU seconds of `train`, for responses of fibre types x channels x bins."""

    @property
    def practice_pairs(self) -> int:
        """Its memory is what `train` gives."""
        return 0

    @property
    def framewise(self) -> bool:
        """Whether it decides on each time bin by itself."""
        return False

    @property
    def draws_at_random(self) -> bool:
        """False if every seed leads to the same fit, so that subjects cannot differ by it."""
        return True

    @property
    def needs_examples(self) -> bool:
        """False for an observer that only loads weights; `train` then gets no examples."""
        return True

    def tested(self, memory: Memory) -> Memory:
        """The part of what `train` gave that `class_scores` gets, such as one checkpoint."""
        return memory

    def check_start(self, other: "TrainedObserver") -> None:
        """Raise a ParameterError unless it can train on from what `other` has learned."""
        raise ParameterError((), f"{self.kind} cannot start from another observer")

    def progress(self, memory: Memory) -> Mapping[str, Sequence[Mapping[str, Any]]]:
        """Rows about the training, for the views `learning_curves` and `weight_changes`."""
        return {}

    @property
    def exports(self) -> bool:
        return type(self).export is not TrainedObserver.export

    @property
    def known_recordings(self) -> frozenset[str]:
        """The `samples_key` of each recording that its imported weights were trained on."""
        return frozenset()

    def export(self, memory: Memory, path: Path, recordings: Iterable[str] = ()) -> None:
        """Write the `tested` memory as safetensors, with the `known_recordings` that it has."""
        raise InputError(f"{self.kind} has no weights to export")

    def score(self, response: Neurogram, memory: Memory) -> float:
        """The probability of the target, for an observer trained on reference and target."""
        reference, target = self.class_scores(response, memory).mean(axis=0).tolist()
        if abs(log_odds := target - reference) > _SURE:
            # Or it would round to 0 or 1, and two intervals that it tells apart would tie.
            log_odds = math.copysign(_SURE + math.log(abs(log_odds) / _SURE), log_odds)
        return 1 / (1 + math.exp(-log_odds))

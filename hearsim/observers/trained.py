"""The base class of observers that are trained on labelled responses to score each class."""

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
    """The names of the classes. In a detection task they are the reference and then the target."""
    labels: IntArray
    """The class of each example, as an index into `classes`."""
    groups: IntArray
    """A number for each example, equal for those that share a recording, talker or noise token. A
    validation set should take whole groups."""

    def __len__(self) -> int:
        return len(self.labels)

    @abstractmethod
    def __getitem__(self, index: int) -> Neurogram:
        """Return the response of the example with this index."""


class Checkpoints(NamedTuple):
    """The means to resume interrupted training, with the result that it would have had."""

    last: Memory | None = None
    """The state that was last saved; None if training starts afresh."""
    save: Callable[[Memory], None] = lambda state: None
    """A function that stores the present state. Training should call it from time to time."""


NO_CHECKPOINTS = Checkpoints()


class TrainedObserver(ScoringObserver):
    """The base class of observers that are fitted to labelled examples.

    A subclass defines `train`, `class_scores` and `training_s`.
    """

    @abstractmethod
    def train(
        self,
        examples: Examples,
        seed: Seed,
        start: Memory | None = None,
        checkpoints: Checkpoints = NO_CHECKPOINTS,
    ) -> Memory:
        """Fit the observer to the examples, and return what it has learned as arrays by name.

        All randomness, such as initial weights and order, must come from `seed`. `start` is the
        `tested` memory of another observer, if training continues from one. Long training can use
        `checkpoints` to resume after an interruption.
        """

    @abstractmethod
    def class_scores(self, response: Neurogram, memory: Memory) -> FloatArray:
        """Return the log odds of each class for one response, as an array of decision x class.

        There is one decision, or one for each time bin if the observer is `framewise`.
        """

    @abstractmethod
    def training_s(self, examples: int, shape: tuple[int, int, int], classes: int) -> float:
        """Estimate the CPU seconds of `train` for this many examples and classes.

        `shape` is that of a response: fibre types x channels x bins.
        """

    @property
    def practice_pairs(self) -> int:
        """Always 0, because the memory comes from `train` and not from practice."""
        return 0

    @property
    def framewise(self) -> bool:
        """Whether the observer classifies each time bin by itself."""
        return False

    @property
    def draws_at_random(self) -> bool:
        """Whether the fit depends on the seed. If not, training cannot make subjects differ."""
        return True

    @property
    def needs_examples(self) -> bool:
        """Whether `train` needs examples. An observer that only loads weights gets none."""
        return True

    def tested(self, memory: Memory) -> Memory:
        """Return the part of `train`'s result that `class_scores` gets, such as one checkpoint."""
        return memory

    def check_start(self, other: "TrainedObserver") -> None:
        """Raise a ParameterError if training cannot continue from what `other` has learned."""
        raise ParameterError((), f"{self.kind} cannot start from another observer")

    def progress(self, memory: Memory) -> Mapping[str, Sequence[Mapping[str, Any]]]:
        """Return rows about the training, under `learning_curves` and `weight_changes`."""
        return {}

    @property
    def exports(self) -> bool:
        """Whether the observer can write its weights to a file."""
        return type(self).export is not TrainedObserver.export

    @property
    def known_recordings(self) -> frozenset[str]:
        """The `samples_key` of each recording that its imported weights were trained on."""
        return frozenset()

    def export(self, memory: Memory, path: Path, recordings: Iterable[str] = ()) -> None:
        """Write the `tested` memory to `path` as safetensors.

        `recordings` are the keys of the recordings that it was trained on. An observer that loads
        the file gives them as its `known_recordings`.
        """
        raise InputError(f"{self.kind} has no weights to export")

    def score(self, response: Neurogram, memory: Memory) -> float:
        """Return the probability of the target, after training on reference and target."""
        reference, target = self.class_scores(response, memory).mean(axis=0).tolist()
        if abs(log_odds := target - reference) > _SURE:
            # Compress large log odds, or the probability would round to 0 or 1 and cause ties.
            log_odds = math.copysign(_SURE + math.log(abs(log_odds) / _SURE), log_odds)
        return 1 / (1 + math.exp(-log_odds))

"""The plan of one training, in which every `$name` of the cell has its value."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from hearsim.base.errors import KeyPath, ParameterError
from hearsim.base.hashing import digest
from hearsim.central.pathway import Pathway
from hearsim.observers.trained import TrainedObserver
from hearsim.procedures.models.setup import Setup
from hearsim.protocol.cells.names import overridden, stimulus_reads, substitute
from hearsim.protocol.cells.sensation import with_filed_thresholds
from hearsim.protocol.cells.templates import ComponentTemplate
from hearsim.stimuli.stimulus import Stimulus

_CHECKED_WHOLE = 200
"""A set is checked in full up to this many combinations, which take about 0.2 s to build."""


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """One set of training sounds: a stimulus, and the conditions that are crossed in it.

    There may be thousands of combinations, so each stimulus is built only when it is needed.
    """

    path: KeyPath
    data: Any
    context: Mapping[str, Any] = field(repr=False)
    fixed: Mapping[str, Any]
    """The values that the set takes from the tested cell."""
    levels: Mapping[str, Sequence[Any]]
    """The values of the conditions that are crossed within the set."""
    reference: Mapping[str, Any]
    tokens: int
    contrast_path: KeyPath | None
    """Where the set is written, if its targets must differ from its references."""
    content_key: str = field(default="", repr=False)
    checked_pairs: Sequence[tuple[Stimulus, Stimulus]] = field(default=(), repr=False)
    """The target and reference of each of the `representatives`. A finished plan drops them."""

    def __len__(self) -> int:
        return math.prod(self._shape)

    def values(self, index: int) -> dict[str, Any]:
        """The value of each condition in one combination."""
        places = zip(self.levels, np.unravel_index(index, self._shape), strict=True)
        return {name: self.levels[name][int(at)] for name, at in places}

    @property
    def _shape(self) -> list[int]:
        return [*map(len, self.levels.values())]

    def combination(self, index: int) -> tuple[Stimulus, Stimulus, str]:
        """The target, the reference, and a hash of the values that they read. Raises Mistakes."""
        values = {**self.fixed, **self.values(index)}
        target = self._built(values)
        reference = self._built(overridden(values, self.reference)) if self.reference else target
        if self.contrast_path and target.content_key == reference.content_key:
            raise ParameterError(
                self.contrast_path,
                f"target and reference are the same sound with {self.values(index)}",
            )
        return target, reference, stimulus_reads(self.data, values)

    @property
    def numbers(self) -> dict[int, Sequence[float]]:
        """The levels of each condition that has only numbers, by its position."""
        levels = enumerate(self.levels.values())
        return {at: values for at, values in levels if {*map(type, values)} <= {int, float}}

    def representatives(self) -> Sequence[int]:
        """The indices of the combinations that are checked, and that enter the content key.

        In a large set they cover each number once, and every combination of lowest and highest
        values. Conditions that are not numbers may name files, so they are crossed in full.
        """
        if len(self) <= _CHECKED_WHOLE or not (numbers := self.numbers):
            return range(len(self))
        shape = self._shape
        ends = ({int(np.argmin(each)), int(np.argmax(each))} for each in numbers.values())
        turns = range(max(map(len, numbers.values())))
        chosen = np.zeros(shape, bool)
        for places in (*product(*ends), *([n % shape[at] for at in numbers] for n in turns)):
            picked = dict(zip(numbers, places, strict=True))
            chosen[tuple(picked.get(at, slice(None)) for at in range(len(shape)))] = True
        return np.flatnonzero(chosen).tolist()

    def _built(self, values: Mapping[str, Any]) -> Stimulus:
        data = substitute(self.data, values)
        return ComponentTemplate(Stimulus, self.path, data, self.context).at(None)


@dataclass(frozen=True, eq=False)
class TrainingPlan:
    """All that one training needs: the observer, the pathway before it, and the sounds."""

    path: KeyPath
    """Where in the protocol the observer is written."""
    observer: TrainedObserver
    pathway: Pathway
    listener_name: str
    sets: Sequence[TrainingSet]
    rate_hz: float
    start: "TrainingPlan | None"
    """The training whose result this one starts from."""

    def setup(self, place: int, index: int) -> tuple[Setup, str]:
        """One combination of the set at `place`, and a hash of the values that it reads."""
        target, reference, reads = self.sets[place].combination(index)
        pair = with_filed_thresholds(target, reference, self.pathway.periphery, self.listener_name)
        return Setup.of(*pair, self.pathway, self.observer, None, self.rate_hz), reads

    @cached_property
    def content_key(self) -> str:
        start = self.start and (self.start, self.start.observer)
        ear = self.pathway, self.rate_hz
        return digest(self.observer.learner(), ear, self.sets, start)

    @cached_property
    def known_recordings(self) -> frozenset[str]:
        """The recordings that imported weights were trained on, here or in an earlier training."""
        earlier = self.start.known_recordings if self.start else frozenset()
        return self.observer.known_recordings | earlier

    def resolved(self) -> dict[str, Any]:
        """The plan as plain data, which is stored with the results."""
        sets = [
            {
                "stimulus": substitute(each.data, each.fixed),
                "conditions": each.levels,
                "tokens": each.tokens,
            }
            for each in self.sets
        ]
        start = self.start and {"observer": self.start.observer.settings(), **self.start.resolved()}
        return {"listener": self.pathway.listener.settings(), "sets": sets, "from": start}

"""All that one training needs, with every `$name` of the cell given its value."""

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

_CHECKED_WHOLE = 200  # combinations, which take about 0.2 s to build


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Stimuli that are built when they are needed, since there may be thousands."""

    path: KeyPath
    data: Any
    context: Mapping[str, Any] = field(repr=False)
    fixed: Mapping[str, Any]
    levels: Mapping[str, Sequence[Any]]
    reference: Mapping[str, Any]
    tokens: int
    contrast_path: KeyPath | None
    """Where the set is written, if its targets must differ from its references."""
    content_key: str = field(default="", repr=False)

    def __len__(self) -> int:
        return math.prod(map(len, self.levels.values()))

    def values(self, index: int) -> dict[str, Any]:
        places = np.unravel_index(index, [len(own) for own in self.levels.values()])
        return {
            name: own[int(at)] for (name, own), at in zip(self.levels.items(), places, strict=True)
        }

    def combination(self, index: int) -> tuple[Stimulus, Stimulus, str]:
        """Target, reference, and a key of the values that they read. Raises Mistakes."""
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
        return {at: own for at, own in levels if all(type(each) in (int, float) for each in own)}

    def representatives(self) -> Sequence[int]:
        """The combinations that stand for all, in checks and in the key.

        In a large set these are each number once, and all mixtures of lowest and highest. Other
        conditions may name files, so they are crossed with these in full.
        """
        if len(self) <= _CHECKED_WHOLE or not (numbers := self.numbers):
            return range(len(self))
        shape = [len(own) for own in self.levels.values()]
        ends = ({int(np.argmin(own)), int(np.argmax(own))} for own in numbers.values())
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
        """One combination of the set at `place`, and a key of the values that its stimuli read."""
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
        """Those that imported weights were trained on, here or in the training before."""
        earlier = self.start.known_recordings if self.start else frozenset()
        return self.observer.known_recordings | earlier

    def resolved(self) -> dict[str, Any]:
        """For the record."""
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

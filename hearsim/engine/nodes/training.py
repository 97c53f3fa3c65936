"""Training as nodes of the graph: shards of examples, and what an observer learns from them."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import groupby
from operator import attrgetter
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from cachetools import LRUCache, cached

from hearsim.base.errors import inside
from hearsim.base.hashing import code_key, digest
from hearsim.base.seeds import Seed
from hearsim.base.units import IntArray
from hearsim.engine.cache.cache import Arrays
from hearsim.engine.cache.response_file import ExampleFile, packed
from hearsim.engine.costs import interval_cost
from hearsim.engine.levels import level_code, playable, threshold_nodes
from hearsim.engine.nodes.node import Context, Node
from hearsim.observers.observer import KeyedMemory, Memory
from hearsim.observers.trained import Checkpoints, TrainedObserver
from hearsim.procedures.models.group import ModelGroup
from hearsim.procedures.models.setup import Setup
from hearsim.procedures.tasks.classification import Fold, Labelled
from hearsim.protocol.cells.cell import Cell
from hearsim.protocol.cells.sensation import sensation_parts
from hearsim.protocol.training.plan import TrainingPlan, TrainingSet
from hearsim.stimuli.corpora.corpus import Item

_SHARD_S, _SHARD_VALUES = 3.0, 8_000_000
_TESTED_BYTES = 500_000_000


@dataclass(frozen=True, eq=False)
class Shard(Node):
    """Responses to some tokens of one set. It knows neither labels nor folds, so all share it."""

    title = "training examples"
    shelf = "examples"
    plan: TrainingPlan
    place: int
    """Of the set in the plan."""
    items: tuple[Item | None, ...]
    """(None,) in a detection task, where a token is a reference and then its target."""
    tokens: range
    fibres: int
    seed: Seed
    example_s: float
    example_bytes: int
    thresholds: Sequence[Node]
    """Those that the set's sensation levels refer to."""

    @property
    def inputs(self) -> list[Any]:
        plan, ear = self.plan, _ear(self.plan, self.fibres)
        tokens = self.place, _named(self.items), self.tokens.start, self.tokens.stop
        sounds = plan.sets[self.place], plan.rate_hz, _level_code(plan)
        return [*sounds, ear, tokens, self.seed]

    @property
    def needs(self) -> Sequence[Node]:
        return self.thresholds

    @property
    def signals(self) -> tuple[bool, ...]:
        return (True,) if self.items[0] else (False, True)

    @property
    def _examples(self) -> int:
        return len(self.items) * len(self.tokens) * len(self.signals)

    @property
    def cpu_s(self) -> float:
        return self._examples * self.example_s

    @property
    def size_bytes(self) -> int:
        return self._examples * self.example_bytes

    def compute(self, context: Context) -> Arrays:
        count, responses = len(self.plan.sets[self.place]), []
        for item in self.items:
            seed = self.seed.at("training", self.place, item.name if item else "")
            for token in self.tokens:
                turn, at = divmod(token, count)
                index = int(_order(count, seed.at(turn).child("order"))[at])
                setup = _setup(self.plan, self.place, index, self.fibres, seed)
                model = ModelGroup([playable(setup, context)])
                # A pair shares its noise token, so that only the target tells the two apart.
                own = setup.seed.at(turn)
                responses += [
                    model.play(signal, own, item, own.at(int(signal)))[0].response
                    for signal in self.signals
                ]
        return packed(responses)


_made: WeakValueDictionary[tuple[Any, ...], Shard] = WeakValueDictionary()
"""Folds and observers meet the same shards, a million times in a large study. Each is made and
keyed once."""


def _ear(plan: TrainingPlan, fibres: int) -> tuple[Any, ...]:
    """What examples depend on besides their sounds. Observers that agree in it share them."""
    return plan.observer.at_end_of(plan.pathway), fibres, plan.observer.framewise


def _level_code(plan: TrainingPlan) -> list[str | None]:
    earlier = _level_code(plan.start) if plan.start else []
    return [level_code(any(map(_is_in_db_sl, plan.sets))), *earlier]


@cached(LRUCache[str, bool](256), key=lambda sounds: sounds.content_key)
def _is_in_db_sl(sounds: TrainingSet) -> bool:
    return any(map(sensation_parts, sounds.combination(0)[:2]))


def _named(items: Sequence[Item | None]) -> tuple[Any, ...]:
    return tuple(item and (item.name, item.file, item.channel) for item in items)


@lru_cache(maxsize=2)
def _order(count: int, seed: Seed) -> IntArray:
    return seed.generator().permutation(count)


def _setup(plan: TrainingPlan, place: int, index: int, fibres: int, seed: Seed) -> Setup:
    setup, reads = plan.setup(place, index)
    return setup.for_subject(fibres, seed.at(reads))


def _shape(setup: Setup) -> tuple[int, int, int]:
    assert setup.pathway
    layers, channels, bins = setup.pathway.describe(
        setup.target.total_ms, setup.rate_hz
    ).counts.shape
    return layers, channels, bins


@dataclass(frozen=True, eq=False)
class TrainingNode(Node):
    """What a trained observer learns from its examples."""

    title = "trained observer"
    plan: TrainingPlan
    fold: Fold | None
    """None in a detection task."""
    fibres: int
    seed: Seed
    weights: Seed

    @classmethod
    def of(cls, cell: Cell) -> "TrainingNode | None":
        """None if the cell's observer is not trained."""
        plan, procedure = cell.design.training, cell.design.procedure
        fold = procedure if isinstance(procedure, Fold) else None
        return cls(plan, fold, cell.fibres, cell.seed.frozen(), cell.weights) if plan else None

    @property
    def inputs(self) -> list[Any]:
        fold = self.fold and self.fold.training_key
        return [self.plan, fold, self.fibres, self.seed, self.weights, _level_code(self.plan)]

    @cached_property
    def content_key(self) -> str:
        """The inputs decide the shards too, which are too many to list for every trial's key."""
        return digest(self.title, code_key(__name__), self.inputs)

    @property
    def start(self) -> "TrainingNode | None":
        return replace(self, plan=self.plan.start) if self.plan.start else None

    @property
    def needs(self) -> list[Node]:
        return [*(shard for shard, _ in self._shards), *filter(None, [self.start])]

    @property
    def _classes(self) -> Sequence[str]:
        return self.fold.classes if self.fold else ("reference", "target")

    def _typical(self, place: int) -> Setup:
        return _setup(self.plan, place, 0, self.fibres, self.seed)

    @cached_property
    def _shards(self) -> list[tuple[Shard, Sequence[Labelled]]]:
        shards: list[tuple[Shard, Sequence[Labelled]]] = []
        plan = self.plan
        for place, sounds in enumerate(plan.sets):
            typical = self._typical(place)
            example_s, shape = interval_cost([typical])[0], _shape(typical)
            values = math.prod(shape)
            example_bytes = values * (4 if shape[0] == 1 else 1)  # features, or counts of spikes
            size = max(1, min(int(_SHARD_S / example_s), _SHARD_VALUES // values))
            shared = self.fibres, self.seed, example_s, example_bytes, threshold_nodes(typical)
            heard = digest(sounds, place, plan.rate_hz, _ear(plan, self.fibres), shared)
            written = repr((sounds.data, sounds.fixed, sounds.context["folder"], plan.pathway))
            for labelled in self._batches(max(1, size // sounds.tokens)):
                items = tuple(each.item for each in labelled) or (None,)
                # With the places of the files, since an equal shard may name files that are gone.
                batch = written, heard, _named(items)
                for first in range(0, sounds.tokens, size):
                    tokens = range(first, min(first + size, sounds.tokens))
                    if (shard := _made.get((batch, tokens))) is None:
                        shard = _made[batch, tokens] = Shard(plan, place, items, tokens, *shared)
                    shards.append((shard, labelled))
        return shards

    def _batches(self, size: int) -> Iterator[Sequence[Labelled]]:
        """Never across groups, so that a batch is the same in every fold that has it."""
        if self.fold is None:
            yield ()
            return
        by_group = attrgetter("group")
        for _, members in groupby(sorted(self.fold.training, key=by_group), by_group):
            own = list(members)
            yield from (own[first : first + size] for first in range(0, len(own), size))

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the list of shards, which would go along with every block of trials."""
        return TrainingNode, (self.plan, self.fold, self.fibres, self.seed, self.weights)

    @cached_property
    def cpu_s(self) -> float:
        if not self.plan.sets:
            return 0.1
        tokens = sum(sounds.tokens for sounds in self.plan.sets)
        examples = tokens * (len(self.fold.training) if self.fold else 2)
        shape = _shape(self._typical(0))
        with inside(*self.plan.path):  # an observer refuses a training that is too large for it
            return self.plan.observer.training_s(examples, shape, len(self._classes))

    def compute(self, context: Context) -> Arrays:
        earlier = self.start
        start = earlier.plan.observer.tested(context.result(earlier)) if earlier else None
        key = digest(self.content_key, "checkpoint")
        checkpoints = Checkpoints(
            context.cache.get("learned", key),
            lambda state: context.cache.put("learned", key, state),
        )
        with closing(ExampleFile(self._classes, context.cache.folder)) as examples:
            for shard, labelled in self._shards:
                examples.add(context.result(shard), *_labels_and_groups(shard, labelled))
            observer = self.plan.observer.learner()
            memory = observer.train(examples, self.weights, start, checkpoints)
        context.cache.remove("learned", key)
        return {name: np.asarray(array) for name, array in memory.items()}

    def tested(self, context: Context, observer: TrainedObserver) -> Memory:
        """The same object from task to task, so that an observer need not rebuild its model."""
        key = self.content_key, observer.content_key
        if (memory := _tested.get(key)) is None:
            memory = KeyedMemory(observer.tested(context.result(self)), digest(key))
            if _size_bytes(memory) <= _TESTED_BYTES:
                _tested[key] = memory
        return memory


def _labels_and_groups(shard: Shard, labelled: Sequence[Labelled]) -> tuple[list[int], list[str]]:
    if labelled:
        played = [each for each in labelled for _ in shard.tokens]
        return [each.label for each in played], [each.group for each in played]
    pairs = [f"{shard.place}/{token}" for token in shard.tokens for _ in range(2)]
    return [0, 1] * len(shard.tokens), pairs


def _size_bytes(memory: Memory) -> int:
    return sum(array.nbytes for array in memory.values())


_tested: LRUCache[tuple[str, str], Memory] = LRUCache(_TESTED_BYTES, _size_bytes)

"""Training examples, which are simulated and cached in shards of a few seconds' work each."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from operator import attrgetter
from typing import Any
from weakref import WeakValueDictionary

from cachetools import LRUCache, cached

from hearsim.base.hashing import digest
from hearsim.base.seeds import Seed
from hearsim.base.units import IntArray
from hearsim.engine.cache.cache import Arrays
from hearsim.engine.cache.response_file import packed
from hearsim.engine.costs import interval_cost
from hearsim.engine.levels import level_code, playable, threshold_nodes
from hearsim.engine.nodes.node import Context, Node
from hearsim.procedures.models.group import ModelGroup
from hearsim.procedures.models.setup import Setup
from hearsim.procedures.tasks.classification import Fold, Labelled
from hearsim.protocol.cells.sensation import sensation_parts
from hearsim.protocol.training.plan import TrainingPlan, TrainingSet
from hearsim.stimuli.corpora.corpus import Item

_SHARD_S, _SHARD_VALUES = 3.0, 8_000_000


@dataclass(frozen=True, eq=False)
class Shard(Node):
    """The responses to some tokens of one training set.

    A shard knows neither labels nor folds, so observers and folds can share it.
    """

    title = "training examples"
    shelf = "examples"
    plan: TrainingPlan
    place: int
    """The position of the set in the plan."""
    items: tuple[Item | None, ...]
    """The recordings. A detection task has (None,), and each token is a reference and a target."""
    tokens: range
    fibres: int
    seed: Seed
    example_s: float
    example_bytes: int
    thresholds: Sequence[Node]
    """The thresholds that the set's sensation levels refer to."""

    @property
    def inputs(self) -> list[Any]:
        plan, ear = self.plan, _ear(self.plan, self.fibres)
        tokens = self.place, _named(self.items), self.tokens.start, self.tokens.stop
        sounds = plan.sets[self.place], plan.rate_hz, training_level_code(plan)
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
                pair_seed = setup.seed.at(turn)
                responses += [
                    model.play(signal, pair_seed, item, pair_seed.at(int(signal)))[0].response
                    for signal in self.signals
                ]
        return packed(responses)


_made: WeakValueDictionary[tuple[Any, ...], Shard] = WeakValueDictionary()
"""Folds and observers ask for the same shards, a million times in a large study. With this table,
each shard is made and hashed only once."""


def _ear(plan: TrainingPlan, fibres: int) -> tuple[Any, ...]:
    """What examples depend on besides their sounds. Observers that agree in it share them."""
    return plan.observer.at_end_of(plan.pathway), fibres, plan.observer.framewise


def training_level_code(plan: TrainingPlan) -> list[str | None]:
    """Keys of the code that finds thresholds, for a training in dB SL and any before it."""
    earlier = training_level_code(plan.start) if plan.start else []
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


def example_shape(plan: TrainingPlan, place: int) -> tuple[int, int, int]:
    """The layers, channels and bins of a typical example of the set at `place`."""
    setup, _ = plan.setup(place, 0)
    assert setup.pathway
    blank = setup.pathway.describe(setup.target.total_ms, setup.rate_hz)
    layers, channels, bins = blank.counts.shape
    return layers, channels, bins


def shards_of(
    plan: TrainingPlan, fold: Fold | None, fibres: int, seed: Seed
) -> Iterator[tuple[Shard, Sequence[Labelled]]]:
    """The shards of one training, each with the labelled recordings that it plays, if any."""
    for place, sounds in enumerate(plan.sets):
        typical = _setup(plan, place, 0, fibres, seed)
        example_s, shape = interval_cost([typical]).cpu_s, example_shape(plan, place)
        values = math.prod(shape)
        example_bytes = values * (4 if shape[0] == 1 else 1)  # Spike counts take a byte each.
        size = max(1, min(int(_SHARD_S / example_s), _SHARD_VALUES // values))
        shared = fibres, seed, example_s, example_bytes, threshold_nodes(typical)
        content = digest(sounds, place, plan.rate_hz, _ear(plan, fibres), shared)
        # The paths of files count too, since an equal shard may name files that have been moved.
        paths = repr((sounds.data, sounds.fixed, sounds.context["folder"], plan.pathway))
        for labelled in _batches(fold, max(1, size // sounds.tokens)):
            items = tuple(each.item for each in labelled) or (None,)
            batch = content, paths, _named(items)
            for first in range(0, sounds.tokens, size):
                tokens = range(first, min(first + size, sounds.tokens))
                if (shard := _made.get((batch, tokens))) is None:
                    shard = _made[batch, tokens] = Shard(plan, place, items, tokens, *shared)
                yield shard, labelled


def _batches(fold: Fold | None, size: int) -> Iterator[Sequence[Labelled]]:
    """A batch never spans two groups, so that it is the same in every fold that has it."""
    if fold is None:
        yield ()
        return
    by_group = attrgetter("group")
    for _, members in groupby(sorted(fold.training, key=by_group), by_group):
        listed = list(members)
        yield from (listed[first : first + size] for first in range(0, len(listed), size))

"""The node that trains an observer."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from cachetools import LRUCache

from hearsim.base.errors import inside
from hearsim.base.hashing import code_key, digest
from hearsim.base.seeds import Seed
from hearsim.engine.cache.cache import Arrays
from hearsim.engine.cache.response_file import ExampleFile
from hearsim.engine.nodes.node import Context, Node
from hearsim.engine.nodes.shards import Shard, example_shape, shards_of, training_level_code
from hearsim.observers.observer import KeyedMemory, Memory
from hearsim.observers.trained import Checkpoints, TrainedObserver
from hearsim.procedures.tasks.classification import Fold, Labelled
from hearsim.protocol.cells.cell import Cell
from hearsim.protocol.training.plan import TrainingPlan

_TESTED_BYTES = 500_000_000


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
        return [
            self.plan,
            fold,
            self.fibres,
            self.seed,
            self.weights,
            training_level_code(self.plan),
        ]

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

    @cached_property
    def _shards(self) -> list[tuple[Shard, Sequence[Labelled]]]:
        return list(shards_of(self.plan, self.fold, self.fibres, self.seed))

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the node without its shards, since it is sent with every block of trials."""
        return TrainingNode, (self.plan, self.fold, self.fibres, self.seed, self.weights)

    @cached_property
    def cpu_s(self) -> float:
        if not self.plan.sets:
            return 0.1
        tokens = sum(sounds.tokens for sounds in self.plan.sets)
        examples = tokens * (len(self.fold.training) if self.fold else 2)
        shape = example_shape(self.plan, 0)
        with inside(*self.plan.path):  # An observer refuses a training that is too large for it.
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
        """The part of the result that the observer is tested with. It stays in memory between
        tasks, since it may be large."""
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

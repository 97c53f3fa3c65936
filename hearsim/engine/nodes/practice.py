"""Nodes for what a model learns before its test trials: a memory, and a criterion."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hearsim.engine.cache.cache import Arrays
from hearsim.engine.costs import practice_s, trial_cost
from hearsim.engine.levels import playable, threshold_nodes
from hearsim.engine.nodes.node import Context, Node
from hearsim.engine.nodes.training import TrainingNode
from hearsim.observers.observer import KeyedMemory, ListeningObserver, Memory, Observer
from hearsim.observers.trained import TrainedObserver
from hearsim.procedures.models.group import learn_criterion, practise
from hearsim.procedures.models.setup import Setup
from hearsim.procedures.procedure import Procedure
from hearsim.protocol.cells.cell import Cell


@dataclass(frozen=True, eq=False)
class PracticeNode(Node):
    """What an observer learns from pairs of target and reference."""

    title = "observer's memory"
    setup: Setup

    @property
    def inputs(self) -> list[Any]:
        return [_as_learner(self.setup)]

    @property
    def needs(self) -> list[Node]:
        return threshold_nodes(self.setup)

    @property
    def cpu_s(self) -> float:
        return practice_s(self.setup)

    def compute(self, context: Context) -> Arrays:
        return practise(_as_learner(playable(self.setup, context)), context.responses)


def _as_learner(setup: Setup) -> Setup:
    """Without the parameters that only decisions read, so that a sweep over them learns once."""
    assert isinstance(setup.observer, ListeningObserver)
    return replace(setup, observer=setup.observer.learner())


MemoryNode = PracticeNode | TrainingNode


def memory_node(cell: Cell, value: float | None) -> MemoryNode | None:
    """The node for the memory that a cell's observer brings to trials at this value."""
    observer = cell.design.observer.at(value)
    if not isinstance(observer, ListeningObserver) or not observer.practice_pairs:
        return TrainingNode.of(cell)
    return PracticeNode(cell.at(cell.design.procedure.practice_value(observer, value)))


def memory_from(node: MemoryNode | None, observer: Observer, context: Context) -> Memory:
    if isinstance(node, TrainingNode):
        assert isinstance(observer, TrainedObserver)
        return node.tested(context, observer)
    return KeyedMemory(context.result(node), node.content_key) if node else KeyedMemory({}, "none")


@dataclass(frozen=True, eq=False)
class CriterionNode(Node):
    """A procedure's criterion, from trials in which every interval is a reference."""

    title = "decision criterion"
    setup: Setup
    procedure: Procedure
    memory: MemoryNode | None

    @classmethod
    def of(cls, cell: Cell, value: float | None) -> "CriterionNode | None":
        """None if the procedure needs none. Values with the same reference share one."""
        setup, procedure = cell.at(value), cell.design.procedure
        if not procedure.learns_criterion(setup.observer):
            return None
        return cls(setup.without_target(), procedure, memory_node(cell, value))

    @property
    def inputs(self) -> list[Any]:
        return [self.setup, self.procedure.answer_key]

    @property
    def needs(self) -> list[Node]:
        return threshold_nodes(self.setup) + ([self.memory] if self.memory else [])

    @property
    def cpu_s(self) -> float:
        one_trial = trial_cost([self.setup], self.procedure.intervals_per_trial)
        return self.procedure.criterion_trials * one_trial.cpu_s

    def compute(self, context: Context) -> Arrays:
        memory = memory_from(self.memory, self.setup.observer, context)
        setup = playable(self.setup, context)
        criterion = learn_criterion(setup, self.procedure, memory, context.responses)
        return {"criterion": np.array(criterion)}

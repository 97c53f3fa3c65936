"""Series of trials with their keys, and the task that runs them."""

import math
import time
import traceback
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from hearsim.base.errors import InputError
from hearsim.base.hashing import code_key, digest, digest_bytes
from hearsim.base.plugin_errors import plugin_failure
from hearsim.engine.levels import level_code, playable, threshold_nodes
from hearsim.engine.nodes.node import Context, Node
from hearsim.engine.nodes.practice import CriterionNode, memory_from, memory_node
from hearsim.engine.nodes.training import TrainingNode
from hearsim.procedures.models.group import ModelGroup, run_sessions
from hearsim.procedures.outcome import SeriesOutcome
from hearsim.procedures.session import Session
from hearsim.procedures.track import Series
from hearsim.protocol.cells.cell import Cell, Design
from hearsim.protocol.cells.sensation import sensation_parts


class CellSeries(NamedTuple):
    """One series of one cell: its trials at one constant value, or one adaptive track."""

    cell: Cell
    series: Series
    key: str
    """The key under which the database stores the trials. It leaves out how many there are."""
    stored: Collection[int] = ()
    """The numbers of the trials that need not be run."""

    @classmethod
    def all_of(cls, cell: Cell) -> list["CellSeries"]:
        subject_key = _subject_key(cell)
        return [cls(cell, each, _joined(key, subject_key)) for each, key in _all_keys(cell.design)]

    @property
    def needs(self) -> list[Node]:
        """The nodes that the first trial needs."""
        cell, value = self.cell, self.series.value
        learned = memory_node(cell, value), CriterionNode.of(cell, value)
        return threshold_nodes(cell.at(value)) + [node for node in learned if node]


def _subject_key(cell: Cell) -> str:
    return digest(cell.fibres, cell.seed, TrainingNode.of(cell))


def _joined(*keys: str) -> str:
    return digest_bytes(" ".join(keys).encode())


def _series_key(design: Design, series: Series) -> str:
    """The part of a series' key that subjects share.

    It covers the nodes that the series needs too, since they follow from the same inputs.
    """
    value = series.value
    practice_value = design.procedure.practice_value(design.observer.at(value), value)
    practice = "" if practice_value == value else design.key_at(practice_value)
    return _joined(_design_key(design), design.key_at(value), practice, str(series.track))


@lru_cache(maxsize=16)
def _all_keys(design: Design) -> list[tuple[Series, str]]:
    return [(each, _series_key(design, each)) for each in design.procedure.track.series()]


@lru_cache(maxsize=16)
def _design_key(design: Design) -> str:
    stimuli = (each.at(design.first_value) for each in (design.target, design.reference))
    code = code_key(__name__), level_code(any(map(sensation_parts, stimuli)))
    return digest(code, design.procedure.trial_key, design.variable_paths)


class Failure(NamedTuple):
    """Why a series could not be run. The other series go on."""

    key: str
    message: str
    is_bad_input: bool
    trace: str

    @classmethod
    def of(cls, key: str, error: Exception) -> "Failure":
        if failure := plugin_failure(error):
            return cls(key, str(failure), False, "")
        bad_input = isinstance(error, InputError)
        message = str(error) if bad_input else f"{type(error).__name__}: {error}"
        return cls(key, message, bad_input, "".join(traceback.format_exception(error)))


@dataclass(frozen=True)
class Block:
    """A task for a worker: consecutive trials of one series, for cells that hear the same tokens.

    An adaptive track is one block, with one member.
    """

    members: Sequence[CellSeries]
    trials: range
    cpu_s: float
    deadline_s: float = math.inf
    """By `time.monotonic`. A constant series then stops, and the scheduler hands out the rest."""

    def run(self, context: Context) -> Iterator[SeriesOutcome | Failure]:
        try:
            yield from self._run_together(context, self.members)
        except Exception as error:
            if len(self.members) == 1:
                yield Failure.of(self.members[0].key, error)
                return
            # A trial does not depend on the other members, so each can try alone.
            for member in self.members:
                yield from replace(self, members=[member]).run(context)

    def _run_together(self, context: Context, members: Sequence[CellSeries]) -> list[SeriesOutcome]:
        sessions = []
        for cell, series, key, stored in members:
            if _joined(_series_key(cell.design, series), _subject_key(cell)) != key:
                raise InputError("a worker has other code than the process that planned the run")
            numbers = [n for n in self.trials if n not in stored] if stored else self.trials
            sessions.append(Session(cell.design.procedure, cell.seed, [series], numbers))
        run_sessions(
            sessions,
            lambda value, due: _models([members[index].cell for index in due], value, context),
            lambda: not sessions[0].is_adaptive and time.monotonic() > self.deadline_s,
        )
        return [
            SeriesOutcome(key, session.outcomes[series], session.track_ends.get(series.track))
            for (_, series, key, _), session in zip(members, sessions, strict=True)
        ]


def _models(cells: Sequence[Cell], value: float | None, context: Context) -> ModelGroup:
    """The cells' models at one value, with what each has learned."""
    setups = [playable(cell.at(value), context) for cell in cells]
    memories = [
        memory_from(memory_node(cell, value), setup.observer, context)
        for cell, setup in zip(cells, setups, strict=True)
    ]
    nodes = (CriterionNode.of(cell, value) for cell in cells)
    criteria = [float(context.result(node)["criterion"]) if node else None for node in nodes]
    return ModelGroup(setups, context.responses, memories, criteria)

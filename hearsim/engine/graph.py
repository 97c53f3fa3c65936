"""The compiler: from a protocol's cells to series of trials, and to the work that is left."""

import math
from collections import defaultdict
from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from typing import Any

from hearsim.engine.costs import one_off_cost, trial_cost
from hearsim.engine.levels import playable
from hearsim.engine.nodes.measures import Measurement
from hearsim.engine.nodes.node import Context, Node, uncached
from hearsim.engine.trials import Block, CellSeries
from hearsim.periphery.periphery import Cost
from hearsim.procedures.models.group import ModelGroup
from hearsim.procedures.session import make_trial
from hearsim.procedures.track import AdaptiveTrack
from hearsim.protocol.protocol import Protocol

TASK_S = 0.3
"""Long enough to hide the cost of sending a task, and short enough to keep all workers busy."""
_EARS_PER_BLOCK = 16
"""This limits memory, since a block holds one trial's responses of all its listeners."""


class Graph:
    """All that a protocol computes: the series of each cell, and the measurements."""

    def __init__(self, protocol: Protocol) -> None:
        by_cell = [CellSeries.all_of(cell) for cell in protocol.cells]
        self.series = [each for listed in by_cell for each in listed]
        self.cell_numbers = [number for number, listed in enumerate(by_cell) for _ in listed]
        """For each series, the position of its cell in the protocol."""
        self.measurements = [Measurement(cell, protocol.outline) for cell in protocol.measure_cells]

    def wanted(self, groups: Sequence["SeriesGroup"]) -> list[Node]:
        """The nodes that these groups and the measurements need."""
        needs = [group.needs for group in groups] + [each.needs for each in self.measurements]
        return list({node.content_key: node for listed in needs for node in listed}.values())

    def by_cell(self, by_key: Mapping[str, Any]) -> dict[int, Any]:
        """Values by the key of a series, rearranged by the number of its cell."""
        pairs = zip(self.cell_numbers, self.series, strict=True)
        return {number: by_key[each.key] for number, each in pairs if each.key in by_key}

    def remaining(self, stored: Mapping[str, Collection[int]]) -> list["SeriesGroup"]:
        """The work that is left, given the numbers of the trials that are stored under each key."""
        by_tokens: dict[Any, dict[str, CellSeries]] = defaultdict(dict)
        for each in self.series:
            procedure, done = each.cell.design.procedure, stored.get(each.key, ())
            if isinstance(procedure.track, AdaptiveTrack):
                if each.key not in stored:
                    by_tokens[each.key][each.key] = each
            elif _count_below(done, each.series.trials) < each.series.trials:
                tokens = each.series, each.cell.seed, procedure.trial_key
                by_tokens[tokens][each.key] = each._replace(stored=done)
        return [
            SeriesGroup(members)
            for by_key in by_tokens.values()
            for members in _split_by_ear(list(by_key.values()))
        ]


def _count_below(trials: Collection[int], limit: int) -> int:
    if isinstance(trials, range):
        return min(len(trials), limit)
    return sum(trial < limit for trial in trials)


def _split_by_ear(members: list[CellSeries]) -> list[list[CellSeries]]:
    """Lists with few enough ears for one block. The observers of one ear stay together."""
    ears: dict[Any, int] = {}
    parts = defaultdict(list)
    for member in members:
        cell = member.cell
        ear = cell.design.pathway.periphery, cell.design.pathway.listener, cell.fibres
        parts[ears.setdefault(ear, len(ears)) // _EARS_PER_BLOCK].append(member)
    return list(parts.values())


class SeriesGroup:
    """A series that is not stored yet, for all the cells that hear the same sound tokens in it."""

    def __init__(self, members: Sequence[CellSeries]) -> None:
        self.members, self.needs = members, [node for each in members for node in each.needs]
        self._series, self._procedure = members[0].series, members[0].cell.design.procedure
        track, intervals = self._procedure.track, self._procedure.intervals_per_trial
        adaptive = track if isinstance(track, AdaptiveTrack) else None
        self._is_adaptive = adaptive is not None
        setups = [each.cell.at(self._series.value) for each in members]
        varies = self._procedure.has_corpus or self._is_adaptive
        self._once = Cost(0, 0) if varies else one_off_cost(setups)
        whole = trial_cost(setups, intervals)
        self._trial_s = whole.cpu_s - intervals * self._once.cpu_s
        trial_bytes = whole.bytes_per_response - intervals * self._once.bytes_per_response
        count = adaptive.typical_trials if adaptive else self._series.trials
        missing = [count - _count_below(each.stored, count) for each in members]
        self.trials = sum(missing)
        """How many rows it will add; for an adaptive track, about how many."""
        self.cpu_s = self._once.cpu_s + self._trial_s * max(missing)
        self.cache_bytes = self._once.bytes_per_response + trial_bytes * max(missing)

    def blocks(self, failed: Container[str]) -> Iterator[Block]:
        """Blocks are made one by one, so that a long run takes no more memory than a short one."""
        count, once_s = self._series.trials, self._once.cpu_s
        # A block lasts at least as long as the one-off computation of the ears' responses, so
        # that workers do not each repeat that computation.
        size = count if self._is_adaptive else math.ceil(max(TASK_S, once_s) / self._trial_s)
        for start in range(0, count, size):
            trials = range(start, min(start + size, count))
            members = [
                each._replace(stored=stored)
                for each in self.members
                if each.key not in failed
                and len(stored := {n for n in trials if n in each.stored}) < len(trials)
            ]
            if members:
                cpu_s = self.cpu_s if self._is_adaptive else once_s + self._trial_s * len(trials)
                yield Block(members, trials, cpu_s)
                once_s = 0.0

    def seems_cached(self, context: Context) -> bool:
        """Whether the cache holds the ears' responses, judging by one trial."""
        if not self.cache_bytes or uncached(self.needs, context.cache):
            return False
        track, value, count = self._series
        setups = [playable(each.cell.at(value), context) for each in self.members]
        number = 0 if self._is_adaptive else count - 1
        trial = make_trial(self._procedure, setups[0].seed, track, value, number)
        keys = ModelGroup(setups).store_keys(
            trial.layout.signal[0], trial.seed.at(0), trial.layout.item
        )
        return all(context.cache.has("responses", key) for key in keys)

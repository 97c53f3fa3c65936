"""What a worker gets at once, and what it sends back."""

import pickle
import time
import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from hearsim.base.errors import HearsimError
from hearsim.base.plugin_errors import plugin_failure
from hearsim.engine.cache import Arrays, Cache
from hearsim.engine.node import Node, Workbench
from hearsim.engine.threads import one_thread
from hearsim.engine.trials import Block, Failure, WholeTrack
from hearsim.procedures.outcome import SeriesOutcome

Task = Node | Block | WholeTrack


class Report(NamedTuple):
    """What came of one task."""

    seconds: float
    outcomes: Sequence[SeriesOutcome | Failure] = ()
    arrays: Arrays | None = None
    """A node's result, if it is one to keep at hand."""
    error: Exception | None = None
    """Why a node has no result."""


@dataclass(frozen=True)
class Batch:
    tasks: Sequence[Task]
    expected_s: float
    limit_s: float
    """No trial of a block and no further task starts after this long, whatever was expected."""
    errors: Mapping[str, Exception] = field(default_factory=dict)
    """By key, the nodes that the tasks need and that have failed."""
    results: Mapping[str, Arrays] = field(default_factory=dict)
    """By key, the results that come along, so that losing the cache loses none of them."""

    def run(self, cache: Cache) -> list[Report]:
        """A report for each task that was begun, which is at least the first."""
        bench, reports = _Bench(cache, self), []
        with one_thread():
            deadline_s = time.monotonic() + self.limit_s
            for task in self.tasks:
                start_s = time.monotonic()
                report = _run(task, bench, deadline_s)
                reports.append(report._replace(seconds=time.monotonic() - start_s))
                if time.monotonic() > deadline_s:
                    break
        return reports


def _run(task: Task, bench: Workbench, deadline_s: float) -> Report:
    if isinstance(task, Block):
        task = replace(task, deadline_s=deadline_s)
    if not isinstance(task, Node):
        return Report(0, list(task.run(bench)))
    try:
        arrays = bench.result(task)
    except Exception as error:
        return Report(0, error=_portable(error))
    return Report(0, arrays=arrays if task.shelf == "learned" else None)


class _Bench(Workbench):
    def __init__(self, cache: Cache, batch: Batch) -> None:
        super().__init__(cache)
        self._batch = batch

    def result(self, node: Node) -> Arrays:
        # A node that failed is not tried again. Its error meets the trials, which name their cell.
        if error := self._batch.errors.get(node.content_key):
            raise error.with_traceback(None)
        known = self._batch.results.get(node.content_key)
        return super().result(node) if known is None else known


def _portable(error: Exception) -> Exception:
    """A copy that can go to other processes, with the traceback as a note."""
    if failure := plugin_failure(error):
        return failure
    try:
        copy: Exception = pickle.loads(pickle.dumps(error))
    except Exception:  # a class whose arguments are not those of its constructor
        copy = RuntimeError(f"{type(error).__name__}: {error}")
    if not isinstance(error, HearsimError) and not hasattr(copy, "__notes__"):
        copy.add_note("".join(traceback.format_exception(error)))
    return copy

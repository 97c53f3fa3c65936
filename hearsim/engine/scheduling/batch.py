"""What a worker gets at once, and what it sends back."""

import pickle
import time
import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from hearsim.base.errors import HearsimError
from hearsim.base.plugin_errors import plugin_failure
from hearsim.engine.cache.cache import Arrays, Cache
from hearsim.engine.executors.threads import one_thread
from hearsim.engine.nodes.node import Context, Node
from hearsim.engine.trials import Block, Failure
from hearsim.procedures.outcome import SeriesOutcome

Task = Node | Block


class TaskResult(NamedTuple):
    """What a worker sends back for one task."""

    seconds: float
    outcomes: Sequence[SeriesOutcome | Failure] = ()
    arrays: Arrays | None = None
    """A node's result, unless it is too large to send."""
    error: Exception | None = None
    """Why a node has no result."""


@dataclass(frozen=True)
class Batch:
    """Tasks that go to a worker together, since sending each alone would take too long."""

    tasks: Sequence[Task]
    expected_s: float
    limit_s: float
    """After this long, no further task starts, and no further trial of a constant series."""
    errors: Mapping[str, Exception] = field(default_factory=dict)
    """By key, the nodes that the tasks need and that have failed."""
    results: Mapping[str, Arrays] = field(default_factory=dict)
    """By key, results of nodes that are sent along, in case the worker's cache has lost them."""

    def run(self, cache: Cache) -> list[TaskResult]:
        """A result for each task that was begun, which is at least the first."""
        context, results = Context(cache, {**self.results, **self.errors}), []
        with one_thread():
            deadline_s = time.monotonic() + self.limit_s
            for task in self.tasks:
                start_s = time.monotonic()
                result = _run(task, context, deadline_s)
                results.append(result._replace(seconds=time.monotonic() - start_s))
                if time.monotonic() > deadline_s:
                    break
        return results


def _run(task: Task, context: Context, deadline_s: float) -> TaskResult:
    if isinstance(task, Block):
        return TaskResult(0, list(replace(task, deadline_s=deadline_s).run(context)))
    try:
        arrays = context.result(task)
    except Exception as error:
        return TaskResult(0, error=_picklable(error))
    return TaskResult(0, arrays=arrays if task.shelf == "learned" else None)


def _picklable(error: Exception) -> Exception:
    """A copy of the error that can be sent to another process, with its traceback as a note."""
    if failure := plugin_failure(error):
        return failure
    try:
        copy: Exception = pickle.loads(pickle.dumps(error))
    except Exception:  # Pickle cannot rebuild an error whose constructor has other arguments.
        copy = RuntimeError(f"{type(error).__name__}: {error}")
    if not isinstance(error, HearsimError) and not hasattr(copy, "__notes__"):
        copy.add_note("".join(traceback.format_exception(error)))
    return copy

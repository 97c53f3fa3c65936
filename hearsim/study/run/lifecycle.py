"""The life cycle of a run in the database, which `hearsim run` and `hearsim fit` share."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import pandas as pd

from hearsim.engine.cache.cache import KeepingCache
from hearsim.engine.executors.local import Executor
from hearsim.engine.graph import Graph, SeriesGroup
from hearsim.engine.scheduling.scheduler import Scheduler
from hearsim.engine.trials import Failure
from hearsim.protocol.protocol import Protocol, Spec
from hearsim.store.connection import Connection
from hearsim.store.database import Database
from hearsim.store.reads import RunHandle, run_status, stored_trials
from hearsim.store.writes import Rows, begin_run, finish_run, set_table
from hearsim.study.run.naming import claim_names
from hearsim.study.run.simulating import simulate
from hearsim.study.run.workers import WorkerOptions

_NO_ROWS: Rows = {"cell": []}


class ActiveRun:
    """A run that is under way: `begin` it, `simulate` its missing trials, and `finish` it."""

    def __init__(
        self, database: Database, cache: KeepingCache, worker_options: WorkerOptions, progress: bool
    ) -> None:
        self.database, self.cache = database, cache
        self._worker_options, self._progress = worker_options, progress
        self._pool: Executor | None = None
        self._workers = ExitStack()
        self.new_trials = 0

    def begin(
        self,
        spec: Spec,
        protocol: Protocol,
        header: Mapping[str, Any],
        views: Iterable[str],
        cells_and_series: Callable[[], tuple[Rows, Rows]] = lambda: (_NO_ROWS, _NO_ROWS),
        tables: Mapping[str, pd.DataFrame] | None = None,
    ) -> None:
        """Add the run to the database if it is new, and point the schema's views at it."""
        self.id: str = header["run"]
        self._protocol = protocol
        with self.database.writing() as connection:
            claim_names(connection, self.database, spec, protocol.document, header, views)
            status = run_status(connection, self.id)
            rows = cells_and_series() if status is None else (_NO_ROWS, _NO_ROWS)
            begin_run(connection, header, *rows, protocol.rules)
            for name, table in (tables or {}).items():
                set_table(connection, self.id, name, table)
            self._handle = RunHandle.of(connection, self.id)
        self.was_complete = status == "complete"

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """Open a transaction. This fails if another process has deleted the run in the meantime."""
        with self.database.writing() as connection:
            self._handle.check(connection)
            yield connection

    def missing(self, graph: Graph) -> list[SeriesGroup]:
        """Return the graph's groups of series that still have trials to simulate."""
        with self.database.reading() as connection:
            return graph.remaining(stored_trials(connection, [each.key for each in graph.series]))

    @contextmanager
    def workers(self) -> Iterator[None]:
        """Workers start when `simulate` first needs them, and stop when this context ends."""
        with self._workers:
            yield
        self._pool = None

    def simulate(
        self, graph: Graph, groups: Sequence[SeriesGroup], title: str = "", rounds: int = 1
    ) -> dict[int, Failure]:
        """Compute these groups and the graph's measures, and return the failures by cell.

        `rounds` is about how many such calls the workers will serve.
        """
        scheduler = Scheduler(graph.wanted(groups), groups, self.cache)
        if not scheduler.is_empty:
            if self._pool is None:
                cpu_s, plugins = rounds * scheduler.total_s, self._protocol.plugins
                pool = self._worker_options.pool(cpu_s, self.cache, plugins)
                self._pool = self._workers.enter_context(pool)
            self.new_trials += simulate(
                scheduler, self._pool, self.writing, self.cache, self._progress, title
            )
            self.cache.trim(spare=scheduler.in_use)
        return graph.by_cell(scheduler.failures)

    def finish(self, status: str, tables: Mapping[str, pd.DataFrame] | None = None) -> None:
        """Store the last tables and the run's status, in one transaction."""
        with self.writing() as connection:
            for name, table in (tables or {}).items():
                set_table(connection, self.id, name, table)
            finish_run(connection, self.id, status)
        self.cache.trim()

    def warn_if_pending(self, what: str) -> None:
        """Warn if the results are in a pending copy, and not yet in the database itself."""
        if self.database.pending_copy.exists():
            notice = self.database.pending_notice
            logging.getLogger("hearsim").warning("The %s has ended. %s", what, notice)

"""Chooses the workers of a run: local processes, a Dask scheduler or a job queue."""

from dataclasses import dataclass
from os import PathLike

from hearsim.base.errors import InputError
from hearsim.base.extras import require
from hearsim.base.plugins import Plugins
from hearsim.engine.cache.cache import Cache
from hearsim.engine.executors.job_queue import JobQueue
from hearsim.engine.executors.local import Executor, OwnProcess, Processes, available_cores

MAX_WORKERS = 1024
WORTH_STARTING_WORKERS_S = 3.0


@dataclass(frozen=True)
class WorkerOptions:
    """The user's choice of workers. At most one of the three fields is set."""

    workers: int | None
    scheduler: str | None
    queue: JobQueue | None

    @classmethod
    def of(
        cls, workers: int | None, scheduler: str | None, cluster: str | PathLike[str] | None
    ) -> "WorkerOptions":
        if sum(each is not None for each in (workers, scheduler, cluster)) > 1:
            raise InputError("give only one of --workers, --scheduler and --cluster")
        if workers is not None and not 1 <= workers <= MAX_WORKERS:
            raise InputError(f"the number of workers must be 1 to {MAX_WORKERS}, not {workers}")
        if scheduler == "":  # This happens when a shell variable is not set.
            raise InputError("the scheduler's address is empty")
        if scheduler is not None:
            require("distributed", "cluster")
        if cluster is not None:
            require("dask_jobqueue", "cluster", "dask-jobqueue")
        return cls(workers, scheduler, None if cluster is None else JobQueue.read(cluster))

    def count(self, cpu_s: float) -> int:
        """Return the number of local or queued workers for `cpu_s` seconds of work."""
        if self.queue:
            return self.queue.jobs * self.queue.cores
        return self.workers or (available_cores() if cpu_s > WORTH_STARTING_WORKERS_S else 1)

    def pool(self, cpu_s: float, cache: Cache, plugins: Plugins) -> Executor:
        if source := self.queue or self.scheduler:
            from hearsim.engine.executors.dask import (
                DaskExecutor,  # Dask is optional, and slow to import.
            )

            return DaskExecutor(source, cache, plugins)
        count = self.count(cpu_s)
        return OwnProcess(cache) if count == 1 else Processes(count, cache, plugins)

"""Workers on Dask: those of a user's scheduler, or jobs that are started for the run."""

import pickle
import time
import uuid
from collections.abc import Sequence
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack
from typing import Any, Self

from distributed import Client, KilledWorker, SchedulerPlugin

from hearsim.base.errors import InputError, RunFailed
from hearsim.base.plugins import Plugins
from hearsim.engine.cache.cache import Cache
from hearsim.engine.executors.dask_memory import never_pausing
from hearsim.engine.executors.dask_transfer import DaskTask, DriverInfo, DriverServer
from hearsim.engine.executors.job_queue import JobQueue
from hearsim.engine.executors.local import Executor, WorkerDied
from hearsim.engine.executors.serialise import BatchPacker
from hearsim.engine.nodes.node import Node
from hearsim.engine.scheduling.batch import Batch, TaskResult

_COUNT_EVERY_S = 2.0
JOB_LOST_AFTER_S = 30.0
"""A job without workers for this long has ended. Dask restarts a single worker sooner."""


class DaskExecutor(Executor):
    """Dask workers, behind a scheduler's address or started through a batch system."""

    # Dask assigns a queued batch to one worker, where it may wait behind a long training. So no
    # batch is queued, and batches are longer, to make up for the idle time between them.
    depth, batch_s = 1, 2.5

    def __init__(self, source: JobQueue | str, cache: Cache, plugins: Plugins) -> None:
        self._source, self._cache, self._packer = source, cache, BatchPacker(plugins)
        self._driver = DriverInfo(uuid.uuid4().hex, cache.folder)
        self._jobs: _JobRenewer | None = None
        self._count, self._counted_s = 0, -_COUNT_EVERY_S

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            if isinstance(self._source, JobQueue):
                self._jobs = _JobRenewer(self._source, stack)
            try:
                address = self._jobs.cluster if self._jobs else self._source
                client: Any = Client(address, set_as_default=False)  # type: ignore[no-untyped-call]
            except (OSError, ValueError, TypeError, RuntimeError) as error:
                raise InputError(f"cannot reach the scheduler {self._source}: {error}") from None
            self._client = stack.enter_context(client)
            self._executor = client.get_executor(pure=False)
            stack.enter_context(
                DriverServer(client, self._driver, self._cache, self._packer).serving()
            )
            stack.enter_context(never_pausing(client, self._driver.token))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def count(self) -> int:
        if time.monotonic() - self._counted_s >= _COUNT_EVERY_S:
            try:
                self._count = len(self._client.nthreads())
            except Exception as error:
                if self._client.status != "running":  # Otherwise the scheduler is only busy.
                    raise _lost(error) from None
            if self._jobs:
                self._jobs.renew()
            self._counted_s = time.monotonic()
        return self._count

    def submit(self, batch: Batch, needs: Sequence[Node]) -> Future[list[TaskResult]]:
        task = pickle.dumps(DaskTask(self._driver, self._packer.pack(batch)))
        try:
            future: Future[list[TaskResult]] = self._executor.submit(pickle.loads, task)
        except Exception as error:
            if self._client.status == "running":
                raise
            raise _lost(error) from None
        return future

    def results(self, future: Future[list[TaskResult]]) -> list[TaskResult]:
        try:
            return future.result()
        except KilledWorker:
            raise WorkerDied from None
        except (CancelledError, OSError) as error:
            raise _lost(error) from None


def _lost(error: BaseException) -> RunFailed:
    return RunFailed(
        f"the connection to the cluster was lost ({error!r}). "
        "Finished trials are stored; the same command goes on from there"
    )


class _JobRenewer(SchedulerPlugin):
    """Submits a new job for each one that ends, as a job does when its wall time is up."""

    def __init__(self, queue: JobQueue, stack: ExitStack) -> None:
        self._wanted, self._seen_s, self._refusal = queue.jobs, dict[str, float](), ""
        self.cluster = stack.enter_context(queue.cluster(self._refused))
        self.cluster.scheduler.add_plugin(self)
        self.cluster.sync(self._replace, ())
        if self._refusal and len(self._seen_s) == queue.jobs:
            raise InputError(f"cannot submit a job to {queue.system}: {self._refusal}")

    def _refused(self, name: str, error: Exception) -> None:
        """The job counts as lost, and so is submitted again later."""
        self._seen_s[name], self._refusal = time.monotonic(), str(error)

    def add_worker(self, scheduler: Any, worker: str) -> None:
        # If a job has several workers, each is named after the job, with a number added.
        name = str(scheduler.workers[worker].name)
        for job in {name, name.rpartition("-")[0]} & self.cluster.worker_spec.keys():
            self._seen_s[job] = time.monotonic()

    def renew(self) -> None:
        self.cluster.sync(self._renew)

    async def _renew(self) -> None:
        for worker in self.cluster.scheduler.workers:
            self.add_worker(self.cluster.scheduler, worker)
        since_s = time.monotonic() - JOB_LOST_AFTER_S
        if ended := [name for name, seen_s in self._seen_s.items() if seen_s < since_s]:
            await self._replace(ended)

    async def _replace(self, ended: Sequence[str]) -> None:
        # New jobs come first, or Dask would reuse the old names and confuse the two.
        self.cluster.scale(jobs=self._wanted + len(ended))
        for name in ended:
            del self.cluster.worker_spec[name], self._seen_s[name]
        await self.cluster

"""Where batches run on this machine: in the driver's own process, or in one for each core."""

import os
import signal
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from typing import Any, ClassVar

from hearsim.base.code.user_modules import importing_known
from hearsim.base.plugins import Plugins
from hearsim.engine.cache.cache import Cache
from hearsim.engine.executors.serialise import BatchPacker, MissingListing, PackedBatch
from hearsim.engine.executors.threads import ONE_THREAD
from hearsim.engine.nodes.node import Node
from hearsim.engine.scheduling.batch import Batch, TaskResult

_SENT_BYTES = 2_000_000
"""A node's result up to this size is sent with the batch. Workers read larger ones from the cache,
unless it has lost them."""


class WorkerDied(Exception):
    """The process that had a batch was killed, or crashed."""


class Executor(AbstractContextManager["Executor"], ABC):
    """A set of workers that run batches. Leaving its context stops them at once."""

    depth: ClassVar[int] = 4
    """How many batches to have under way for each worker, so that none waits for the driver."""
    batch_s: ClassVar[float] = 0.0
    """The shortest that a batch should be, if there is enough work."""

    @abstractmethod
    def count(self) -> int:
        """How many workers there are now."""

    @abstractmethod
    def submit(self, batch: Batch, needs: Sequence[Node]) -> Future[list[TaskResult]]: ...

    def results(self, future: Future[list[TaskResult]]) -> list[TaskResult]:
        """The result of a finished batch. Raises WorkerDied if its worker was lost."""
        return future.result()


class OwnProcess(Executor):
    """Runs each batch in the driver's own process, as soon as it is submitted."""

    depth = 1

    def __init__(self, cache: Cache) -> None:
        self._cache = cache

    def count(self) -> int:
        return 1

    def submit(self, batch: Batch, needs: Sequence[Node]) -> Future[list[TaskResult]]:
        future: Future[list[TaskResult]] = Future()
        with importing_known():
            future.set_result(batch.run(self._cache))
        return future

    def __exit__(self, *_: object) -> None:
        pass


class Processes(Executor):
    """Worker processes on this machine. They come from loky, which never reruns a user's script.

    Each process has its own executor and thread, because the death of one process would otherwise
    cancel the batches of all the others.
    """

    batch_s = 1.5

    def __init__(self, count: int, cache: Cache, plugins: Plugins) -> None:
        self._count, self._cache, self._packer = count, cache, BatchPacker(plugins)
        self._threads = ThreadPoolExecutor(count)
        self._executors: dict[int, Any] = {}
        self._lock, self._closed = threading.Lock(), False

    def count(self) -> int:
        return self._count

    def submit(self, batch: Batch, needs: Sequence[Node]) -> Future[list[TaskResult]]:
        keys = {need.content_key for need in needs if need.shelf == "learned"}
        small_or_lost = (
            key for key in keys if self._cache.size_bytes("learned", key) < _SENT_BYTES
        )
        found = {key: self._cache.get("learned", key) for key in small_or_lost}
        results = {key: arrays for key, arrays in found.items() if arrays is not None}
        return self._threads.submit(self._run, self._packer.pack(replace(batch, results=results)))

    def _run(self, packed: PackedBatch) -> list[TaskResult]:
        from loky import BrokenProcessPool

        try:
            try:
                return self._send(packed).result()
            except MissingListing:
                return self._send(packed._replace(listings=self._packer.listings())).result()
        except BrokenProcessPool as error:
            with self._lock:
                self._executors.pop(threading.get_ident())
            raise WorkerDied from error

    def _send(self, packed: PackedBatch) -> Future[list[TaskResult]]:
        from loky import ProcessPoolExecutor

        with self._lock:
            if self._closed:
                raise WorkerDied
            if (thread := threading.get_ident()) not in self._executors:
                self._executors[thread] = ProcessPoolExecutor(
                    1,
                    initializer=follow_driver,
                    initargs=(os.getpid(),),
                    env=ONE_THREAD | {"NUMBA_NUM_THREADS": "1"},
                )
            if os.name == "posix":  # A new worker inherits this, and so ignores Ctrl-C at once.
                signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            cache = Cache(self._cache.folder, self._cache.limit_bytes)
            future: Future[list[TaskResult]] = self._executors[thread].submit(packed.run, cache)
            return future

    def __exit__(self, *_: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        with self._lock:
            self._closed, executors = True, list(self._executors.values())
        with ThreadPoolExecutor(self._count) as stopping:
            for executor in executors:
                stopping.submit(executor.shutdown, kill_workers=True)


def available_cores() -> int:
    import loky

    return int(loky.cpu_count(only_physical_cores=True))


def follow_driver(driver_pid: int) -> None:
    """A worker leaves Ctrl-C to the driver, and ends when the driver does, even if it is killed."""
    import psutil

    def watch() -> None:
        # The worker's parent ID would not do: on Windows it stays the same after the parent's end.
        with suppress(psutil.NoSuchProcess):
            driver = psutil.Process(driver_pid)
            while driver.is_running() and driver.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()

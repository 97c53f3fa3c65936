"""Transfer of files and cache entries between the driver and Dask workers with no shared disk.

A worker announces a request as a Dask event, and waits. The driver fetches the request and sends
the answer. Both go through the scheduler, so the driver listens on no port.
"""

import time
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple, SupportsIndex

import numpy as np
from distributed import get_worker

from hearsim.base.errors import InputError
from hearsim.base.files import InputFile, supplied_by
from hearsim.engine.cache.cache import Arrays, Cache, is_entry
from hearsim.engine.executors.serialise import BatchPacker, MissingListing, PackedBatch
from hearsim.engine.scheduling.batch import TaskResult

_ANSWER_TIMEOUT_S = 900.0
_TRIM_EVERY_S = 60.0
_requests: dict[str, tuple[tuple[Any, ...], SimpleQueue[Any]]] = {}
_trimmed_s: dict[Path, float] = {}


class DriverInfo(NamedTuple):
    """What a worker knows of the driver."""

    token: str
    """The topic of the driver's events. It is also the key of an empty cache entry, by which a
    worker can tell that it shares the driver's cache."""
    cache_folder: Path


class TaskCancelled(BaseException):
    """The driver has cancelled the task. This is no Exception, so that no cell counts as failed."""


class DriverServer:
    """Answers the workers' requests, in threads of the driver."""

    def __init__(self, client: Any, driver: DriverInfo, cache: Cache, packer: BatchPacker) -> None:
        self._client, self._token, self._cache, self._packer = client, driver.token, cache, packer

    @contextmanager
    def serving(self) -> Iterator[None]:
        threads = ThreadPoolExecutor(4)
        self._cache.put("learned", self._token, {})
        self._client.subscribe_topic(self._token, lambda e: threads.submit(self._serve, *e[1]))
        try:
            yield
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
            self._cache.remove("learned", self._token)

    def _serve(self, worker: str, ticket: str) -> None:
        with suppress(OSError, LookupError):  # the worker has gone, and Dask moves its task
            verb, *arguments = self._client.run(_collect, ticket, workers=[worker])[worker]
            try:
                answer = self._answer(verb, *arguments)
            except Exception as error:
                answer = error
            self._client.run(_deliver, ticket, answer, workers=[worker])

    def _answer(self, verb: str, *arguments: Any) -> Any:
        if verb == "listings":
            return self._packer.listings()
        if verb == "file":
            return self._packer.files[arguments[0]].read()
        cache = self._cache
        if not is_entry(*arguments[:2]):
            raise ValueError(f"a worker asked for {arguments[:2]}, which is no entry of the cache")
        verbs: dict[str, Any] = {"get": cache.get, "put": cache.put, "remove": cache.remove}
        return verbs[verb](*arguments)


def _collect(ticket: str) -> tuple[Any, ...]:
    return _requests[ticket][0]


def _deliver(ticket: str, answer: Any) -> None:
    _requests[ticket][1].put(answer)


def _stop_if_cancelled() -> None:
    worker = get_worker()
    task = worker.state.tasks.get(worker.get_current_task())
    if task is None or task.state == "cancelled":
        raise TaskCancelled


def _ask(token: str, *request: Any) -> Any:
    worker, ticket, answers = get_worker(), uuid.uuid4().hex, SimpleQueue[Any]()
    _requests[ticket] = request, answers
    deadline_s = time.monotonic() + _ANSWER_TIMEOUT_S
    try:
        worker.log_event(token, [worker.address, ticket])
        while time.monotonic() < deadline_s:
            with suppress(Empty):
                if isinstance(answer := answers.get(timeout=0.5), Exception):
                    raise answer
                return answer
            _stop_if_cancelled()
        raise TimeoutError("the driver did not answer a worker's request for data")
    finally:
        del _requests[ticket]


@dataclass(frozen=True)
class _WorkerCache(Cache):
    """A worker's cache. It copies entries to and from the driver's, except neural responses."""

    token: str
    is_shared: bool

    def get(self, shelf: str, key: str) -> Arrays | None:
        arrays = super().get(shelf, key)
        if arrays is None and shelf != "responses":
            arrays = _ask(self.token, "get", shelf, key)
            if arrays is not None:
                super().put(shelf, key, arrays)
        return arrays

    def put(self, shelf: str, key: str, arrays: Arrays) -> None:
        super().put(shelf, key, arrays)
        if shelf != "responses" and not self.is_shared:
            _ask(self.token, "put", shelf, key, dict(arrays))
        _stop_if_cancelled()  # Dask cannot stop a task, so training stops itself at a checkpoint.

    def remove(self, shelf: str, key: str) -> None:
        super().remove(shelf, key)
        _ask(self.token, "remove", shelf, key)

    def input_bytes(self, file: InputFile) -> bytes:
        if (kept := self.get("responses", file.content_key)) is not None:
            return kept["bytes"].tobytes()
        data: bytes = _ask(self.token, "file", file.content_key)
        self.put("responses", file.content_key, {"bytes": np.frombuffer(data, np.uint8)})
        return data


def _cache_for(driver: DriverInfo) -> _WorkerCache:
    own = Cache.at()
    if Cache(driver.cache_folder, 0).has("learned", driver.token):
        return _WorkerCache(driver.cache_folder, own.limit_bytes, driver.token, is_shared=True)
    if time.monotonic() - _trimmed_s.setdefault(own.folder, time.monotonic()) > _TRIM_EVERY_S:
        own.trim()
        del _trimmed_s[own.folder]
    return _WorkerCache(own.folder, own.limit_bytes, driver.token, is_shared=False)


def _work(driver: DriverInfo, packed: PackedBatch) -> list[TaskResult]:
    if get_worker().state.nthreads > 1:
        raise InputError(
            "a Dask worker has several threads, and hearsim needs a process for each core; "
            "start them with `dask worker ADDRESS --nthreads 1 --nworkers CORES`"
        )
    cache = _cache_for(driver)
    with suppress(TaskCancelled), supplied_by(cache.input_bytes):
        try:
            return packed.run(cache)
        except MissingListing:
            return packed._replace(listings=_ask(driver.token, "listings")).run(cache)
    return []


class DaskTask(NamedTuple):
    """A batch that runs when it is unpickled. Dask then sees only `pickle.loads` and some bytes,
    so the scheduler does not need hearsim."""

    driver: DriverInfo
    packed: PackedBatch

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return _work, tuple(self)

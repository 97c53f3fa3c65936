"""Keeping Dask workers from pausing during a run.

Dask pauses a worker at 80 % of its memory limit, and waits for the memory to be freed. A hearsim
worker holds nothing that Dask can free, so it would stay paused and the run would never end.
Dask still restarts a worker at 95 %, and the run then tries its batch again.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from distributed import WorkerPlugin

from hearsim.base.errors import InputError


@contextmanager
def never_pausing(client: Any, name: str) -> Iterator[None]:
    """Applies to paused workers, and to those that join later. The setting is restored after."""
    try:
        client.register_plugin(_NoPause(), name)
    except ImportError as error:
        raise InputError(f"a worker cannot import hearsim: {error}") from None
    try:
        yield
    finally:
        with suppress(Exception):  # The scheduler may be gone, which the run reports.
            if client.status == "running":
                client.unregister_worker_plugin(name)


class _NoPause(WorkerPlugin):
    def setup(self, worker: Any) -> None:
        # Runs may overlap on one cluster, so a later one takes the setting from an earlier one.
        manager, others = worker.memory_manager, self._others(worker)
        self.fraction: float = others[0].fraction if others else manager.memory_pause_fraction
        manager.memory_pause_fraction = math.inf

    def teardown(self, worker: Any) -> None:
        if not self._others(worker):
            worker.memory_manager.memory_pause_fraction = self.fraction

    def _others(self, worker: Any) -> list["_NoPause"]:
        plugins = worker.plugins.values()
        return [each for each in plugins if isinstance(each, _NoPause) and each is not self]

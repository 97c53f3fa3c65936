"""`hearsim pretrain`: trains the weights of the observer `general` from scratch."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from hearsim.base.errors import InputError
from hearsim.base.extras import require
from hearsim.base.hashing import code_key, digest
from hearsim.base.seeds import Seed
from hearsim.engine.cache.cache import Arrays, Cache
from hearsim.engine.executors.local import available_cores, follow_driver
from hearsim.engine.executors.threads import ONE_THREAD, one_thread
from hearsim.observers.general import weights as general_weights
from hearsim.observers.general.examples import examples_of

TASKS, STEPS = 870, 1600
"""The numbers of tasks and steps with which the bundled weights were trained."""
_PARTS_PER_STEP, _TASKS_PER_PART = 3, 3
_VALIDATION_SHARE = 0.05
_SAVE_EVERY_S = 20.0


@dataclass(frozen=True)
class _Pretraining:
    """The settings and steps that are sent to workers. The first tasks are held out for
    validation."""

    seed: Seed
    tasks: int
    cache: Cache
    examples_key: str

    @property
    def held_out(self) -> int:
        return max(1, round(_VALIDATION_SHARE * self.tasks))

    def task(self, index: int) -> Arrays:
        key = digest(self.examples_key, index)
        if (arrays := self.cache.get("examples", key)) is None:
            arrays = examples_of(self.seed.child("task", index))
            self.cache.put("examples", key, arrays)
        return arrays

    def prepare(self, index: int) -> None:
        if not self.cache.has("examples", digest(self.examples_key, index)):
            self.task(index)

    def gradient(self, state: Arrays, part: int) -> Arrays:
        from hearsim.observers.general.training import gradient

        seed = self.seed.child("step", int(state["step"]), part)
        chosen = (
            seed.child("tasks").generator().integers(self.held_out, self.tasks, _TASKS_PER_PART)
        )
        return gradient(state, [self.task(index) for index in chosen.tolist()], seed)

    def accuracy(self, state: Arrays, index: int) -> tuple[float, float]:
        from hearsim.observers.general.training import accuracy

        return accuracy(state, self.task(index), self.seed.child("validation", index))


def _start_worker(driver_pid: int) -> None:
    follow_driver(driver_pid)
    # Import PyTorch now, because loky would mistake the later rise in memory for a leak.
    import_module("torch")


@contextmanager
def _mapping(workers: int) -> Iterator[Callable[..., Iterator[Any]]]:
    if workers == 1:
        yield map
        return
    from loky import ProcessPoolExecutor

    executor = ProcessPoolExecutor(
        workers, initializer=_start_worker, initargs=(os.getpid(),), env=ONE_THREAD
    )
    try:
        yield executor.map
    finally:
        executor.shutdown(kill_workers=True)


def pretrain(
    output: str | PathLike[str],
    seed: int = 1,
    tasks: int | None = None,
    steps: int | None = None,
    cache: str | PathLike[str] | None = None,
    workers: int | None = None,
) -> tuple[float, float]:
    """Train and write the weights, and return the validation accuracy with and without practice.

    Examples and checkpoints are cached, so an interrupted call resumes when it is repeated. Neither
    an interruption nor the number of workers changes the weights.
    """
    require("torch", "nn")
    tasks, steps = TASKS if tasks is None else tasks, STEPS if steps is None else steps
    if tasks < 2:
        raise InputError("--tasks must be at least 2, since one is kept for validation")
    if steps < 1:
        raise InputError("--steps must be at least 1")
    general_weights.check_place(path := Path(output).expanduser())
    from hearsim.observers.general.training import initial_state, stepped

    examples_key = digest(code_key(examples_of.__module__), seed)
    pretraining = _Pretraining(Seed.of(seed), tasks, Cache.at(cache), examples_key)
    key = digest(code_key(__name__), seed, tasks, steps)
    state = pretraining.cache.get("learned", key) or initial_state(
        pretraining.seed.child("weights")
    )
    bar: dict[str, Any] = {"disable": None, "file": sys.stderr, "leave": False}
    with one_thread(), _mapping(workers or available_cores()) as mapped:
        for _ in tqdm(mapped(pretraining.prepare, range(tasks)), "tasks", tasks, **bar):
            pass
        done, saved = int(state["step"]), time.monotonic()
        for step in tqdm(range(done, steps), "steps", steps, initial=done, **bar):
            parts = mapped(pretraining.gradient, [state] * _PARTS_PER_STEP, range(_PARTS_PER_STEP))
            state = stepped(state, list(parts), steps)
            if step + 1 == steps or time.monotonic() - saved >= _SAVE_EVERY_S:
                pretraining.cache.put("learned", key, state)
                saved = time.monotonic()
        general_weights.write(state, path, {"seed": seed, "tasks": tasks, "steps": steps})
        shares = list(
            mapped(
                pretraining.accuracy, [state] * pretraining.held_out, range(pretraining.held_out)
            )
        )
    pretraining.cache.trim()
    practised, unpractised = np.mean(shares, axis=0).tolist()
    return practised, unpractised

"""Simulates the missing trials, and saves them as they arrive."""

import sys
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

from tqdm import tqdm

from hearsim.engine.cache.cache import Cache
from hearsim.engine.executors.local import Executor
from hearsim.engine.scheduling.dispatch import dispatch
from hearsim.engine.scheduling.scheduler import Scheduler
from hearsim.procedures.outcome import SeriesOutcome
from hearsim.store.connection import Connection
from hearsim.store.writes import add_trials

Writing = Callable[[], AbstractContextManager[Connection]]
"""A function that opens a transaction in the run's database."""

SAVE_EVERY_S = 5.0
_SAVE_EVERY_TRIALS = 100_000
_TRIM_EVERY_S = 60.0


def simulate(
    scheduler: Scheduler,
    pool: Executor,
    writing: Writing,
    cache: Cache,
    progress: bool,
    title: str = "",
) -> int:
    """Run the scheduler's work, and return the number of new trials.

    Finished trials are saved even after an error or an interruption. The caller starts and stops
    the pool, so the same workers can serve several schedulers in turn.
    """
    saver, trim_s = _Saver(writing), time.monotonic() + _TRIM_EVERY_S
    try:
        with _bar(progress, title) as bar:
            for outcomes in dispatch(scheduler, pool):
                saver.add(outcomes)
                if (now_s := time.monotonic()) > trim_s:
                    cache.trim(spare=scheduler.in_use)
                    # Scanning a large cache is slow, so trimming is limited to 5 % of the time.
                    trim_s = now_s + max(_TRIM_EVERY_S, 20 * (time.monotonic() - now_s))
                waiting = ", waiting for workers" * (pool.count() == 0)
                bar.set_postfix_str(f"{saver.trials:,} trials{waiting}", refresh=False)
                bar.update(max(0, min(scheduler.done_s / (scheduler.total_s or 1), 0.99) - bar.n))
            bar.n = 1
    finally:
        saver.save()
    return saver.trials


def _bar(shown: bool, title: str) -> "tqdm[Any]":
    """Make a progress bar that counts estimated time, because trials differ in cost."""
    return tqdm(
        total=1,
        disable=not shown,
        smoothing=0.05,
        miniters=0,
        mininterval=0.2 if sys.stderr.isatty() else 15,
        desc=title,
        bar_format="{desc}{percentage:3.0f}%|{bar}| {elapsed} gone, {remaining} left{postfix}",
    )


class _Saver:
    """Saves trials in batches, because opening the database takes longer than writing a few."""

    def __init__(self, writing: Writing) -> None:
        self._writing = writing
        self._waiting: list[SeriesOutcome] = []
        self.trials = self._saved_trials = 0
        self._saved_s = time.monotonic()

    def add(self, outcomes: Sequence[SeriesOutcome]) -> None:
        self._waiting += outcomes
        self.trials += sum(len(outcome.trials) for outcome in outcomes)
        many = self.trials - self._saved_trials >= _SAVE_EVERY_TRIALS
        if many or time.monotonic() - self._saved_s >= SAVE_EVERY_S:
            self.save()

    def save(self) -> None:
        if self._waiting:
            with self._writing() as connection:
                add_trials(connection, self._waiting)
        self._waiting, self._saved_trials, self._saved_s = [], self.trials, time.monotonic()

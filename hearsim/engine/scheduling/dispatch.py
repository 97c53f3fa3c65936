"""Handing a scheduler's jobs to workers: in batches, and only as fast as they are done."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from queue import Empty, SimpleQueue

from hearsim.engine.executors.local import Executor, WorkerDied
from hearsim.engine.graph import TASK_S
from hearsim.engine.scheduling.batch import Batch, TaskResult
from hearsim.engine.scheduling.scheduler import Job, Scheduler
from hearsim.procedures.outcome import SeriesOutcome

LIMIT_S = 5.0
"""A batch returns what it has after this long, so that a crash never loses much work."""
_BATCHES_A_SECOND = 25
"""The driver can easily send this many. With many workers, batches grow to stay within it."""
SHORTEST_BATCH_S, LONGEST_BATCH_S = TASK_S, 25.0
_FEWEST_BATCHES_A_WORKER = 10


def dispatch(scheduler: Scheduler, executor: Executor) -> Iterator[list[SeriesOutcome]]:
    """Run all jobs. Yields trials as they arrive, and an empty list each second while none do."""
    running: dict[Future[list[TaskResult]], tuple[Sequence[Job], int]] = {}
    finished: SimpleQueue[Future[list[TaskResult]]] = SimpleQueue()
    queued = 0
    while True:
        workers = max(1, executor.count())
        share_s = scheduler.total_s / workers / _FEWEST_BATCHES_A_WORKER
        wanted_s = max(executor.batch_s, workers / _BATCHES_A_SECOND)
        batch_s = max(SHORTEST_BATCH_S, min(wanted_s, LONGEST_BATCH_S, share_s))
        while queued < executor.depth * workers and (jobs := _gather(scheduler, batch_s)):
            batch = _batch(scheduler, jobs, max(LIMIT_S, 2 * batch_s))
            # Nothing is queued for a worker that has a long task, since it would wait there.
            weight = executor.depth if batch.expected_s > batch.limit_s else 1
            future = executor.submit(batch, [need for job in jobs for need in job.needs])
            running[future], queued = (jobs, weight), queued + weight
            future.add_done_callback(finished.put)
        if not running:
            return
        try:
            future = finished.get(timeout=1)
        except Empty:
            yield []
            continue
        ended, weight = running.pop(future)
        queued -= weight
        try:
            results = executor.results(future)
        except WorkerDied:
            scheduler.lose(ended)
        else:
            yield scheduler.finish(ended, results)


def _gather(scheduler: Scheduler, batch_s: float) -> list[Job]:
    jobs: list[Job] = []
    expected_s = 0.0
    while expected_s < batch_s and (job := scheduler.take()):
        if jobs and job.expected_s >= batch_s:
            scheduler.put_back(job)
            break
        jobs.append(job)
        expected_s += job.expected_s
    return jobs


def _batch(scheduler: Scheduler, jobs: Sequence[Job], limit_s: float) -> Batch:
    keys = (need.content_key for job in jobs for need in job.needs)
    errors = {key: scheduler.errors[key] for key in keys if key in scheduler.errors}
    return Batch([job.task for job in jobs], sum(job.expected_s for job in jobs), limit_s, errors)

"""The scheduler: which task can start next, and which has to be done again."""

import heapq
import math
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from hearsim.base.errors import RunFailed
from hearsim.engine.cache.cache import KeepingCache
from hearsim.engine.graph import TASK_S, SeriesGroup
from hearsim.engine.nodes.node import Node
from hearsim.engine.scheduling.batch import Task, TaskResult
from hearsim.engine.trials import Block, Failure
from hearsim.procedures.outcome import SeriesOutcome

_ATTEMPTS = 3
_MOST_PIECES = 64
_DIED = (
    "the worker process died each time; if it ran out of memory, use fewer workers, "
    "or give each more memory"
)


class Job(NamedTuple):
    """A task, with the scheduler's notes on it."""

    task: Task
    needs: Sequence[Node]
    expected_s: float
    """The task's own estimate, until a measured time corrects it."""
    deaths: int = 0
    """How many workers died while they had it in their batch."""


class Scheduler:
    """Hands out nodes and blocks of trials, each as soon as the nodes that it needs are done."""

    def __init__(
        self, wanted: Sequence[Node], groups: Sequence[SeriesGroup], cache: KeepingCache
    ) -> None:
        self.failures: dict[str, Failure] = {}
        """By the key of the series."""
        self.errors: dict[str, Exception] = {}
        """By the key of the node."""
        self.done_s = 0.0
        """The estimated time of the work that is done."""
        self._cache, self._seen = cache, set[str]()
        # An entry's position in `_entries` is its priority. `_ready` is a heap of the positions
        # that can start, and `_unmet` counts the nodes that each of the others waits for.
        self._entries: list[Job | SeriesGroup] = []
        self._ready: list[int] = []
        self._unmet: Counter[int] = Counter()
        self._waiting: dict[str, list[int]] = defaultdict(list)
        self._to_compute: set[str] = set()
        self._readers: Counter[str] = Counter()
        self._retries: deque[Job] = deque()
        self._blocks: Iterator[Job] = iter(())
        # The longest nodes start first, so that none is left to run alone at the end. Each comes
        # right after the nodes that it needs, while their results are still in the cache.
        for node in sorted(wanted, key=lambda node: -node.cpu_s):
            self._add_node(node)
            self._readers[node.content_key] += 1  # The run itself needs it until the end.
        for group in groups:
            self._add(group)
        self.total_s = sum(
            each.expected_s if isinstance(each, Job) else each.cpu_s for each in self._entries
        )
        """The estimated time of all the work."""

    def _add_node(self, node: Node) -> None:
        if (key := node.content_key) in self._seen:
            return
        self._seen.add(key)
        # Reading an entry shows now whether it is damaged, and not in every worker that needs it.
        look = self._cache.get if node.shelf == "learned" else self._cache.has
        if look(node.shelf, key) in (None, False):
            job = Job(node, node.needs, node.cpu_s)
            for need in job.needs:
                self._add_node(need)
            self._readers.update(need.content_key for need in job.needs)
            self._to_compute.add(key)
            self._add(job)

    def _add(self, entry: Job | SeriesGroup) -> None:
        position = len(self._entries)
        self._entries.append(entry)
        for key in {need.content_key for need in entry.needs} & self._to_compute:
            self._waiting[key].append(position)
            self._unmet[position] += 1
        if not self._unmet[position]:
            heapq.heappush(self._ready, position)

    @property
    def is_empty(self) -> bool:
        return not self._entries

    @property
    def in_use(self) -> Collection[str]:
        """The keys of the nodes that the cache must not evict yet."""
        return self._seen - {key for key, readers in self._readers.items() if readers == 0}

    def take(self) -> Job | None:
        """The next job that can start, if any can."""
        while self._retries:
            job = self._retries.popleft()
            task = job.task
            if isinstance(task, Node) or any(m.key not in self.failures for m in task.members):
                return job
        while True:
            node_is_ready = self._ready and isinstance(self._entries[self._ready[0]], Job)
            if not node_is_ready and (block := next(self._blocks, None)):
                return block
            if not self._ready:
                return None
            if isinstance(entry := self._entries[heapq.heappop(self._ready)], Job):
                return entry
            self._blocks = self._jobs_of(entry)

    def _jobs_of(self, group: SeriesGroup) -> Iterator[Job]:
        return (Job(block, group.needs, block.cpu_s) for block in group.blocks(self.failures))

    def put_back(self, job: Job) -> None:
        self._retries.appendleft(job)

    def finish(self, jobs: Sequence[Job], results: Sequence[TaskResult]) -> list[SeriesOutcome]:
        """Take a batch's results. Work that the batch had no time for is handed out again."""
        outcomes: list[SeriesOutcome] = []
        before_s = self.done_s
        for job, result in zip(jobs, results, strict=False):
            self.done_s += job.task.cpu_s
            self.failures |= {f.key: f for f in result.outcomes if isinstance(f, Failure)}
            outcomes += [each for each in result.outcomes if isinstance(each, SeriesOutcome)]
            if isinstance(job.task, Block):
                self._retry_rest(job, job.task, result)
                continue
            if result.arrays is not None:
                self._cache.keep(job.task.content_key, result.arrays)
            self._close_node(job.task, job.needs, result.error)
        pace = sum(result.seconds for result in results) / max(self.done_s - before_s, 1e-6)
        self._retries += [j._replace(expected_s=j.task.cpu_s * pace) for j in jobs[len(results) :]]
        return outcomes

    def _close_node(self, node: Node, needs: Sequence[Node], error: Exception | None) -> None:
        if error:
            self.errors[node.content_key] = error
        self._readers.subtract(need.content_key for need in needs)
        for position in self._waiting.pop(node.content_key, ()):
            self._unmet[position] -= 1
            if not self._unmet[position]:
                heapq.heappush(self._ready, position)

    def _retry_rest(self, job: Job, block: Block, result: TaskResult) -> None:
        """Cut the trials that a block had no time for into blocks that fit its measured speed."""
        done = {
            each.key: each.trials
            for each in result.outcomes
            if isinstance(each, SeriesOutcome) and each.end is None
        }
        left = {}
        for member in block.members:
            if member.key in done:
                last = max((each.trial for each in done[member.key]), default=-1)
                later = range(max(last + 1, block.trials.start), block.trials.stop)
                left[member.key] = {trial for trial in later if trial not in member.stored}
        if not any(left.values()):
            return
        rest = range(min(min(trials) for trials in left.values() if trials), block.trials.stop)
        trial_s = result.seconds / max(1, *map(len, done.values()))
        size = max(1, int(TASK_S / max(trial_s, 1e-6)), math.ceil(len(rest) / _MOST_PIECES))
        for trials in (rest[start : start + size] for start in range(0, len(rest), size)):
            members = [
                member._replace(stored=set(trials) - left[member.key])
                for member in block.members
                if not left.get(member.key, set()).isdisjoint(trials)
            ]
            if members:
                cpu_s = block.cpu_s * len(trials) / len(block.trials)
                self.done_s -= cpu_s
                piece = Block(members, trials, cpu_s)
                self._retries.append(job._replace(task=piece, expected_s=trial_s * len(trials)))

    def lose(self, jobs: Sequence[Job]) -> None:
        """A worker died. Each cell is retried alone, so that only one that kills workers fails."""
        for job in jobs:
            if job.deaths + 1 < _ATTEMPTS:
                self._retries += [
                    Job(task, job.needs, math.inf, job.deaths + 1) for task in _by_cell(job.task)
                ]
                continue
            self.done_s += job.task.cpu_s
            if isinstance(job.task, Node):
                self._close_node(job.task, job.needs, RunFailed(f"{job.task.title}: {_DIED}"))
            else:
                self.failures |= {m.key: Failure(m.key, _DIED, False, "") for m in job.task.members}


def _by_cell(task: Task) -> Sequence[Task]:
    if isinstance(task, Node):
        return [task]
    cpu_s = task.cpu_s / len(task.members)
    return [replace(task, members=[member], cpu_s=cpu_s) for member in task.members]

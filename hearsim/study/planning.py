"""`hearsim plan`: estimates the work, time and disk space that a run would need."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike

from hearsim.base.errors import InputError
from hearsim.base.plugins import PluginFiles
from hearsim.engine.cache.cache import Cache
from hearsim.engine.graph import SeriesGroup
from hearsim.engine.nodes.node import Context, Node, uncached
from hearsim.protocol.fit.candidates import Candidates
from hearsim.protocol.protocol import Protocol, Spec
from hearsim.protocol.reading.overrides import Overrides
from hearsim.store.database import Database
from hearsim.store.reads import stored_trials
from hearsim.study.experiment import Experiment, checked
from hearsim.study.explain import TRIALS, explain
from hearsim.study.run.workers import WorkerOptions

_PROBED_GROUPS = 40
_DB_BYTES_PER_TRIAL = 50
_START_S = 3.0
_SAVE_S_PER_TRIAL, _LIST_S_PER_SERIES, _RULE_S_PER_CELL = 1.2e-5, 5e-4, 5e-3
"""The costs of work that the main process does alone, so that more workers do not shorten it."""
_CACHED_SHARE_OF_COST = 0.1


@dataclass(frozen=True)
class Plan:
    """The estimated cost of a run. `str(plan)` is the text that `hearsim plan` prints."""

    protocol: Protocol
    trials: int
    trials_to_run: int
    nodes: Counter[str]
    nodes_to_run: Counter[str]
    cached_share: float
    """The share of the responses still needed that are in the cache, estimated from a sample."""
    cpu_s: float
    driver_s: float
    workers: int
    cache_bytes: int
    reasons: dict[str, str]
    """For each stage that must be computed, why no stored or cached result can be used."""

    @property
    def seconds(self) -> float:
        return self.driver_s + self.cpu_s / self.workers

    def _stages(self) -> Iterator[tuple[str, str]]:
        protocol, outline = self.protocol, self.protocol.outline
        setups = [cell.design.at(cell.design.first_value) for cell in protocol.cells]
        stimuli = [each.target for each in setups]
        stimuli += [each for cell in protocol.measure_cells for each in cell.stimuli]
        kinds = {part.stimulus.kind: None for each in stimuli for part in each.walk()}
        ears = [each.pathway.periphery for each in setups if each.pathway] + [
            each.periphery for each in protocol.measure_cells
        ]
        if kinds:
            yield "sounds", f"{', '.join(kinds)}, at {outline.rate_hz:g} Hz"
        yield (
            "responses",
            f"{_listed(sorted({ear.kind for ear in ears}))} for "
            f"{_listed(protocol.listeners)}; about {self.cached_share:.0%} of those still needed "
            "are cached",
        )
        for title, count in self.nodes.items():
            yield title, f"{count:,} needed, {count - self.nodes_to_run[title]:,} cached"
        if setups:
            procedure = protocol.cells[0].design.procedure
            yield "evidence", _listed(list(outline.observers))
            yield (
                "trials",
                f"{procedure.kind} on a {procedure.track.kind} track; {self.trials:,} trials, "
                f"{self.trials - self.trials_to_run:,} stored, {self.trials_to_run:,} to run",
            )
        for section in ("thresholds", "measures", "analyses"):
            if names := list(getattr(outline, section)):
                yield section, _listed(names)

    def _reason_lines(self) -> Iterator[str]:
        stages = defaultdict(list)
        for stage, reason in self.reasons.items():
            stages[reason].append(stage)
        for reason, titles in stages.items():
            yield f"to compute ({', '.join(titles)}): {reason}"

    def __str__(self) -> str:
        protocol, outline, stages = self.protocol, self.protocol.outline, list(self._stages())
        width = max(len(title) for title, _ in stages)
        return "\n".join(
            [
                f"{outline.name} is valid: {len(protocol.cells):,} cells, schema {protocol.schema}",
                "",
                *(
                    f"{'->' if index else '  '} {title:<{width}}  {text}"
                    for index, (title, text) in enumerate(stages)
                ),
                *([""] if self.reasons else []),
                *self._reason_lines(),
                "",
                f"time: about {_duration(self.seconds)} with {self.workers} "
                f"worker{'s' * (self.workers > 1)} ({_duration(self.cpu_s)} of CPU)",
                f"disk: about {_size(self.trials_to_run * _DB_BYTES_PER_TRIAL)} in the database "
                f"and {_size(self.cache_bytes)} in the cache",
            ]
        )


def plan(
    spec: Spec,
    *,
    preset: str | None = None,
    set: Overrides = (),
    plugin: PluginFiles = (),
    db: str | PathLike[str] | None = None,
    cache: str | PathLike[str] | None = None,
    workers: int | None = None,
    cluster: str | PathLike[str] | None = None,
) -> Plan:
    """Validate a protocol and estimate its cost. Nothing is simulated or written."""
    experiment = Experiment(checked(spec, preset, set, plugin), db)
    if fit := experiment.protocol.fit:
        with experiment.protocol.document.located():
            Candidates(experiment.protocol, fit)
    worker_options = WorkerOptions.of(workers, None, cluster)
    database, disk_cache = Database.at(db), Cache.at(cache)
    stored: dict[str, Collection[int]] = {}
    if database.path.exists():
        with database.reading() as connection:
            stored = stored_trials(connection, experiment.keys)
    all_groups = experiment.graph.remaining({})
    groups = experiment.graph.remaining(stored) if stored else all_groups
    wanted = experiment.graph.wanted(groups)
    to_run = uncached(wanted, disk_cache)
    share = _cached_share(groups, disk_cache)
    trials_s = sum(group.cpu_s for group in groups) * (1 - share * (1 - _CACHED_SHARE_OF_COST))
    cpu_s = trials_s + sum(node.cpu_s for node in to_run)
    examples_bytes = sum(node.size_bytes for node in to_run)
    responses_bytes = int(sum(group.cache_bytes for group in groups) * (1 - share))
    return Plan(
        experiment.protocol,
        sum(group.trials for group in all_groups),
        sum(group.trials for group in groups),
        Counter(node.title for node in uncached(wanted, None)),
        Counter(node.title for node in to_run),
        share,
        cpu_s,
        _driver_s(experiment, groups),
        worker_options.count(cpu_s),
        # Training examples stay in the cache until training ends, even above its size limit.
        max(examples_bytes, min(examples_bytes + responses_bytes, disk_cache.limit_bytes)),
        explain(
            disk_cache, experiment.protocol.outline.name, experiment.graph, _keys(to_run, groups)
        ),
    )


def _driver_s(experiment: Experiment, groups: Sequence[SeriesGroup]) -> float:
    protocol = experiment.protocol
    return (
        _START_S
        + _SAVE_S_PER_TRIAL * sum(group.trials for group in groups)
        + _LIST_S_PER_SERIES * len(experiment.keys)
        + _RULE_S_PER_CELL * len(protocol.cells) * len(protocol.rules) * bool(groups)
    )


def _keys(nodes: Sequence[Node], groups: Sequence[SeriesGroup]) -> dict[str, set[str]]:
    by_stage = defaultdict(set)
    for node in nodes:
        by_stage[node.title].add(node.content_key)
    for group in groups:
        by_stage[TRIALS].update(each.key for each in group.members)
    return by_stage


def _cached_share(groups: Sequence[SeriesGroup], cache: Cache) -> float:
    sample = groups[:: len(groups) // _PROBED_GROUPS + 1]
    cached_s = 0.0
    for group in sample:
        with suppress(InputError):  # A sound that cannot be made has no cached response.
            cached_s += group.cpu_s * group.seems_cached(Context(cache))
    return cached_s / sum(group.cpu_s for group in sample) if sample else 0.0


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - 6} more" if len(names) > 6 else ""
    return ", ".join(names[:6]) + more or "none"


def _duration(seconds: float) -> str:
    for unit, size in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{seconds:.0f} s"


def _size(size_bytes: int) -> str:
    return f"{size_bytes / 1e9:,.1f} GB" if size_bytes >= 1e9 else f"{size_bytes / 1e6:.1f} MB"

"""Simulating a fit's candidates, a round at a time, on workers that stay up."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace

from hearsim.analysis.fit_readings import Reading, readings
from hearsim.analysis.fit_targets import Targets
from hearsim.analysis.rule import Threshold
from hearsim.base.errors import InputError, RunFailed
from hearsim.engine.agenda import Agenda
from hearsim.engine.cache import KeepingCache
from hearsim.engine.executors import Pool
from hearsim.engine.trials import Failure
from hearsim.protocol.candidates import Values
from hearsim.protocol.protocol import Protocol
from hearsim.store.database import Database
from hearsim.store.reads import RunHandle, stored_trials, trials_by_cell
from hearsim.store.writes import finish_run, list_cells, set_thresholds
from hearsim.study.concluding import cell_trials
from hearsim.study.experiment import Experiment
from hearsim.study.fit_planning import FitPlan
from hearsim.study.simulating import simulate
from hearsim.study.working import Workforce

_TYPICAL_ROUNDS = 3


class Evaluator(ExitStack):
    """Leaving the context stops the workers."""

    def __init__(
        self,
        plan: FitPlan,
        database: Database,
        handle: RunHandle,
        cache: KeepingCache,
        workforce: Workforce,
        progress: bool,
    ) -> None:
        super().__init__()
        self._plan, self._database, self._handle, self._cache = plan, database, handle, cache
        self._workforce, self._progress = workforce, progress
        self._pool: Pool | None = None
        self._size = len(plan.experiment.protocol.cells)
        self.new_trials = 0
        self.listed: set[int] = set()
        """The numbers of the cells that the run has so far."""

    def evaluate(
        self, batch: Mapping[int, Values], targets: Targets, title: str
    ) -> list[list[Reading]]:
        """`batch` is by evaluation. Only the cells that the targets read are simulated."""
        cells, base = targets.cells, self._plan.experiment.protocol
        numbers = [evaluation * self._size + cell for evaluation in batch for cell in cells]
        merged = replace(
            self._merged(batch, cells), rules={n: base.rules[n] for n in targets.rules}
        )
        self._simulate(Experiment(merged), numbers, title)

        places = {number: place for place, number in enumerate(numbers)}
        intervals = max(cell.design.procedure.intervals_per_trial for cell in merged.cells)
        run, span = self._handle.run, range(numbers[0], numbers[-1] + 1)
        stored = trials_by_cell(self._database, run, intervals, span)
        found, thresholds, trials = [], {}, {}
        own: dict[tuple[int, str], Threshold] = {}
        for each in (each for each in stored if each.cell in places):
            cell = each.cell % self._size
            trials[cell] = cell_trials(merged, each._replace(cell=places[each.cell]))
            for name, rule in merged.rules.items():
                own[cell, name] = thresholds[each.cell, name] = rule.estimate(trials[cell])
            if cell == cells[-1]:
                shared_noise = "noise" not in base.outline.subjects.vary
                found.append(readings(targets, trials, own, shared_noise))
                trials, own = {}, {}
        with self._database.writing() as connection:
            self._handle.check(connection)
            set_thresholds(connection, run, thresholds, {})
        return found

    def _merged(self, batch: Mapping[int, Values], cells: Sequence[int]) -> Protocol:
        """One protocol of all the candidates' cells, so that the engine shares what it can."""
        plan, merged = self._plan, []
        for evaluation, values in batch.items():
            with plan.experiment.protocol.document.located():
                candidate = plan.candidates.at(values)
            labels = {"evaluation": evaluation, **dict(zip(plan.columns, values, strict=True))}
            own = (candidate.cells[cell] for cell in cells)
            merged += [replace(cell, columns={**labels, **cell.columns}) for cell in own]
        return replace(plan.experiment.protocol, cells=merged, probes=[], analyses={})

    def _simulate(self, experiment: Experiment, numbers: list[int], title: str) -> None:
        graph, protocol, run = experiment.graph, experiment.protocol, self._handle.run
        cells = {**experiment.cells(), "cell": numbers}
        series = {**experiment.series(), "cell": [numbers[each.cell] for each in graph.strands]}
        with self._database.writing() as connection:
            self._handle.check(connection)
            list_cells(connection, run, cells, series, protocol.rules)
            stored = stored_trials(connection, experiment.keys)
        self.listed.update(numbers)
        if not (bundles := graph.remaining(stored)):
            return
        agenda = Agenda(graph.wanted(bundles), bundles, self._cache)
        if self._pool is None:
            cpu_s = _TYPICAL_ROUNDS * agenda.total_s
            self._pool = self.enter_context(
                self._workforce.pool(cpu_s, self._cache, protocol.plugins)
            )
        stores = self._database, self._handle, self._cache
        self.new_trials += simulate(agenda, self._pool, *stores, self._progress, f"{title}: ")
        self._cache.trim(spare=agenda.in_use)
        failed = {s.cell: agenda.failures[s.key] for s in graph.strands if s.key in agenda.failures}
        if failed:
            errors = {numbers[cell]: each.message for cell, each in failed.items()}
            lost = {(cell, rule): Threshold("failed") for cell in errors for rule in protocol.rules}
            with self._database.writing() as connection:
                set_thresholds(connection, run, lost, errors)
                finish_run(connection, run, "failed")
            cell, failure = next(iter(failed.items()))
            raise _stopped(str(protocol.cells[cell]), failure)


def _stopped(place: str, failure: Failure) -> Exception:
    """To go on without the candidate would quietly take its values out of the search."""
    message = (
        f"the fit has stopped, and its trials are stored. This failed:\n{place}: {failure.message}"
    )
    if failure.is_bad_input:
        return InputError(f"{message}\nIf these values cannot be simulated, narrow fit.free.")
    return RunFailed(f"{message}\n{failure.trace}".rstrip())

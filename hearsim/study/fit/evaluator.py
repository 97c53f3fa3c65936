"""Simulates a fit's candidates one round at a time, reusing the same workers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from hearsim.analysis.fit.readings import Reading, readings
from hearsim.analysis.fit.targets import Targets
from hearsim.analysis.rule import Threshold
from hearsim.base.errors import InputError, RunFailed
from hearsim.engine.trials import Failure
from hearsim.protocol.fit.candidates import Values
from hearsim.protocol.protocol import Protocol
from hearsim.store.reads import trials_by_cell
from hearsim.store.writes import list_cells, set_thresholds
from hearsim.study.experiment import Experiment
from hearsim.study.fit.plan import FitPlan
from hearsim.study.run.finalise import cell_trials, estimate
from hearsim.study.run.lifecycle import ActiveRun

_TYPICAL_ROUNDS = 3


class Evaluator:
    """Simulates a fit's candidates, and extracts the results that are compared with human data."""

    def __init__(self, plan: FitPlan, run: ActiveRun) -> None:
        self._plan, self._run = plan, run
        self._size = len(plan.experiment.protocol.cells)
        self.listed: set[int] = set()
        """The numbers of the cells that the run has so far."""

    def evaluate(
        self, batch: Mapping[int, Values], targets: Targets, title: str
    ) -> list[list[Reading]]:
        """Return each candidate's value at each target.

        `batch` maps evaluation numbers to parameter values. Only the cells that the targets need
        are simulated.
        """
        cells, base = targets.cells, self._plan.experiment.protocol
        numbers = [evaluation * self._size + cell for evaluation in batch for cell in cells]
        merged = replace(
            self._merged(batch, cells), rules={n: base.rules[n] for n in targets.rules}
        )
        self._simulate(Experiment(merged), numbers, title)

        positions = {number: position for position, number in enumerate(numbers)}
        intervals = max(cell.design.procedure.intervals_per_trial for cell in merged.cells)
        run, span = self._run.id, range(numbers[0], numbers[-1] + 1)
        stored = trials_by_cell(self._run.database, run, intervals, span)
        found, thresholds, trials = [], {}, {}
        candidate_thresholds: dict[tuple[int, str], Threshold] = {}
        for each in (each for each in stored if each.cell in positions):
            cell = each.cell % self._size
            trials[cell] = cell_trials(merged, each._replace(cell=positions[each.cell]))
            for name, rule in merged.rules.items():
                threshold = estimate(rule, trials[cell], merged.cells[positions[each.cell]].design)
                candidate_thresholds[cell, name] = thresholds[each.cell, name] = threshold
            if cell == cells[-1]:
                shared_noise = "noise" not in base.outline.subjects.vary
                found.append(readings(targets, trials, candidate_thresholds, shared_noise))
                trials, candidate_thresholds = {}, {}
        with self._run.writing() as connection:
            set_thresholds(connection, run, thresholds, {})
        return found

    def _merged(self, batch: Mapping[int, Values], cells: Sequence[int]) -> Protocol:
        """Put all candidates' cells into one protocol, so that the engine can share their common
        work."""
        plan, merged = self._plan, []
        for evaluation, values in batch.items():
            with plan.experiment.protocol.document.located():
                candidate = plan.candidates.at(values)
            labels = {"evaluation": evaluation, **dict(zip(plan.columns, values, strict=True))}
            chosen = (candidate.cells[cell] for cell in cells)
            merged += [replace(cell, columns={**labels, **cell.columns}) for cell in chosen]
        return replace(plan.experiment.protocol, cells=merged, measure_cells=[], analyses={})

    def _simulate(self, experiment: Experiment, numbers: list[int], title: str) -> None:
        graph, protocol, run = experiment.graph, experiment.protocol, self._run.id
        cells = {**experiment.cells(), "cell": numbers}
        series = {**experiment.series(), "cell": [numbers[each] for each in graph.cell_numbers]}
        with self._run.writing() as connection:
            list_cells(connection, run, cells, series, protocol.rules)
        self.listed.update(numbers)
        groups = self._run.missing(graph)
        failed = self._run.simulate(graph, groups, f"{title}: ", _TYPICAL_ROUNDS)
        if failed:
            errors = {numbers[cell]: each.message for cell, each in failed.items()}
            lost = {(cell, rule): Threshold("failed") for cell in errors for rule in protocol.rules}
            with self._run.writing() as connection:
                set_thresholds(connection, run, lost, errors)
            self._run.finish("failed")
            cell, failure = next(iter(failed.items()))
            raise _stopped(str(protocol.cells[cell]), failure)


def _stopped(place: str, failure: Failure) -> Exception:
    """Return the error that ends the fit. Skipping a failed candidate would bias the search."""
    message = (
        f"the fit has stopped, and its trials are stored. This failed:\n{place}: {failure.message}"
    )
    if failure.is_bad_input:
        return InputError(f"{message}\nIf these values cannot be simulated, narrow fit.free.")
    return RunFailed(f"{message}\n{failure.trace}".rstrip())

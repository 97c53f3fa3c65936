"""`hearsim fit`."""

from os import PathLike

import numpy as np
import pandas as pd

from hearsim.analysis.fit.landscape import Evaluations, Landscape
from hearsim.analysis.fit.readings import Reading
from hearsim.analysis.fit.search import first_round, is_settled, next_round
from hearsim.analysis.fit.tables import FitOutcome, evaluations_table
from hearsim.base.units import FloatArray
from hearsim.engine.cache.cache import KeepingCache
from hearsim.engine.executors.threads import one_thread
from hearsim.protocol.fit.candidates import Values
from hearsim.protocol.protocol import Spec
from hearsim.protocol.reading.overrides import Overrides
from hearsim.protocol.reading.plugins import PluginFiles
from hearsim.store.database import Database
from hearsim.store.writes import keep_cells
from hearsim.study.experiment import Experiment, checked
from hearsim.study.fit.evaluator import Evaluator
from hearsim.study.fit.plan import FitPlan
from hearsim.study.fit.results import FitResults
from hearsim.study.reporting import write_files
from hearsim.study.run.lifecycle import ActiveRun
from hearsim.study.run.stored_methods import METHODS, methods_table
from hearsim.study.run.workers import WorkerOptions

Tables = dict[str, pd.DataFrame]
_VIEWS = ("parameters", "summary", "remarks", "points", "evaluations", "surface")


def fit(
    spec: Spec,
    *,
    preset: str | None = None,
    set: Overrides = (),
    plugin: PluginFiles = (),
    db: str | PathLike[str] | None = None,
    cache: str | PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    cluster: str | PathLike[str] | None = None,
    progress: bool = True,
    report: bool = True,
) -> FitResults:
    """Search for the values of a protocol's free parameters that come closest to people.

    The options are those of `run`. The search is the same each time, so after a kill it finds its
    earlier trials in `db` and goes on.
    """
    worker_options, database = (
        WorkerOptions.of(workers, scheduler, cluster),
        Database.at(db, for_run=True),
    )
    plan = FitPlan.of(Experiment(checked(spec, preset, set, plugin), db), Database.at(db))
    active = ActiveRun(database, KeepingCache.at(cache), worker_options, progress)
    active.begin(spec, plan.experiment.protocol, plan.header(), _VIEWS)
    if not active.was_complete:
        evaluator = Evaluator(plan, active)
        with active.workers(), one_thread():
            tables = _Search(plan, evaluator).run()
        with active.writing() as connection:
            keep_cells(connection, active.id, evaluator.listed)
        active.finish("complete", tables)
    written = write_files(database, active.id, plan.schema) if report else {}
    active.warn_if_pending("fit")
    return FitResults(database.path, active.id, plan.schema, active.new_trials, **written)


class _Search:
    def __init__(self, plan: FitPlan, evaluator: Evaluator) -> None:
        self._plan, self._evaluator, self._candidates = plan, evaluator, plan.candidates
        self._axes = dict(zip(plan.columns, plan.candidates.free.values(), strict=True))
        self._fitted = plan.targets.only(~plan.held_out)
        self._tried: list[Values] = []
        self._rounds: list[int] = []
        self._readings: list[list[Reading]] = []

    def run(self) -> Tables:
        plan, most = self._plan, self._plan.fit.most_evaluations
        proposed = self._new(list(first_round(plan.shared, most)))
        while True:
            landscape = self._evaluate(proposed[: most - len(self._tried)])
            settled = self._rounds[-1] > 0 and is_settled(landscape)
            proposed = [] if settled else self._new(next_round(landscape, plan.shared, self._snap))
            if not proposed or len(self._tried) >= most:
                break
        best = self._tried[landscape.best]
        found = self._readings[landscape.best]
        if plan.held_out.any():
            (found,) = self._evaluator.evaluate({landscape.best: best}, plan.targets, "held out")
        outcome = FitOutcome(
            landscape, self._axes, plan.targets, plan.held_out, found, bool(proposed)
        )
        keys = [list(plan.fit.keys_of(name)) for name in plan.fit.free]
        human = plan.human
        about = {"dataset": human.name, "citation": human.citation, "caveat": human.caveat}
        return {
            "parameters": outcome.parameters.assign(keys=pd.Series(keys)),
            "summary": outcome.summary.assign(**about),
            "remarks": outcome.remarks,
            "points": outcome.points,
            "evaluations": evaluations_table(landscape, self._axes, self._rounds),
            "surface": outcome.surface,
            METHODS: methods_table(self._candidates.at(best)),
        }

    def _snap(self, place: FloatArray) -> FloatArray:
        return np.array(self._candidates.place(self._candidates.values(place.tolist())))

    def _new(self, places: list[FloatArray]) -> list[Values]:
        values = dict.fromkeys(self._candidates.values(place.tolist()) for place in places)
        return [each for each in values if each not in self._tried]

    def _evaluate(self, proposed: list[Values]) -> Landscape:
        batch, number = dict(enumerate(proposed, len(self._tried))), len({*self._rounds})
        title = f"round {number}, evaluations {min(batch)} to {max(batch)}"
        self._readings += self._evaluator.evaluate(batch, self._fitted, title)
        self._tried += proposed
        self._rounds += [number] * len(proposed)
        places = [self._candidates.place(values) for values in self._tried]
        return Landscape(Evaluations.of(places, self._readings), self._fitted)

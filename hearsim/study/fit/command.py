"""`hearsim fit`: searches for the parameter values that best match human data."""

from os import PathLike

from hearsim.base.hashing import code_key, digest
from hearsim.base.plugins import PluginFiles
from hearsim.engine.cache.cache import KeepingCache
from hearsim.engine.executors.threads import one_thread
from hearsim.protocol.protocol import Spec
from hearsim.protocol.reading.overrides import Overrides
from hearsim.store.database import Database
from hearsim.store.writes import keep_cells
from hearsim.study.experiment import Experiment, checked
from hearsim.study.fit.evaluator import Evaluator
from hearsim.study.fit.plan import FitPlan
from hearsim.study.fit.results import FitResults
from hearsim.study.fit.search import Search
from hearsim.study.reporting import write_files
from hearsim.study.run.lifecycle import ActiveRun
from hearsim.study.run.workers import WorkerOptions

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
    """Search for the values of a protocol's free parameters that best match human data.

    The options are those of `run`. The search is deterministic, so an interrupted fit finds its
    earlier trials in `db` and resumes.
    """
    worker_options, database = (
        WorkerOptions.of(workers, scheduler, cluster),
        Database.at(db, for_run=True),
    )
    plan = FitPlan.of(Experiment(checked(spec, preset, set, plugin), db), Database.at(db))
    run = digest(plan.experiment.content_key, plan.fit, code_key(__name__))[:12]
    active = ActiveRun(database, KeepingCache.at(cache), worker_options, progress)
    active.begin(spec, plan.experiment.protocol, plan.header(run), _VIEWS)
    if not active.was_complete:
        evaluator = Evaluator(plan, active)
        with active.workers(), one_thread():
            tables = Search(plan, evaluator).run()
        with active.writing() as connection:
            keep_cells(connection, active.id, evaluator.listed)
        active.finish("complete", tables)
    written = write_files(database, active.id, plan.schema) if report else {}
    active.warn_if_pending("fit")
    return FitResults(database.path, active.id, plan.schema, active.new_trials, **written)

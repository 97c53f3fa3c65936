"""`hearsim run`: simulates a protocol's missing trials, and stores and reports the results."""

from os import PathLike

from hearsim.base.errors import InputError, RunFailed
from hearsim.base.hashing import code_key, digest
from hearsim.base.plugins import PluginFiles
from hearsim.engine.cache.cache import KeepingCache
from hearsim.engine.executors.threads import one_thread
from hearsim.protocol.protocol import Spec
from hearsim.protocol.reading.overrides import Overrides
from hearsim.store.database import Database
from hearsim.study.experiment import Experiment, checked
from hearsim.study.explain import note
from hearsim.study.reporting import write_reports
from hearsim.study.results import Results
from hearsim.study.run.finalise import conclude
from hearsim.study.run.lifecycle import ActiveRun
from hearsim.study.run.naming import result_views
from hearsim.study.run.stored_methods import METHODS, methods_table
from hearsim.study.run.tables import Problems
from hearsim.study.run.workers import WorkerOptions

_PROBLEMS_NAMED = 10


def run(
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
) -> Results:
    """Run a protocol, given as a path or a mapping, and store its results.

    Only trials that `db` lacks are simulated. `set` overrides keys, as in
    `{"procedure.track.trials": 5}`. By default all cores are used, unless the run is very short.
    Instead of `workers`, give the address of a Dask `scheduler`, or a `cluster` file.
    """
    worker_options = WorkerOptions.of(workers, scheduler, cluster)
    experiment = Experiment(protocol := checked(spec, preset, set, plugin), db)
    active = ActiveRun(
        Database.at(db, for_run=True), KeepingCache.at(cache), worker_options, progress
    )
    active.begin(
        spec,
        protocol,
        experiment.header() | {"run": run_id(experiment)},
        result_views(experiment),
        lambda: (experiment.cells(), experiment.series()),
        {METHODS: methods_table(protocol)},
    )
    graph, problems = experiment.graph, {}
    if (groups := active.missing(graph)) or not active.was_complete:
        note(active.cache, protocol.outline.name, graph)
        with active.workers():
            failures = active.simulate(graph, groups)
        with one_thread():
            problems = conclude(experiment, active, failures)
    written = write_reports(experiment, active.id, active.database, active.cache) if report else {}
    path = active.database.path
    results = Results(path, active.id, protocol.schema, active.new_trials, **written)
    active.warn_if_pending("run")
    if problems:
        raise _unfinished(problems, results)
    return results


def run_id(experiment: Experiment) -> str:
    """Return an ID that is the same for the same protocol, inputs, code and libraries."""
    return digest(experiment.content_key, code_key(conclude.__module__))[:12]


def _unfinished(problems: Problems, results: Results) -> Exception:
    lines = ["these parts of the run failed; all other results are stored:"]
    places: dict[str, list[str]] = {}
    for place, each in problems.items():
        places.setdefault(each.message, []).append(place)
    named = list(places.items())[:_PROBLEMS_NAMED]
    lines += [f"{where[0]}: {message}" for message, where in named]
    if more := len(problems) - len(named):
        lines.append(f"and {more} more, in {results.schema}.problems")
    traces = [each.trace.rstrip() for each in problems.values() if not each.is_bad_input]
    lines += [trace for trace in traces if trace][:1]  # A worker that died leaves no traceback.
    error = (RunFailed if traces else InputError)("\n".join(lines))
    error.results = results
    return error

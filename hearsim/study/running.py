"""`hearsim run`."""

import logging
from os import PathLike

from hearsim.base.errors import InputError, RunFailed
from hearsim.engine.agenda import Agenda
from hearsim.engine.cache import KeepingCache
from hearsim.engine.recipes import note
from hearsim.engine.threads import one_thread
from hearsim.protocol.overrides import Overrides
from hearsim.protocol.plugins import PluginFiles
from hearsim.protocol.protocol import Spec
from hearsim.store.database import Database
from hearsim.store.reads import RunHandle, run_status, stored_trials
from hearsim.store.writes import begin_run, set_table
from hearsim.study.concluding import conclude
from hearsim.study.describing import METHODS, methods_table
from hearsim.study.experiment import Experiment, checked
from hearsim.study.naming import claim_names, result_views
from hearsim.study.reporting import write_reports
from hearsim.study.results import Results
from hearsim.study.simulating import simulate
from hearsim.study.tables import Problems
from hearsim.study.working import Workforce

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
    workforce = Workforce.of(workers, scheduler, cluster)
    experiment = Experiment(protocol := checked(spec, preset, set, plugin), db)
    database, responses = Database.at(db, for_run=True), KeepingCache.at(cache)
    described = experiment.header(), experiment.cells(), experiment.series()
    views = result_views(experiment)
    methods = methods_table(protocol)
    with database.writing() as connection:
        claim_names(connection, database, spec, protocol.document, described[0], views)
        begin_run(connection, *described, protocol.rules)
        set_table(connection, experiment.run, METHODS, methods)
        handle = RunHandle.of(connection, experiment.run)
        status = run_status(connection, experiment.run)
        stored = stored_trials(connection, experiment.keys)
    bundles = experiment.graph.remaining(stored)
    new_trials, problems = 0, {}
    if bundles or status != "complete":
        agenda = Agenda(experiment.graph.wanted(bundles), bundles, responses)
        if not agenda.is_empty:
            note(responses, protocol.outline.name, experiment.graph)
            with workforce.pool(agenda.total_s, responses, protocol.plugins) as pool:
                new_trials = simulate(agenda, pool, database, handle, responses, progress)
        by_key = agenda.failures
        failures = {s.cell: by_key[s.key] for s in experiment.graph.strands if s.key in by_key}
        with one_thread():
            problems = conclude(experiment, database, handle, responses, failures)
        responses.trim()
    written = write_reports(experiment, database, responses) if report else {}
    results = Results(database.path, experiment.run, protocol.schema, new_trials, **written)
    if database.pending_copy.exists():
        logging.getLogger("hearsim").warning("The run has ended. %s", database.pending_notice)
    if problems:
        raise _unfinished(problems, results)
    return results


def _unfinished(problems: Problems, results: Results) -> Exception:
    lines = ["all else is stored, but this failed:"]
    places: dict[str, list[str]] = {}
    for place, each in problems.items():
        places.setdefault(each.message, []).append(place)
    named = list(places.items())[:_PROBLEMS_NAMED]
    lines += [f"{own[0]}: {message}" for message, own in named]
    if more := len(problems) - len(named):
        lines.append(f"and {more} more, in {results.schema}.problems")
    traces = [each.trace.rstrip() for each in problems.values() if not each.is_bad_input]
    lines += [trace for trace in traces if trace][:1]  # a worker that died left none
    error = (RunFailed if traces else InputError)("\n".join(lines))
    error.results = results
    return error

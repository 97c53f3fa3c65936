"""From stored trials to thresholds and analyses. No trial is simulated here."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd

from hearsim.analysis.limits import within_possible
from hearsim.analysis.rule import Record, Threshold, Trials
from hearsim.analysis.signal_detection import DETECTION_COLUMNS, detection_table
from hearsim.base.errors import Mistakes
from hearsim.engine.cache import Cache
from hearsim.engine.trials import Failure
from hearsim.procedures.detection import Detection
from hearsim.protocol.cell import Design
from hearsim.protocol.protocol import Protocol
from hearsim.store.database import Database
from hearsim.store.reads import CellTrials, RunHandle, trials_by_cell
from hearsim.store.writes import finish_run, set_table, set_thresholds
from hearsim.study.experiment import Experiment
from hearsim.study.tables import Problems, analysed, measured
from hearsim.study.trainings import training_tables


def conclude(
    experiment: Experiment,
    database: Database,
    handle: RunHandle,
    cache: Cache,
    failures: Mapping[int, Failure],
) -> Problems:
    """Store thresholds, measures and analyses, and close the run. Returns what went wrong."""
    protocol, run = experiment.protocol, experiment.run
    failed = _store_thresholds(protocol, handle, database, failures) if protocol.cells else {}
    measures, unmeasured = measured(protocol, experiment.graph.measurements, cache)
    measures |= training_tables(experiment, database, cache, failed)
    analyses, unanalysed = analysed(protocol, run, database, failures)
    problems = {str(protocol.cells[cell]): each for cell, each in failed.items()}
    problems |= unmeasured | unanalysed
    listed = pd.DataFrame(
        {"place": list(problems), "reason": [p.message for p in problems.values()]}
    )
    with database.writing() as connection:
        handle.check(connection)
        for name, table in (measures | analyses | {"problems": listed.astype(str)}).items():
            set_table(connection, run, name, table)
        finish_run(connection, run, "failed" if problems else "complete")
    return problems


def _store_thresholds(
    protocol: Protocol, handle: RunHandle, database: Database, failures: Mapping[int, Failure]
) -> dict[int, Failure]:
    """Returns the cells that failed, those in which a rule did included."""
    run, failed = handle.run, dict(failures)
    found: dict[tuple[int, str], Threshold] = {}
    intervals = max(cell.design.procedure.intervals_per_trial for cell in protocol.cells)
    has_catch = any(isinstance(cell.design.procedure, Detection) for cell in protocol.cells)
    detection: dict[int, list[tuple[float, ...]]] = {}
    for stored in trials_by_cell(database, run, intervals) if protocol.rules or has_catch else ():
        if stored.cell not in failures:
            trials = cell_trials(protocol, stored)
            detection[stored.cell] = detection_table(trials)
            plays = partial(_can_play, protocol.cells[stored.cell].design)
            for name, rule in protocol.rules.items():
                try:
                    found[stored.cell, name] = within_possible(rule.estimate(trials), trials, plays)
                except Exception as error:
                    failed[stored.cell] = Failure.of(name, error)
    places = ((cell, name) for cell in range(len(protocol.cells)) for name in protocol.rules)
    thresholds = {place: found.get(place, Threshold("failed")) for place in places}
    with database.writing() as connection:
        handle.check(connection)
        set_thresholds(connection, run, thresholds, {c: f.message for c, f in failed.items()})
        if has_catch:
            set_table(connection, run, "detection", _detection(protocol, detection))
    return failed


def _can_play(design: Design, value: float) -> bool:
    try:
        design.at(value)
    except Mistakes:
        return False
    return True


def _detection(protocol: Protocol, by_cell: Mapping[int, list[tuple[float, ...]]]) -> pd.DataFrame:
    names = ["listener", "observer", "subject", *protocol.columns]
    rows = [
        (*map(protocol.cells[cell].row.get, names), *row[0 if protocol.variable else 1 :])
        for cell, own in by_cell.items()
        for row in own
    ]
    variable = [protocol.variable] if protocol.variable else []
    return pd.DataFrame(rows, columns=[*names, *variable, *DETECTION_COLUMNS])


def cell_trials(protocol: Protocol, stored: CellTrials) -> Trials:
    design = protocol.cells[stored.cell].design
    procedure, columns = design.procedure, stored.columns
    gives = design.observer.at(design.first_value).gives
    target, response = columns["target"], columns["response"]
    evidence = columns["evidence"][:, : procedure.intervals_per_trial]
    record = Record(
        procedure, columns["track"], target, response, evidence, stored.track_ends, gives
    )
    variable = protocol.variable or ""
    value = np.ma.filled(columns["value"], np.nan)  # NULL without a variable
    return Trials(variable, procedure.chance, value, response == target, record)

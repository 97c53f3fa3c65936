"""Computes thresholds and analyses from stored trials. No trial is simulated here."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd

from hearsim.analysis.rule import Record, Threshold, ThresholdRule, Trials
from hearsim.analysis.thresholds.convergence import checked_estimate
from hearsim.analysis.thresholds.limits import within_possible
from hearsim.analysis.thresholds.signal_detection import DETECTION_COLUMNS, detection_table
from hearsim.base.errors import Mistakes
from hearsim.base.result_columns import CELL_COLUMNS
from hearsim.engine.trials import Failure
from hearsim.procedures.tasks.detection import Detection
from hearsim.protocol.cells.cell import Design
from hearsim.protocol.protocol import Protocol
from hearsim.store.reads import CellTrials, trials_by_cell
from hearsim.store.writes import set_table, set_thresholds
from hearsim.study.experiment import Experiment
from hearsim.study.run.lifecycle import ActiveRun
from hearsim.study.run.tables import Problems, analysed, measured
from hearsim.study.run.trainings import training_tables


def conclude(experiment: Experiment, run: ActiveRun, failures: Mapping[int, Failure]) -> Problems:
    """Store thresholds, measures and analyses, finish the run, and return what failed."""
    protocol = experiment.protocol
    failed = _store_thresholds(protocol, run, failures) if protocol.cells else {}
    measures, unmeasured = measured(protocol, experiment.graph.measurements, run.cache)
    measures |= training_tables(experiment, run.database, run.cache, failed)
    analyses, unanalysed = analysed(protocol, run.id, run.database, failures)
    problems = {str(protocol.cells[cell]): each for cell, each in failed.items()}
    problems |= unmeasured | unanalysed
    listed = pd.DataFrame(
        {"place": list(problems), "reason": [p.message for p in problems.values()]}
    )
    tables = measures | analyses | {"problems": listed.astype(str)}
    run.finish("failed" if problems else "complete", tables)
    return problems


def _store_thresholds(
    protocol: Protocol, run: ActiveRun, failures: Mapping[int, Failure]
) -> dict[int, Failure]:
    """Store each cell's thresholds, and return the cells whose trials or threshold rules failed."""
    failed = dict(failures)
    found: dict[tuple[int, str], Threshold] = {}
    intervals = max(cell.design.procedure.intervals_per_trial for cell in protocol.cells)
    has_catch = any(isinstance(cell.design.procedure, Detection) for cell in protocol.cells)
    detection: dict[int, list[tuple[float, ...]]] = {}
    by_cell = trials_by_cell(run.database, run.id, intervals) if protocol.rules or has_catch else ()
    for stored in by_cell:
        if stored.cell not in failures:
            trials = cell_trials(protocol, stored)
            detection[stored.cell] = detection_table(trials)
            design = protocol.cells[stored.cell].design
            for name, rule in protocol.rules.items():
                try:
                    found[stored.cell, name] = estimate(rule, trials, design)
                except Exception as error:
                    failed[stored.cell] = Failure.of(name, error)
    places = ((cell, name) for cell in range(len(protocol.cells)) for name in protocol.rules)
    thresholds = {place: found.get(place, Threshold("failed")) for place in places}
    with run.writing() as connection:
        set_thresholds(connection, run.id, thresholds, {c: f.message for c, f in failed.items()})
        if has_catch:
            set_table(connection, run.id, "detection", _detection(protocol, detection))
    return failed


def estimate(rule: ThresholdRule, trials: Trials, design: Design) -> Threshold:
    """Estimate a threshold, and limit its interval to values at which the stimulus is valid."""
    return within_possible(checked_estimate(rule, trials), trials, partial(_can_play, design))


def _can_play(design: Design, value: float) -> bool:
    try:
        design.at(value)
    except Mistakes:
        return False
    return True


def _detection(protocol: Protocol, by_cell: Mapping[int, list[tuple[float, ...]]]) -> pd.DataFrame:
    names = [*CELL_COLUMNS, *protocol.columns]
    rows = [
        (*map(protocol.cells[cell].row.get, names), *row[0 if protocol.variable else 1 :])
        for cell, cell_rows in by_cell.items()
        for row in cell_rows
    ]
    variable = [protocol.variable] if protocol.variable else []
    return pd.DataFrame(rows, columns=[*names, *variable, *DETECTION_COLUMNS])


def cell_trials(protocol: Protocol, stored: CellTrials) -> Trials:
    """Convert a cell's stored trials to the form that threshold rules take."""
    design = protocol.cells[stored.cell].design
    procedure, columns = design.procedure, stored.columns
    gives = design.observer.at(design.first_value).gives
    target, response = columns["target"], columns["response"]
    evidence = columns["evidence"][:, : procedure.intervals_per_trial]
    record = Record(
        procedure, columns["track"], target, response, evidence, stored.track_ends, gives
    )
    variable = protocol.variable or ""
    value = np.ma.filled(columns["value"], np.nan)  # The value is NULL if there is no variable.
    return Trials(variable, procedure.chance, value, response == target, record)

"""Computes the tables of a run's measures and analyses."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from hearsim.analysis.analysis import Where, selected
from hearsim.analysis.columns import listing
from hearsim.base.errors import InputError
from hearsim.base.result_columns import CELL_COLUMNS
from hearsim.engine.cache.cache import Cache
from hearsim.engine.nodes.measures import Measurement
from hearsim.engine.nodes.node import Context
from hearsim.engine.trials import Failure
from hearsim.protocol.cells.cell import described
from hearsim.protocol.cells.measures import HEARING_LOSS
from hearsim.protocol.checks.analyses import identifying
from hearsim.protocol.protocol import Protocol
from hearsim.protocol.reading.outline import sql_name
from hearsim.store.database import Database
from hearsim.store.queries import view
from hearsim.study.run.variation import varying

Tables = dict[str, pd.DataFrame]
Problems = dict[str, Failure]
"""Failures, keyed by a description of the cell, measure or analysis that failed."""
_DRAWN = {
    "fibres": "simulated fibres",
    "noise": "simulated noise",
    "weights": "initial weights",
    "fold": "fold",
}


def labelled(protocol: Protocol, rows: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    """Make a table whose identifying columns come first, in the same order as in other views."""
    table = pd.DataFrame(list(rows))
    order = [*CELL_COLUMNS, *protocol.columns, protocol.variable]
    first = [name for name in order if name in table]
    return table[first + [name for name in table if name not in first]]


def measured(
    protocol: Protocol, measurements: Sequence[Measurement], cache: Cache
) -> tuple[Tables, Problems]:
    """Return a table for each measure, and the measurements that failed."""
    rows: dict[str, list[dict[str, Any]]] = defaultdict(list)
    problems, context = {}, Context(cache)
    for measurement in measurements:
        name, row = measurement.cell.view, dict(measurement.cell.row)
        if name == HEARING_LOSS:
            del row["subject"]
        try:
            rows[name] += [row | found for found in measurement.rows(context)]
        except Exception as error:
            problems[f"measure {name}, {described(row)}"] = Failure.of(name, error)
    return {
        sql_name(name): labelled(protocol, view_rows)
        for name, view_rows in rows.items()
        if view_rows
    }, problems


def analysed(
    protocol: Protocol, run: str, database: Database, failed: Container[int]
) -> tuple[Tables, Problems]:
    """Return the tables of the analyses, and the analyses that failed.

    One failure does not stop the other analyses. `failed` holds the numbers of the cells that lack
    some or all of their trials.
    """
    tables, problems = {}, {}
    keys = identifying(protocol.cells, protocol.columns)
    wanted = {each.source for each in protocol.analyses.values()}
    sources = {source: view(database, run, source) for source in wanted}
    for name, analysis in protocol.analyses.items():
        try:
            # Only the view `thresholds` marks failed cells, by their status.
            if failed and analysis.source != "thresholds":
                _refuse_failed(protocol, analysis.where, failed)
            table, *further = analysis.views(sources[analysis.source], keys[analysis.source])
        except Exception as error:
            problems[f"analysis {name}"] = Failure.of(name, error)
        else:
            subjects = getattr(analysis, "subject", ("subject",))
            observers = table["observer"].tolist() if "observer" in table else [None] * len(table)
            causes = {each: _variation(protocol, subjects, each) for each in set(observers)}
            tables[sql_name(name)] = table.assign(subjects_differ_in=[causes[o] for o in observers])
            for suffix, more in zip(analysis.view_suffixes[1:], further, strict=True):
                tables[sql_name(name) + suffix] = more
    return tables, problems


def _refuse_failed(protocol: Protocol, where: Where, failed: Container[int]) -> None:
    cells = pd.DataFrame([cell.row for cell in protocol.cells])
    read = selected(cells, {name: value for name, value in where.items() if name in cells})
    if lacking := [protocol.cells[index].row for index in read.index if index in failed]:
        raise InputError(
            "the trials of failed cells are missing, and going on without them could bias the "
            f"result. Run again, or leave them out with `where`:{listing(lacking, len(lacking))}"
        )


def _variation(protocol: Protocol, subject_columns: Sequence[str], observer: str | None) -> str:
    """Say in what the subjects differ. A p value over virtual subjects reflects only that."""
    causes = [name for name in subject_columns if name != "subject"]
    if protocol.outline.subjects.count == 1:
        return ", ".join(causes) or "nothing: one virtual subject"
    if "subject" in subject_columns:
        causes += [_DRAWN[what] for what in varying(protocol, observer)]
    return ", ".join(causes) or "nothing: the virtual subjects are copies"

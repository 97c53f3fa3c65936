"""Bulk writes. Each can be repeated safely, even while the same protocol runs elsewhere."""

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import pandas as pd

from hearsim.analysis.rule import Threshold
from hearsim.procedures.outcome import SeriesOutcome, TrialOutcome
from hearsim.store.connection import Connection
from hearsim.store.quoting import identifier
from hearsim.store.views import RunViews

Rows = Mapping[str, Sequence[Any]]
"""Column names with their values."""


def _insert(connection: Connection, table: str, rows: Rows, unless: str = "false") -> None:
    """Insert the rows, except each `new` row for which the SQL condition `unless` holds."""
    if not len(next(iter(rows.values()))):
        return
    described = connection.execute(f"DESCRIBE main.{table}").fetchall()
    types = {name: sql_type for name, sql_type, *_ in described if name in rows}
    columns, casts = {}, []
    for name, sql_type in types.items():
        values, source = rows[name], identifier(name)
        if sql_type.startswith("MAP"):  # DuckDB reads JSON faster than Python dictionaries
            values = [None if value is None else json.dumps(value) for value in values]
            source = f"CAST({source} AS JSON)"
        elif sql_type == "UUID":
            source = f"CAST({source} AS VARCHAR)"
        numeric = {"DOUBLE": "float64", "UBIGINT": "uint64", "INTEGER": "Int32"}
        columns[name] = pd.Series(values, dtype=numeric.get(sql_type, object))
        casts.append(f"CAST({source} AS {sql_type}) AS {identifier(name)}")
    connection.register("batch", pd.DataFrame(columns))
    connection.execute(
        f"INSERT INTO main.{table} BY NAME "
        f"SELECT * FROM (SELECT {', '.join(casts)} FROM batch) new WHERE NOT ({unless})"
    )
    connection.unregister("batch")


def _now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


def begin_run(
    connection: Connection,
    header: Mapping[str, Any],
    cells: Rows,
    series: Rows,
    rules: Iterable[str],
) -> None:
    """Add a run and its cells if they are new, and make the experiment's views show the run."""
    run = header["run"]
    if not connection.execute("SELECT 1 FROM main.runs WHERE run = ?", [run]).fetchall():
        started = {**header, "status": "incomplete", "started_utc": _now()}
        _insert(connection, "runs", {name: [value] for name, value in started.items()})
        list_cells(connection, run, cells, series, rules)
    connection.execute("UPDATE main.runs SET asked_utc = ? WHERE run = ?", [_now(), run])
    RunViews.of(connection, run).show(connection)


def list_cells(
    connection: Connection, run: str, cells: Rows, series: Rows, rules: Iterable[str]
) -> None:
    """Add cells to a run, replacing any stored cells that have the same numbers."""
    for table, rows in (("cells", cells), ("series", series)):
        _unlist(connection, table, run, cells["cell"])
        _insert(connection, table, {"run": [run] * len(rows["cell"]), **rows})
    pending = {(cell, rule): Threshold("incomplete") for rule in rules for cell in cells["cell"]}
    _replace_thresholds(connection, run, pending)


def keep_cells(connection: Connection, run: str, cells: Iterable[int]) -> None:
    """Remove all of the run's cells except these. Their trials stay stored."""
    for table in ("cells", "series", "thresholds"):
        _unlist(connection, table, run, cells, "NOT IN")


def _unlist(
    connection: Connection, table: str, run: str, cells: Iterable[int], test: str = "IN"
) -> None:
    connection.execute(
        f"DELETE FROM main.{table} WHERE run = ? AND cell {test} "
        "(SELECT unnest(CAST(?::JSON AS INTEGER[])))",
        [run, json.dumps(list(cells))],
    )


def add_trials(connection: Connection, outcomes: Sequence[SeriesOutcome]) -> None:
    trials = [trial for outcome in outcomes for trial in outcome.trials]
    columns = dict(zip(TrialOutcome._fields, zip(*trials, strict=True), strict=False))
    keys = [outcome.key for outcome in outcomes for _ in outcome.trials]
    stored = "EXISTS (FROM main.trials old WHERE old.series = new.series AND old.trial = new.trial)"
    _insert(connection, "trials", {"series": keys, **columns}, unless=stored)
    ended = [(outcome, outcome.end) for outcome in outcomes if outcome.end]
    tracks: Rows = {
        "series": [outcome.key for outcome, _ in ended],
        "trials": [len(outcome.trials) for outcome, _ in ended],
        "stopped": [end.stopped for _, end in ended],
        "summary": [{k: list(map(float, v)) for k, v in end.summary.items()} for _, end in ended],
    }
    _insert(connection, "tracks", tracks, unless="new.series IN (SELECT series FROM main.tracks)")


def _replace_thresholds(
    connection: Connection, run: str, thresholds: Mapping[tuple[int, str], Threshold]
) -> None:
    _unlist(connection, "thresholds", run, {cell for cell, _ in thresholds})
    found = thresholds.values()
    rows: dict[str, list[Any]] = {
        "run": [run] * len(found),
        "cell": [cell for cell, _ in thresholds],
        "rule": [rule for _, rule in thresholds],
        "status": [each.status for each in found],
        "details": [{k: float(v) for k, v in each.details.items()} for each in found],
    }
    for name in ("threshold", "lower", "upper"):
        rows[name] = [getattr(each, name) if each.status == "ok" else None for each in found]
    _insert(connection, "thresholds", rows)


def set_thresholds(
    connection: Connection,
    run: str,
    thresholds: Mapping[tuple[int, str], Threshold],
    errors: Mapping[int, str],
) -> None:
    """Store thresholds by cell and rule, and the error message of each cell that failed."""
    _replace_thresholds(connection, run, thresholds)
    connection.execute(
        "UPDATE main.cells SET error = (?::VARCHAR[])[list_position(?::INTEGER[], cell)] "
        "WHERE run = ?",
        [list(errors.values()), list(errors), run],
    )


def set_table(connection: Connection, run: str, name: str, table: pd.DataFrame) -> None:
    """Store a small table of any shape, such as an analysis. It becomes a view of that name."""
    connection.execute("DELETE FROM main.tables WHERE run = ? AND name = ?", [run, name])
    connection.register("batch", table)
    types = {
        column: "VARCHAR" if sql_type.startswith("ENUM") or "NULL" in sql_type else sql_type
        for column, sql_type, *_ in connection.execute("DESCRIBE batch").fetchall()
    }
    fields = ", ".join(f"CAST({identifier(column)} AS VARCHAR)" for column in types)
    content = [row for (row,) in connection.execute(f"SELECT [{fields}] FROM batch").fetchall()]
    connection.unregister("batch")
    connection.execute(
        "INSERT INTO main.tables VALUES (?, ?, ?::JSON, ?::JSON)",
        [run, name, json.dumps(types), json.dumps(content)],
    )


def finish_run(connection: Connection, run: str, status: str) -> None:
    connection.execute(
        "UPDATE main.runs SET status = ?, finished_utc = ? WHERE run = ?", [status, _now(), run]
    )
    views = RunViews.of(connection, run)
    (shown,) = connection.execute(
        "SELECT arg_max(run, asked_utc) FROM main.runs WHERE schema_name = ?", [views.schema]
    ).fetchall()[0]
    if shown == run:
        views.show(connection)

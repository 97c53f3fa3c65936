"""Reading results."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from typing import TYPE_CHECKING

import duckdb

from hearsim.base.errors import InputError, suggest
from hearsim.store.connection import Connection
from hearsim.store.database import Database
from hearsim.store.views import RunViews

if TYPE_CHECKING:
    import pandas as pd

# A read-only connection does not stop these, which write other files or reopen the database.
_WRITING = ("ATTACH", "DETACH", "COPY", "COPY_DATABASE", "EXPORT")


@contextmanager
def querying(db: str | PathLike[str] | None) -> Iterator[Connection]:
    """A read-only connection for a user's SQL. DuckDB's errors are reported as input errors."""
    with Database.at(db).reading() as connection:
        try:
            yield connection
        except duckdb.Error as error:
            raise InputError(str(error)) from None


def selected(connection: Connection, query: str) -> duckdb.DuckDBPyRelation:
    """The rows of the query's last statement, not yet fetched."""
    statements = connection.extract_statements(query)
    if not statements:
        raise InputError("the query is empty")
    for statement in statements:
        for kind in _kinds(statement) & set(_WRITING):
            raise InputError(f"hearsim sql is read-only and takes no {kind}; export with -o FILE")
    rows: duckdb.DuckDBPyRelation | None = connection.sql(query)
    if rows is None:
        raise InputError("the query gives no table; end it with a SELECT")
    return rows


def _kinds(statement: duckdb.Statement) -> set[str]:
    """The statement's type, or all its words if it wraps another, as EXPLAIN and PREPARE do."""
    if statement.type.name not in ("EXPLAIN", "PREPARE"):
        return {statement.type.name}
    return set(re.findall(r"\w+", statement.query.upper()))


def sql(query: str, db: str | PathLike[str] | None = None) -> pd.DataFrame:
    """The result of a query. The file is opened read-only, and closed again at once."""
    with querying(db) as connection:
        table: pd.DataFrame = selected(connection, query).df()
    return table


def view(database: Database, run: str, name: str) -> pd.DataFrame:
    """One view of one run, even if the experiment's schema now shows another run."""
    with database.reading() as connection:
        selects = RunViews.of(connection, run).selects(ordered=True)
        if name not in selects:
            raise InputError(f"the run has no view '{name}'; {suggest(name, selects)}")
        return connection.execute(selects[name]).df()


def list_runs(database: Database) -> pd.DataFrame:
    """Every run, oldest first. `shown` marks those that the experiments' views show."""
    with database.reading() as connection:
        return connection.execute(
            """
            WITH counted AS (
                SELECT s.run, count(DISTINCT s.cell) AS cells, count(t.trial) AS trials
                FROM main.series s
                LEFT JOIN main.trials t ON t.series = s.series AND t.trial < s.trials GROUP BY ALL
            )
            SELECT run, name, preset, status, date_trunc('second', started_utc) AS started_utc,
                coalesce(cells, 0) AS cells, coalesce(trials, 0) AS trials,
                asked_utc = max(asked_utc) OVER (PARTITION BY schema_name) AS shown
            FROM main.runs r LEFT JOIN counted USING (run) ORDER BY r.started_utc
            """
        ).df()

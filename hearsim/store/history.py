"""The runs that a file holds: finding one, comparing two, and deleting one."""

import json
from typing import Any, NamedTuple

from hearsim.base.errors import InputError
from hearsim.store.connection import Connection
from hearsim.store.format import RUN_TABLES
from hearsim.store.views import RunViews, drop_views


class Run(NamedTuple):
    """What the database records about the protocol of one run."""

    run: str
    schema: str
    source: str
    protocol: dict[str, Any]
    """With the preset and overrides applied."""
    versions: dict[str, str]


def find_run(connection: Connection, name: str) -> Run:
    """Find a run by the start of its id, as `hearsim runs` lists it."""
    found = connection.execute(
        "SELECT run, schema_name, source, protocol, versions FROM main.runs "
        "WHERE starts_with(run, ?) ORDER BY run",
        [name],
    ).fetchall()
    if not found or not name:
        raise InputError(f"no run starts with '{name}'; `hearsim runs` lists them")
    if len(found) > 1:
        raise InputError(f"'{name}' could be {' or '.join(row[0] for row in found[:5])}")
    run, schema, source, protocol, versions = found[0]
    return Run(run, schema, source, json.loads(protocol), versions)


def trial_counts(connection: Connection, first: str, second: str) -> tuple[int, int, int]:
    """Count the stored trials of the first run only, of both runs, and of the second only."""
    counts: tuple[int, int, int] = connection.execute(
        """
        WITH reach AS (
            SELECT series, coalesce(max(trials) FILTER (run = $1), 0) AS a,
                coalesce(max(trials) FILTER (run = $2), 0) AS b
            FROM main.series GROUP BY series
        )
        SELECT count(*) FILTER (trial < a AND trial >= b), count(*) FILTER (trial < least(a, b)),
            count(*) FILTER (trial < b AND trial >= a)
        FROM reach JOIN main.trials USING (series)
        """,
        [first, second],
    ).fetchall()[0]
    return counts


def delete_run(connection: Connection, run: str) -> int:
    """Delete a run and the trials that no other run uses. Returns the number of those trials."""
    views = RunViews.of(connection, run)
    used = "series IN (SELECT series FROM main.series WHERE run = $1)"
    others = "FROM main.series s WHERE s.run <> $1 AND s.series = t.series"
    (deleted,) = connection.execute(
        f"DELETE FROM main.trials t WHERE {used} AND NOT EXISTS ({others} AND t.trial < s.trials)",
        [run],
    ).fetchall()[0]
    connection.execute(f"DELETE FROM main.tracks t WHERE {used} AND NOT EXISTS ({others})", [run])
    drop_views(connection, views.schema)
    for table in RUN_TABLES:
        connection.execute(f"DELETE FROM main.{table} WHERE run = ?", [run])
    for (latest,) in _latest(connection, views.schema):
        RunViews.of(connection, latest).show(connection)
    return int(deleted)


def _latest(connection: Connection, schema: str) -> list[tuple[str]]:
    return connection.execute(
        "SELECT run FROM main.runs WHERE schema_name = ? ORDER BY asked_utc DESC LIMIT 1", [schema]
    ).fetchall()

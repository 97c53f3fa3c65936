"""Queries for the report that a run's views do not cover. They count or select trials in SQL."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from hearsim.base.errors import InputError, suggest
from hearsim.store.connection import Connection
from hearsim.store.history import find_run


def shown_run(connection: Connection, name: str, schemas: Sequence[str]) -> str:
    """The run shown by the first of `schemas` that exists, or else whose id starts with `name`."""
    runs = connection.execute(
        "SELECT run, schema_name FROM main.runs ORDER BY asked_utc"
    ).fetchall()
    shown: dict[str, str] = {schema: run for run, schema in runs}
    for schema in schemas:
        if schema in shown:
            return shown[schema]
    if any(run.startswith(name) for run, _ in runs):
        return find_run(connection, name).run
    raise InputError(f"the database has no experiment '{name}'; {suggest(schemas[0], shown)}")


def run_header(connection: Connection, run: str) -> dict[str, Any]:
    """The run's row of `main.runs`."""
    (row,) = connection.execute("SELECT * FROM main.runs WHERE run = ?", [run]).fetchall()
    return {name: value for (name, *_), value in zip(connection.description, row, strict=True)}


def table_checksum(connection: Connection, run: str, name: str) -> str:
    """A checksum of one of the run's small tables. It is empty if the run has no such table."""
    rows = connection.execute(
        "SELECT md5(t::VARCHAR) FROM main.tables t WHERE run = ? AND name = ?", [run, name]
    ).fetchall()
    return "".join(checksum for (checksum,) in rows)


def distinct_components(connection: Connection, run: str) -> list[tuple[str, str, str]]:
    """Each distinct listener, observer and JSON of resolved components among the run's cells."""
    return connection.execute(
        "SELECT listener, observer, components FROM main.cells WHERE run = ? "
        "GROUP BY ALL ORDER BY min(cell)",
        [run],
    ).fetchall()


def answer_counts(connection: Connection, run: str) -> pd.DataFrame:
    """The number of trials for each `cell`, `target` and `response`."""
    return connection.execute(
        "SELECT cell, target, response, count(*) AS trials FROM main.series s "
        "JOIN main.trials t ON t.series = s.series AND t.trial < s.trials "
        "WHERE s.run = ? GROUP BY ALL ORDER BY ALL",
        [run],
    ).df()


def track_trials(
    connection: Connection, run: str, cells: Sequence[int], tracks: int
) -> pd.DataFrame:
    """The trials of the first `tracks` adaptive tracks of some cells."""
    return connection.execute(
        "SELECT cell, track, trial, value, target, response = target AS correct "
        "FROM main.series s JOIN main.trials t ON t.series = s.series AND t.trial < s.trials "
        "WHERE s.run = ? AND list_contains(?::INTEGER[], cell) AND track < ? "
        "AND s.series IN (SELECT series FROM main.tracks) ORDER BY cell, track, trial",
        [run, list(cells), tracks],
    ).df()

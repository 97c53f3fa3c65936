"""Merging the runs of the pending copy into the database. Users' tables and views are untouched."""

import duckdb

from hearsim.base.errors import RunFailed
from hearsim.store.connection import Connection
from hearsim.store.format import NOT_WRITTEN_BY_RUNS, RUN_TABLES, SHARED_TABLES, upgrade
from hearsim.store.views import RunViews

PENDING_ALIAS = "hearsim__pending"
"""The name under which the pending copy is attached."""


def merge_pending(connection: Connection) -> None:
    """Replace the rows of the runs that the pending copy lists, and add the shared rows."""
    _check_all_tables_are_known()
    for table in RUN_TABLES:
        pending = f"{PENDING_ALIAS}.main.{table}"
        connection.execute(f"DELETE FROM main.{table} WHERE run IN (SELECT run FROM {pending})")
    for table, key in (dict.fromkeys(RUN_TABLES, ("run",)) | SHARED_TABLES).items():
        same = " AND ".join(f"old.{column} = new.{column}" for column in key)
        connection.execute(
            f"INSERT INTO main.{table} BY NAME SELECT new.* FROM {PENDING_ALIAS}.main.{table} new "
            f"ANTI JOIN main.{table} old ON {same} ORDER BY new.rowid"
        )
    latest = "SELECT arg_max(run, asked_utc) FROM main.runs GROUP BY schema_name"
    for (run,) in connection.execute(latest).fetchall():
        RunViews.of(connection, run).show(connection)


def _check_all_tables_are_known() -> None:
    """The pending copy is deleted after the merge, so a table that was skipped would be lost."""
    with duckdb.connect() as blank:
        upgrade(blank, 0)
        tables = {name for (name,) in blank.execute("SHOW TABLES").fetchall()}
    if unknown := tables - {*RUN_TABLES, *SHARED_TABLES, *NOT_WRITTEN_BY_RUNS}:
        raise RunFailed(
            f"cannot merge the pending copy of the database, because hearsim has no rule for "
            f"main.{min(unknown)}. This is a fault in hearsim; both files are unchanged"
        )

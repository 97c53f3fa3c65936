"""Stores imported human data as tables in the schema `human`."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

import pandas as pd

from hearsim.analysis.human.dataset import Dataset
from hearsim.analysis.human.trials import HumanTask
from hearsim.base.errors import InputError
from hearsim.store.database import Connection
from hearsim.store.quoting import identifier

_NULLABLE = {"VARCHAR": "string", "INTEGER": "Int32"}


class Imported(NamedTuple):
    """An imported dataset, with the threshold rules and the files that it was imported with."""

    dataset: Dataset
    rules: dict[str, Any]
    """The settings of the threshold rules, by name."""
    files: dict[str, str]
    """For each file's path, the content key of the rows that were read from it."""


def imported_names(connection: Connection) -> list[str]:
    found = connection.execute("SELECT dataset FROM main.human_datasets ORDER BY 1").fetchall()
    return [name for (name,) in found]


def read_imported(connection: Connection, name: str) -> Imported | None:
    """Return the imported dataset of this name, or None if there is none."""
    found = connection.execute(
        "SELECT holds, variable, conditions, task, citation, caveat, rules "
        "FROM main.human_datasets WHERE dataset = ?",
        [name],
    ).fetchall()
    if not found:
        return None
    holds, variable, conditions, task, citation, caveat, rules = found[0]
    select = connection.sql(f"FROM {_table(name)} ORDER BY rowid")
    types = zip(select.columns, map(str, select.types), strict=True)
    rows = select.df().astype({name: _NULLABLE[kind] for name, kind in types if kind in _NULLABLE})
    task = HumanTask.model_validate_json(task)
    files = connection.execute(
        "SELECT file, content_key FROM main.human_files WHERE dataset = ?", [name]
    ).fetchall()
    dataset = Dataset(name, holds, variable, conditions, rows, task, citation, caveat)
    return Imported(dataset, json.loads(rules), dict(files))


def write_imported(
    connection: Connection, imported: Imported, tables: Mapping[str, pd.DataFrame]
) -> None:
    """Store a dataset, replacing any of the same name. Earlier files keep their import dates."""
    dataset, name = imported.dataset, imported.dataset.name
    remove_imported(connection, name, keep=imported.files)
    taken = connection.execute(
        "SELECT lower(table_name) FROM information_schema.tables "
        "WHERE table_catalog = current_database() AND table_schema = 'human'"
    ).fetchall()
    for table, rows in tables.items():
        if (table,) in taken:
            raise InputError(f"human.{table} exists already; give the dataset another name")
        connection.register("batch", rows)
        # Without the cast, DuckDB would give a column of NULLs a numeric type.
        texts = [column for column in rows.columns if rows[column].dtype.kind == "O"]
        casts = ", ".join(f"CAST({c} AS VARCHAR) AS {c}" for c in map(identifier, texts))
        connection.execute(f"CREATE TABLE {_table(table)} AS SELECT * REPLACE ({casts}) FROM batch")
        connection.unregister("batch")
    described = [name, dataset.holds, dataset.variable, dataset.conditions]
    described += [dataset.task.model_dump_json(), json.dumps(imported.rules)]
    connection.execute(
        "INSERT INTO main.human_datasets VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [*described, dataset.citation, dataset.caveat, list(tables)],
    )
    now = datetime.now(UTC).replace(tzinfo=None)
    connection.executemany(
        "INSERT INTO main.human_files SELECT $1, $2, $3, $4 "
        "WHERE NOT EXISTS (FROM main.human_files WHERE dataset = $1 AND file = $2)",
        [[name, file, key, now] for file, key in imported.files.items()],
    )


def remove_imported(connection: Connection, name: str, keep: Mapping[str, str] = {}) -> None:
    """Drop a dataset's tables, and the records of its files except those in `keep`."""
    for (tables,) in connection.execute(
        "DELETE FROM main.human_datasets WHERE dataset = ? RETURNING tables", [name]
    ).fetchall():
        for table in tables:
            connection.execute(f"DROP TABLE IF EXISTS {_table(table)}")
    connection.execute(
        "DELETE FROM main.human_files WHERE dataset = ? "
        "AND NOT list_contains(?::VARCHAR[], content_key || file)",
        [name, [key + file for file, key in keep.items()]],
    )


def _table(name: str) -> str:
    return f"human.{identifier(name)}"

"""The views in an experiment's schema, which show one of its runs."""

import logging
from dataclasses import dataclass
from typing import Any

import duckdb

from hearsim.base.errors import InputError
from hearsim.base.result_columns import CELL_COLUMNS
from hearsim.store.connection import ALIAS, Connection
from hearsim.store.quoting import identifier, literal

_RESERVED = ("main", "temp", "system", "memory", "information_schema", "pg_catalog", "human")
STANDARD_VIEWS = ("trials", "accuracy", "thresholds", "tracks")
# hearsim's views have a name that one of the schema's runs uses, and select one run by its id.
_HEARSIMS_VIEWS = f"""
    SELECT view_name FROM duckdb_views()
    WHERE database_name = current_database() AND lower(schema_name) = $1
        AND regexp_matches(sql, 'run"? = .[0-9a-f]{{12}}')
        AND (view_name IN {STANDARD_VIEWS} OR view_name IN (
            SELECT t.name FROM main.tables t JOIN main.runs r USING (run) WHERE r.schema_name = $1))
"""
_log = logging.getLogger("hearsim")


def is_reserved(schema: str) -> bool:
    """Whether DuckDB or hearsim uses this name, or SQL would not take it without quotes."""
    with duckdb.connect() as connection:
        keywords = connection.execute(
            "SELECT keyword_name FROM duckdb_keywords() "
            "WHERE keyword_category IN ('reserved', 'type_function')"
        ).fetchall()
    return schema in _RESERVED or (schema,) in keywords or schema == ALIAS


def drop_views(connection: Connection, schema: str) -> None:
    """Drop the views that hearsim made in a schema."""
    for (name,) in connection.execute(_HEARSIMS_VIEWS, [schema]).fetchall():
        connection.execute(f"DROP VIEW {identifier(schema)}.{identifier(name)}")


def users_objects(connection: Connection, schema: str) -> dict[str, str]:
    """What the user made in a schema: `table` or `view`, by its name in lower case."""
    found = connection.execute(
        "SELECT lower(table_name), if(table_type = 'VIEW', 'view', 'table') "
        "FROM information_schema.tables WHERE table_catalog = current_database() "
        f"AND lower(table_schema) = $1 AND table_name NOT IN ({_HEARSIMS_VIEWS})",
        [schema],
    ).fetchall()
    return dict(found)


def name_clash(schema: str, name: str, sort: str) -> str:
    """The message for a table or view of the user's that has the name of a run's view."""
    return (
        f"{schema}.{name} is a {sort} of your own, so hearsim cannot make its view of that name. "
        f"Rename your {sort} (ALTER {sort.upper()} {schema}.{name} RENAME TO ...), or the analysis "
        "or experiment in the protocol, and run again"
    )


@dataclass(frozen=True)
class RunViews:
    """The SQL queries that present one run's rows as views."""

    run: str
    schema: str
    variable: str | None
    conditions: dict[str, str]
    """Column names with their SQL types."""
    notes: list[str]
    classes: list[str]
    has_probabilities: bool
    has_tracks: bool
    has_items: bool
    has_frames: bool
    tables: dict[str, dict[str, str]]

    @classmethod
    def of(cls, connection: Connection, run: str) -> "RunViews":
        found: list[Any] = connection.execute(
            "SELECT run, schema_name, variable, conditions, notes, classes, has_probabilities, "
            "has_tracks, has_items, has_frames FROM main.runs WHERE run = ?",
            [run],
        ).fetchall()
        if not found:
            raise InputError(f"the database has no run {run}")
        tables = connection.execute(
            "SELECT name, columns FROM main.tables WHERE run = ? ORDER BY rowid", [run]
        ).fetchall()
        return cls(*found[0], dict(tables))  # type: ignore[call-arg]

    def selects(self, ordered: bool = False) -> dict[str, str]:
        """Each view's query. Sorting the trials takes time, so it is done only if `ordered`."""
        order = " ORDER BY s.cell, s.position, t.trial, t.frame" if ordered else ""
        return {
            "trials": self._trials() + order,
            "accuracy": self._accuracy(),
            "thresholds": self._thresholds(),
            **({"tracks": self._tracks()} if self.has_tracks else {}),
            **{name: self._table(name) for name in self.tables},
        }

    def show(self, connection: Connection) -> None:
        """Make the schema's views show this run. The user's tables and views are never replaced."""
        schema = identifier(self.schema)
        connection.execute(f"CREATE SCHEMA IF NOT EXISTS {schema}")
        drop_views(connection, self.schema)
        taken = users_objects(connection, self.schema)
        for name, select in self.selects().items():
            if name in taken:  # an error here would keep the finished results from being stored
                _log.warning("%s", name_clash(self.schema, name, taken[name]))
            elif not name.startswith("_"):  # those tables are for hearsim's internal use
                connection.execute(f"CREATE VIEW {schema}.{identifier(name)} AS {select}")

    def cells(self) -> str:
        """The query of each cell's number, `#`, its identifying columns and its `#error`."""
        return (
            f'SELECT c.*, e.error AS "#error" FROM {self._cells} JOIN main.cells e '
            f'ON e.run = {literal(self.run)} AND e.cell = c."#" ORDER BY c."#"'
        )

    @property
    def _cell_columns(self) -> str:
        names = (*CELL_COLUMNS, *self.conditions)
        return ", ".join(f"c.{identifier(name)}" for name in names)

    @property
    def _cells(self) -> str:
        # map_extract gives a list in every version of DuckDB, unlike the subscript.
        conditions = "".join(
            f", CAST(map_extract(x.conditions, {literal(name)})[1] AS {sql_type})"
            f" AS {identifier(name)}"
            for name, sql_type in self.conditions.items()
        )
        return (
            f'(SELECT x.cell AS "#", x.listener, x.observer, x.subject{conditions} '
            f"FROM main.cells x WHERE x.run = {literal(self.run)}) c"
        )

    @property
    def _series(self) -> str:
        return f'{self._cells} JOIN main.series s ON s.run = {literal(self.run)} AND s.cell = c."#"'

    @property
    def _joined_trials(self) -> str:
        return f"{self._series} JOIN main.trials t ON t.series = s.series AND t.trial < s.trials"

    @property
    def _value(self) -> str:
        return f"t.value AS {identifier(self.variable)}, " if self.variable else ""

    def _trials(self) -> str:
        extras = ", t.p_correct" * self.has_probabilities + "".join(
            f", map_extract(t.notes, {literal(name)})[1] AS {identifier(name)}"
            for name in self.notes
        )
        played = "t.item, " * self.has_items + "t.frame, " * self.has_frames
        answers = "t.target, t.response"
        if self.has_items:
            answers = f"{self._class('target')} AS target, {self._class('response')} AS response"
        return (
            f"SELECT {self._cell_columns}, {self._value}s.track, t.trial, {played}{answers}, "
            f"t.response = t.target AS correct, t.evidence{extras} FROM {self._joined_trials}"
        )

    def _class(self, column: str) -> str:
        return f"[{', '.join(map(literal, self.classes))}][t.{column} + 1]"

    def _accuracy(self) -> str:
        by_class = f'{self._class("target")} AS "class", ' if self.classes else ""
        groups = 'c."#", t.value' + ", t.target" * bool(self.classes)
        return (
            f"SELECT {self._cell_columns}, {self._value}{by_class}count(*) AS trials, "
            f"avg(CAST(t.response = t.target AS INTEGER)) AS p_correct FROM {self._joined_trials} "
            f"GROUP BY {groups}, {self._cell_columns} ORDER BY {groups}"
        )

    def _thresholds(self) -> str:
        return (
            f"SELECT {self._cell_columns}, h.rule, h.threshold, h.lower, h.upper, h.status, "
            f"h.details FROM {self._cells} JOIN main.thresholds h "
            f'ON h.run = {literal(self.run)} AND h.cell = c."#" ORDER BY c."#", h.rowid'
        )

    def _tracks(self) -> str:
        return (
            f"SELECT {self._cell_columns}, s.track, k.trials, k.stopped, k.summary "
            f"FROM {self._series} JOIN main.tracks k ON k.series = s.series "
            "ORDER BY s.cell, s.position"
        )

    def _table(self, name: str) -> str:
        columns = ", ".join(
            f"CAST(x.fields[{number}] AS {sql_type}) AS {identifier(column)}"
            for number, (column, sql_type) in enumerate(self.tables[name].items(), start=1)
        )
        return (
            f"SELECT {columns} FROM (SELECT unnest(content) AS fields FROM main.tables "
            f"WHERE run = {literal(self.run)} AND name = {literal(name)}) x"
        )

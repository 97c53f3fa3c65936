"""The tables of a results file. db/README.md explains each column."""

from pathlib import Path

import duckdb

from hearsim.base.errors import InputError

# Step n takes a file from format n to format n + 1. A released step never changes.
MIGRATIONS = (
    """
    CREATE TABLE main.hearsim_format (version INTEGER NOT NULL);
    INSERT INTO main.hearsim_format VALUES (0);
    CREATE TABLE main.runs (
        run VARCHAR NOT NULL, name VARCHAR NOT NULL, preset VARCHAR, schema_name VARCHAR NOT NULL,
        status VARCHAR NOT NULL, started_utc TIMESTAMP, asked_utc TIMESTAMP, finished_utc TIMESTAMP,
        seed BIGINT, source VARCHAR, protocol VARCHAR, versions MAP(VARCHAR, VARCHAR),
        variable VARCHAR, conditions MAP(VARCHAR, VARCHAR), notes VARCHAR[], classes VARCHAR[],
        has_probabilities BOOLEAN, has_tracks BOOLEAN, has_items BOOLEAN, has_frames BOOLEAN
    );
    CREATE TABLE main.cells (
        run VARCHAR NOT NULL, cell INTEGER NOT NULL, listener VARCHAR, observer VARCHAR,
        subject INTEGER, conditions MAP(VARCHAR, VARCHAR), fibres_seed BIGINT, components VARCHAR,
        error VARCHAR
    );
    CREATE TABLE main.series (
        run VARCHAR NOT NULL, cell INTEGER NOT NULL, position INTEGER NOT NULL,
        series UUID NOT NULL, track INTEGER NOT NULL, trials INTEGER NOT NULL
    );
    CREATE TABLE main.trials (
        series UUID NOT NULL, trial INTEGER NOT NULL, value DOUBLE, seed UBIGINT, target INTEGER,
        response INTEGER, p_correct DOUBLE, evidence DOUBLE[], notes MAP(VARCHAR, DOUBLE[]),
        item VARCHAR, frame INTEGER
    );
    CREATE TABLE main.tracks (
        series UUID NOT NULL, trials INTEGER, stopped VARCHAR, summary MAP(VARCHAR, DOUBLE[])
    );
    CREATE TABLE main.thresholds (
        run VARCHAR NOT NULL, cell INTEGER NOT NULL, rule VARCHAR NOT NULL, threshold DOUBLE,
        lower DOUBLE, upper DOUBLE, status VARCHAR NOT NULL, details MAP(VARCHAR, DOUBLE)
    );
    CREATE TABLE main.trainings (training UUID NOT NULL, progress VARCHAR);
    CREATE TABLE main.tables (
        run VARCHAR NOT NULL, name VARCHAR NOT NULL, columns MAP(VARCHAR, VARCHAR),
        content VARCHAR[][]
    );
    CREATE TABLE main.human_datasets (
        dataset VARCHAR NOT NULL, holds VARCHAR NOT NULL, variable VARCHAR, conditions VARCHAR[],
        task VARCHAR, rules VARCHAR, citation VARCHAR, caveat VARCHAR, tables VARCHAR[]
    );
    CREATE TABLE main.human_files (
        dataset VARCHAR NOT NULL, file VARCHAR NOT NULL, content_key VARCHAR NOT NULL,
        imported_utc TIMESTAMP
    );
    CREATE SCHEMA human;
    """,
)
VERSION = len(MIGRATIONS)

# Every table of the schema `main` is in one of these three groups.
RUN_TABLES = ("runs", "cells", "series", "thresholds", "tables")
"""The tables whose rows belong to the run in their column `run`."""
SHARED_TABLES: dict[str, tuple[str, ...]] = {
    "trials": ("series", "trial"),
    "tracks": ("series",),
    "trainings": ("training",),
}
"""The tables whose rows runs share, with the columns that identify a row."""
NOT_WRITTEN_BY_RUNS = ("hearsim_format", "human_datasets", "human_files")


def version_of(connection: duckdb.DuckDBPyConnection, path: Path) -> int:
    """The file's format, or 0 if it is empty. Foreign files and newer formats are refused."""
    tables = connection.execute(
        "SELECT table_name FROM duckdb_tables() "
        "WHERE database_name = current_database() AND schema_name = 'main'"
    ).fetchall()
    if not tables:
        return 0
    if ("hearsim_format",) not in tables:
        raise InputError(f"{path} holds other data than hearsim's; choose another file")
    version = int(connection.execute("SELECT version FROM main.hearsim_format").fetchall()[0][0])
    if version > VERSION:
        raise InputError(
            f"{path} has format {version}, and this hearsim knows formats up to {VERSION}; "
            "upgrade hearsim"
        )
    return version


def upgrade(connection: duckdb.DuckDBPyConnection, version: int) -> None:
    """Bring a file from this format to the current one. Call it inside a transaction."""
    for migration in MIGRATIONS[version:]:
        connection.execute(migration)
    if version < VERSION:
        connection.execute("UPDATE main.hearsim_format SET version = ?", [VERSION])

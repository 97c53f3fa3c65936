"""DuckDB connections: attaching a file, and recognising locks and failed writes in its errors."""

import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb

from hearsim.base.errors import InputError, RunFailed
from hearsim.store.quoting import literal

Connection = duckdb.DuckDBPyConnection

ALIAS = "hearsim__file"
"""The name under which a database is attached. The file's own name could clash with a schema."""

_DISK_FULL_SIGNS = ("No space left", "File too large", "quota exceeded", "not enough space")
_LOCK_SIGNS = (
    "Could not set lock",
    "Unique file handle conflict",
    "already open in",
    "being used by another process",
)


@contextmanager
def connected(path: Path) -> Iterator[Connection]:
    """A connection with nothing attached yet. `path` is the file that error messages name."""
    try:
        with closing(duckdb.connect()) as connection:
            connection.execute("SET enable_progress_bar = false")
            yield connection
    except duckdb.Error as error:
        if _is_disk_full(error):
            raise _write_failure(path, error) from None
        raise
    except RuntimeError as error:
        if str(error) == "Query interrupted":  # DuckDB reports Ctrl-C in this way
            raise KeyboardInterrupt from None
        raise


def attach(
    connection: Connection, path: Path, option: str = "", patience_s: float = 0, alias: str = ALIAS
) -> bool:
    """Attach a file and make it current. Returns False if it is still locked after `patience_s`."""
    deadline_s = time.monotonic() + patience_s
    while _try_to_attach(connection, path, option, alias):
        if time.monotonic() >= deadline_s:
            return False
        time.sleep(0.03)
    connection.execute(f"USE {alias}")
    return True


def is_locked_by_this_process(path: Path) -> bool:
    with connected(path) as connection:
        lock = _try_to_attach(connection, path, "READ_ONLY", ALIAS) or ""
    return "Unique file handle conflict" in lock or f"(PID {os.getpid()})" in lock


def _try_to_attach(connection: Connection, path: Path, option: str, alias: str) -> str | None:
    """Returns DuckDB's message if the file is locked."""
    options = ", ".join(filter(None, ("TYPE duckdb", option)))
    try:
        connection.execute(f"ATTACH {literal(str(path))} AS {alias} ({options})")
    except duckdb.Error as error:
        if _is_disk_full(error):
            raise
        if not any(sign in str(error) for sign in _LOCK_SIGNS):
            raise InputError(f"cannot open {path}: {error}") from None
        return str(error)
    return None


def checkpoint(connection: Connection, path: Path) -> None:
    """Move the write-ahead log into the file. DuckDB does so on closing, but hides a failure."""
    try:
        connection.execute(f"CHECKPOINT {ALIAS}")
    except duckdb.Error as error:
        raise _write_failure(path, error) from None


def wal_of(path: Path) -> Path:
    """The path of a database's write-ahead log."""
    return path.with_name(f"{path.name}.wal")


def _is_disk_full(error: duckdb.Error) -> bool:
    return any(sign in str(error) for sign in _DISK_FULL_SIGNS)


def _write_failure(path: Path, error: duckdb.Error) -> RunFailed:
    full = (f"the disk is full ({sign})" for sign in _DISK_FULL_SIGNS if sign in str(error))
    return RunFailed(
        f"cannot write to {path}: {next(full, error)}. What was stored is safe, provided that "
        f"you keep any .wal file with the database. Make room and repeat the command to go on"
    )

"""Copying a database that another program has open."""

import subprocess
import sys
import time
from pathlib import Path

from hearsim.base.errors import RunFailed
from hearsim.store.connection import wal_of

_COPY = "import shutil, sys; shutil.copyfile(*sys.argv[1:])"
_ATTEMPTS = 20
_TICK_S = 0.05
"""Longer than the resolution of modification times, so that every write changes the time."""


class NotShared(Exception):
    """The open file cannot be read, as on Windows while DuckDB has it open for writing."""


def snapshot(path: Path, copy: Path) -> None:
    """Copy a database and its write-ahead log, and try again if either changed meanwhile.

    The copy is then what a crash at that moment would have left, which DuckDB can recover.
    """
    for _ in range(_ATTEMPTS):
        before = _stamps(path)
        time.sleep(_TICK_S)
        wal_of(copy).unlink(missing_ok=True)
        pairs = ((path, copy), (wal_of(path), wal_of(copy)))
        faults = [_copy(*pair) for pair, stamp in zip(pairs, before, strict=True) if stamp]
        if any(fault and fault.startswith("PermissionError") for fault in faults):
            raise NotShared
        if _stamps(path) == before:
            if fault := next(filter(None, faults), None):
                raise RunFailed(f"{path} is open in another program, and cannot be copied: {fault}")
            return
    raise RunFailed(f"another program keeps writing to {path}; close it there")


def _copy(source: Path, target: Path) -> str | None:
    """Copy in a child process, and return its error message if it fails.

    Closing a file drops every POSIX lock that a process has on it, and the program that holds the
    database may be the notebook that called hearsim.
    """
    command = [sys.executable, "-I", "-S", "-c", _COPY, str(source), str(target)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return (done.stderr.splitlines() or ["stopped"])[-1] if done.returncode else None


def _stamps(path: Path) -> list[tuple[int, int] | None]:
    """The size and modification time of the database and of its log; None for an absent file."""

    def stamp(file: Path) -> tuple[int, int] | None:
        try:
            status = file.stat()
        except FileNotFoundError:
            return None
        return status.st_size, status.st_mtime_ns

    return [stamp(path), stamp(wal_of(path))]

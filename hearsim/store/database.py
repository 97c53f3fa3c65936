"""Opening the results database. It is held only briefly, so that other programs can use it.

While another program holds the file open, hearsim works on a copy of it, the pending copy. Every
write goes to that copy for as long as it exists, and the first command that finds the database
free again merges the copy into it. Where the open file cannot be copied, a run waits for it.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import count
from os import PathLike
from pathlib import Path

from filelock import FileLock

from hearsim.base.errors import InputError
from hearsim.store.connection import Connection as Connection
from hearsim.store.connection import (
    attach,
    checkpoint,
    connected,
    is_locked_by_this_process,
    wal_of,
)
from hearsim.store.format import upgrade, version_of
from hearsim.store.merge_pending import PENDING_ALIAS, merge_pending
from hearsim.store.snapshot import NotShared, snapshot

DEFAULT_PATH = Path("db", "hearsim.duckdb")
PATIENCE_S = 1.5
"""How long to wait for another program to close the file before making a pending copy."""
_STORAGE = "v1.0.0"  # clients from DuckDB 1.1 on can then read the file; 1.0 fails on its tables
_log = logging.getLogger("hearsim")


@dataclass(frozen=True)
class Database:
    """A results file. It is open only inside `reading` and `writing`."""

    path: Path
    for_run: bool = False
    """Whether writes may go to a pending copy. Only what a run writes can be merged back."""

    @classmethod
    def at(cls, path: str | PathLike[str] | None = None, for_run: bool = False) -> "Database":
        return cls(Path(path or DEFAULT_PATH).expanduser().absolute(), for_run)

    def _beside(self, pattern: str) -> Path:
        real = self.path.resolve()
        return real.parent / pattern.format(real.name)

    @property
    def pending_copy(self) -> Path:
        return self._beside("{}.waiting")

    @property
    def pending_notice(self) -> str:
        return (
            f"{self.path} is open in another program, so new results are kept in "
            f"{self.pending_copy.name}. Close the database there, and the next hearsim command "
            "merges them into it."
        )

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """A read-only connection to the database, or to its pending copy if that is newer."""
        if not self.path.exists() and not self.pending_copy.exists():
            raise InputError(f"there is no database at {self.path}; `hearsim run` makes it")
        with connected(self.path) as connection:
            # A reader takes the lock file only if it must, so that a read-only folder works too.
            if self.pending_copy.exists() or not attach(connection, self.path, "READ_ONLY", 0.3):
                with self._attached(connection, "READ_ONLY", may_use_copy=True):
                    pass
            version_of(connection, self.path)
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """One transaction. Unless this raises, the file holds all of it without its log."""
        # The file is closed before the lock is released, or the next process would find it open.
        with ExitStack() as lock, connected(self.path) as connection:
            lock.enter_context(self._attached(connection, "", self.for_run))
            with self._transaction(connection):
                yield connection

    def settle(self) -> None:
        """Merge the pending copy, if there is one and the database is free."""
        if self.pending_copy.exists():
            with self._lock():
                self._bring_up_to_date()

    @contextmanager
    def _lock(self) -> Iterator[None]:
        """Exclude hearsim's other processes, so whoever still has the file is another program."""
        with ExitStack() as stack:
            try:
                if self.path.is_dir():
                    raise InputError(f"cannot open {self.path}: it is a folder")
                self.path.parent.mkdir(parents=True, exist_ok=True)
                stack.enter_context(FileLock(self._beside(".{}.lock")))
            except OSError as error:
                raise InputError(f"cannot write to {self.path}: {error.strerror}") from None
            yield

    @contextmanager
    def _attached(self, connection: Connection, option: str, may_use_copy: bool) -> Iterator[None]:
        """Attach the database or its pending copy, and hold the lock."""
        for attempt in count():
            with self._lock():
                try:
                    self._attach_newest(connection, option, may_use_copy)
                except NotShared:
                    if not self.for_run or is_locked_by_this_process(self.path):
                        raise self._open_elsewhere() from None
                else:
                    yield
                    return
            if attempt == 0:
                _log.warning(
                    "%s is open in another program that does not share it. The run is waiting, "
                    "and goes on as soon as you close the database there.",
                    self.path,
                )
            time.sleep(PATIENCE_S)

    def _attach_newest(self, connection: Connection, option: str, may_use_copy: bool) -> None:
        while True:
            if self._bring_up_to_date():
                if attach(connection, self.path, option, PATIENCE_S):
                    return
                if may_use_copy:
                    self._make_pending_copy()
            if not may_use_copy:
                raise self._open_elsewhere()
            if attach(connection, self.pending_copy, option, PATIENCE_S):
                return

    def _open_elsewhere(self) -> InputError:
        return InputError(f"{self.path} is open in another program or connection; close it there")

    def _bring_up_to_date(self) -> bool:
        """Create the database or merge its pending copy. Returns whether it now has every run."""
        if not self.path.exists():
            with self._drafting(self.path.resolve()):
                pass
        if not self.pending_copy.exists():
            return True
        with connected(self.path) as connection:
            if not attach(connection, self.pending_copy, alias=PENDING_ALIAS):
                return False
            version_of(connection, self.pending_copy)
            if not attach(connection, self.path):
                return False
            with self._transaction(connection):
                merge_pending(connection)
        self.pending_copy.unlink()  # after a crash just before this, merging again does no harm
        wal_of(self.pending_copy).unlink(missing_ok=True)
        return True

    def _make_pending_copy(self) -> None:
        with self._drafting(self.pending_copy) as draft:
            snapshot(self.path.resolve(), draft)
        _log.warning("%s", self.pending_notice)

    @contextmanager
    def _drafting(self, path: Path) -> Iterator[Path]:
        """Create a file under another name first, since a half-written one could not be opened."""
        draft = self._beside(".{}.draft")
        for leftover in (draft, wal_of(draft), wal_of(path)):
            leftover.unlink(missing_ok=True)
        try:
            yield draft
            with connected(self.path) as connection:
                attach(connection, draft, "" if draft.exists() else f"STORAGE_VERSION '{_STORAGE}'")
                with self._transaction(connection):
                    pass
            draft.replace(path)
        finally:
            for leftover in (draft, wal_of(draft)):
                leftover.unlink(missing_ok=True)

    @contextmanager
    def _transaction(self, connection: Connection) -> Iterator[None]:
        connection.begin()
        upgrade(connection, version_of(connection, self.path))
        yield
        connection.commit()
        checkpoint(connection, self.path)

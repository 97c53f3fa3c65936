"""A write that returns has reached the file itself, or its pending copy."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from hearsim import InputError
from hearsim.base.drafts import replacing
from hearsim.base.errors import RunFailed
from hearsim.store import connection as connecting
from hearsim.store import database as opening
from hearsim.store import format, snapshot
from hearsim.store.database import Database

ADD_TRIALS = "INSERT INTO main.trials (series, trial) SELECT uuid(), range FROM range(500)"
LIMITED = f"""
import resource, sys
from pathlib import Path
from hearsim.store.database import Database
database = Database(Path(sys.argv[1]))
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))  # enough for the log alone
with database.writing() as connection:
    connection.execute("{ADD_TRIALS}")
"""


@pytest.fixture
def database(tmp_path, monkeypatch):
    monkeypatch.setattr(opening, "PATIENCE_S", 0.01)
    with (database := Database(tmp_path / "a.duckdb", for_run=True)).writing():
        pass
    return database


def trials_in_a_copy(database):
    with duckdb.connect(shutil.copyfile(database.path, database.path.with_name("copy"))) as client:
        return client.sql("SELECT count(*) FROM main.trials").fetchall()[0][0]


def add_trials(database):
    with database.writing() as connection:
        connection.execute(ADD_TRIALS)


@pytest.mark.parametrize("pending", [False, True], ids=["writing", "merging"])
def test_a_write_that_only_reaches_the_log_is_an_error_and_loses_nothing(database, pending):
    if pending:
        with duckdb.connect(database.path):
            add_trials(database)
    done = subprocess.run(
        [sys.executable, "-c", LIMITED, database.path],
        capture_output=True,
        text=True,
        cwd=Path(__file__).parents[2],
    )
    assert "RunFailed: cannot write to" in done.stderr
    assert "the disk is full" in done.stderr
    assert database.pending_copy.exists() == pending
    with database.writing():
        pass
    assert trials_in_a_copy(database) == 500


def test_a_table_without_a_merge_rule_stops_the_merge(database, monkeypatch):
    with duckdb.connect(database.path):
        add_trials(database)
    monkeypatch.setattr(format, "MIGRATIONS", (*format.MIGRATIONS, "CREATE TABLE novel (n INT)"))
    with pytest.raises(RunFailed, match=r"no rule for main\.novel"):
        database.settle()
    monkeypatch.undo()
    database.settle()
    assert trials_in_a_copy(database) == 500


@pytest.fixture
def windows(monkeypatch):
    """While `holders` has a process id, the file can neither be attached nor copied."""
    holders, attach = [], connecting._try_to_attach

    def try_to_attach(*arguments):
        if holders:
            return f"IO Error: File is already open in python.exe (PID {holders[0]})"
        return attach(*arguments)

    monkeypatch.setattr(connecting, "_try_to_attach", try_to_attach)
    monkeypatch.setattr(snapshot, "_COPY", "raise PermissionError(13, 'Permission denied')")
    return holders


def test_a_run_waits_for_a_file_that_cannot_be_copied(database, windows, monkeypatch):
    notices = []
    windows.append(os.getpid() + 1)
    with (
        pytest.raises(InputError, match="open in another program"),
        Database(database.path).reading(),
    ):
        pass
    monkeypatch.setattr(opening._log, "warning", lambda *a: (notices.append(a[0]), windows.clear()))
    add_trials(database)
    assert ["The run is waiting" in notice for notice in notices] == [True]
    assert trials_in_a_copy(database) == 500


def test_a_run_does_not_wait_for_its_own_process(database, windows):
    windows.append(os.getpid())
    with pytest.raises(InputError, match="open in another program or connection"):
        add_trials(database)


def test_an_output_is_drafted_in_its_own_folder_and_replaced_only_when_complete(tmp_path):
    """On Windows a file keeps the permissions of the folder in which it was made."""
    with replacing(path := tmp_path / "out.csv") as draft:
        assert draft.parent == tmp_path
        draft.write_text("first")
    with pytest.raises(ZeroDivisionError), replacing(path) as draft:
        draft.write_text("second") / 0
    assert [(each, each.read_text()) for each in tmp_path.iterdir()] == [(path, "first")]

"""Several users of one database, and the runs that it keeps."""

import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import duckdb
import pytest

import hearsim
from hearsim import InputError
from hearsim.base.errors import RunFailed
from hearsim.cli import main
from hearsim.store import database
from hearsim.store.database import Database
from hearsim.store.queries import list_runs
from hearsim.store.trainings import add_progress, stored_progress
from hearsim.study import history
from hearsim.study.run import simulating
from tests.examples import rows
from tests.faults import until

NOTEBOOK = """
import duckdb, sys
connection = duckdb.connect(sys.argv[1], read_only=sys.argv[2] == "True")
if sys.argv[2] == "False":
    connection.execute("CREATE TABLE main.mine AS SELECT 1 AS n")
print("open", flush=True)
sys.stdin.read()
if sys.argv[2] == "False":
    connection.execute("INSERT INTO main.mine VALUES (2)")
connection.close()
"""


@pytest.fixture(autouse=True)
def _impatient(monkeypatch):
    monkeypatch.setattr(database, "PATIENCE_S", 0.1)


def notebook(lab, read_only=False):
    process = lab.spawn(sys.executable, "-c", NOTEBOOK, lab.db, read_only)
    assert process.stdout.readline() == "open\n"
    return process


def plain(lab, query):
    with duckdb.connect(lab.db, read_only=True) as client:
        return client.sql(query).df()


def test_runs_at_once_into_a_new_file_all_land_and_store_each_trial_once(lab):
    expected = lab.undisturbed()
    lab.cue("hold-trial1")
    drivers = [lab.start("--workers", 1), lab.start("--workers", 1, "--set", "name=other")]
    until(lambda: len(set(lab.marks("trial1"))) == 2, drivers[0])
    lab.uncue("hold-trial1")
    assert [driver.wait() for driver in drivers] == [0, 0]
    for schema in ("small", "other"):
        assert rows(hearsim.sql(f"FROM {schema}.trials", db=lab.db)) == expected
    assert lab.stored() == 12


@pytest.mark.parametrize("read_only", [False, True])
def test_a_run_finishes_beside_a_notebook_and_is_merged_by_the_next_command(lab, caplog, read_only):
    expected = lab.undisturbed()
    earlier = lab.run(set={"procedure.track.trials": 1})
    holder = notebook(lab, read_only)
    results = lab.run()
    assert "The run has ended" in caplog.text
    assert "open in another program" in caplog.text
    assert (results.new_trials, rows(results.trials)) == (9, expected)
    with pytest.raises(InputError, match="open in another program"):
        history.delete(earlier.run, lab.db)
    holder.communicate("")
    assert main(["runs", "--db", str(lab.db)]) == 0
    assert [path.name for path in lab.folder.glob("results*")] == ["results.duckdb"]
    assert rows(plain(lab, "FROM small.trials")) == expected
    assert list(plain(lab, "FROM main.runs").status) == ["complete", "complete"]
    assert read_only or list(plain(lab, "FROM main.mine").n) == [1, 2]


def test_the_notebook_may_be_this_process_and_open_the_file_in_mid_run(lab, monkeypatch):
    expected = lab.undisturbed()
    monkeypatch.setattr(simulating, "SAVE_EVERY_S", 0)
    monkeypatch.setattr("hearsim.engine.scheduling.dispatch.SHORTEST_BATCH_S", 1e-9)
    lab.cue("hold-trial8")
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(lab.run)
        until(lambda: lab.marks("trial8"))
        with duckdb.connect(lab.db) as client:
            lab.uncue("hold-trial8")
            assert rows(running.result().trials) == expected
            assert client.sql("SELECT count(*) FROM small.trials").fetchall() == [(8,)]
            intruder = lab.spawn(sys.executable, "-c", NOTEBOOK, lab.db, False)
            assert "Could not set lock" in intruder.communicate("")[1]  # the copy kept the lock
    pending_copy = Database(lab.db).pending_copy
    shutil.copyfile(pending_copy, lab.folder / "again")
    for _ in range(2):  # as after a kill between merging and tidying up
        assert lab.stored() == 12
        assert rows(plain(lab, "FROM small.trials")) == expected
        assert not pending_copy.exists()
        shutil.copyfile(lab.folder / "again", pending_copy)


def test_any_command_merges_the_default_database(lab, monkeypatch):
    monkeypatch.chdir(lab.folder)
    lab.db = lab.run(db=None, set={"procedure.track.trials": 1}).db
    with duckdb.connect(lab.db):
        lab.run(db=None)
    assert main(["cache"]) == 0
    assert len(plain(lab, "FROM small.trials")) == 12


def test_runs_are_compared_exported_and_deleted(lab, capsys, monkeypatch):
    def say(*arguments, status=0):
        assert main(["runs", *arguments, "--db", str(lab.db)]) == status
        return "".join(capsys.readouterr())

    monkeypatch.chdir(lab.folder)
    first = lab.run(set={"description": "off: 1e3 # no", "conditions.level_db_spl": {5: 60}})
    second = lab.run(set={"procedure.track.values": [2, 4], "procedure.track.trials": 5})
    kept = rows(first.trials)
    changes = say("diff", first.run[:8], second.run)
    assert "procedure.track.values: [1, 2, 8] -> [2, 4]" in changes
    assert f"4 trials are shared; 8 are only in {first.run}, and 6 only in {second.run}" in changes
    say("export", first.run, "-o", "again.yaml")
    assert "File exists" in say("export", first.run, "-o", "again.yaml", status=2)
    assert "the 6 trials that no other run uses" in say("delete", second.run)
    assert rows(plain(lab, "FROM small.trials")) == kept
    assert second.run not in say()
    lab.spec = lab.folder / "again.yaml"
    again = lab.run()
    assert (again.run, again.new_trials) == (first.run, 0)
    say("delete", first.run)
    assert lab.stored() == 0
    assert plain(lab, "FROM duckdb_views() WHERE schema_name = 'small'").empty
    assert "no run starts with 'zz'" in say("delete", "zz", status=2)
    assert "diff RUN RUN" in say("diff", "a", status=2)


@pytest.mark.parametrize("batches", [1, 3], ids=["among its trials", "after them"])
def test_a_run_that_is_deleted_meanwhile_stops_and_leaves_nothing(lab, monkeypatch, batches):
    lab.protocol(thresholds={"fit": {"kind": "psychometric"}})
    expected, add, calls = lab.undisturbed(), simulating._Saver.add, count(1)

    def add_and_delete(*arguments):
        add(*arguments)
        if next(calls) == batches:
            history.delete(list_runs(Database(lab.db)).run[0], lab.db)

    monkeypatch.setattr(simulating, "SAVE_EVERY_S", 0)
    monkeypatch.setattr("hearsim.engine.scheduling.dispatch.SHORTEST_BATCH_S", 1e-9)
    monkeypatch.setattr("hearsim.engine.scheduling.dispatch.LONGEST_BATCH_S", 1e-9)
    monkeypatch.setattr(simulating._Saver, "add", add_and_delete)
    with pytest.raises(RunFailed, match="deleted from the database while it ran"):
        lab.run()
    assert (lab.stored(), len(plain(lab, "FROM main.thresholds"))) == (0, 0)
    assert rows(lab.run().trials) == expected


def test_how_a_training_went_is_merged_too_and_a_users_file_stays(tmp_path):
    database, key = Database(tmp_path / "a.duckdb", for_run=True), "0" * 32
    (users := tmp_path / "a.duckdb.new").write_text("mine")
    with duckdb.connect(database.path), database.writing() as connection:
        add_progress(connection, {key: {"epochs": 3}})
    assert database.pending_copy.exists()
    with database.reading() as connection:
        assert stored_progress(connection, [key]) == {key: {"epochs": 3}}
    assert (database.pending_copy.exists(), users.read_text()) == (False, "mine")


def test_a_run_of_measures_alone_is_listed(lab):
    lab.protocol(
        stimulus={"kind": "noise", "duration_ms": 60, "level_db_spl": "$level_db_spl"},
        periphery={"kind": "gammatone", "channels": 4},
        measures={"likeness": {"kind": "nsim"}},
        observers=None,
        procedure=None,
    )
    run, listed = lab.run().run, list_runs(Database(lab.db))
    assert listed[["run", "trials", "shown"]].to_numpy().tolist() == [[run, 0, True]]

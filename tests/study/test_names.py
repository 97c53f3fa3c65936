"""A run takes no name unnoticed: neither another protocol's, nor that of the user's table."""

import json
import shutil
from pathlib import Path

import duckdb
import pytest

import hearsim
from hearsim import InputError
from hearsim.study import history
from hearsim.study.run import command as running
from hearsim.study.run import naming


def protocol(name="exp", threshold=4.5, **more):
    carrier = {"kind": "noise", "duration_ms": 300, "level_db_spl": 60}
    track = {"kind": "constant", "values": [2, 8], "trials": 2}
    return {
        "name": name,
        "stimulus": {"kind": "gap", "carrier": carrier, "gap_ms": "$gap_ms"},
        "observers": {"known": {"kind": "simulated", "threshold": threshold, "spread": 1}},
        "procedure": {
            "kind": "nafc",
            "variable": "gap_ms",
            "reference": {"gap_ms": 0},
            "track": track,
        },
        **more,
    }


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a file in the working directory, after writing the protocol to it if one is given."""
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")

    def run(file, content=None, **options):
        if content:
            Path(file).write_text(json.dumps(content))
        return hearsim.run(file, workers=1, progress=False, report=False, **options)

    return run


def shown():
    return hearsim.sql("SELECT arg_max(run, asked_utc) AS run FROM main.runs").run[0]


@pytest.mark.parametrize(("name", "cause"), [("exp_1", "both become exp_1"), ("exp-1", "name too")])
def test_another_protocol_cannot_take_the_name(run, name, cause):
    first = run("a.yaml", protocol("exp-1"))
    with pytest.raises(InputError, match=rf"b\.yaml:1: name: (?=.*a\.yaml).*{cause}"):
        run("b.yaml", protocol(name, 12))
    assert shown() == first.run


def test_files_with_one_relative_path_are_told_apart(run, tmp_path, monkeypatch):
    first = run("p.yaml", protocol())
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="has this name too"):
        run("p.yaml", protocol(threshold=12), db=first.db)


def test_editing_moving_and_copying_the_project_need_no_effort(run, tmp_path, monkeypatch, caplog):
    run("a.yaml", protocol())
    run("a.yaml", protocol(threshold=5))
    shutil.move("a.yaml", "moved.yaml")
    run("moved.yaml")
    with pytest.raises(InputError, match=r"moved\.yaml has this name too"):
        run("b.yaml", protocol(threshold=12))
    monkeypatch.chdir(shutil.copytree(tmp_path / "project", tmp_path / "copy"))
    assert run("moved.yaml", protocol(threshold=6)).run == shown()
    assert caplog.text == ""


def test_a_name_that_its_file_has_given_up_is_taken_with_a_notice(run, tmp_path, caplog):
    first = run("a.yaml", protocol())
    (tmp_path / "project/a.yaml").write_text("name: other")
    run("b.yaml", protocol(threshold=12))
    assert f"`hearsim report {first.run}`" in caplog.text
    assert len(first.trials) == 4


def test_a_copy_of_a_bundled_protocol_may_keep_its_name(run, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(naming, "bundled", lambda: {"exp": tmp_path / "project/bundled.yaml"})
    run("bundled.yaml", protocol())
    assert run("mine.yaml", protocol(threshold=12)).run == shown()
    assert "Its results stay" in caplog.text


NOTES = {"analyses": {"notes": {"kind": "logistic_regression", "predictors": ["gap_ms"]}}}


@pytest.mark.parametrize("sort", ["table", "view"])
def test_the_users_table_stops_a_run_before_any_trial(run, sort):
    first = run("a.yaml", protocol())
    with duckdb.connect(first.db) as client:
        client.execute(f"CREATE {sort} exp.Notes AS SELECT 'mine' AS note")
    with pytest.raises(InputError, match=rf"exp\.notes is a {sort} of your own"):
        run("a.yaml", protocol(threshold=12, **NOTES))
    assert len(hearsim.sql("FROM main.trials")) == 4
    history.delete(first.run)
    assert list(hearsim.sql("FROM exp.notes").note) == ["mine"]


def test_a_table_that_is_made_during_the_run_costs_no_results(run, monkeypatch, caplog):
    conclude = running.conclude

    def make_table_and_conclude(experiment, run, *more):
        with duckdb.connect(run.database.path) as client:
            client.execute("CREATE TABLE exp.problems AS SELECT 'mine' AS note")
        return conclude(experiment, run, *more)

    monkeypatch.setattr(running, "conclude", make_table_and_conclude)
    results = run("a.yaml", protocol())
    assert "exp.problems is a table of your own" in caplog.text
    assert list(results.view("problems")) == ["place", "reason"]
    assert list(hearsim.sql("FROM exp.problems").note) == ["mine"]

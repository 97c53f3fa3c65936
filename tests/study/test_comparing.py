import pytest
from ruamel.yaml import YAML

import hearsim
from hearsim import InputError
from hearsim.study.human import import_human
from tests.examples import small, write

PEOPLE = "listener,level_db_spl,gap_ms\nnormal,40,3\nnormal,60,2\nlossy,40,5\nlossy,60,4"


def protocol(**compare):
    spec = small(
        periphery=None,
        listeners=None,
        observers={"known": {"kind": "simulated", "threshold": 3, "spread": 0.3, "axis": "log"}},
        analyses={"people": {"kind": "compare"} | compare},
    )
    spec["procedure"]["track"] |= {"values": [1, 2, 4, 8], "trials": 60}
    return spec


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_new_human_data_give_a_new_run_and_no_new_trials(run, tmp_path):
    (folder := tmp_path / "study").mkdir()
    write(folder / "people.csv", PEOPLE)
    YAML().dump(protocol(human="people.csv"), spec := folder / "spec.yaml")
    first = run(spec)
    points = first.view("people_points")
    assert list(points.model) == list(first.thresholds.threshold)
    assert first.view("people").bias[0] == pytest.approx((points.model - [4, 3]).mean())
    assert run(spec).run == first.run
    write(folder / "people.csv", PEOPLE.replace("40,5", "40,7"))
    second = run(spec)
    assert (second.run != first.run, second.new_trials) == (True, 0)
    assert list(hearsim.sql("FROM small.people_points", second.db).human) == [5, 3]
    assert list(first.view("people_points").human) == [4, 3]


@pytest.mark.parametrize("source", ["thresholds", "accuracy"])
def test_the_models_own_trials_as_a_persons_agree_with_it(run, source):
    trials = run(protocol() | {"analyses": {}}, db=None).trials
    trials[["listener", "level_db_spl", "gap_ms", "correct"]].to_csv("me.csv", index=False)
    import_human("me.csv", variable="gap_ms", task="2afc")
    results = run(protocol(human="me", match="listener", source=source), db=None)
    (row,) = results.view("people").itertuples()
    assert (row.rmse, row.within_spread, row.censored) == (pytest.approx(0, abs=1e-9), 1, 0)


@pytest.mark.parametrize(
    ("compare", "message"),
    [
        ({"human": "schneider"}, r"analyses.people.human: no dataset .* mean 'schneider1999'"),
        ({"human": "absent.csv"}, "analyses.people.human: cannot read"),
        ({"human": {"file": "people.csv", "shet": 1}}, "human.shet: unknown key"),
        ({"human": "people.csv", "match": "listener"}, "match: the model has no listener lossy"),
        ({"human": "sl.csv"}, "level references differ"),
        ({"human": "moore1990"}, "units differ"),
        ({"human": "people.csv", "source": "accuracy"}, "no proportions correct"),
        ({"human": "trials.csv"}, "needs a `task`"),
        ({"human": {"file": "trials.csv", "task": "3afc"}, "source": "accuracy"}, "chance level"),
        ({"human": "trials.csv", "source": "accuracy", "scale_to_human": "nh"}, "listener=nh"),
    ],
)
def test_mistakes_are_found_before_anything_is_stored(run, tmp_path, compare, message):
    write(tmp_path / "people.csv", PEOPLE)
    write(tmp_path / "sl.csv", PEOPLE.replace("spl", "sl"))
    write(tmp_path / "trials.csv", "gap_ms,correct\n1,0\n8,1")
    with pytest.raises(InputError, match=message):
        run(protocol(**compare))
    assert not list(tmp_path.glob("**/*.duckdb"))


def test_patients_are_matched_and_a_kept_column_does_not_split_them(run, tmp_path):
    write(tmp_path / "ears.csv", "ID,Group,500,4000\n1,mild,10,20\n2,severe,40,70\n3,mild,5,30")
    write(tmp_path / "people.csv", "ID,level_db_spl,gap_ms\n1,40,2\n2,40,>8\n3,40,4")
    spec = protocol(human="people.csv", match="listener")
    spec["listeners"] = {"patients": {"each": {"file": "ears.csv", "keep": ["Group"]}}}
    results = run(spec)
    (row,) = results.view("people").itertuples()
    assert (row.compared, row.censored, row.out_of_range) == (2, 1, 3)
    points = results.view("people_points").query("comparison == 'compared'")
    assert points[["listener", "human"]].to_numpy().tolist() == [["1", 2], ["3", 4]]


def test_the_view_of_points_needs_a_name_of_its_own(run):
    spec = protocol(human="musiek2005")
    spec["analyses"]["people points"] = spec["analyses"]["people"]
    with pytest.raises(InputError, match="also makes the view people_points"):
        run(spec)


def test_imported_data_come_from_the_runs_own_database(run, tmp_path):
    import_human(write(tmp_path / "a.csv", PEOPLE), name="lab", variable="gap_ms", db="own.duckdb")
    import_human(
        write(tmp_path / "b.csv", PEOPLE.replace(",5", ",9")), name="lab", variable="gap_ms"
    )
    assert list(run(protocol(human="lab"), db="own.duckdb").view("people_points").human) == [4, 3]

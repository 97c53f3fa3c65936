import numpy as np
import pandas as pd
import pytest

import hearsim
from hearsim import InputError
from hearsim.study.human import import_human, list_human, load_human, remove_human
from tests.examples import small, write

THRESHOLDS = "Listener,Level (dB SPL),Gap threshold (ms)\n01,40,3.5\n01,60,>32\n02,40,\n"
TRIALS = {"variable": "gap_ms", "task": "2afc"}


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def everything():
    names = hearsim.sql("SELECT schema_name, table_name FROM duckdb_tables() ORDER BY ALL")
    return {t: hearsim.sql(f'FROM {s}."{t}"').to_csv() for s, t in names.itertuples(index=False)}


def test_the_command_imports_lists_and_removes(cli, tmp_path):
    write(tmp_path / "My gaps.csv", THRESHOLDS)
    printed = cli("human", "import", "My gaps.csv", "--citation", "O'Neil (2020)").stdout
    assert "my_gaps: 3 new rows of thresholds" in printed
    rows = hearsim.sql(
        "SELECT listener, level_db_spl, threshold IS NULL, status FROM human.my_gaps"
    )
    assert rows.to_numpy().tolist() == [
        ["01", 40, False, "ok"],
        ["01", 60, True, "above_range"],
        ["02", 40, True, "missing"],
    ]
    listed = cli("human", "list").stdout
    for text in ("my_gaps (imported, 3 rows)", "O'Neil", "schneider1999 (bundled", "Caveat: Read"):
        assert text in listed
    cli("human", "remove", "my_gaps")
    assert not any(name.startswith("my_gaps") for name in everything())
    assert "has no imported dataset" in cli("human", "remove", "my_gaps", status=2).stderr


def test_a_repeated_import_adds_nothing_however_the_file_was_saved(tmp_path):
    first = import_human(write(tmp_path / "a.csv", THRESHOLDS), name="d")
    before = everything()
    again = write(tmp_path / "b.csv", THRESHOLDS.replace(",", ";").replace(".", ","))
    assert [import_human(file, name="d").new_rows for file in ("a.csv", again)] == [0, 0]
    assert everything() == before
    assert load_human("d").content_key == first.dataset.content_key


def test_files_are_added_and_their_tracks_kept_apart(tmp_path):
    write(tmp_path / "1.csv", "id,track,gap_ms,correct\na,x,8,1\na,x,4,0")
    write(tmp_path / "2.csv", "correct,id,track,gap_ms\n0,a,x,8")
    import_human("1.csv", name="d", variable="gap_ms")
    added = import_human(["1.csv", "2.csv"], name="d", **TRIALS)
    assert (added.new_rows, added.tables) == (1, ["d", "d_accuracy", "d_thresholds"])
    assert list(hearsim.sql("FROM human.d").track) == [0, 0, 1]
    assert load_human("d").content_key == added.dataset.content_key


@pytest.mark.parametrize(
    ("file", "text", "options", "message"),
    [
        ("b.csv", THRESHOLDS.replace("3.5", "3..5"), {}, "b.csv, row 2, column 'Gap threshold"),
        ("b.csv", THRESHOLDS.replace("SPL", "SL"), {}, "cannot be one dataset"),
        ("b.csv", THRESHOLDS + "03,40,2\n", {}, "repeats the rows that .*a.csv has for 01"),
        ("a.csv", THRESHOLDS.replace("3.5", "4"), {}, "gave other rows .* --replace"),
        ("b.csv", THRESHOLDS, {"name": "haro2020"}, "comes with hearsim"),
        ("b.csv", "gap_ms,correct\n1,1", {"name": "e", **TRIALS}, "human.e_accuracy exists"),
        ("b.csv", "gap_ms,correct\n1,1", {"replace": True, "task": "2"}, "task: expected yes_no"),
        ("b.csv", THRESHOLDS, {"rules": {"r": {"kind": "reversals"}}}, "takes no rules"),
    ],
)
def test_a_failed_import_changes_nothing(tmp_path, file, text, options, message):
    import_human(write(tmp_path / "a.csv", THRESHOLDS), name="d")
    import_human("a.csv", name="e_accuracy")
    before = everything()
    with pytest.raises(InputError, match=message):
        import_human(write(tmp_path / file, text), **{"name": "d"} | options)
    assert everything() == before


def test_one_bad_file_keeps_the_others_out_and_makes_no_database(tmp_path):
    with pytest.raises(InputError, match="cannot read"):
        import_human([write(tmp_path / "a.csv", THRESHOLDS), "absent.csv"])
    assert not (tmp_path / "db").exists()


def test_files_of_one_name_are_not_taken_for_one_person(tmp_path):
    for name, threshold in (("a", 3), ("b", 4)):
        (tmp_path / name).mkdir()
        write(tmp_path / name / "results.csv", f"level_db,threshold_ms\n40,{threshold}")
    with pytest.raises(InputError, match="would both be taken for 'results'"):
        import_human(["a/results.csv", "b/results.csv"])


def test_replacing_drops_the_earlier_files_and_tables(tmp_path):
    import_human(write(tmp_path / "a.csv", "gap_ms,correct\n1,1"), name="d", **TRIALS)
    import_human(write(tmp_path / "b.csv", THRESHOLDS), name="d", replace=True)
    assert [name for name in everything() if name.startswith("d")] == ["d"]
    assert list(hearsim.sql("FROM main.human_files").file) == [str(tmp_path / "b.csv")]
    assert list_human().iloc[-1][["dataset", "holds"]].tolist() == ["d", "thresholds"]
    remove_human("d")
    assert set(list_human().origin) == {"bundled"}


def test_labels_stay_text(tmp_path):
    label = "x\"); DROP TABLE main.runs; --'"
    pd.DataFrame({"id": [label], "ear": [label], "threshold_ms": 1}).to_csv("a.csv", index=False)
    import_human("a.csv", name="select", columns={label: "ear"}, citation=label)
    dataset = load_human("select")
    assert [*dataset.rows.loc[0, ["listener", label]], dataset.citation] == [label] * 3


@pytest.mark.parametrize("kind", ["nafc", "yes_no"])
@pytest.mark.parametrize("adaptive", [False, True])
def test_the_same_trials_give_the_models_thresholds_and_join_with_them(run, kind, adaptive):
    observer = {"kind": "simulated", "threshold": 3, "spread": 0.3, "axis": "log"}
    spec = small(periphery=None, listeners=None, observers={"known": observer})
    spec["procedure"] |= {"kind": kind} | ({"criterion": 0.95} if kind == "yes_no" else {})
    spec["procedure"]["track"] |= {"values": [1, 2, 4, 8], "trials": 80}
    options = {"variable": "gap_ms", "task": "2afc" if kind == "nafc" else kind}
    if adaptive:
        options["staircase"] = rule = {"down": 2, "up": 1, "multiplicative": True}
        course = {"kind": "staircase", "start": 16, "steps": [1.4], "reversals": 12, "repeats": 3}
        spec["procedure"]["track"] = course | rule
        spec["thresholds"]["turns"] = {"kind": "reversals", "last": 8}
    model = run(spec, db=None)
    columns = ["listener", "level_db_spl", "gap_ms", "track", "target", "response"]
    model.trials[columns].to_csv("me.csv", index=False)
    import_human("me.csv", rules=spec["thresholds"], **options)
    both = hearsim.sql(
        "SELECT m.threshold AS model, h.threshold AS human, m.upper - h.upper AS gap "
        "FROM small.thresholds m JOIN human.me_thresholds h USING (listener, level_db_spl, rule)"
    )
    assert both.count().tolist() == [len(model.thresholds)] * 3
    np.testing.assert_allclose(both.human, both.model)
    np.testing.assert_allclose(both.gap, 0, atol=1e-9)
    if adaptive:
        same = hearsim.sql(
            "SELECT count(*) FROM small.trials JOIN human.me "
            "USING (listener, level_db_spl, gap_ms, trial, correct, track)"
        )
        assert same.iloc[0, 0] == len(model.trials)


def test_a_copy_of_a_file_is_no_second_listener(tmp_path):
    text = "gap_ms,correct\n" + "1,0\n2,1\n4,1\n" * 7
    options = {"name": "lab", "variable": "gap_ms"}
    import_human(write(tmp_path / "S1.csv", text), **options)
    with pytest.raises(InputError, match=r"same trials and answers as .*S1\.csv"):
        import_human(copy := write(tmp_path / "S1 - Copy.csv", text), **options)
    assert import_human(copy, listener="S2", **options).new_rows == 21


def test_traits_reach_every_table_and_files_may_lack_them(tmp_path):
    write(tmp_path / "a.csv", "Age,Sex,gap_ms,correct\n30,f,1,0\n30,f,2,1")
    import_human(["a.csv", write(tmp_path / "b.csv", "gap_ms,correct\n1,1")], name="d", **TRIALS)
    assert (load_human("d").conditions, load_human("d").traits) == ([], ["age", "sex"])
    for table in ("d", "d_accuracy", "d_thresholds"):
        ages = hearsim.sql(f"SELECT DISTINCT listener, age FROM human.{table} ORDER BY 1").age
        np.testing.assert_array_equal(ages, [30, np.nan])


def test_a_dataset_that_has_age_as_a_condition_takes_further_files(tmp_path):
    text = "id,age,threshold_ms\n{},30,3"
    import_human(write(tmp_path / "a.csv", text.format("a")), name="d", columns={"age": "age"})
    added = import_human(["a.csv", write(tmp_path / "b.csv", text.format("b"))], name="d")
    assert (added.new_rows, added.dataset.conditions) == (1, ["age"])

"""Files that could be misread: each gives the right rows, or an error that names the cause."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hearsim import InputError
from hearsim.analysis import Reversals, compare_with_human
from hearsim.analysis.human.files import HumanFile

STAIRCASE = {"variable": "level_db", "task": "3afc", "staircase": {"down": 1, "up": 1}}
PSYCHOPY = {"participant": "a", "expName": "e", "psychopyVersion": "2024.2.4"}


@pytest.fixture
def saved(tmp_path):
    def saved(content, **options):
        text = content if isinstance(content, str) else content.to_csv(index=False)
        (tmp_path / "p.csv").write_text(text, encoding="utf-8")
        return HumanFile(file=tmp_path / "p.csv", **options).read(Path())

    return saved


def staircases(*thresholds):
    """One-down one-up tracks from 60 dB, whose reversals lie 1 dB each side of the threshold."""
    rows = []
    for run, threshold in enumerate(thresholds):
        levels = [*range(60, threshold + 1, -2), *[threshold + 1, threshold - 1] * 6]
        rows += [(run, n, level, int(level > threshold)) for n, level in enumerate(levels)]
    return pd.DataFrame(rows, columns=["run", "trial", "level_db", "correct"])


def reversal_means(dataset):
    return dataset.thresholds(Reversals(last=6)).threshold.tolist()


@pytest.mark.parametrize(
    "counters",
    [
        {"run": "runs.thisN", "trial": "s.thisTrialN"},
        {"trial": "s.thisTrialN"},
        {"trial": "s.thisN"},
        {"run": "s.thisIndex", "trial": "s.thisRepN"},
        {"run": "s.label", "trial": "s.thisRepN"},
    ],
)
def test_psychopy_staircases_that_repeat_or_interleave(saved, counters):
    table = staircases(31, 33, 35)
    if "s.thisRepN" in counters.values():
        table = table.sort_values("trial", kind="stable")
    names = counters | {"level_db": "s.intensity", "correct": "s.response"}
    dataset = saved(table[list(names)].rename(columns=names).assign(**PSYCHOPY), **STAIRCASE)
    assert (dataset.rows.track.nunique(), reversal_means(dataset)) == (3, [33])


def test_psychopy_conditions_are_kept_apart_and_its_other_columns_are_not(saved):
    table = staircases(31, 41).set_axis(["b.thisN", "s.thisN", "s.intensity", "s.response"], axis=1)
    extra = {"tone": 500 + 500 * table["b.thisN"], "level": table["s.intensity"], "age": 30}
    extra |= {"corrAns": table.index % 2, "tone.started": table.index % 3}
    dataset = saved(table.assign(**extra, **PSYCHOPY), **STAIRCASE)
    assert (dataset.conditions, dataset.traits) == (["tone"], ["age"])
    assert reversal_means(dataset) == [31, 41]


def test_psychopy_outcomes_and_right_keys_are_no_conditions(saved):
    rng = np.random.default_rng(0)
    level, masker, side, right = rng.integers([4, 2, 3, 2], size=(90, 4)).T
    table = {"t.thisN": range(90), "gap_ms": level, "masker": masker, "side": side, "hit": right}
    table |= {"k.keys": (side + 1 - right) % 3, "k.corr": right, "rating": level * masker % 3}
    table |= {"sound": [f"{each}.wav" for each in level], "rove": rng.random(90)}
    assert saved(pd.DataFrame(table | PSYCHOPY), variable="gap_ms").conditions == ["masker"]


@pytest.mark.parametrize(("people", "options"), [("S1,S2", {}), ("AB,CD", {"across": "listener"})])
def test_a_sheet_with_a_column_for_each_listener(saved, people, options):
    rows = saved(f"Frequency (Hz),{people}\n500,1,2\n1000,3,4", **options).rows
    assert rows.listener.tolist() == people.split(",") * 2
    assert rows[["frequency_hz", "threshold"]].to_numpy().T.tolist() == [
        [500, 500, 1000, 1000],
        [1, 2, 3, 4],
    ]


@pytest.mark.parametrize("marker", ["Session", "Run no", "block", "trial"])
def test_a_tracks_label_may_come_again(saved, marker):
    table = staircases(31, 35)
    table[marker] = table.pop("trial" if marker == "trial" else "run")
    dataset = saved(table[[marker, "level_db", "correct"]].assign(track=1), **STAIRCASE)
    assert (dataset.rows.track.nunique(), reversal_means(dataset)) == (2, [33])


def test_a_track_may_go_on_through_blocks(saved):
    table = staircases(31).assign(block=lambda t: t.index // 10, trial=lambda t: t.index % 10)
    assert saved(table.assign(track=1), **STAIRCASE).rows.track.nunique() == 1


@pytest.mark.parametrize("order", ["restarted", "interleaved", "sorted"])
def test_tracks_that_nothing_tells_apart_are_refused(saved, order):
    table = staircases(31, 41)
    by = {"restarted": "run", "interleaved": "trial", "sorted": "level_db"}[order]
    table = table.sort_values(by, kind="stable")[["level_db", "correct"]].assign(track=1)
    with pytest.raises(InputError, match=r"p\.csv: a track of p .* restarts"):
        reversal_means(saved(table, **STAIRCASE))


PRESSES = (
    "k.keys,k.corr,t.thisN,t.k.corr,level,present,expName\n,,,,,,e\n"
    "space,1,0,1,20,1,e\n,1,1,1,off,0,e\n,0,2,0,5,1,e\nspace,0,3,0,off,0,e\n,,4,,5,1,e\n"
)
GO = {"task": "yes_no", "variable": "level_db"}
GO["columns"] = {"level_db": "level", "target": "present", "response": "k.keys"}


@pytest.mark.parametrize("no_key", ["None", ""])
def test_no_key_press_is_an_answer_and_other_rows_are_reported(saved, no_key):
    dataset = saved(PRESSES, values={"space": "yes", no_key: "no"}, **GO)
    assert dataset.rows.correct.tolist() == [True, True, False, False]
    assert dataset.left_out[0].startswith("2 of the rows of p.csv")
    with pytest.raises(InputError, match=r"row 4, column 'k\.keys': .* the cell is empty"):
        saved(PRESSES, values={"space": "yes"}, **GO)
    with pytest.raises(InputError, match=r"column 'k\.corr': contradicts"):
        saved(PRESSES, values={"space": "no", no_key: "yes"}, **GO)


@pytest.mark.parametrize("code", [-1, -9, -99, -999, 0, 99, 888, 999, 9999, -99.0])
def test_codes_for_missing_values_are_no_thresholds(saved, code):
    text = f"id,gap_threshold_ms\na,3\nb,{code}\nc,5.5\nd,.\ne,NA"
    with pytest.raises(InputError, match=r"row 3, .* code for a missing value"):
        saved(text)
    assert saved(text, missing=[int(code)]).rows.threshold.dropna().tolist() == [3, 5.5]
    assert saved(text, values={code: code}).rows.threshold[1] == code


@pytest.mark.parametrize(
    "text",
    [
        "threshold_db_spl\n85\n99\n91",
        "threshold_db\n-9\n-1\n-20\n0",
        "threshold_us\n999\n1200\n300",
        "shift_threshold_hz\n-1\n-2.5\n3",
    ],
)
def test_such_a_number_among_its_like_is_a_threshold(saved, text):
    assert saved(text).rows.threshold.tolist() == list(map(float, text.split()[1:]))


def answers(targets, responses, repeats=10):
    return pd.DataFrame({"target": targets * repeats, "response": responses * repeats})


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("level_db,id,threshold_ms\n30,a,3\n,b,9", {}, "row 3, .* condition is empty"),
        ("masker,ear,threshold_ms\nnoise,l,3\n,r,9", {}, "row 3, .* condition is empty"),
        ("level_db,threshold_ms\n30,3\n-999,9", {}, "row 3, .* code for a missing"),
        ("id,threshold_db\na,30\nb,-99", {}, "row 3, .* code for a missing"),
        ("id,threshold_ms,sd\na,3,1\nb,4,999", {}, "column 'sd'.* code for a missing"),
        ("gap_ms,correct\n3,1\n-99,0", {"variable": "gap_ms"}, "code for a missing"),
        (answers([1, 2, 1], [1, 2, "num_1"]), {"task": "2afc"}, "'num_1' is no answer"),
        (answers([1, 2, 1], [1, 2, "num_1"]), {}, "'num_1' is no answer"),
        (answers([0, 1], [1, 2]), {"task": "2afc"}, "'2' is no answer"),
        (answers(["left", "right"], ["left", "up"]), {"task": "2afc"}, "'up' is no answer"),
        (answers([1, 2], [1, "None"]), {"task": "3afc"}, "the answer is missing"),
        (answers([1, 2, 3], [1, 2, 3]), {"task": "2afc"}, "more answers than 2afc"),
        (answers([1, 2], [2, 1], 20), {"task": "2afc"}, "0% correct, far below chance"),
        ("id,4 Hz,8 ms\na,1,2", {}, "headings need one unit"),
        ("id,4 Hz,8 Hz\na,1,2", {"across": "delay_ms"}, "headings need one unit"),
        ("id,4 Hz,8 Hz,SD 4 Hz,SD 8 Hz\na,1,2,1,1", {}, "columns of one measure"),
        ("Percent correct\nid,0 dB,5 dB\na,60,80", {}, "seems to hold scores"),
        ("time_ms,chirp_1,chirp_2\n0,1,2", {}, "name the condition with `across`"),
        ("id,Quiet,Noise\na,1,2", {}, "name the condition with `across`"),
        ("id,threshold_ms\nA B,1\nA  B,2", {}, "differ only in letter case, spacing"),
        ("id,threshold_ms\nAB,1\nAB.,2", {}, "differ only in letter case, spacing"),
    ],
)
def test_refusals(saved, content, options, message):
    with pytest.raises(InputError, match=message):
        saved(content, **options)


def test_other_answers_are_translated_scored_wrong_or_left_out(saved):
    table = answers([1, 2, 1, 2], ["num_1", 2, "late", -1], 1)
    dataset = saved(table, task="2afc", values={"num_1": 1, "late": "wrong"}, missing=[-1])
    assert dataset.rows.correct.tolist() == [True, True, False]
    assert dataset.left_out == ("1 of the rows of p.csv, whose trial has a `missing` cell",)


def test_a_condition_that_does_not_apply_is_not_dropped_from_a_comparison(saved):
    dataset = saved("tone,carrier_hz,gap_threshold_ms\npure,,3\ntransposed,4000,5")
    table = pd.DataFrame({"carrier_hz": [4000], "threshold": 1, "status": "ok"})
    with pytest.raises(InputError, match="1 rows whose carrier_hz is missing"):
        compare_with_human(table, dataset, variable="gap_ms", human_pool="tone")
    dataset = saved("masker,gap_threshold_ms\nnoise,3\n.,5")
    with pytest.raises(InputError, match="1 rows whose masker is missing"):
        compare_with_human(table.assign(masker="noise"), dataset, variable="gap_ms")


def test_pychoacoustics_in_german_and_with_a_second_header(saved):
    header = "threshold_arithmetic;SD;listener;experimentLabel;duration;experiment;paradigm;{};\n"
    row = "{};1.400;a;;60.200;Audiogram;Transformed Up-Down;{};\n"
    text = header.format("Duration (ms)") + row.format("3.300", "2,5")
    text += header.format("Duration (ms);Frequency (Hz)") + row.format("14.000", "5;1.000")
    rows = saved(text).rows[["threshold", "duration_ms", "frequency_hz"]]
    np.testing.assert_array_equal(rows, [[3.3, 2.5, np.nan], [14, 5, 1000]])


@pytest.mark.parametrize(
    ("headings", "options", "conditions"),
    [
        ("4 Hz,32 Hz", {}, {"frequency_hz": [4, 32]}),
        ("4\u00a0Hz,32Hz", {"across": "modulation_hz"}, {"modulation_hz": [4, 32]}),
        ("500,2k", {}, {"frequency_hz": [500, 2000]}),
        ("Threshold 0.5 kHz (dB),Threshold 1 kHz (dB)", {}, {"frequency_hz": [500, 1000]}),
        ("L500,R500", {}, {"ear": ["left", "right"], "frequency_hz": [500, 500]}),
        ("-10 dB SPL,40 dB SPL", {}, {"level_db_spl": [-10, 40]}),
        ("thr_10ms,thr_20ms", {}, {"duration_ms": [10, 20]}),
        ("3,7", {}, {"condition": [3, 7]}),
        ("Run 1,Run 2", {}, {}),
        ("Quiet,Noise", {"across": "masker"}, {"masker": ["Quiet", "Noise"]}),
    ],
)
def test_wide_sheets(saved, headings, options, conditions):
    text = f"AM pilot\nSubject,Age,Date,{headings},Mean,Notes\nAB,24,2026-11-02,-24.5,>0,1,tired"
    dataset = saved(text, variable="depth_db", **options)
    assert dataset.rows[dataset.conditions].to_dict("list") == conditions
    assert dataset.rows.status.tolist() == ["ok", "above_range"]
    assert (dataset.rows.threshold[0], dataset.traits) == (-24.5, ["age"])


@pytest.mark.parametrize(
    ("options", "mean"),
    [({}, 5), ({"human_pool": ["age"]}, 5), ({"human_where": {"sex": "F"}}, 3)],
)
def test_traits_are_no_conditions_and_can_be_chosen(saved, options, mean):
    dataset = saved("id,Age,Sex,gap_threshold_ms\na,20,f,2\na,,,4\nb,60,m,7")
    table = pd.DataFrame({"threshold": [1], "status": "ok"})
    assert compare_with_human(table, dataset, variable="gap_ms", **options).points.human[0] == mean


@pytest.mark.parametrize(
    "text", ["id,age,threshold_ms\na,5,9\na,9,3", "age,sd,threshold_ms\n5,1,9"]
)
def test_an_age_within_a_person_or_of_a_group_is_a_condition(saved, text):
    assert saved(text).conditions == ["age"]


def test_unicode_forms_and_spaces_of_one_label_are_one(saved, tmp_path):
    text = "id,Phase,gap_threshold_ms\nRené M,après,3\nRene\u0301\u00a0M\u200b,apre\u0300s,5"
    dataset = saved(text, where={"PHASE": "Apre\u0300s"})
    table = pd.DataFrame({"listener": ["rene\u0301 m"], "threshold": 1, "status": "ok"})
    options = {"match": "listener", "human_where": {"phase": "apre\u0300s"}}
    assert compare_with_human(table, dataset, variable="gap_ms", **options).points.human[0] == 4
    (tmp_path / "q.csv").write_text(text.replace("M", "m"), encoding="utf-8")
    with pytest.raises(InputError, match="differ only in letter case"):
        HumanFile(file=["p.csv", "q.csv"]).read(tmp_path)

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hearsim import InputError
from hearsim.analysis import Psychometric, Reversals
from hearsim.analysis.human.files import HumanFile

CLEAN = "listener,level_db_spl,threshold_ms\nJosé,40,3.25\nJosé,60,2.5\nb,40,10\n"


def read(file, **options):
    return HumanFile(file=file, **options).read(Path())


@pytest.fixture
def saved(tmp_path):
    def saved(text, encoding="utf-8", **options):
        (tmp_path / "p.csv").write_bytes(text.encode(encoding))
        return read(tmp_path / "p.csv", **options)

    return saved


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN.replace(",", ";").replace(".", ","), "cp1252"),
        (CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        ("Gap thresholds, 2024\n\n" + CLEAN.replace("\nb", "\n,,\n\nb"), "utf-8"),
        (CLEAN.replace("listener,level_db_spl,thr", "ID,Level (dB SPL),THR"), "utf-8"),
    ],
)
def test_files_as_people_save_them_give_the_clean_files_rows(saved, text, encoding):
    assert saved(text, encoding).rows_key == saved(CLEAN).rows_key
    assert list(saved(text, encoding).rows.threshold) == [3.25, 2.5, 10]


def test_one_sign_beyond_ascii_is_read_as_utf_8(saved):
    text = "listener,group,level_db_spl,gap_threshold_ms\nS1,young,40,3.25\nS3,old,\u22125,7.5\n"
    assert list(saved(text).rows.level_db_spl) == [40, -5]


def test_a_spreadsheet_gives_them_too(saved, tmp_path):
    clean = saved(CLEAN)
    pd.read_csv(tmp_path / "p.csv").to_excel(tmp_path / "p.xlsx", index=False, startrow=2)
    assert read(tmp_path / "p.xlsx").rows_key == clean.rows_key


@pytest.mark.parametrize("heading", ["% correct", "Correct (%)", "Accuracy [%]", "percent_correct"])
def test_a_percentage_is_not_taken_for_a_count(saved, heading):
    assert list(saved(f"snr_db,trials,{heading}\n0,200,85").rows.p_correct) == [0.85]


def test_a_target_with_a_unit_is_a_condition(saved):
    assert saved("target_hz,correct\n500,1\n900,0").conditions == ["target_hz"]


def test_a_number_is_translated_only_where_it_is_meant(saved):
    text, options = "id,gap_ms,correct\n2,2,2\n2,4,1", {"variable": "gap_ms"}
    with pytest.raises(InputError, match="has 2 in correct and gap_ms"):
        saved(text, values={2: "no"}, **options)
    rows = saved(text, values={"correct:2": "no"}, **options).rows
    assert rows.loc[0, ["listener", "gap_ms", "correct"]].tolist() == ["2", 2, False]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("id,target,threshold_ms\na,x,1", {}, "no use for the column 'target'"),
        ("id,gap_ms,threshold_db\na,1,1", {"variable": "gap_ms"}, "no use for the column 'gap_ms'"),
        ("id,threshold,correct\na,1,1", {}, "no use for the column 'correct'"),
        ("lower_hz,upper_hz,threshold_ms\n1,2,3", {}, "'lower_hz' is in hz"),
        ("id,threshold (s)\na,1", {"variable": "gap_ms"}, "is in s, which gap_ms is not"),
        ("id,threshold_ms\na,1\nb,2\nMean,1.5", {}, "row 4, .* sums up the other rows"),
        ("id,threshold_ms\na,1\nb,2\nMean,1.5\nSEM,0.5", {}, "row 4, .* sums up other rows"),
        ("id,threshold (seconds)\na,1", {"variable": "gap_ms"}, "is in s, which gap_ms is not"),
        ("id,threshold (%)\na,1", {"variable": "delta_hz"}, "may not be in hz"),
        ("id,threshold [samples]\na,1", {"variable": "gap_ms"}, "may not be in ms"),
        ("id,log threshold (ms)\na,1", {"variable": "gap_ms"}, "may not be in ms"),
        ("id,threshold (dB re 1 ms)\na,1", {"variable": "gap_ms"}, "may not be in ms"),
        ("snr_db,% correct\n0,0.5\n5,0.9", {}, "nothing above 1 in '% correct'"),
        ("gap_ms,trials,correct\n1,1,1\n1,2,0\n1,3,1", {}, "seems to number single trials"),
        ("id,threshold_ms\na,1\n,2", {}, "row 3, .* the ID is missing"),
        ("snr_db,trials,correct\n0,10,0.8", {}, "row 2, .* is no count of the trials"),
        ("snr_db,p_correct\n0,80", {}, "80 is out of range"),
        ("gap_ms,correct\n1,1\n2,", {}, "row 3, .* the cell is empty"),
        ("trial,gap_ms,hit\n1,2,1", {"variable": "gap_ms"}, "say which is the `threshold`"),
        ("gap_ms,correct\n2,", {"variable": "gap_ms"}, "say which is the `threshold`"),
        (CLEAN + "Measured in May", {}, "row 5, .* is alone in its row"),
        (CLEAN + "B,60,9", {}, "row 5, .* 'B' and 'b' differ only in letter case"),
        ("target,response\ns,s\nS,s", {}, "differ only in letter case"),
        ("gap_ms,response\n1,1", {}, "say which column is the `target`"),
        ("target,response\n1,left", {}, "no response is any target"),
    ],
)
def test_what_could_be_misread_is_refused(saved, text, options, message):
    with pytest.raises(InputError, match=message):
        saved(text, **options)


def test_counts_give_the_threshold_of_their_trials(saved):
    right = {1: 21, 2: 24, 4: 33, 8: 39}
    counts = "".join(f"{gap},40,{n}\n" for gap, n in right.items())
    trials = "".join(f"{gap},{int(i < n)}\n" for gap, n in right.items() for i in range(40))
    found = [
        saved(text, variable="gap_ms", task="2afc").thresholds(Psychometric()).threshold[0]
        for text in ("gap_ms,trials,correct\n" + counts, "gap_ms,correct\n" + trials)
    ]
    assert 2 < found[0] == found[1] < 4


def test_pychoacoustics_trials_give_the_thresholds_that_it_wrote(data):
    folder = data / "native" / "pychoacoustics"
    written = read(folder / "res_geometric_table.csv").rows
    assert list(written.threshold) == [3.337, 4.084]
    assert written.sd.isna().all()
    options = {"variable": "difference", "task": "2afc", "staircase": {"multiplicative": True}}
    for block, threshold in enumerate(written.threshold, start=1):
        trials = read(folder / "res_geometric_table_full.csv", where={"block": block}, **options)
        found = trials.thresholds(Reversals(last=12)).threshold
        assert list(found) == pytest.approx([threshold], abs=5e-4)


@pytest.mark.parametrize("label", ["EXPERIMENTLABEL", "Experiment Label"])
def test_pychoacoustics_is_known_in_any_letter_case(saved, label):
    dataset = saved(f"Threshold_Geometric;Sd;{label};Duration;PARADIGM\n3.5;1.4;;0.2;Up-Down")
    assert (dataset.conditions, dataset.rows.sd.count()) == ([], 0)


def test_afc_results_and_protocols(data):
    folder = data / "native" / "afc"
    results = read(folder / "Intellitest_S01_varspeech16.dat", columns={"list": "exppar1"}).rows
    assert results[["listener", "list", "threshold"]].to_numpy().tolist() == [
        ["S01", 14, -10.8],
        ["S01", 15, -7.2],
        ["S01", 17, -8],
    ]
    audiogram = read(folder / "absthreshold_S01_l.dat").rows
    assert list(audiogram.threshold) == [-5, 0, 0, 10, 15, 30]
    trials = read(folder / "Intellitest_protocol.pro", variable="snr_db").rows
    assert list(trials.groupby("track").size()) == [16] * 6
    assert list(trials.snr_db[:4]) == [0, -5, -10, -15]
    assert list(np.flatnonzero(~trials.correct[:16])) == [3, 10, 11, 12, 13]
    with pytest.raises(InputError, match="has no results"):
        read(folder / "control_Intellitest_S01_varspeech16.dat")


def test_psychopy_files_without_their_practice(data):
    files = sorted((data / "native" / "psychopy").iterdir())
    levels = {f"piano_min{db}db.wav": -db for db in (20, 30, 40, 50)} | {"silent.wav": "off"}
    options = {
        "task": "yes_no",
        "variable": "level_db",
        "columns": {"level_db": "stimFile", "target": "response", "response": "key_resp_2.keys"},
        "values": {"go": "yes", "nogo": "no", "space": "yes", "None": "no"} | levels,
    }
    rows = read(files, **options).rows
    raw = pd.concat(pd.read_csv(file) for file in files).dropna(subset="trials.thisN")
    assert list(rows.listener) == ["001"] * 64 + ["002"] * 64
    assert list(rows.correct) == list((raw.response == "go") == (raw["key_resp_2.keys"] == "space"))
    with pytest.raises(InputError, match="has answers in the loops prac_trials, trials"):
        read(files[0])


def test_blocks_with_names_are_kept_apart_and_those_with_numbers_are_not(saved):
    text = "id,Block,threshold_ms\na,{},9\na,2,3"
    assert saved(text.format(1)).conditions == []
    assert saved(text.format("practice")).rows.block.tolist() == ["practice", "2"]


def test_an_accuracy_of_1_or_0_is_a_single_trial(saved):
    text = "gap_ms,Accuracy\n2,1\n2,0\n2,1\n2,{}"
    rows = saved(text.format(1), variable="gap_ms").as_accuracy().rows
    assert rows[["trials", "p_correct"]].to_numpy().tolist() == [[4, 0.75]]
    assert saved(text.format(0.5), variable="gap_ms").holds == "accuracy"


def test_units_in_words_and_the_sd_of_thresholds_are_known(saved):
    dataset = saved("Delay (msec),Threshold (milliseconds),Threshold SD\n5,3,1", variable="gap_ms")
    assert (dataset.conditions, dataset.rows.sd.tolist()) == (["delay_ms"], [1])
    named = {"variable": "gap_ms", "columns": {"threshold": "JND (left)"}}
    assert saved("id,JND (left)\na,3", **named).rows.threshold.tolist() == [3]

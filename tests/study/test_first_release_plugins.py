"""Plugins that follow the manual of release 0.1 keep working."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import hearsim
from tests.examples import rows, write

TONE = {"kind": "tone", "frequency_hz": 1000, "duration_ms": 20, "level_db_spl": "$level_db_spl"}


@pytest.fixture
def run(run):
    return partial(run, plugin=Path(__file__).with_name("first_release_plugins.py"))


def protocol(**sections):
    return {
        "name": "plugins",
        "stimulus": TONE,
        "periphery": {"kind": "counter"},
        "observers": {"o": {"kind": "total"}},
        "procedure": {
            "kind": "two_intervals",
            "variable": "level_db_spl",
            "reference": {"level_db_spl": "off"},
            "track": {"kind": "constant", "values": [60], "trials": 8},
        },
    } | sections


def test_an_ear_an_observer_a_procedure_and_a_track_work_together(run):
    spec = protocol()
    spec["procedure"]["track"] = {"kind": "descending"}
    trials = run(spec).trials.sort_values("trial")
    assert trials.level_db_spl.tolist() == list(range(60, 60 - 10 * len(trials), -10))
    assert len(trials) > 2
    assert trials.correct.tolist() == [True] * (len(trials) - 1) + [False]


def test_a_measure_and_an_analysis_give_their_views(run, tmp_path):
    analyses = {"counted": {"kind": "rows", "source": "trials"}}
    run(protocol(measures={"ratio": {"kind": "ratio"}}, analyses=analyses))
    query = partial(hearsim.sql, db=tmp_path / "results.duckdb")
    assert query("select score from plugins.ratio").score.tolist() == [1]
    assert query("select * from plugins.counted")["rows"].tolist() == [8]


def test_noise_that_a_subclass_adds_to_a_noiseless_ear_is_fresh_in_each_interval(run):
    ear = {"kind": "noisy_gammatone", "cfs_hz": [1000]}
    assert len(np.unique(np.stack(run(protocol(periphery=ear)).trials.evidence))) == 16


def test_a_criterion_is_learned_from_responses_as_long_as_those_of_the_test(run):
    """The target is the longer sound, so the reference's response has extra spontaneous spikes."""
    procedure = {
        "kind": "yes_no",
        "variable": "duration_ms",
        "reference": {"duration_ms": 20},
        "false_alarm_rate": 0.2,
        "practice_trials": 1500,
        "track": {"kind": "constant", "values": [60], "trials": 1500},
    }
    stimulus = TONE | {"duration_ms": "$duration_ms", "level_db_spl": 0}
    trials = run(protocol(stimulus=stimulus, procedure=procedure)).trials
    assert trials.response[trials.target == 0].mean() == pytest.approx(0.2, abs=0.05)


def test_workers_find_a_plugins_file_and_thresholds_in_an_extended_protocol(run, tmp_path):
    for folder, gain, threshold_db_spl in (("lab", 2000, 10), ("mine", 0, 30)):
        (tmp_path / folder).mkdir()
        write(tmp_path / folder / "gain.txt", str(gain))
        thresholds = f"listener,frequency_hz,threshold_db_spl\nnormal,1000,{threshold_db_spl}\n"
        write(tmp_path / folder / "quiet.csv", thresholds)
    stimulus = {k: v for k, v in TONE.items() if k != "level_db_spl"}
    spec = protocol(
        stimulus=stimulus | {"level_db_sl": "$level_db", "sl_re": "quiet.csv"},
        periphery={"kind": "counter", "gain_file": "gain.txt"},
    )
    spec["procedure"] |= {"variable": "level_db", "reference": {"level_db": "off"}}
    base = write(tmp_path / "lab/base.yaml", json.dumps(spec))
    top = write(tmp_path / "mine/top.yaml", "extends: ../lab/base.yaml")
    assert rows(run(top, workers=2).trials) == rows(run(base, db=tmp_path / "b.duckdb").trials)

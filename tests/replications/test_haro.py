"""Haro's protocols on real digits, and the command that turns them into pictures and tables."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import binomtest

from hearsim.protocol.protocol import load
from replications.common import PAPERS
from replications.haro.curves import pooled_threshold_db
from replications.haro.states import STATES
from tests.replications.command import output_with_the_pictures_of_the_docs

pytest.importorskip("torch")
HARO = PAPERS / "haro.yaml"
CHEAP = {
    "conditions": None,
    "exclude": None,
    "analyses": None,
    "thresholds": None,
    "rate_hz": 16000,
    "stimulus.noise.high_hz": 8000,
    "periphery": {"kind": "gammatone", "channels": 16, "low_hz": 150, "high_hz": 3600},
    "listeners": {"healthy": {}},
    "observers": {"cheap": {"kind": "logistic", "input": "whole", "bin_ms": 70}},
    "procedure.corpus.where": {"take": [0, 1, 2, 3]},
    "procedure.track.values": [10],
}


@pytest.fixture(autouse=True)
def _digits(data, monkeypatch):
    monkeypatch.setenv("HEARSIM_DATA", str(data))


def against_chance(trials):
    assert len(trials) == 6 * 40
    return binomtest(int(trials.correct.sum()), len(trials), 0.1)


def test_digits_of_new_talkers_are_named_well_above_chance(run):
    trials = run(HARO, set=CHEAP).trials
    assert against_chance(trials).proportion_ci(0.999).low > 0.25
    talkers = trials["item"].str.split("_").str[1].groupby(trials.subject).unique()
    assert sorted(map(len, talkers)) == 6 * [1]
    assert talkers.str[0].is_unique


@pytest.mark.parametrize(
    "control", [{"procedure.shuffle_labels": True}, {"stimulus.signal.gain_db": "off"}], ids=str
)
def test_the_controls_end_at_chance(run, control):
    assert against_chance(run(HARO, set=CHEAP | control).trials).pvalue > 0.01


def test_both_protocols_have_the_papers_twelve_ears():
    measure_cells = load(PAPERS / "haro-similarity.yaml").measure_cells
    cells = [cell for cell in load(HARO, "laptop").cells if cell.listener == "states"]
    fibres = {"intact": [20, 20, 60], "damaged": [0, 0, 52]}
    for state in STATES.values():
        wanted = state._asdict().items()
        measured = next(each for each in measure_cells if wanted <= each.row.items())
        cell = next(each for each in cells if wanted <= each.row.items())
        assert cell.design.pathway.listener.at(None) == measured.listener
        types = measured.periphery.population(measured.listener).type
        counts = [(types == each).sum() / 128 for each in ("low", "medium", "high")]
        assert counts == pytest.approx(fibres[state.nerve], abs=0.01)


def test_the_pooled_threshold_is_where_half_are_right_or_else_missing():
    snr_db = np.repeat(np.arange(-30, 21, 5.0), 400)
    draws = np.random.default_rng(1).random(len(snr_db))

    def threshold_db(ceiling):
        correct = draws < 0.1 + (ceiling - 0.1) * expit((snr_db + 10) / 3)
        table = {"snr_db": snr_db, "correct": correct, "evidence": [[0.0] * 10] * len(snr_db)}
        return pooled_threshold_db(pd.DataFrame(table))

    assert threshold_db(0.9) == pytest.approx(-10, abs=0.7)
    assert np.isnan(threshold_db(0.4))


def test_the_command_draws_the_pictures_of_the_docs(tmp_path):
    printed = output_with_the_pictures_of_the_docs("haro", tmp_path)
    assert "| L: sloping, damaged, no reflex |" in printed

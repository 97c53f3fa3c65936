"""Lindahl's protocols, and the command that turns them into pictures and tables."""

import numpy as np
import pandas as pd
import pytest

from hearsim.periphery import Bruce2018
from hearsim.protocol.reading.extends import read_protocol
from replications.common import PAPERS
from replications.lindahl.tables import by_level, pairs_threshold_ms
from tests.replications.command import output_with_the_pictures_of_the_docs

pytest.importorskip("torch")
MAIN = PAPERS / "lindahl.yaml"


def test_the_training_set_is_the_papers():
    noise, babble = read_protocol(MAIN).data["observers"]["cnn"]["training"]["sets"]
    assert 2 * (noise["tokens"] + babble["tokens"]) == 54_600  # section 4.6.5
    steps = 10 ** (np.linspace(1, 41, 75) / 20)  # equations 17 and 18
    gaps_ms = 1 + 49 * (steps - steps.min()) / np.ptp(steps)
    assert noise["conditions"]["gap_ms"] == pytest.approx(gaps_ms, abs=0.005)


def test_the_ear_of_seven_channels_is_the_part_that_the_network_reads():
    listeners = read_protocol(PAPERS / "lindahl-all-channels.yaml").data["listeners"]
    seven = Bruce2018(**listeners["seven_normal"]["periphery"]).population().groupby("cf_hz").size()
    read = Bruce2018().population().groupby("cf_hz").size().iloc[::32]
    assert seven.index.to_numpy() == pytest.approx(read.index.to_numpy(), rel=1e-4)
    assert seven.sum() == read.sum()


def test_there_is_no_mean_of_only_the_better_networks():
    cell = {"observer": "cnn", "listener": "normal", "rule": "ideal"}
    table = pd.DataFrame(cell | {"level_db_sl": [5, 5, 40, 40], "threshold": [9, None, 3, 4]})
    assert by_level(table, ["ideal"])[["5", "40"]].to_numpy().tolist() == [["-", "3.5"]]


def test_the_threshold_of_pairs_is_that_of_gaussian_scores():
    gap_ms = np.repeat(np.arange(0, 10, 0.5), 1500)
    scores = np.random.default_rng(1).normal(gap_ms / 3)[:, None].tolist()  # d' is 1 at 3 ms
    trials = pd.DataFrame({"gap_ms": gap_ms, "target": gap_ms > 0, "evidence": scores})
    assert pairs_threshold_ms(trials) == pytest.approx(3 * np.sqrt(2) * 1.2816, rel=0.05)
    assert np.isnan(pairs_threshold_ms(trials[trials.gap_ms < 4]))


def test_a_user_names_an_audiogram_and_peoples_thresholds(run, data, monkeypatch, tmp_path):
    monkeypatch.setenv("HEARSIM_DATA", str(data))
    (audiogram := tmp_path / "audiogram.csv").write_text(
        "frequency_hz,threshold_db_hl\n250,20\n8000,30\n"
    )
    (people := tmp_path / "people.csv").write_text(
        "group,level_db_sl,threshold_ms\nnormal,30,4\nmixed_80,30,12\n"
    )
    where = {"listener": ["normal", "mixed_80"]}
    compare = {"kind": "compare", "human": str(people), "columns": {"listener": "group"}}
    changes = {
        "conditions.audiogram": [str(audiogram)],
        "analyses.zeng": compare | {"where": where},
    }
    results = run(MAIN, preset="smoke", set=changes)
    points = results.view("zeng_points")
    assert dict(zip(points.listener, points.human, strict=True)) == {"normal": 4, "mixed_80": 12}
    assert set(results.view("hearing_loss").requested_db_hl) == {20, 30}


def test_the_command_draws_the_pictures_of_the_docs(data, monkeypatch, tmp_path):
    monkeypatch.setenv("HEARSIM_DATA", str(data))
    printed = output_with_the_pictures_of_the_docs("lindahl", tmp_path)
    assert "| cnn, seven, retrained | synaptopathy_80 |" in printed

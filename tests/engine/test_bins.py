"""Observers with different bins share one run of a nerve, and notice nothing of it."""

import numpy as np
import pytest

from hearsim import Listener, Sound
from hearsim.base.seeds import Seed
from hearsim.engine.graph import Graph
from hearsim.periphery import Bruce2018, Zilany2014
from hearsim.periphery.periphery import Request
from hearsim.protocol.protocol import load
from tests.examples import small

BINS_MS = {"coarse": 2, "odd": 0.7, "fine": 0.5}


@pytest.mark.parametrize(
    "ear",
    [
        Bruce2018(channels=2, fibres=60),
        Bruce2018(channels=2, fibres=2000, sampling="pooled"),
        Zilany2014(channels=2, fibres=60),
    ],
    ids=["exact", "pooled", "zilany2014"],
)
def test_summed_bins_are_the_response_in_wider_bins(ear):
    sound = Sound(np.random.default_rng(1).normal(0, 0.02, 12_345), 100_000)
    bins_ms = (0.1, 0.3, 1, 100, 500)
    requests = [Request(Listener(fibre_loss=0.2), bin_ms) for bin_ms in bins_ms]
    assert ear.simulation_s(100, requests) == ear.simulation_s(100, requests[:1])
    for bin_ms, summed in zip(bins_ms, ear.simulate(sound, requests, 0, Seed.of(1)), strict=True):
        direct = ear.neurogram(sound, Listener(fibre_loss=0.2), bin_ms=bin_ms)
        np.testing.assert_array_equal(summed.counts, direct.counts, strict=True)
        assert (summed.bin_ms, summed.duration_ms) == (direct.bin_ms, direct.duration_ms)


def observing(*names):
    return small(observers={name: {"kind": "energy", "bin_ms": BINS_MS[name]} for name in names})


def test_the_ear_runs_only_for_bins_that_are_no_sum_of_others(run, tmp_path, monkeypatch):
    alone = run(observing("coarse"), db=tmp_path / "alone.duckdb", cache=tmp_path / "own").trials
    asked, respond = set(), Bruce2018.count_spikes
    monkeypatch.setattr(Bruce2018, "count_spikes", lambda *a: asked.add(a[-2]) or respond(*a))
    shared = run(observing(*BINS_MS)).trials.query("observer == 'coarse'")
    assert asked == {0.5, 0.7}
    assert sorted(map(tuple, shared.evidence)) == sorted(map(tuple, alone.evidence))


def test_a_plan_prices_the_ear_once():
    one, summed, apart = (
        Graph(load(observing("fine", *more))).remaining({})[0].cpu_s
        for more in ((), ("coarse",), ("odd",))
    )
    assert summed - one < (apart - one) / 2

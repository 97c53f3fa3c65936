"""The engine's shortcuts must not pass by a plugin's own code, or change its numbers."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pytest

from hearsim.base.seeds import Seed
from hearsim.engine.booth import Booth, interval_cost
from hearsim.engine.cache import Cache
from hearsim.engine.graph import Graph
from hearsim.engine.judging import judge
from hearsim.observers import Energy, ScoringObserver
from hearsim.periphery import Bruce2018, Periphery
from hearsim.protocol.protocol import load
from tests.examples import small

SEED = Seed("shortcuts")


def setups_of(ear, observers):
    graph = Graph(load(small(periphery=ear, observers=observers)))
    return [each.at(each.design.first_value).setup for each in graph.participants]


def rooted(responses):
    return [replace(each, counts=np.sqrt(each.counts)) for each in responses]


@pytest.mark.parametrize("method", ["respond", "respond_thinned"])
def test_a_subclass_of_a_nerve_gives_its_own_response_in_every_bin(tmp_path, method):
    class Own:
        pass

    setattr(Own, method, lambda *given: rooted(getattr(Bruce2018, method)(*given)))

    class Rooted(Own, Bruce2018):
        kind: Literal["rooted"] = "rooted"

    observers = {f"in{ms}": {"kind": "energy", "bin_ms": ms} for ms in (1, 10)}
    setups = setups_of({"kind": "rooted", "channels": 2, "fibres": 60}, observers)
    heard = Booth(Cache.at(tmp_path)).play(setups, True, SEED)
    for index, setup in enumerate(setups):
        _, _, ear, listener, observer = setup.parts
        sound, response = setup.timing.extended(heard[index].sound), heard[index].response
        direct = ear.neurogram(sound, listener, setup.fibres, SEED.child("ear"), observer.bin_ms)
        assert (direct.counts % 1).any()
        np.testing.assert_array_equal(response.counts, direct.counts)


def test_a_subclass_of_a_nerve_has_its_own_price():
    class Dear(Bruce2018):
        kind: Literal["dear"] = "dear"

        def cost(self, *given):
            return super().cost(*given)._replace(cpu_s=100)

    assert interval_cost(setups_of({"kind": "dear"}, {"o": {"kind": "energy"}}))[0] >= 100


def test_the_built_in_ears_keep_their_shortcuts():
    assert all(ear.shortcuts is ear for ear in Periphery.kinds.values() if "hearsim." in str(ear))


def test_a_fresh_response_sums_like_one_from_the_cache(tmp_path):
    class Transposed(Bruce2018):
        kind: Literal["transposed"] = "transposed"

        def respond(self, *given):
            responses = rooted(super().respond(*given))
            return [replace(each, counts=np.asfortranarray(each.counts)) for each in responses]

        def cost(self, *given):
            return super().cost(*given)._replace(cpu_s=1)  # so that it is cached

    ear = {"kind": "transposed", "channels": 4, "fibres": 400}
    setups = setups_of(ear, {"o": {"kind": "energy"}})[:1]
    fresh, cached = (Booth(Cache.at(tmp_path)).play(setups, True, SEED)[0] for _ in range(2))
    assert fresh.response.counts.strides == cached.response.counts.strides
    assert fresh.response.counts.sum() == cached.response.counts.sum()


def test_only_our_own_observers_share_their_evidence_across_internal_noise(tmp_path, monkeypatch):
    class Aware(ScoringObserver):
        kind: Literal["aware"] = "aware"

        def score(self, response, memory):
            heard.append(self.internal_noise)
            return 0.0

    heard = []
    monkeypatch.setattr(Energy, "score", Aware.score)
    for kind, expected in (("aware", [1, 2]), ("energy", [1])):
        observers = {f"sd{sd}": {"kind": kind, "internal_noise": sd} for sd in (1, 2)}
        first, *others = setups_of({"kind": "bruce2018", "channels": 2, "fibres": 60}, observers)
        second = next(each for each in others if each.parts.observer != first.parts.observer)
        heard.clear()
        judge(Booth(Cache.at(tmp_path)), [first, second], [{}, {}], [True], SEED)
        assert heard == expected

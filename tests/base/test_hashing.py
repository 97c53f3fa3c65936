import numpy as np

from hearsim.base.hashing import digest
from hearsim.base.seeds import Seed
from hearsim.stimuli import Tone


def test_equal_meaning_gives_equal_keys():
    assert digest(30, {"a": 1, "b": [2]}) == digest(30.0, {"b": (2.0,), "a": np.int64(1)})
    assert digest(0.0) == digest(-0.0)


def test_different_meaning_gives_different_keys():
    values = [1, "1", True, None, [1], {"1": 1}, {1: 1}, 1.0000000001, -np.inf, ["a", "b"], ["ab"]]
    assert len({digest(value) for value in values}) == len(values)


def test_a_copy_with_other_parameters_does_not_inherit_the_key():
    tone = Tone(frequency_hz=1000, duration_ms=10, level_db_spl=60)
    assert tone.content_key != tone.model_copy(update={"frequency_hz": 2000.0}).content_key
    assert tone == Tone(frequency_hz=1000, duration_ms=10, level_db_spl=60)


def test_seeds_are_uniform_and_independent_across_purposes_and_occasions():
    root = Seed.of(1)
    draws = np.array([[root.child(p).at(n).uniform() for n in range(5000)] for p in ("a", "b")])
    assert np.abs(np.sort(draws[0]) - np.linspace(0, 1, 5000)).max() < 1.95 / np.sqrt(5000)
    assert abs(np.corrcoef(draws)[0, 1]) < 3.3 / np.sqrt(5000)
    assert root.child("a").at(1).frozen() == root.at(2).child("a").frozen() != root.child("b")

import os
import shutil

import numpy as np
import pytest

from hearsim.engine.cache.cache import Cache

KEYS = [f"{n:032x}" for n in range(4)]
ARRAYS = {"a": np.arange(1000)}


def test_eviction_takes_the_least_recently_used_responses_before_anything_learned(tmp_path):
    cache = Cache(tmp_path, limit_bytes=27_000)  # three entries
    for shelf, key in zip(["learned", "responses", "responses", "responses"], KEYS, strict=True):
        cache.put(shelf, key, ARRAYS)
    for entry in cache.entries():
        os.utime(entry.path, (0, 1e9 + KEYS.index(entry.path.stem)))
    assert (cache.get("responses", KEYS[1])["a"] == ARRAYS["a"]).all()
    cache.trim()
    assert {entry.path.stem for entry in cache.entries()} == {KEYS[0], KEYS[1], KEYS[3]}


def test_it_deletes_only_what_it_wrote(tmp_path):
    cache = Cache(tmp_path, limit_bytes=0)
    cache.put("responses", KEYS[0], ARRAYS)
    own = [tmp_path / "thesis.npz", tmp_path / "responses" / "00" / "subject1.arrays"]
    for path in own:
        path.write_text("precious")
    cache.trim()
    cache.clear()
    assert sorted(path for path in tmp_path.rglob("*") if path.is_file()) == sorted(own)


def test_a_cache_that_cannot_be_written_costs_only_time(tmp_path):
    (tmp_path / "responses").write_text("in the way")
    cache = Cache(tmp_path, limit_bytes=10**6)
    cache.put("responses", KEYS[0], ARRAYS)
    assert cache.get("responses", KEYS[0]) is None


def test_what_a_run_still_needs_is_spared_and_examples_go_before_what_is_learned(tmp_path):
    cache = Cache(tmp_path, limit_bytes=18_000)  # two entries
    for shelf, key in zip(["learned", "examples", "examples", "responses"], KEYS, strict=True):
        cache.put(shelf, key, ARRAYS)
    cache.trim(spare={KEYS[1]})
    assert {entry.path.stem for entry in cache.entries()} == {KEYS[0], KEYS[1]}
    cache.remove("examples", KEYS[1])
    assert not cache.has("examples", KEYS[1])


def test_it_makes_way_on_a_disk_that_is_nearly_full(tmp_path, monkeypatch):
    cache = Cache(tmp_path, limit_bytes=10**9)
    cache.put("learned", KEYS[0], ARRAYS)
    cache.put("responses", KEYS[1], ARRAYS)
    nearly_full = shutil.disk_usage(tmp_path)._replace(free=10**6)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: nearly_full)
    cache.trim()
    assert [entry.shelf for entry in cache.entries()] == ["learned"]


def test_arrays_come_back_with_their_type_shape_and_order(tmp_path):
    table = np.arange(24.0).reshape(4, 6)
    arrays = {"rows": table, "columns": table.T, "strided": table[::2, ::3], "one": np.float32(2)}
    arrays |= {"none": np.zeros((0, 3), int), "text": np.array(["a", "ü\n"]), "flags": table > 9}
    arrays |= {"records": np.ones(2, [("a", "u1"), ("b", "f8", (2,))])}
    (cache := Cache(tmp_path, 10**6)).put("learned", KEYS[0], arrays)
    found = cache.get("learned", KEYS[0])
    assert list(found) == list(arrays)
    for name, array in arrays.items():
        np.testing.assert_array_equal(found[name], array, strict=True)
        assert found[name].flags.writeable
        assert np.isfortran(found[name]) == (name == "columns")
    with pytest.raises(TypeError):
        cache.put("learned", KEYS[1], {"objects": np.array([None])})


def test_damage_to_any_byte_is_noticed(tmp_path):
    (cache := Cache(tmp_path, 10**6)).put("learned", KEYS[0], {"a": np.arange(4)})
    (entry,) = cache.entries()
    whole = entry.path.read_bytes()
    for at, byte in enumerate(whole):
        for damaged in (whole[:at], whole[:at] + bytes([byte ^ 1]) + whole[at + 1 :]):
            entry.path.write_bytes(damaged)
            assert cache.get("learned", KEYS[0]) is None


def test_entries_in_the_format_of_earlier_versions_go_first_whatever_the_limit(tmp_path):
    cache = Cache(tmp_path, limit_bytes=10**4)
    cache.put("responses", KEYS[0], ARRAYS)
    (old := tmp_path / "learned" / "00" / f"{KEYS[1]}.npz").parent.mkdir(parents=True)
    old.write_bytes(bytes(5000))
    cache.trim()
    assert [path.stem for path in tmp_path.rglob("*.*")] == [KEYS[0]]

"""Past each stated limit comes a refusal, and no document gives a traceback."""

import json
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hearsim import InputError
from hearsim.protocol.protocol import load
from hearsim.protocol.reading.document import Document
from hearsim.stimuli.corpora import corpus
from tests.examples import ROOT, small
from tests.protocol.test_errors import JUNK, loads_or_is_refused, places

SPECS = sorted((ROOT / "specs").glob("*.yaml"))


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ({"subjects": 10**9}, "the limit is 100,000"),
        ({"procedure.track.trials": 10**9}, "1,000,000,000 trials"),
        ({"conditions.level_db_spl": {"from": 0, "to": 100, "step": 1e-9}}, "10,000 values"),
        ({"stimulus.carrier.duration_ms": 1e9}, "600"),
        ({"periphery.fibres": 10**9}, "1,?000,?000"),
        ({"periphery.channels": 10**6}, "4,?000"),
        ({"rate_hz": 1e9}, "500,?000"),
    ],
)
def test_past_a_limit(overrides, cause):
    with pytest.raises(InputError, match=cause):
        load(small(), overrides=overrides)


def with_carrier(**carrier):
    spec = small()
    spec["stimulus"]["carrier"] = {"level_db_spl": "$level_db_spl", **carrier}
    return spec


def test_inputs_that_are_endless_or_too_large(tmp_path, monkeypatch):
    os.mkfifo(tmp_path / "pipe.wav")
    with (tmp_path / "huge.wav").open("wb") as file:
        file.truncate(3 * 10**9)
    for name, cause in {
        "pipe.wav": "not a regular file",
        "huge.wav": "2 GB",
        "a\0": "null",
    }.items():
        with pytest.raises(InputError, match=cause):
            load(with_carrier(kind="file", path=tmp_path / name))
    with pytest.raises(InputError, match="larger than a protocol may be"):
        load("/dev/zero")
    monkeypatch.setattr(corpus, "MAX_FILES", 1)
    with pytest.raises(InputError, match="more audio files than a corpus may"):
        load(with_carrier(kind="babble", folder=tmp_path, talkers=1, duration_ms=40))


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("random") / "p.yaml"


TOKENS = [*"{}[]:,-?|>!&*#'\"\n", "  ", "<<", "a", "&a ", "*a", "!!", "name", "1e999", "0x", "---"]


@settings(max_examples=300)
@given(st.binary(max_size=60) | st.lists(st.sampled_from(TOKENS), max_size=20).map("".join))
def test_a_random_file_is_refused(file, text):
    file.write_bytes(text if isinstance(text, bytes) else text.encode())
    with pytest.raises(InputError):
        load(file)


@pytest.mark.parametrize(
    "text", ['name: "\\U99999999"', 'name: "\\UD800DC00"', "seed: " + "9" * 5000, "? [a]\n: 1"]
)
def test_odd_scalars_are_refused(file, text):
    file.write_text(text)
    with pytest.raises(InputError, match=r"p\.yaml"):
        load(file)


def test_half_a_character_is_refused_before_it_reaches_the_database(file):
    file.write_text(json.dumps(small(listeners={"\ud800": {}})))
    for spec in (file, small(description="\ud800")):
        with pytest.raises(InputError, match="incomplete Unicode character"):
            load(spec)


def test_json_escapes_of_one_character_are_joined(file):
    file.write_text(json.dumps(small(listeners={"\U0001f442": {}})))
    assert load(file).listeners == ["\U0001f442"]


EXTREMES = st.sampled_from([0, -1, 1e-300, 1e300, 10**30, 10**400, "~nobody/x.wav", "a\0.b"])


@settings(max_examples=200)
@given(st.sampled_from(SPECS), st.data(), JUNK | EXTREMES)
def test_junk_in_any_example_gives_a_protocol_or_our_error(path, data, junk):
    parent = spec = Document.read(path).data
    spec.pop("presets", None)
    *steps, last = data.draw(st.sampled_from(list(places(spec))))
    for key in steps:
        parent = parent[key]
    parent[last] = junk
    assert loads_or_is_refused(spec)

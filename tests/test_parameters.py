"""Changing any parameter of any component changes its output and its content key."""

import json
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import soundfile

import hearsim.procedures  # noqa: F401  (for the registers of procedures and tracks)
from hearsim import Listener
from hearsim.base.component import Component
from hearsim.base.hashing import digest_bytes
from hearsim.base.seeds import Seed
from hearsim.observers import Cnn
from hearsim.observers.general import weights as general_weights
from hearsim.observers.trained import TrainedObserver
from hearsim.periphery import Periphery
from hearsim.stimuli import Stimulus
from hearsim.stimuli.corpora.labelled import LabelledCorpus
from tests.observers.test_classifiers import Listed
from tests.parameter_examples import (
    CLASSIFICATION,
    CNN,
    CORPUS,
    EVERY,
    EXAMPLES,
    FEW,
    LISTENER,
    NEVER_HEARD,
    NOISE,
    TASK,
    TONE,
)

KINDS = [
    (family, kind)
    for family in EXAMPLES
    for kind, model in Component.families[family].kinds.items()
    if model.__module__.startswith("hearsim.")
]
NERVE = {"kind": "bruce2018", **FEW, "fibres": 48}
OCCASIONS = [Seed("parameters").at(trial) for trial in range(2)]
SOUND = Stimulus.model_validate(NOISE | {"duration_ms": 100, "level_db_spl": 80}).render()
RESULTS = ["signal_db_spl", "track", "trial", "item", "frame", "target", "response", "evidence"]


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HEARSIM_DATA", str(tmp_path))
    generator = np.random.default_rng(1)
    for name in ("stereo", "other"):
        soundfile.write(f"{name}.wav", generator.normal(0, 0.1, (400, 2)), 8000)
    for name, take, room in product("ab", "1234", "xy"):
        Path("corpus", name).mkdir(parents=True, exist_ok=True)
        soundfile.write(f"corpus/{name}/{take}_{room}.wav", generator.normal(0, 0.1, 400), 8000)
    for level in (10, 20):
        Path(f"{level}.csv").write_text(f"frequency_hz,threshold_db_spl\n50,{level}\n10000,{level}")


def examples(family, kind):
    (settings, changes), *more = EXAMPLES[family][kind]
    return [(settings, EVERY.get(family, {}) | changes), *more]


def export_weights():
    network, ear = Cnn(**CNN), Periphery.model_validate(NERVE)
    heard = [ear.neurogram(SOUND, seed=seed) for seed in range(8)]
    for seed in "12":
        memory = network.train(Listed(heard, [0, 1] * 4, ["reference", "target"]), Seed(seed))
        network.export(memory, Path(f"{seed}.safetensors"))


def protocol(family, component):
    """A tone, or a corpus, in noise, with this component in its place."""
    parts = {"observer": {"kind": "energy"}, "procedure": {"kind": "nafc", **TASK}}
    parts[family] = component
    observer, procedure, signal = parts["observer"], parts["procedure"], TONE
    if family == "track":
        procedure |= {"track": component}
    if component["kind"] in ("item", "classification"):
        observer, signal = {"kind": "logistic", "input": "frame"}, {"kind": "item"}
        procedure = parts[family] if family == "procedure" else CLASSIFICATION
        procedure = {"kind": "classification", **procedure}
    if issubclass(Component.families["observer"].kinds[observer["kind"]], TrainedObserver):
        material = {"tokens": 8, "conditions": {"signal_db_spl": [45], "noise_db_spl": [60]}}
        observer = observer | {"training": material}
    sounds = [
        signal | {"level_db_spl": "$signal_db_spl"},
        NOISE | {"level_db_spl": "$noise_db_spl"},
    ]
    conditions = {"signal_db_spl": [50], "noise_db_spl": [65]}
    conditions.pop(procedure.get("variable"), None)
    return {
        "name": "parameters",
        "rate_hz": 20_000,
        "conditions": conditions,
        "stimulus": {"kind": "mix", "parts": sounds + [component] * (family == "stimulus")},
        "periphery": NERVE if family == "observer" else {"kind": "gammatone", **FEW},
        "central": [component] * (family == "central"),
        "observers": {"observer": observer},
        "procedure": procedure,
    }


def responses(ear, listener):
    found = (ear.neurogram(SOUND, listener, seed=seed).counts for seed in OCCASIONS)
    return [(counts.shape, digest_bytes(counts.tobytes())) for counts in found]


def output(family, model, settings, run):
    """Sounds and responses where the library gives them alone; otherwise a run's trials."""
    if family == "periphery":
        return responses(model, Listener())
    if family == "aid":
        return digest_bytes(Listener(audiogram="N3", aid=model).aided(SOUND).pascals.tobytes())
    if family == "stimulus" and "sl_re" not in settings and model.kind != "item":
        notes = {}
        sounds = [model.render(20_000, seed, notes).pascals for seed in OCCASIONS]
        return [digest_bytes(each.tobytes()) for each in sounds], notes
    trials = run(protocol(family, settings)).trials.filter(RESULTS)
    return sorted(map(str, json.loads(trials.to_json(orient="values", double_precision=15))))


@pytest.mark.parametrize(("family", "kind"), KINDS)
def test_every_parameter_has_an_example(family, kind):
    assert kind in EXAMPLES[family], "add it to tests/parameter_examples.py"
    covered = {name for _, changes in examples(family, kind) for name in changes}
    covered |= {name for owner, name in NEVER_HEARD if owner == kind}
    assert covered == set(Component.families[family].kinds[kind].model_fields) - {"kind"}


@pytest.mark.parametrize(("family", "kind"), KINDS)
def test_every_parameter_changes_the_output_and_the_key(family, kind, run):
    if kind == "cochlea":
        pytest.importorskip("cochlea")
    if kind == "cnn":
        export_weights()
    if kind == "general":
        weights = general_weights.read(general_weights.bundled())
        general_weights.write(weights | {"row": -weights["row"]}, Path("own.npz"), {})
    context = {"item": LabelledCorpus.model_validate(CORPUS).items()[0]}

    def key_and_output(settings, **places):
        settings = {"kind": kind, **settings}
        model = Component.families[family].model_validate(settings, context=context)
        return model.content_key, output(family, model, settings, lambda s: run(s, **places))

    # The runs share a database and a cache, so a parameter that the engine's keys miss is caught.
    inert = []
    for settings, changes in examples(family, kind):
        key, usual = key_and_output(settings)
        for name, value in changes.items():
            other_key, other = key_and_output(settings | {name: value})
            assert other_key != key, name
            inert += [name] * (other == usual)
    assert not inert
    assert key_and_output(settings, db="fresh.duckdb", cache="fresh") == (key, usual)


def test_every_setting_of_a_listener_has_an_example_and_an_ear():
    honoured = {name for model in Periphery.kinds.values() for name in model.honours}
    assert {name for _, changes in LISTENER for name in changes} == set(Listener.model_fields)
    assert honoured >= set(Listener.model_fields) - {"aid"}


@pytest.mark.parametrize("kind", [kind for family, kind in KINDS if family == "periphery"])
def test_every_setting_of_a_listener_is_heard_or_refused(kind):
    if kind == "cochlea":
        pytest.importorskip("cochlea")
    ear = Periphery.model_validate({"kind": kind, **EXAMPLES["periphery"][kind][0][0]})
    for settings, changes in LISTENER:
        for name, value in changes.items():
            usual, changed = Listener(**settings), Listener(**settings, **{name: value})
            assert changed.content_key != usual.content_key, name
            if name in ear.honours or name == "aid":
                assert responses(ear, changed) != responses(ear, usual), name
            else:
                with pytest.raises(ValueError, match="cannot represent"):
                    responses(ear, changed)

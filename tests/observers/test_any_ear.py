"""Any trained observer works on any ear, through an ordinary protocol."""

import numpy as np
import pytest
import soundfile

PITCHES_HZ = {"low": 500, "mid": 1200, "high": 2800}
NERVE = {
    "kind": "bruce2018",
    "cfs_hz": [400, 545, 743, 1013, 1381, 1883, 2567, 3500],
    "fibres": 400,
}


@pytest.fixture
def tones(tmp_path):
    """A protocol without ear or observers, for a folder of 12 noisy tones at each pitch."""
    generator, time_s = np.random.default_rng(1), np.arange(800) / 8000
    for name, pitch_hz in PITCHES_HZ.items():
        (folder := tmp_path / "tones" / name).mkdir(parents=True)
        for take in range(12):
            tone = np.sin(2 * np.pi * pitch_hz * generator.uniform(0.97, 1.03) * time_s)
            samples = 0.1 * tone + generator.normal(0, 0.01, len(tone))
            soundfile.write(folder / f"{take}.wav", samples, 8000)
    return {
        "name": "tones",
        "stimulus": {"kind": "item", "level_db_spl": 55, "ramp_ms": 5},
        "procedure": {
            "kind": "classification",
            "corpus": {"folder": str(tmp_path / "tones")},
            "split": {"by": "recording", "test": 12},
        },
    }


def test_each_classifier_names_tones_from_a_nerve(run, tones):
    kinds = ("svm", "bagged_trees", "logistic")
    observers = {
        f"{kind}_{unit}": {"kind": kind, "input": unit}
        for kind in kinds
        for unit in ("mean", "frame", "whole")
    }
    trials = run(tones | {"periphery": NERVE, "observers": observers}).trials
    assert trials.groupby("observer").size().to_dict() == dict.fromkeys(observers, 12)
    assert trials.groupby("observer").correct.sum().min() >= 11


def test_a_network_names_tones_from_mrcg_features(run, tones):
    pytest.importorskip("torch")
    layers = [
        {"kind": "conv", "filters": 4, "kernel": [3, 3], "stride": [2, 2]},
        {"kind": "dense", "units": 16},
    ]
    network = {"kind": "cnn", "network": {"kind": "layers", "layers": layers}, "bin_ms": 10}
    network |= {"epochs": 20, "batch_size": 8, "learning_rate": 0.003}
    trials = run(tones | {"periphery": {"kind": "mrcg"}, "observers": {"cnn": network}}).trials
    assert len(trials) == 12
    assert trials.correct.sum() >= 11

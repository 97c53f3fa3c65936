"""What a protocol's analyses count, and what they say of their subjects."""

import numpy as np
import pytest
import soundfile

from hearsim.base.errors import InputError, RunFailed
from tests.examples import small
from tests.report.protocols import tones

REGRESSION = {"kind": "logistic_regression", "predictors": "level_db_spl"}


@pytest.fixture
def classes(tmp_path):
    for name, pitch_hz in {"low": 400, "high": 2500}.items():
        (folder := tmp_path / "corpus" / name).mkdir(parents=True)
        for take in range(4):
            samples = 0.1 * np.sin(2 * np.pi * (pitch_hz + take) * np.arange(400) / 8000)
            soundfile.write(folder / f"{take}.wav", samples, 8000)
    return {
        "name": "classes",
        "subjects": 1,
        "rate_hz": 8000,
        "conditions": {"level_db_spl": [50, 60]},
        "stimulus": {"kind": "item", "level_db_spl": "$level_db_spl"},
        "periphery": {"kind": "gammatone", "cfs_hz": [125, 361, 1040, 3000]},
        "observers": {
            "trees": {"kind": "bagged_trees", "trees": 2, "bin_ms": 10, "training": {}},
        },
        "procedure": {
            "kind": "classification",
            "corpus": {"folder": str(tmp_path / "corpus")},
            "split": {"by": "recording", "folds": 2},
        },
    }


def test_an_analysis_of_trials_does_not_go_on_without_a_failed_cell(lab):
    over = {"kind": "confusions", "pool": ["observer", "gap_ms"]}
    lab.protocol(
        observers={name: lab.observer("cued", name=name) for name in ("good", "bad")},
        analyses={"both": over, "one": over | {"where": {"observer": "good"}}},
    )
    lab.cue("raise-bad8")
    with pytest.raises(RunFailed, match=r"analysis both: .* failed cells.*\n.*=bad") as caught:
        lab.run()
    assert "both" not in caught.value.results.views
    assert caught.value.results.view("one").trials.sum() == 12
    lab.uncue("raise-bad8")
    assert lab.run().view("both").trials.sum() == 24


def test_subjects_are_said_to_differ_only_in_what_they_have(run):
    analyses = {"effects": {"kind": "anova", "within": "frequency_hz"}}
    results = run(tones(subjects=3, analyses=analyses))
    assert results.view("effects").subjects_differ_in.tolist() == ["simulated noise"]
    results = run(small(subjects=2, analyses={"answers": {"kind": "confusions", "pool": "gap_ms"}}))
    assert set(results.view("answers").subjects_differ_in) == {"simulated fibres, simulated noise"}


@pytest.mark.parametrize("how", [{"pool": "subject"}, {"predictors": ["level_db_spl", "subject"]}])
def test_subjects_who_judge_the_same_responses_are_not_more_trials(run, classes, how):
    spec = classes | {"subjects": {"count": 2, "vary": ["weights"]}}
    with pytest.raises(InputError, match=r"analyses\.fit: would count each trial once for every"):
        run(spec | {"analyses": {"fit": REGRESSION | how}})


def test_frames_are_not_trials(run, classes):
    classes["procedure"]["decide"] = "frame"
    classes["observers"]["trees"]["input"] = "frame"
    with pytest.raises(InputError, match="frames of one recording as independent trials"):
        run(classes | {"analyses": {"fit": REGRESSION}})
    results = run(classes)
    assert f"hold {len(results.trials)} frame decisions in 2 cells" in results.methods.text

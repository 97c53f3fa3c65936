import numpy as np
import pytest

import hearsim
from hearsim import InputError
from hearsim.engine.cache.cache import Cache
from hearsim.protocol.protocol import load
from hearsim.study.planning import plan
from tests.examples import rows, small

TONE = {"kind": "tone", "frequency_hz": 4000, "duration_ms": 30, "level_db_spl": "$tone_db_spl"}
NOISE = {"kind": "noise", "duration_ms": 30, "level_db_spl": "$level_db_spl"}
TAIL_MS = 11  # of the ear in `spec`


def spec(training=None, observer=None, **sections):
    trained = {"kind": "nearest_mean", "training": {"tokens": 12} | (training or {})}
    procedure = {
        "kind": "nafc",
        "variable": "tone_db_spl",
        "reference": {"tone_db_spl": "off"},
        "track": {"kind": "constant", "values": [50, 70], "trials": 10},
    }
    own = {
        "conditions": {"level_db_spl": [20, 25]},
        "stimulus": {"kind": "mix", "parts": [TONE, NOISE]},
        "periphery": {"kind": "bruce2018", "cfs_hz": [2000, 3175, 4000, 8000], "fibres": 600},
        "observers": {"n": trained | (observer or {})},
        "procedure": procedure,
        "thresholds": None,
    }
    return small(**own | sections)


MANY = {"level_db_spl": list(range(40)), "tone_db_spl": list(range(40))}
POOLED = {"listener": "normal", "conditions": {"level_db_spl": [15, 20, 25]}}


def test_by_default_each_cell_trains_on_its_own_ear_and_sounds(learner):
    results = learner.run(spec())
    assert len(learner.TRAININGS) == 4
    assert results.trials.correct.mean() > 0.95
    examples = learner.TRAININGS[0]["examples"]
    assert examples.labels.tolist() == [0, 1] * 12
    assert (examples.groups[::2] == examples.groups[1::2]).all()
    assert len(set(examples.groups)) == 12


def test_one_training_serves_all_cells_that_it_does_not_read(learner):
    curves = learner.run(spec(POOLED)).view("learning_curves")
    assert len(learner.TRAININGS) == len(curves) == 1
    assert curves.listener.isna().all()
    assert curves.level_db_spl.isna().all()


def test_every_combination_comes_before_any_comes_again(learner):
    levels = {"level_db_spl": [10, 40, 70], "tone_db_spl": [0]}
    learner.run(
        spec(
            {"listener": "normal", "conditions": levels, "tokens": 6},
            periphery=WAVE,
            listeners=None,
        )
    )
    heard = [20 * np.log10(r.counts.std() / 20e-6) for r in learner.TRAININGS[0]["responses"][::2]]
    assert sorted(np.round(heard[:3], -1)) == sorted(np.round(heard[3:], -1)) == [10, 40, 70]


WAVE = {"kind": "waveform"}


def test_a_pair_shares_its_noise_and_no_test_sound_was_trained_on(learner):
    quiet = {"conditions": {"tone_db_spl": [-100]}}
    learner.run(
        spec(
            quiet, {"bin_ms": 0.01}, periphery=WAVE, listeners=None, conditions={"level_db_spl": 90}
        )
    )
    trained = np.array([each.counts.ravel() for each in learner.TRAININGS[0]["responses"]])
    tested = np.array([each.counts.ravel() for each in learner.HEARD])
    alike = np.corrcoef(trained, tested)[: len(trained)] > 0.5
    assert (alike[:, : len(trained)] == np.kron(np.eye(12), np.ones((2, 2)))).all()
    assert not alike[:, len(trained) :].any()


@pytest.mark.parametrize("kind", ["svm", "bagged_trees", "logistic", "cnn"])
def test_an_observer_is_at_chance_when_the_target_cannot_be_heard(run, kind):
    network = {"network": {"kind": "layers", "layers": [{"kind": "dense", "units": 16}]}}
    own = network | {"epochs": 30, "validation": 0} if kind == "cnn" else {"input": "whole"}
    protocol = spec(
        {"tokens": 30},
        {"kind": kind, "bin_ms": 1} | own,
        conditions={"level_db_spl": 60},
        periphery={"kind": "gammatone", "channels": 9, "low_hz": 2000, "high_hz": 8000},
        listeners=None,
    )
    protocol["procedure"]["track"] |= {"values": [-40, 70], "trials": 150}
    correct = run(protocol).trials.groupby("tone_db_spl").correct.mean()
    assert correct[70] > 0.95
    assert correct[-40] == pytest.approx(0.5, abs=3 * 0.5 / np.sqrt(150))


def test_subjects_can_differ_in_weights_alone_and_then_share_their_examples(learner):
    subjects = {"count": 2, "vary": ["weights"]}
    curves = learner.run(spec(POOLED, subjects=subjects)).view("learning_curves")
    assert curves.loss.nunique() == 2
    first, second = ([r.counts for r in each["responses"]] for each in learner.TRAININGS)
    assert np.array_equal(first, second)


def test_an_observer_gets_only_the_channels_that_it_reads(learner):
    learner.run(spec(POOLED))
    learner.run(spec(POOLED, {"step": 3}))
    whole, thinned = ([r.counts for r in each["responses"]] for each in learner.TRAININGS)
    assert np.array_equal(np.array(whole)[:, :, ::3], thinned)
    assert learner.HEARD[-1].counts.shape[1] == 2


def test_adaptation_starts_from_the_other_observer_on_each_listeners_ear(learner):
    base = {"kind": "nearest_mean", "training": POOLED | {"tokens": 12}}
    own = {"from": "base", "conditions": POOLED["conditions"], "tokens": 12}
    learner.run(spec(observers={"base": base, "adapted": base | {"training": own}}))
    first, *adapted = learner.TRAININGS
    assert first["start"] is None
    assert len(adapted) == 2
    assert np.array_equal(*(each["start"]["means"] for each in adapted))
    normal, lossy = sorted(
        (sum(r.counts.sum() for r in e["responses"]) for e in adapted), reverse=True
    )
    assert lossy / normal == pytest.approx(0.5, abs=0.05)


def test_sets_have_stimuli_and_names_of_their_own(learner):
    other = {"kind": "mix", "parts": [TONE | {"frequency_hz": "$site.at_hz"}]}
    sites = {"site": [{"at_hz": 3000}, {"at_hz": 5000}]}
    sets = [{"stimulus": other, "conditions": sites, "tokens": 4}, {"tokens": 3}]
    observers = {"n": {"kind": "nearest_mean", "training": {"sets": sets}}}
    learner.run(spec(observers=observers, listeners=None))
    assert [len(each["examples"]) for each in learner.TRAININGS] == [14, 14]


def test_an_interrupted_training_gets_its_checkpoint_back(learner):
    with pytest.raises(KeyboardInterrupt):
        learner.run(spec(POOLED, {"stops": True}))
    assert len(learner.run(spec(POOLED, {"stops": True})).trials) == 80


def test_workers_and_an_empty_cache_change_nothing(learner, tmp_path):
    alone = learner.run(spec(POOLED))
    other = learner.run(spec(POOLED), db=tmp_path / "b.duckdb", cache=tmp_path / "b", workers=2)
    assert rows(alone.trials) == rows(other.trials)


def test_a_new_rule_trains_nothing_again_even_without_the_cache(learner):
    first = learner.run(spec(POOLED))
    Cache.at().clear()
    again = learner.run(spec(POOLED, thresholds={"fit": {"kind": "psychometric"}}))
    assert (len(learner.TRAININGS), again.new_trials) == (1, 0)
    assert again.view("learning_curves").equals(first.view("learning_curves"))
    assert len(hearsim.sql("FROM small.learning_curves", db=again.db)) == 1


@pytest.mark.parametrize(
    ("training", "message"),
    [
        ({"listener": "norml"}, "training.listener: is no listener's name; did you mean 'normal'"),
        ({"listener": {"ohc_helth": 1}}, "training.listener.ohc_helth: unknown key"),
        ({"from": "n"}, "training.from: goes in a circle"),
        ({"from": "m"}, "training.from: is no observer's name"),
        ({"token": 3}, "training.token: unknown key; did you mean 'tokens'"),
        ({"conditions": {"level": [1]}}, "conditions.level: is unused"),
        ({"conditions": {"level_db_spl": [60, 150]}}, "150 dB SPL is above the limit"),
        ({"conditions": {"tone_db_spl": ["off"]}}, "target and reference are the same sound"),
        ({"conditions": MANY | {"level_db_spl": [*range(30), 150, 31]}}, "150 dB SPL is above"),
        ({"conditions": MANY | {"tone_db_spl": [*range(30), "off", 31]}}, "are the same sound"),
        ({"stimulus": NOISE}, "target and reference are the same sound"),
        ({"stimulus": TONE | {"ramp_ms": "$ramp_ms"}}, r"\$ramp_ms is neither a condition"),
        ({"sets": [{}]}, "training.tokens: belongs inside each of the `sets`"),
    ],
)
def test_mistakes_are_found_before_any_work(learner, training, message):
    with pytest.raises(InputError, match=message):
        learner.run(spec(training))
    assert not learner.TRAININGS


def test_a_large_set_is_checked_at_its_corners_and_keyed_on_every_level(learner):
    def plan(**training):
        return load(spec({"conditions": MANY} | training)).cells[0].design.training

    (sounds,) = plan().sets
    checked = [sounds.values(index) for index in sounds.representatives()]
    assert len(checked) == 42
    assert {"level_db_spl": 0, "tone_db_spl": 39} in checked
    other = MANY | {"tone_db_spl": [*range(20), 20.5, *range(21, 40)]}
    assert plan().content_key == plan().content_key != plan(conditions=other).content_key


def test_only_a_trained_observer_takes_training(run):
    with pytest.raises(InputError, match=r"observers\.n\.training: energy is not trained"):
        run(spec(observer={"kind": "energy"}))


def test_a_training_that_is_too_large_is_refused_at_its_place(run, tmp_path):
    huge = spec({"tokens": 5_000_000}, {"kind": "svm", "kernel": "cubic", "input": "frame"})
    with pytest.raises(InputError, match=r"observers\.n\.input: "):
        run(huge)
    assert not list(tmp_path.glob("*.duckdb"))


def test_the_length_of_an_interval_does_not_tell_its_label(learner):
    stimulus = TONE | {"duration_ms": "$tone_ms", "level_db_spl": 60}
    track = {"kind": "constant", "values": [40], "trials": 1}
    procedure = {
        "kind": "nafc",
        "variable": "tone_ms",
        "reference": {"tone_ms": 30},
        "track": track,
    }
    learner.run(spec(stimulus=stimulus, procedure=procedure, conditions=None, listeners=None))
    assert {each.duration_ms for each in learner.TRAININGS[0]["responses"]} == {40 + TAIL_MS}


def test_the_plan_counts_examples_even_past_the_limit_of_the_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("HEARSIM_CACHE_GB", "0")
    protocol = spec(POOLED | {"tokens": 1000}, {"kind": "logistic", "bin_ms": 1})
    assert plan(protocol, db=tmp_path / "none.duckdb").cache_bytes == 2000 * 3 * 4 * (30 + TAIL_MS)

"""The engine's promises: seeds follow meaning, and work is shared and never repeated."""

import shutil

import numpy as np
import pytest
import soundfile

import hearsim
from hearsim import InputError
from hearsim.engine import graph
from hearsim.periphery import Bruce2018
from hearsim.protocol.protocol import load
from hearsim.study.planning import plan
from hearsim.study.run import lifecycle
from tests.examples import rows, small


@pytest.fixture
def afresh(run, tmp_path_factory):
    """Runs with an empty database and cache, so that nothing can be found again."""

    def afresh(spec, **options):
        folder = tmp_path_factory.mktemp("afresh")
        return run(spec, db=folder / "a.duckdb", cache=folder, **options).trials

    return afresh


@pytest.fixture
def passes(monkeypatch):
    """The arguments of each pass through the nerve."""
    calls, respond = [], Bruce2018.count_spikes

    def counted(self, sound, listeners, *rest):
        calls.append((sound, listeners, *rest[:-1]))
        return respond(self, sound, listeners, *rest)

    monkeypatch.setattr(Bruce2018, "count_spikes", counted)
    return calls


def test_additions_and_order_leave_the_other_trials_as_they_were(afresh):
    spec = small(conditions={"level_db_spl": [70, 60.0, 40], "loss": [0.9]}, subjects=2)
    spec["listeners"] = {
        "deaf": {"ohc_health": 0, "fibre_loss": "$loss"},
        "lossy": {"fibre_loss": 0.5},
        "normal": {},
    }
    spec["observers"] = {"m": {"kind": "neurometric", "smoothing_ms": 1, "bin_ms": 0.5}} | spec[
        "observers"
    ]
    spec["procedure"]["track"] |= {"values": [8, 4, 1.0], "trials": 5}
    kept = "listener != 'deaf' and observer == 'n' and level_db_spl < 70 and gap_ms != 4"
    larger = afresh(spec).query(f"{kept} and trial < 4 and subject == 0").drop(columns="loss")
    assert rows(larger) == rows(afresh(small()))


def test_labels_and_names_change_no_trial(afresh):
    spec = small(name="other", conditions={"loudness": {"a": 40, "b": 60}})
    spec["stimulus"]["carrier"]["level_db_spl"] = "$loudness"
    spec["listeners"] = {"x": {}, "y": {"fibre_loss": 0.5}}
    outcome = ["gap_ms", "trial", "target", "response", "evidence"]
    assert rows(afresh(spec)[outcome]) == rows(afresh(small())[outcome])


def test_a_listener_alone_gives_the_trials_that_it_gives_in_company(afresh):
    alone = afresh(small(listeners={"lossy": {"fibre_loss": 0.5}}))
    assert rows(alone, listener="lossy") == rows(afresh(small()), listener="lossy")


def test_workers_and_block_size_change_no_trial(afresh, monkeypatch):
    expected = rows(afresh(small()))
    monkeypatch.setattr(graph, "TASK_S", 1e-9)
    assert rows(afresh(small(), workers=2)) == expected


def test_the_seed_and_the_subject_each_change_the_trials(afresh):
    two = afresh(small(subjects=2))
    assert rows(two, subject=0) != rows(two, subject=1)
    assert rows(two, subject=0) != rows(afresh(small(seed=2)), subject=0)


def test_subjects_that_vary_in_fibres_alone_hear_the_same_sounds(run, passes):
    trials = run(small(subjects={"count": 2, "vary": ["fibres"]})).trials
    first, second = (trials[trials.subject == subject] for subject in (0, 1))
    assert list(first.target) == list(second.target)
    assert rows(first[["evidence"]]) != rows(second[["evidence"]])
    assert len({sound.pascals.tobytes() for sound, *_ in passes}) == len(passes) / 2


def test_one_pass_serves_all_listeners_and_observers_and_no_two_intervals(run, passes):
    spec = small()
    spec["observers"]["m"] = {"kind": "neurometric", "smoothing_ms": 5}
    run(spec)
    assert len(passes) == 2 * 2 * 4 * 2  # levels, gaps, trials, intervals
    assert {len(listeners) for _, listeners, *_ in passes} == {2}
    assert len({sound.pascals[:500].tobytes() for sound, *_ in passes}) == len(passes)
    assert len({seed for *_, seed, _ in passes}) == len(passes)


def test_frozen_sound_still_meets_fresh_spikes_unless_the_ear_is_frozen_too(run, passes):
    spec = small()
    spec["stimulus"]["carrier"]["frozen"] = True
    run(spec)
    assert (len(passes), len({sound.pascals.tobytes() for sound, *_ in passes})) == (32, 2 * 3)
    passes.clear()
    spec["periphery"]["frozen"] = True
    run(spec)
    assert len(passes) == 2 * 3  # levels, and two gaps with the reference


def test_a_new_observer_finds_the_responses_in_the_cache(run, passes, afresh):
    run(small())
    passes.clear()
    spec = small(observers={"m": {"kind": "neurometric", "smoothing_ms": 5}})
    cached = run(spec).trials
    assert not passes
    assert rows(cached) == rows(afresh(spec))


def test_reruns_and_new_rules_read_the_database_and_not_the_cache(run, passes, tmp_path):
    first = run(small())
    shutil.rmtree(tmp_path / "cache")
    passes.clear()
    again = run(small())
    ruled = run(small(thresholds={"other": {"kind": "psychometric", "p_correct": 0.8}}))
    assert (first.new_trials, again.new_trials, ruled.new_trials, len(passes)) == (32, 0, 0, 0)
    assert again.run == first.run != ruled.run
    assert set(ruled.thresholds.rule) == {"other"}


def test_more_trials_add_only_those_and_fewer_show_fewer(run):
    run(small())
    assert run(small(), set={"procedure.track.trials": 6}).new_trials == 2 * 2 * 2 * 2
    fewer = run(small(), set={"procedure.track.trials": 1})
    assert (fewer.new_trials, len(fewer.trials)) == (0, 8)


def test_listeners_that_are_the_same_are_simulated_and_stored_once(run):
    results = run(small(listeners={"a": {}, "b": {"fibre_loss": 0}}))
    assert results.new_trials == 16
    assert rows(results.trials, listener="a") == rows(results.trials, listener="b")


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 2},
        {"rate_hz": 50_000},
        {"stimulus.ramp_ms": 2},
        {"periphery.fibres": 601},
        {"observers.n.smoothing_ms": 4},
        {"procedure.intervals": 3},
        {"procedure.reference.gap_ms": 0.5},
    ],
    ids=str,
)
def test_whatever_can_change_a_trial_changes_its_key(change):
    before, after = (graph.Graph(load(small(), overrides=each)) for each in ({}, change))
    assert not {each.key for each in before.series} & {each.key for each in after.series}


def test_a_damaged_cache_entry_is_made_again(run, afresh, tmp_path):
    run(small())
    entries = sorted((tmp_path / "cache").rglob("*.arrays"))
    entries[0].write_bytes(entries[0].read_bytes()[:300])
    flipped = bytearray(entries[1].read_bytes())
    flipped[300] ^= 1
    entries[1].write_bytes(flipped)
    shutil.copyfile(entries[2], entries[3])
    assert rows(run(small(), db=tmp_path / "second.duckdb").trials) == rows(afresh(small()))


def recorded(path, seed=0):
    soundfile.write(path, np.random.default_rng(seed).uniform(-0.5, 0.5, 640), 16_000)
    spec = small(listeners=None)
    spec["stimulus"]["carrier"] = {"kind": "file", "path": path, "level_db_spl": "$level_db_spl"}
    return spec


def test_a_recording_is_known_by_its_bytes_and_not_its_place(run, tmp_path):
    assert run(recorded(tmp_path / "a.wav")).new_trials == 16
    assert run(recorded(tmp_path / "b.wav")).new_trials == 0
    assert run(recorded(tmp_path / "a.wav", seed=1)).new_trials == 16


def test_a_recording_edited_during_a_run_never_lands_under_the_old_key(run, tmp_path, monkeypatch):
    spec, simulate = recorded(tmp_path / "a.wav", seed=7), lifecycle.simulate

    def edit_first(*arguments):
        recorded(tmp_path / "a.wav", seed=8)
        return simulate(*arguments)

    monkeypatch.setattr(lifecycle, "simulate", edit_first)
    with pytest.raises(InputError, match=r"a\.wav changed while it was in use"):
        run(spec, workers=2)


def test_the_stored_seed_gives_the_fibres_of_the_run(run, passes):
    results = run(small(listeners=None))
    (subject,) = hearsim.sql(
        "SELECT DISTINCT fibres_seed FROM main.cells", db=results.db
    ).fibres_seed
    assert {call[2] for call in passes} == {subject}


def test_a_steady_sound_in_a_frozen_ear_is_priced_once(tmp_path):
    def cpu_s(ear, carrier):
        changes = {"periphery.frozen": ear, "stimulus.carrier.frozen": carrier}
        changes |= {"periphery.fibres": 60_000, "procedure.track.trials": 1000}
        return plan(small(), set=changes, db=tmp_path / "none.duckdb").cpu_s

    assert cpu_s(True, True) < 0.05 * cpu_s(False, False)
    assert cpu_s(True, False) == cpu_s(False, True) == cpu_s(False, False)


def test_subjects_cannot_differ_only_in_fibres_that_the_ear_has_not(run):
    subjects = {"count": 2, "vary": ["fibres"]}
    with pytest.raises(InputError, match="identical copies"):
        run(small(subjects=subjects, periphery={"kind": "gammatone"}, listeners=None))

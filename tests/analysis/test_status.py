"""`ok` is given to valid tracks and to no others, and intervals hold what they should."""

import random
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from hearsim.analysis import DPrime, IdealCriterion, Psychometric, Reversals, Trials
from hearsim.analysis.human.trials import HumanTask, thresholds_from
from hearsim.analysis.rule import Record
from hearsim.analysis.thresholds.detections import Detections
from hearsim.analysis.thresholds.guessing import differ_from_reference
from tests.procedures.simulation import BLIND, CONSTANT, HEARING, protocol
from tools.threshold_accuracy import Design, measured


def joined(*cells):
    """One cell whose tracks are these cells' single tracks."""
    records, first = [each.record for each in cells], cells[0]
    track = first.record.procedure.track.model_copy(update={"repeats": len(cells)})
    record = Record(
        first.record.procedure.model_copy(update={"track": track}),
        np.repeat(range(len(cells)), [len(each.value) for each in cells]),
        *(
            np.concatenate([getattr(each, name) for each in records])
            for name in ("target", "response", "evidence")
        ),
        {number: each.track_ends[0] for number, each in enumerate(records)},
    )
    value = np.concatenate([each.value for each in cells])
    return Trials(first.variable, first.chance, value, record.target == record.response, record)


def person(answers, start=40, step=2, down=2, up_step=None, bounds=(-999, 999), track=1):
    """A track in which `answers` says whether each level in turn is heard."""
    level, run, rows = start, 0, []
    for answer in answers:
        rows.append((track, level, right := answer(level)))
        run = run + 1 if right else 0
        if run in (0, down):
            level, run = np.clip(level + (-step if right else up_step or step), *bounds), 0
    return pd.DataFrame(rows, columns=["track", "level_db", "correct"]).assign(listener="a")


def hears(middle_db, trials=60, seed=0, chance=0.5):
    rng = random.Random(seed)
    return [lambda x: rng.random() < chance + (1 - chance) / (1 + 1.6 ** (middle_db - x))] * trials


def imported(rows, rule, staircase, task="2afc", variable="level_db"):
    rows = rows.rename(columns={"level_db": variable}).reset_index(drop=True)
    task = HumanTask(task=task, staircase=staircase)
    return thresholds_from(rows, ["listener"], variable, task, rule).iloc[0]


def test_the_scores_of_missed_targets_help_a_short_track_but_not_a_guesser():
    rng, design = random.Random(0), Design("3afc", "gaussian", rule="1-down", start_db=6)

    def passed(design):
        return np.mean(
            [Reversals().estimate(design.run(rng)[0]).status == "ok" for _ in range(500)]
        )

    assert passed(design) > 0.9  # The lead of the best interval alone gives 0.87.
    assert passed(replace(design, listener="blind")) < 0.035
    # Random answers pass as often as a person's do (4 %), however good the scores behind them.
    assert passed(replace(design, lapse=1)) < 0.06


def test_valid_tracks_of_eight_reversals_get_fitting_intervals():
    rng = random.Random(0)
    found = pd.DataFrame(
        measured(Design(task, listener), "reversals", 120, rng)
        for task in ("2afc", "3afc", "yes_no", "same_different")
        for listener in ("logistic", "gaussian")
    )
    assert found.withheld.max() < 0.03
    assert found.guesser_ok.mean() < 0.02
    assert 0.92 <= found.coverage.mean() <= 0.98
    assert found.width.mean() <= 1.5
    assert found.lopsided.to_numpy() == pytest.approx(1)


@pytest.mark.parametrize("rule", [Reversals(), Psychometric(), DPrime(), IdealCriterion()])
def test_a_track_far_from_its_repeats_is_not_averaged_in(rule):
    rng, design = random.Random(0), Design("4afc", reversals=12, start_db=40)
    tracks = [design.run(rng, middle_db)[0] for middle_db in (0, 0, 0, 30)]
    assert rule.estimate(joined(*tracks[:3])).status == "ok"
    assert rule.estimate(joined(*tracks)).status in ("not_converged", "no_fit")
    assert Reversals().estimate(joined(*tracks)).status == "not_converged"


@pytest.mark.parametrize("repeats", [0, 2])
def test_a_track_that_runs_away_above_chance_has_not_converged(repeats):
    one_in_four = [lambda _, n=n: n % 4 == 0 for n in range(45)]
    tracks = [person(one_in_four, down=1, track=9)]
    tracks += [person(hears(34, 30, n, 0.1), down=1, track=n) for n in range(repeats)]
    found = imported(pd.concat(tracks), Reversals(), {"down": 1}, "50afc")
    assert found.status == "not_converged"
    assert np.isnan(found.threshold)


@pytest.mark.parametrize(("middle_db", "bounds"), [(27, (30, 99)), (41, (0, 40))])
def test_a_bound_is_recognised_in_a_persons_track(middle_db, bounds):
    rules = [
        (Reversals(last=6), {"down": 2}),
        (Psychometric(), {"down": 2}),
        (Psychometric(), None),
    ]
    for rule, staircase in rules:
        free, held = (
            imported(
                person(hears(middle_db, 100, 1, 0.25), bounds=each), rule, staircase, "4afc"
            ).status
            for each in ((0, 99), bounds)
        )
        assert free == "ok"
        assert held != "ok"
        assert held == "at_bound" or rule.kind != "reversals"


def test_a_persons_weighted_track_is_read_as_one():
    found = imported(person(hears(30), step=1, down=1, up_step=3), Reversals(last=10), {"down": 1})
    assert found.lower < 30 < found.upper


@pytest.mark.parametrize(
    ("variable", "sign"), [("gap_ms", 1), ("increment_db", 1), ("depth_db", -1)]
)
def test_a_persons_interval_ends_where_the_variable_does(variable, sign):
    rows = pd.DataFrame({"level_db": sign * np.repeat([0.2, 0.6, 3, 10], 12), "track": None})
    rows = rows.assign(listener="a", correct=(np.arange(12) < np.c_[[7, 10, 12, 12]]).ravel())
    found = imported(rows, Psychometric(axis="linear"), None, variable=variable)
    assert sorted([0, sign * found.lower, sign * found.upper])[:2] == [0, 0]


def test_no_interval_passes_the_reference(run):
    track = CONSTANT | {"values": [28, 30, 34, 44], "trials": 20}
    rules = ["psychometric", "d_prime", "ideal_criterion"]
    found = run(protocol(track, rules=rules, subjects=10, reference={"level_db": 27.5})).thresholds
    assert found.lower.min() == 27.5


def test_no_interval_passes_what_can_be_played(run):
    observer = HEARING | {"threshold": -4}
    spec = protocol(CONSTANT | {"values": [-16, -8, -1], "trials": 30}, observer=observer)
    carrier = spec["stimulus"] | {"level_db_spl": 60}
    spec["stimulus"] = {"kind": "am", "carrier": carrier, "modulation_hz": 40}
    spec["stimulus"]["depth_db"] = "$level_db"
    found = run(spec | {"subjects": 10, "thresholds": {"fit": {"kind": "psychometric"}}}).thresholds
    assert found.upper.max() == 0


def test_yes_no_with_few_trials_is_told_from_guessing():
    design, rng = Design("yes_no", rule=None, start_db=3, values=4, trials=16), random.Random(0)
    for listener, passed in (("logistic", range(98, 101)), ("blind", range(4))):
        cells = [replace(design, listener=listener).run(rng)[0] for _ in range(100)]
        assert sum(differ_from_reference(each, Detections.of(each), 1) for each in cells) in passed


@pytest.mark.parametrize("observer", [BLIND, HEARING | {"threshold": -50}])
def test_quest_gives_no_estimate_at_an_end_of_its_values(run, observer):
    track = {"kind": "quest_plus", "values": {"from": 10, "to": 70, "step": 6}, "trials": 40}
    results = run(protocol(track, rules=["psychometric"], observer=observer))
    assert not len(results.view("tracks").summary[0]["weibull_threshold"])
    assert results.thresholds.status.item() != "ok"

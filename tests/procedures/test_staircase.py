import math

import numpy as np
import pytest

from hearsim.base.errors import InputError
from hearsim.procedures import Staircase
from hearsim.procedures.track import TaskInfo
from tests.procedures.simulation import HEARING, STAIRCASE, level_db, protocol

LEVEL = TaskInfo("level_db", "higher", -math.inf, 0.5)
MASKER = TaskInfo("masker_db", "lower", None, 0.5)
GAP = TaskInfo("gap_ms", "higher", 0, 0.5)


def walk(answers, task=LEVEL, **parameters):
    """The value of each trial, and the tracker, for answers written as + and -."""
    tracker, values = Staircase(**parameters).tracker(task), []
    for answer in answers:
        assert tracker.stopped is None
        values.append(tracker.value)
        tracker.update(answer == "+")
    return values, tracker


def test_two_down_one_up_by_hand():
    values, tracker = walk("++++-+-++++-", start=40, steps=[4, 2], reversals=3)
    assert values == [40, 40, 36, 36, 32, 36, 36, 40, 40, 38, 38, 36]
    assert (tracker.stopped, tracker.summary()["reversals"]) == ("reversals", [32, 40, 36])


@pytest.mark.parametrize(
    ("answers", "task", "parameters", "expected"),
    [
        ("++++++-+", LEVEL, {"down": 3}, [16, 16, 16, 14, 14, 14, 12, 14]),
        ("-+--+++", LEVEL, {"down": 3, "up": 2}, [16, 16, 16, 16, 18, 18, 18]),
        ("++-++", LEVEL, {"down": 1, "up_weight": 3}, [16, 14, 12, 18, 16]),
        ("++-+", MASKER, {}, [16, 16, 18, 16]),
        ("++-++-", LEVEL, {"steps": [8, 1], "change_at": 1}, [16, 16, 8, 9, 9, 8]),
        ("++++-+", GAP, {"multiplicative": True}, [16, 16, 8, 8, 4, 8]),
        ("++-+", MASKER, {"multiplicative": True}, [16, 16, 32, 16]),
        ("+++", TaskInfo("f_hz", "higher", 12, 0.5), {"multiplicative": True}, [16, 16, 14]),
        ("+++", TaskInfo("f_hz", "lower", 20, 0.5), {"multiplicative": True}, [16, 16, 18]),
        ("--++-", LEVEL, {"bounds": [None, 17]}, [16, 17, 17, 17, 15]),
        ("++++++-+", GAP, {"steps": 10}, [16, 16, 6, 6, 0, 0, 0, 10]),
    ],
)
def test_other_rules_by_hand(answers, task, parameters, expected):
    assert walk(answers, task, **{"start": 16, "steps": 2} | parameters)[0] == expected


def test_a_bound_stops_a_track_and_the_reference_does_not():
    assert walk("-" * 6, start=16, steps=2, bounds=[0, 18])[1].stopped == "at_bound"
    assert walk("+" * 12, start=16, steps=2, bounds=[14, 18])[1].stopped == "at_bound"
    assert walk("+" * 40, GAP, start=4, steps=2)[1].stopped is None
    assert walk("-" * 25, GAP, start=4, steps=2, multiplicative=True)[1].stopped == "at_bound"


@pytest.mark.parametrize(
    "parameters",
    [
        {"start": 0.3, "steps": [0.2, 0.1]},
        {"start": 1 / 3, "steps": 0.1, "up_weight": 3},
        {"start": 2**-12, "steps": [2, math.sqrt(2)], "multiplicative": True},
    ],
)
def test_every_path_to_a_value_gives_the_same_float(parameters):
    rng, values = np.random.default_rng(1), set()
    for _ in range(30):
        answers = rng.choice(["+", "-"], 60, p=[0.75, 0.25])
        values |= set(walk(answers, reversals=100, **parameters)[0])
    values = sorted(values)
    assert parameters["start"] in values
    assert np.diff(np.log(values) if "multiplicative" in parameters else values).min() > 0.09


@pytest.mark.parametrize(
    ("down", "up", "weight", "p"),
    [(1, 1, 1, 0.5), (2, 1, 1, 0.7071), (3, 1, 1, 0.7937), (1, 2, 1, 0.2929), (1, 1, 3, 0.75)],
)
def test_convergence_points(down, up, weight, p):
    track = Staircase(start=1, steps=1, down=down, up=up, up_weight=weight)
    assert track.converges_on == pytest.approx(p, abs=1e-4)


@pytest.mark.parametrize(
    ("rule", "p_correct"),
    [({"down": 2}, 0.707), ({"down": 3}, 0.794), ({"down": 1, "up_weight": 3}, 0.75)],
)
def test_the_whole_chain_converges(run, rule, p_correct):
    # Small steps, since a mean of reversals is biased by a share of the step.
    track = STAIRCASE | rule | {"steps": [2, 0.25], "reversals": 260, "max_trials": 5000}
    rules = {"mean": {"kind": "reversals", "last": 200}}
    results = run(protocol(track | {"repeats": 10}, rules=rules))
    threshold = results.thresholds.threshold.item()
    assert level_db(p_correct - 0.015) < threshold < level_db(p_correct + 0.015)
    settled = results.trials.query("trial >= 200")
    assert settled.correct.mean() == pytest.approx(p_correct, abs=0.005)
    assert set(results.view("tracks").stopped) == {"reversals"}


def test_more_repeats_and_new_rules_keep_the_stored_tracks(run):
    first = run(protocol(STAIRCASE | {"repeats": 2}))
    assert run(protocol(STAIRCASE | {"repeats": 2}, rules=["reversals"])).new_trials == 0
    more = run(protocol(STAIRCASE | {"repeats": 3}))
    assert more.new_trials == len(more.trials) - len(first.trials) > 0


def test_catch_trials_do_not_move_a_track(run):
    trials = run(protocol(STAIRCASE, "yes_no", false_alarm_rate=0.3)).trials
    moved = trials.level_db.diff().shift(-1).fillna(0) != 0
    assert moved.any()
    assert not moved[trials.target == 0].any()


def test_a_value_that_cannot_be_played_stops_the_track(run):
    deaf = HEARING | {"threshold": 500}
    results = run(protocol({"kind": "staircase", "start": 130, "steps": 20}, observer=deaf))
    assert results.view("tracks").stopped.item() == "at_bound"
    assert results.trials.level_db.max() <= 140


@pytest.mark.parametrize(
    ("track", "procedure", "message"),
    [
        ({"down": 1}, {}, "converges on 50.0% correct"),
        ({"start": 101}, {}, "start: 101 is outside"),
        ({"bounds": [50, 40]}, {}, "bounds: give the lowest"),
        ({"bounds": [0, 150]}, {}, "above the limit"),
        ({"multiplicative": True, "steps": 0.5}, {}, "factors above 1"),
        ({"change_at": [2, 4]}, {}, "change_at: needs one"),
        ({"reversals": 2}, {}, "reversals: must be above 2"),
        ({}, {"reference": {"level_db": 50}, "easier": "higher"}, "start: must be higher"),
        ({"bounds": [0, 60]}, {"reference": {"level_db": 9}, "easier": "higher"}, "bounds: must"),
    ],
)
def test_refusals(run, track, procedure, message):
    with pytest.raises(InputError, match=message):
        run(protocol(STAIRCASE | track, **procedure))

"""The statistics of a fit, on models whose answers have closed forms."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import check_grad
from scipy.special import expit
from scipy.stats import t

from hearsim.analysis import Compare, Psychometric
from hearsim.analysis.fit.intervals import intervals
from hearsim.analysis.fit.landscape import Evaluations, Landscape
from hearsim.analysis.fit.readings import Reading, readings
from hearsim.analysis.fit.search import first_round, is_settled, next_round
from hearsim.analysis.fit.surface import Surface, _deviance
from hearsim.analysis.fit.targets import CELL, Targets, binomial_variance, spare_points, targets_of
from hearsim.analysis.human.files import HumanFile
from hearsim.analysis.rule import Threshold, Trials
from hearsim.base.errors import InputError

X = np.linspace(-1, 1, 6)


def targets(human, variance):
    count = len(human)
    columns = np.full(count, variance), np.full(count, np.inf), np.full(count, np.nan)
    members = [[{CELL: 0, "rule": "r", "subject": 0}]] * count
    points = pd.DataFrame({"x": range(count)})
    columns += np.ones(count), np.zeros(count), np.eye(count, dtype=bool)
    return Targets(points, members, np.array(human), *columns, False)


def search(model, shared, aim, variance):
    shared = np.array(shared, bool)
    places, found = [], []
    new = list(first_round(shared, 100))
    while new and len(places) < 100:
        places += new
        found += [[Reading(value, variance) for value in model(place)] for place in new]
        landscape = Landscape(Evaluations.of(places, found), aim)
        new = [] if is_settled(landscape) else next_round(landscape, shared, lambda p: p.round(4))
    return landscape


def test_intervals_are_those_of_linear_regression_with_both_noises():
    design, human_variance, simulation_variance = np.c_[10 + 0 * X, 10 * X], 0.2, 0.05
    human = design @ [0.4, 0.6] + [0.3, -0.2, 0.1, -0.4, 0.2, 0.1]
    aim = targets(human, human_variance)
    found = intervals(search(lambda place: design @ place, [1, 0], aim, simulation_variance))
    best = np.linalg.lstsq(design, human)[0]
    errors = np.sqrt(0.25 * np.diag(np.linalg.inv(design.T @ design)))
    for own, value, error in zip(found, best, errors, strict=True):
        assert own.status == "ok"
        ends = (np.array([own.lower, own.upper]) - value) / error
        assert ends == pytest.approx([-1.96, 1.96], abs=0.1)


def test_without_a_spread_the_interval_is_student_s():
    human = 5 + np.array([0.9, -0.4, 0.3, -1.1, 0.6, -0.3])
    (found,) = intervals(search(lambda p: 10 * p[0] + 0 * X, [1], targets(human, np.nan), 1e-4))
    expected = t.interval(0.95, 5, human.mean(), human.std(ddof=1) / np.sqrt(6))
    assert [10 * found.lower, 10 * found.upper] == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(
    ("model", "statuses"),
    [
        (lambda p: 10 * np.hypot(*p), ["confounded", "confounded"]),
        (lambda p: 10 * p[0], ["ok", "unconstrained"]),
        # A drift of the size of the simulation's error is no effect.
        (lambda p: 10 * p[0] + 0.4 * np.sin(5 * p[1] + 9 * X), ["ok", "unconstrained"]),
        (lambda p: 10 * p[0] + 30 * p[1] ** 4 * X, ["ok", "upper_limit"]),
        (lambda p: 4 * p.sum(), ["confounded"] * 3),
    ],
)
def test_what_the_data_cannot_determine_is_said(model, statuses):
    aim, shared = targets(6 + 0 * X, 0.05), [1] * len(statuses)
    landscape = search(lambda place: model(place) + 0 * X, shared, aim, 0.1)
    assert [each.status for each in intervals(landscape)] == statuses


def test_a_round_has_few_values_of_a_parameter_that_needs_its_own_pass():
    places = first_round(np.array([True, False]), 100)
    assert [len(set(own)) for own in places.T] == [20, 5]
    assert places.min(axis=0).tolist() == [0, 0]
    assert places.max(axis=0).tolist() == [1, 1]


def test_the_surface_keeps_to_a_model_that_is_steep_in_a_corner():
    generator, trials = np.random.default_rng(0), 200
    places, levels = generator.random((50, 2)), np.linspace(0, 1, 8)
    found = expit((levels - places[:, :1]) * 60 / 60 ** places[:, 1:])[:, None]
    shares = np.mean(generator.random((trials, len(levels))) < 0.5 + found / 2, axis=1)
    variances = binomial_variance(shares, trials)
    surface = Surface(places, shares, variances, variances.mean(axis=0))
    assert np.max(np.abs(surface(places) - shares) / np.sqrt(variances.max(axis=0))) < 2


def test_the_surface_s_gradient_is_exact():
    generator = np.random.default_rng(1)
    data = generator.random((9, 2)), generator.normal(size=(3, 9)), np.ones((3, 9)), np.ones(3)
    parts = (lambda at, part=part: _deviance(at, *data)[part] for part in (0, 1))
    assert check_grad(*parts, np.log([0.5, 2, 3, 0.4])) < 1e-4


@pytest.mark.parametrize(
    ("status", "share", "side"),
    [("above_range", 0.6, 1), ("below_range", 0.9, -1), ("no_fit", 0.5, 1), ("at_bound", 1, -1)],
)
@pytest.mark.parametrize("human", [0.5, 29.5])
def test_a_missing_threshold_counts_against_a_candidate_wherever_people_lie(
    status, share, side, human
):
    trials = Trials("level_db", 0.5, np.tile([0.0, 30.0], 10), np.arange(20) < 20 * share)
    (found,) = readings(targets([human], 4), {0: trials}, {(0, "r"): Threshold(status)}, False)
    assert side * (found.value - 15) > 15
    assert side * (found.value - human) > 3 * 2


def human_targets(tmp_path, text, levels, rules=(), **how):
    (tmp_path / "people.csv").write_text(text)
    human = HumanFile(file=tmp_path / "people.csv", **how).read(tmp_path, likely_variable="gap_ms")
    table = pd.DataFrame({"subject": 0, "level_db_spl": levels, CELL: range(len(levels))})
    given = Compare(human=human).bound(human, "gap_ms", dict(rules))
    return targets_of(given, table, ["subject", "level_db_spl"], None)


def test_a_group_s_mean_has_its_standard_error(tmp_path):
    found = human_targets(tmp_path, "level_db_spl,threshold_ms,sd,listeners\n40,5,2,16\n", [40.0])
    assert found.human_variance.tolist() == pytest.approx([0.25])


def test_what_is_out_of_range_is_a_limit_if_it_names_one(tmp_path):
    cells = {10: (">32", "> 32"), 20: (">=32", 8), 30: ("<1", 3), 70: (4, 6)}
    text = "id,level_db_spl,threshold_ms\n"
    text += "".join(f"a,{level},{a}\nb,{level},{b}\n" for level, (a, b) in cells.items())
    found = human_targets(tmp_path, text, [15.0, *cells])
    assert found.human.tolist() == [32, 26, 20, 2, 5]
    assert found.misses(np.array([40, 27, 15, 3, 4])).tolist() == [0, 0, -5, 1, -1]


@pytest.mark.parametrize("cells", [(">32", "<1"), ("NR", 3), (">max", 3)])
def test_a_point_without_a_number_or_a_limit_is_refused(tmp_path, cells):
    text = "id,level_db_spl,threshold_ms\na,70,4\nb,70,6\na,10,{}\nb,10,{}\n".format(*cells)
    with pytest.raises(InputError, match="neither a threshold nor a limit for level_db_spl=10"):
        human_targets(tmp_path, text, [10.0, 70])


def test_a_person_s_trials_give_the_longest_gap_that_they_missed_as_a_limit(tmp_path):
    right = {20: [100, 100, 110, 130], 40: [100, 120, 180, 200]}
    text = "level_db_spl,gap_ms,trials,correct\n" + "".join(
        f"{level},{2**place},200,{count}\n"
        for level, counts in right.items()
        for place, count in enumerate(counts)
    )
    found = human_targets(tmp_path, text, [20.0, 40], {"r": Psychometric()}, task="2afc")
    assert (found.human[0], found.statuses) == (8, ["above_range", "ok"])


def test_a_limit_cuts_the_interval_on_one_side_only():
    aim = replace(targets([5.0, 5.0], 1), side=np.array([0, 1.0]))
    (found,) = intervals(search(lambda p: 10 * p[[0, 0]], [1], aim, 1e-4))
    expected = [5 - 1.96 / np.sqrt(2), 5 + 1.96]
    assert [10 * found.lower, 10 * found.upper] == pytest.approx(expected, abs=0.05)


def test_interpolation_adds_no_evidence(tmp_path):
    text = "level_db_spl,threshold_ms\n40,5\n60,3\n"
    found = human_targets(tmp_path, text, [30.0, 40, 45, 50, 55, 60])
    assert len(found) == 5
    assert np.sum(1 / found.copies) == pytest.approx(2)


@pytest.mark.parametrize(
    ("points", "parameters", "held"), [(2, 1, 0), (3, 1, 1), (3, 2, 0), (4, 2, 1), (24, 2, 6)]
)
def test_a_quarter_is_held_out_if_the_rest_can_carry_the_fit(points, parameters, held):
    moved = np.ones((parameters, points), bool)
    assert spare_points(moved, targets([0] * points, 1)).sum() == held


def test_a_parameter_keeps_the_few_points_that_it_bears_on():
    moved = np.array([[1, 1, 1, 1, 0, 0, 1, 1], [0, 0, 0, 0, 1, 1, 0, 0]], bool)
    held = spare_points(moved, targets([0] * 8, 1))
    assert held.sum() == 2
    assert not held[4:6].any()

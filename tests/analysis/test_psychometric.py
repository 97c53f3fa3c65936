import math

import numpy as np
import psignifit
import pytest
from scipy import stats

from hearsim.analysis import Psychometric, ThresholdRule, Trials
from hearsim.analysis.rule import Record
from hearsim.base.errors import ParameterError
from hearsim.procedures import Nafc

GAPS_MS = [1, 2, 4, 8, 16, 32]
HONEST = [8, 9, 12, 15, 15, 14]
SHAPES = {"logistic": stats.logistic, "gaussian": stats.norm, "weibull": stats.gumbel_l}


def counted(correct, values=GAPS_MS, trials=15, variable="gap_ms", chance=0.5):
    answers = np.arange(trials) < np.array(correct)[:, None]
    return Trials(variable, chance, np.repeat(values, trials).astype(float), answers.ravel())


def truth(width, shape="logistic", floor=0.5, lapse=0.02):
    """A function of the distance from the 70.7 % point, made without the code under test."""
    standard, rise = SHAPES[shape], 1 - floor - lapse
    scale, anchor = width / np.ptp(standard.ppf([0.05, 0.95])), standard.ppf((0.707 - floor) / rise)
    return lambda distance: floor + rise * standard.cdf(distance / scale + anchor)


def staircase(rng, accuracy, trials=60):
    """2-down 1-up from 16 dB, by 4 dB and then by 2 dB; `accuracy` is by whole dB from -40."""
    level, run, heading, reversals, rows = 16, 0, -1, 0, []
    for draw in rng.random(trials):
        rows.append((level, correct := draw < accuracy[level + 40]))
        run = run + 1 if correct else 0
        if run != 1:
            move, run = -1 if correct else 1, 0
            reversals, heading = reversals + (move != heading), move
            level = min(max(level + move * (4 if reversals < 2 else 2), -40), 30)
    value, correct = np.array(rows, dtype=float).T
    return Trials("level_db", 0.5, value, correct.astype(bool))


def assert_covers(results, truths, at_least_ok):
    hits = [
        r.lower <= t <= r.upper for r, t in zip(results, truths, strict=True) if r.status == "ok"
    ]
    print(f"\n{len(hits)} of {len(results)} get a number; coverage {np.mean(hits):.1%}")
    assert len(hits) >= at_least_ok * len(results)
    assert 0.92 <= np.mean(hits) <= 0.98


@pytest.mark.parametrize(
    ("shape", "log", "direction", "trials", "width", "floor", "asymptotes", "runs"),
    [
        ("logistic", True, 1, 15, 3, 0.5, "chance", 500),
        ("logistic", False, -1, 15, 1.5, 0.5, "chance", 500),
        ("gaussian", False, -1, 40, 4, 1 / 3, "chance", 300),
        ("weibull", True, 1, 100, 3, 0.5, "chance", 300),
        ("weibull", True, -1, 15, 3, 0.25, "chance", 300),
        ("gaussian", False, 1, 2000, 3, 0.5, "chance", 150),
        ("logistic", False, 1, 100, 3, 0.6, "free", 150),
    ],
)
def test_intervals_cover_the_truth(shape, log, direction, trials, width, floor, asymptotes, runs):
    rng, free = np.random.default_rng(0), asymptotes == "free"
    steps, rule = np.arange(6.0), Psychometric(shape=shape, asymptotes=asymptotes)
    accuracy = truth(width, shape, floor, 0.1 if free else 0.02)

    def value(step):
        return 2 ** (direction * step) if log else 40 + 5 * direction * step

    places = rng.uniform(1.5, 3, runs)
    correct = rng.binomial(trials, accuracy(steps - places[:, None]))
    cell = (value(steps), trials, "gap_ms" if log else "level_db_spl", 0.5 if free else floor)
    assert_covers([rule.estimate(counted(row, *cell)) for row in correct], value(places), 0.9)


def test_intervals_cover_the_truth_of_a_staircase():
    rng, accuracy = np.random.default_rng(0), truth(width=12)
    levels = rng.uniform(-2, 2, 400)
    tracks = [staircase(rng, accuracy(np.arange(-40, 31) - level)) for level in levels]
    assert_covers([Psychometric().estimate(track) for track in tracks], levels, 0.9)


@pytest.mark.parametrize(("trials", "p_correct"), [(15, None), (15, 0.56), (200, 0.52)])
def test_a_blind_observer_rarely_gets_a_threshold(trials, p_correct):
    correct = np.random.default_rng(0).binomial(trials, 0.5, (1500, 6))
    rule = Psychometric(p_correct=p_correct)
    statuses = [rule.estimate(counted(row, trials=trials)).status for row in correct]
    print(f"\n{statuses.count('ok')} of {len(statuses)} get a number")
    assert statuses.count("ok") <= 15


def test_flat_data_near_the_target_rarely_get_a_threshold():
    correct = np.random.default_rng(0).binomial(15, 0.75, (1000, 6))
    statuses = [Psychometric().estimate(counted(row)).status for row in correct]
    print(f"\n{statuses.count('ok')} of {len(statuses)} get a number")
    assert statuses.count("ok") <= stats.binom.ppf(0.99, 1000, 0.01)


def test_a_blind_staircase_rarely_gets_a_threshold():
    rng = np.random.default_rng(0)
    statuses = [Psychometric().estimate(staircase(rng, [0.5] * 71)).status for _ in range(1500)]
    print(f"\n{statuses.count('ok')} of {len(statuses)} get a number")
    assert statuses.count("ok") <= 15


@pytest.mark.parametrize(
    ("shape", "sigmoid"), [("logistic", "logistic"), ("gaussian", "norm"), ("weibull", "gumbel")]
)
def test_agrees_with_psignifit(shape, sigmoid):
    correct = [52, 58, 75, 91, 97, 99]
    ours = Psychometric(shape=shape).estimate(counted(correct, trials=100))
    data = np.c_[np.log10(GAPS_MS), correct, [100] * 6]
    theirs = psignifit.psignifit(
        data, experiment_type="2AFC", sigmoid=sigmoid, fixed_parameters={"eta": 0.0}
    )
    assert ours.threshold == pytest.approx(10 ** theirs.threshold(0.707, return_ci=False), rel=0.03)
    assert ours.details["width"] == pytest.approx(theirs.parameter_estimate["width"], rel=0.1)


def test_a_million_distinct_values_recover_every_parameter():
    rng, accuracy = np.random.default_rng(0), truth(width=10)
    levels = rng.uniform(0, 40, 10**6)
    trials = Trials("masker_db_spl", 0.5, levels, rng.random(10**6) < accuracy(22 - levels))
    result = (rule := Psychometric()).estimate(trials)
    assert result.threshold == pytest.approx(22, abs=0.1)
    assert result.details["width"] == pytest.approx(10, rel=0.02)
    assert result.details["lapse"] == pytest.approx(0.02, abs=0.001)
    assert result.details["slope"] == pytest.approx(
        (accuracy(-0.01) - accuracy(0.01)) / 0.02, rel=0.02
    )
    assert result.details["p_fit"] > 0.01
    assert rule.curve(result, levels[:50]) == pytest.approx(accuracy(22 - levels[:50]), abs=0.003)


def test_a_wrong_shape_is_reported_and_widens_the_interval():
    correct = np.round(1e5 * truth(4, "weibull")(np.arange(6) - 2.5))
    result = Psychometric().estimate(counted(correct, trials=10**5))
    assert result.details["p_fit"] < 1e-6
    assert result.lower < 2**2.5 < result.upper


def test_small_honest_data_get_a_number_that_order_does_not_change():
    rule, trials = ThresholdRule.model_validate({"kind": "psychometric"}), counted(HONEST)
    result = rule.estimate(trials)
    assert result.lower < 2 < result.threshold < 4 < result.upper
    assert rule.curve(result, np.array([0, result.threshold])) == pytest.approx([0.5, 0.707])
    assert rule.estimate(Trials("gap_ms", 0.5, trials.value[::-1], trials.correct[::-1])) == result


def test_a_step_puts_the_threshold_inside_it():
    result = Psychometric().estimate(counted([500] * 3 + [1000] * 3, trials=1000))
    assert 4 < result.lower < result.threshold < result.upper < 8


def test_off_is_the_floor_of_a_signal_and_the_ceiling_of_a_masker():
    levels = np.array([-math.inf, 10, 20, 30, 40, 50])
    for correct, at_off in ((HONEST, 0.5), (HONEST[::-1], pytest.approx(0.96, abs=0.02))):
        result = Psychometric().estimate(counted(correct, levels, variable="level_db_spl"))
        assert Psychometric().curve(result, levels)[0] == at_off
    assert 30 < result.threshold < 40


def test_negative_values_make_the_axis_linear():
    shifted = Psychometric().estimate(counted(HONEST, np.arange(6) - 3))
    linear = Psychometric(axis="linear").estimate(counted(HONEST, np.arange(6)))
    assert shifted.threshold == pytest.approx(linear.threshold - 3)


def test_the_default_target_stays_above_chance():
    trials = counted([150, 152, 165, 190, 199, 200], trials=200, chance=0.75)
    assert Psychometric().estimate(trials).details["p_correct"] == 0.875


def test_two_values_are_enough_for_a_wide_interval():
    result = Psychometric().estimate(counted([8, 15], [2, 8]))
    assert result.lower < 2.5 < result.threshold < 6 < result.upper


def test_a_fixed_lapse_is_kept():
    assert Psychometric(lapse=0.03).estimate(counted(HONEST)).details["lapse"] == pytest.approx(
        0.03
    )


@pytest.mark.parametrize(
    ("trials", "status"),
    [
        (counted([15] * 6), "below_range"),
        (counted([15, 15, 15, 15, 14, 14]), "below_range"),
        (counted([15] * 6, variable="masker_db_spl"), "above_range"),
        (counted([8] + [15] * 5, [0, *GAPS_MS[1:]]), "below_range"),
        (counted([80, 90, 95, 99, 100, 100], trials=100), "below_range"),
        (counted([100, 100, 99, 95, 90, 80], trials=100), "above_range"),
        (counted([100, 100, 104, 110, 120, 134], trials=200), "above_range"),
        (counted([134, 120, 110, 104, 100, 100], trials=200), "below_range"),
        (counted([7, 8, 7, 8, 7, 8]), "no_fit"),
        (counted([10, 11, 10, 11, 11, 11]), "no_fit"),
        (counted([0] * 6), "no_fit"),
        (counted([15, 15, 8, 8, 15, 15]), "no_fit"),
        (counted([8, 9, 15, 15, 13, 9]), "no_fit"),
        (counted([2500, 2500, 3700, 3800, 3900, 5000], [-1, 0, 1, 2, 9, 1e4], 5000), "no_fit"),
        (counted([12], [4]), "no_fit"),
        (counted([], []), "no_fit"),
    ],
)
def test_data_without_a_threshold_get_a_status(trials, status):
    result = Psychometric().estimate(trials)
    assert (result.status, result.threshold, result.lower) == (status, None, None)
    assert Psychometric().curve(result, trials.value) is None


def test_a_stated_direction_is_not_overruled():
    assert Psychometric(direction="rising").estimate(counted(HONEST[::-1])).status == "no_fit"


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (Psychometric(p_correct=0.5), "p_correct: 0.5 must be above chance"),
        (Psychometric(p_correct=1), "below the ceiling, 1"),
        (Psychometric(p_correct=0.95, lapse=0.1), "below the ceiling, 0.9"),
        (Psychometric(axis="log"), "axis: a log axis cannot hold level_db = -6"),
    ],
)
def test_check_refuses(rule, message):
    track = {"kind": "constant", "values": ["off", -6, 0], "trials": 1}
    with pytest.raises(ParameterError, match=message):
        rule.check(Nafc(variable="level_db", reference={"level_db": "off"}, track=track))


def test_an_observer_that_draws_its_answers_may_level_off_low_without_a_biased_threshold():
    rng, levels_db = np.random.default_rng(1), np.linspace(-10, 20, 7)
    track = {"kind": "constant", "values": list(levels_db), "trials": 50}
    task = Nafc(variable="level_db", reference={"level_db": "off"}, track=track)
    value, accuracy = np.repeat(levels_db, 50), truth(12, lapse=0.2)
    zeros, found = np.zeros(len(value), int), []
    for _ in range(40):
        correct = rng.random(len(value)) < accuracy(value)
        record = Record(task, zeros, zeros, 1 - correct, np.ones((350, 2)), {}, "probabilities")
        found.append(Psychometric().estimate(Trials("level_db", 0.5, value, correct, record)))
    assert np.median([each.threshold for each in found if each.status == "ok"]) == pytest.approx(
        0, abs=1
    )

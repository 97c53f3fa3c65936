import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from statsmodels.formula.api import gee, logit
from statsmodels.genmod.families import Binomial

from hearsim.analysis import logistic_regression
from hearsim.base.errors import InputError


def trials(count=2000):
    rng = np.random.default_rng(2)
    table = pd.DataFrame(
        {"hz": rng.uniform(4000, 8000, count), "ear": rng.choice(["a", "b", "c"], count)}
    )
    p = expit((table.hz - 6000) / 1000 + (table.ear == "b"))
    return table.assign(correct=rng.random(count) < p)


def test_matches_statsmodels():
    table = trials()
    ours = logistic_regression(
        table, predictors=["ear", "hz"], interactions=[["ear", "hz"]], reference={"ear": "c"}
    )
    theirs = logit("y ~ C(ear, Treatment('c')) * hz", table.assign(y=table.correct * 1)).fit(disp=0)
    assert ours.term.tolist() == ["intercept", "ear=a", "ear=b", "hz", "ear=a:hz", "ear=b:hz"]
    expected = np.c_[theirs.params, theirs.bse, theirs.conf_int(), theirs.pvalues]
    assert ours[["estimate", "standard_error", "lower", "upper", "p"]].to_numpy() == pytest.approx(
        expected
    )


def test_a_two_by_two_table_gives_woolfs_odds_ratio():
    counts = [10, 20, 30, 5]
    table = pd.DataFrame(
        {"x": np.repeat([3, 3, 7, 7], counts), "correct": np.repeat([1, 0, 1, 0], counts)}
    )
    row = logistic_regression(table, predictors="x", categorical="x").iloc[1]
    assert (row.term, row.odds_ratio) == ("x=7", pytest.approx(12))
    assert row.standard_error == pytest.approx(np.sqrt(1 / 10 + 1 / 20 + 1 / 30 + 1 / 5))


@pytest.mark.parametrize(
    "correct", [lambda t: t.hz > 6000, lambda t: t.correct | (t.ear == "b"), lambda t: True]
)
def test_separation_gives_a_note_and_no_numbers(correct):
    result = logistic_regression(trials().assign(correct=correct), predictors=["ear", "hz"])
    assert result[["estimate", "p"]].isna().all(axis=None)
    assert "separation" in result.note[0]


def test_one_error_is_not_separation():
    correct = np.r_[np.arange(50_000) % 2, np.arange(50_000) > 0]
    table = pd.DataFrame({"x": np.repeat([0, 1], 50_000), "correct": correct})
    assert logistic_regression(table, predictors="x").estimate[1] == pytest.approx(np.log(49_999))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": lambda t: 2 * t.hz + 1}, "term x cannot be told"),
        ({"x": 1.0}, "x has only one value"),
        ({"x": lambda t: t.hz.mask(t.index == 3)}, "x is NULL or infinite in 1 of"),
        ({"x": lambda t: t.ear, "correct": 0.5}, "true or false"),
    ],
)
def test_bad_columns_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        logistic_regression(trials(50).assign(**change), predictors=["hz", "x"])


def people(rng, groups):
    """People differ in level and slope, and neither group nor x has an effect on average."""
    count = sum(groups)
    table = pd.DataFrame(
        {"listener": np.arange(count).repeat(120), "x": np.tile([-1, 1], 60 * count)}
    )
    table["group"] = np.where(table.listener < groups[0], "a", "b")
    level, slope = rng.normal(0, [[0.7], [0.4]], (2, count))[:, table.listener]
    return table.assign(correct=rng.random(len(table)) < expit(1 + level + slope * table.x))


def false_alarm_rates(groups, studies, **options):
    rng = np.random.default_rng(0)
    found = [
        logistic_regression(people(rng, groups), predictors=["group", "x"], **options).p[1:] < 0.05
        for _ in range(studies)
    ]
    return np.mean(found, axis=0)


def test_differences_between_few_people_are_not_taken_for_effects():
    assert false_alarm_rates((3, 3), 60).max() <= 7 / 60  # the binomial's 99 % limit for 5 %
    assert false_alarm_rates((3, 3), 60, subject=None).min() > 0.25


def test_many_people_get_the_errors_of_estimating_equations():
    table = people(np.random.default_rng(0), (40, 40))
    ours = logistic_regression(table, predictors=["group", "x"])
    theirs = gee("y ~ group + x", "listener", table.assign(y=table.correct * 1), family=Binomial())
    assert ours.standard_error.to_numpy() == pytest.approx(theirs.fit().bse, rel=0.02)
    assert set(ours.subjects) == {80}


def test_a_group_of_one_person_gets_no_test():
    result = logistic_regression(people(np.random.default_rng(0), (1, 4)), predictors="group")
    assert result.estimate.notna().all()
    assert result.p.isna().all()
    assert "one person" in result.note[0]

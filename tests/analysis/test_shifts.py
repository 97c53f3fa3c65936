import numpy as np
import pandas as pd
import pytest
from scipy import stats

from hearsim.analysis import Psychometric, Trials, threshold_shift
from hearsim.base.errors import InputError

NORMAL, AGED = [2.0, 3.1, 2.4, 2.9], [4.2, 5.0, 5.5, 4.1]
SEVERAL = pd.DataFrame(
    {"listener": ["normal"] * 4 + ["aged"] * 4, "subject": [*range(4)] * 2}
).assign(threshold=NORMAL + AGED)
ONE = pd.DataFrame(
    [["normal", 0, 10, 6, 15], ["aged", 0, 30, 18, 33]],
    columns=["listener", "subject", "threshold", "lower", "upper"],
)


@pytest.mark.parametrize(
    ("scale", "forward", "back"), [("difference", np.array, np.array), ("ratio", np.log, np.exp)]
)
def test_several_subjects_give_a_paired_interval(scale, forward, back):
    row = threshold_shift(SEVERAL, reference="normal", scale=scale).iloc[0]
    low, high = stats.ttest_rel(forward(AGED), forward(NORMAL)).confidence_interval()
    assert (row.listener, row.interval) == ("aged", "subjects")
    assert [row.lower, row["shift"], row.upper] == pytest.approx(
        back([low, (low + high) / 2, high])
    )


def test_one_subject_combines_the_two_intervals():
    row = threshold_shift(ONE, reference="normal").iloc[0]
    assert [row.lower, row["shift"], row.upper] == pytest.approx([20 - 13, 20, 20 + 5])
    assert row.interval == "trials"


@pytest.mark.parametrize("shared_sounds", [False, True])
def test_one_subjects_interval_covers_the_true_shift(shared_sounds):
    """Listeners who hear the same sounds err together, here in half of their trials."""
    rng, levels, rows = np.random.default_rng(0), np.arange(10.0, 55, 5).repeat(20), []
    for run in range(250):
        draws = rng.random((2, len(levels)))
        if shared_sounds:
            draws[1, ::2] = draws[0, ::2]
        for listener, centre, own in zip(("normal", "aged"), (28, 33), draws, strict=True):
            correct = own < 0.5 + 0.48 * stats.logistic.cdf(levels, centre, 3)
            fit = Psychometric().estimate(Trials("level_db", 0.5, levels, correct))
            rows.append([run, listener, 0, fit.threshold, fit.lower, fit.upper])
    table = pd.DataFrame(rows, columns=["run", *ONE.columns])
    table = table[table.groupby("run").threshold.transform("count") == 2]
    shifts = threshold_shift(table, reference="normal", by="run")
    coverage = ((shifts.lower < 5) & (shifts.upper > 5)).mean()
    print(f"\ncoverage {coverage:.1%} of {len(shifts)}")
    assert len(shifts) > 240
    assert 0.92 <= coverage <= (1 if shared_sounds else 0.98)


def test_each_condition_has_its_own_reference():
    higher = SEVERAL.assign(level=70, threshold=3 * SEVERAL.threshold)
    table = pd.concat([SEVERAL.assign(level=30), higher])
    result = threshold_shift(table, reference="normal", by="level")
    assert dict(zip(result.level, result["shift"], strict=True)) == pytest.approx(
        {30: 2.1, 70: 6.3}
    )


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (SEVERAL.replace("normal", "normals"), "did you mean 'normals'"),
        (ONE.assign(threshold=[10, None]), "subject=0, listener=aged"),
        (ONE.drop(columns="lower"), "only one subject"),
        (pd.concat([ONE, ONE]), "one row for each cell"),
    ],
)
def test_refusals(table, message):
    with pytest.raises(InputError, match=message):
        threshold_shift(table, reference="normal")

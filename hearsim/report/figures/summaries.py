"""Summaries of views, which the report and the command line share."""

from collections.abc import Sequence

import pandas as pd

_SHORTFALL_DB = 1.0


def shortfalls(hearing_loss: pd.DataFrame) -> pd.DataFrame:
    """The rows of the view `hearing_loss` in which the model misses the loss that was asked for."""
    missed_db = hearing_loss["requested_db_hl"] - hearing_loss["reached_db_hl"]
    return hearing_loss[missed_db.abs() > _SHORTFALL_DB]


def pooled_accuracy(accuracy: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """The view `accuracy` with a row for each value of `by`. Every trial counts the same."""
    right = accuracy.assign(p_correct=accuracy["p_correct"] * accuracy["trials"])
    sums = right.groupby(list(by), sort=False, dropna=False)[["trials", "p_correct"]].sum()
    return sums.assign(p_correct=sums["p_correct"] / sums["trials"]).reset_index()

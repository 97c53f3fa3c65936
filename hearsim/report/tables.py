"""Formats tables for the report. Numbers are rounded, and constant columns are stated once."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hearsim.report.figures.summaries import pooled_accuracy
from hearsim.report.findings import Findings
from hearsim.report.labels import value_text

MOST_ROWS = 500
_P_VALUES = ("p", "p_corrected", "p_bonferroni", "p_holm")
_REMARKS = (
    *("subjects_differ_in", "dataset", "citation", "caveat", "human_conditions", "human_spread"),
)
_REASONS = {
    "below_range": "The threshold lies below the lowest tested value.",
    "above_range": "The threshold lies above the highest tested value.",
    "no_fit": "The answers do not reliably cross the criterion.",
    "at_bound": "A track leaned on its bound.",
    "not_converged": "A track ran away, or the tracks settled far apart.",
    "max_trials": "A track ran out of trials before its last reversal.",
    "incomplete": "The run stopped before this cell was finished; run it again.",
    "failed": "The simulation or the rule failed.",
}


class ReportTable(NamedTuple):
    """A table whose values are formatted as text for the page."""

    columns: list[str]
    numeric: list[bool]
    rows: list[tuple[str, ...]]
    shared: dict[str, str]
    """The constant columns, which are removed from the table, each with its value."""
    left_out: int


def readable(
    table: pd.DataFrame, exact: Collection[str], most: int | None = MOST_ROWS
) -> ReportTable:
    """The columns in `exact` identify rows, so they are not rounded."""
    table = table.drop(columns=["details"], errors="ignore").dropna(axis=1, how="all")
    labels = [name for name in table if name in (*exact, *_REMARKS)]
    alike = [name for name in labels if table[name].nunique(dropna=False) == 1]
    if len(table) == 1 or len(alike) == len(table.columns):
        alike = [name for name in alike if name in _REMARKS]
    shared = {str(name): _text(table[name].iloc[0], 10) for name in alike}
    shown = table.drop(columns=alike).iloc[:most]
    texts = [
        [
            _text(v, 10) if name in exact else _p_text(v) if name in _P_VALUES else _text(v, 4)
            for v in values
        ]
        for name, values in shown.items()
    ]
    numeric = [values.dtype.kind in "iuf" for _, values in shown.items()]
    rows = list(zip(*texts, strict=True))
    return ReportTable(list(map(str, shown)), numeric, rows, shared, len(table) - len(shown))


def _text(value: Any, digits: int) -> str:
    if isinstance(value, list | np.ndarray):
        return ", ".join(_text(each, digits) for each in value)
    if isinstance(value, dict):
        return "; ".join(f"{key}: {_text(each, digits)}" for key, each in value.items())
    if pd.isna(value):
        return ""
    return "-inf" if digits == 4 and value == -np.inf else value_text(value, digits)


def _p_text(value: Any) -> str:
    if not isinstance(value, float) or np.isnan(value):
        return _text(value, 4)
    return "< 0.001" if value < 0.001 else f"{value:.3f}"


def without_threshold(findings: Findings) -> pd.DataFrame:
    """List each cell and rule without a threshold, with the reason and a summary of its trials."""
    thresholds, keys, variable = findings.views["thresholds"], findings.keys, findings.variable
    missing = thresholds.loc[thresholds["status"] != "ok", [*keys, "rule", "status"]]
    if missing.empty:
        return missing
    missing = missing.merge(findings.cells, "left", on=keys)
    why = missing["status"].map(_REASONS).fillna("")
    error = missing.pop("#error")
    why = why.mask(error.notna() & (missing["status"] == "failed"), error)
    accuracy = findings.views["accuracy"].merge(missing[keys].drop_duplicates(), on=keys)
    seen = pooled_accuracy(accuracy, [*keys, str(variable)]).sort_values(str(variable))
    seen["#seen"] = [
        f"{share * trials:.0f} of {trials} at {value_text(value)}"
        for share, trials, value in zip(seen.p_correct, seen.trials, seen[variable], strict=True)
    ]
    ends = seen.groupby(keys, dropna=False)["#seen"].agg(["first", "last"])
    ends.columns = pd.Index(["correct, lowest value", "correct, highest value"])
    return missing.assign(**{"why not": why}).merge(ends.reset_index(), "left", on=keys)

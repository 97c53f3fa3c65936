"""How far each listener's threshold lies from that of a reference listener."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from pydantic import Field

from hearsim.analysis.analysis import Analysis, Columns, Value
from hearsim.analysis.columns import Names, as_names, keyed, label, place
from hearsim.analysis.statistics.factorial_table import FactorialTable
from hearsim.analysis.statistics.t_tests import t_test
from hearsim.base.errors import InputError
from hearsim.base.methods import MethodsContext, quoted, setting_text

if TYPE_CHECKING:
    from pandas import DataFrame

Scale = Literal["difference", "ratio"]


def threshold_shift(
    table: DataFrame,
    *,
    reference: Any,
    compare: str = "listener",
    outcome: str = "threshold",
    subject: Names = "subject",
    by: Names = (),
    scale: Scale = "difference",
) -> DataFrame:
    """Each level of `compare` against the level `reference`, at each level of the columns `by`.

    With several subjects the 95 % interval is that of a paired t test. With one, it combines the
    two thresholds' own intervals, from the columns `lower` and `upper`. `interval` says which.
    """
    import pandas as pd

    if scale not in ("difference", "ratio"):
        raise InputError(f"scale is difference or ratio, not {scale!r}")
    by = as_names(by)

    def read(column: str) -> FactorialTable:
        design = FactorialTable.of(table, column, subject, [compare, *by], ())
        if scale == "difference":
            return design
        if table[column].min() <= 0:
            raise InputError(f"a ratio needs positive values, but {column} has others")
        logs = table.assign(**{column: np.log(table[column].to_numpy(dtype=float))})
        return FactorialTable.of(logs, column, subject, [compare, *by], ())

    design = read(outcome)
    names, subjects = design.levels[compare], len(design.scores)
    base = place(reference, names, compare)
    if len(names) < 2:
        raise InputError(f"there is no {compare} but the reference, {label(reference)}")
    if subjects == 1:
        own_intervals = outcome == "threshold" and {"lower", "upper"} <= set(table.columns)
        if not own_intervals or len(table) > design.scores.size:
            raise InputError(
                "there is only one subject, so an interval needs one row for each cell, with "
                "`threshold`, `lower` and `upper`"
            )
        designs = [read("lower"), design, read("upper")]

    rows = []
    for cell, at in design.cells(by):
        for level in (level for level in range(len(names)) if level != base):
            pair = at | {compare: level}, at | {compare: base}
            if subjects == 1:
                a, b = ([float(each.scores_at(side)[0]) for each in designs] for side in pair)
                found = _combined(a, b)
            else:
                found = t_test(design, *map(design.scores_at, pair), paired=True)
            shift = [found[name] for name in ("difference", "lower", "upper")]
            shift = list(np.exp(shift)) if scale == "ratio" else shift
            row = {
                "reference": names[base],
                **dict(zip(("shift", "lower", "upper"), shift, strict=True)),
                "interval": "trials" if subjects == 1 else "subjects",
                "subjects": subjects,
                "note": found.get("note"),
            }
            rows.append(keyed(cell | {compare: names[level]}, row))
    return pd.DataFrame(rows).astype({"note": "string"})


def _combined(a: list[float], b: list[float]) -> dict[str, Any]:
    """`a` minus `b`, each given as lower limit, estimate and upper limit.

    Each limit adds in quadrature the two errors that push that way, so intervals may be lopsided.
    """
    difference = a[1] - b[1]
    return {
        "difference": difference,
        "lower": difference - math.hypot(a[1] - a[0], b[2] - b[1]),
        "upper": difference + math.hypot(a[2] - a[1], b[1] - b[0]),
    }


class ThresholdShift(Analysis):
    """Each listener's threshold against that of a reference listener, with a 95 % interval."""

    kind: Literal["threshold_shift"] = "threshold_shift"
    reference: Value
    """The listener, or other level of `compare`, from which shifts are measured."""
    compare: str = "listener"
    """The column whose levels are compared."""
    outcome: str = "threshold"
    """The column that shifts."""
    subject: Columns = Field(default=("subject",), min_length=1)
    """The column, or the columns together, that name a subject. Shifts are paired by subject."""
    scale: Scale = "difference"
    """`difference` is threshold minus reference. `ratio` is threshold over reference, a geometric
    mean over subjects, and suits variables that are not in dB."""

    def _columns(self) -> Mapping[str, Sequence[str]]:
        return {"compare": [self.compare], "outcome": [self.outcome], "subject": self.subject}

    def _factors(self, table: DataFrame) -> Sequence[str]:
        return [self.compare, *self.subject]

    def _analyse(self, table: DataFrame) -> DataFrame:
        return threshold_shift(
            table,
            reference=self.reference,
            compare=self.compare,
            outcome=self.outcome,
            subject=self.subject,
            scale=self.scale,
        )

    def methods_text(self, context: MethodsContext) -> str:
        relation = "ratios" if self.scale == "ratio" else "differences"
        others = "listener" if self.compare == "listener" else f"value of {quoted(self.compare)}"
        interval = (
            "paired t tests over subjects or, where there was only one, from the two thresholds' "
            "own intervals"
        )
        if self.subject == ("subject",) and context.subjects == 1:
            interval = "the two thresholds' own intervals"
        elif self.subject == ("subject",) and "subject" not in self.where:
            interval = "paired t tests over subjects"
        return (
            f"a comparison of {self.methods_outcome(self.outcome)} of each other {others} with "
            f"those of {setting_text(self.reference)}, as {relation}, with 95 % intervals from "
            f"{interval}"
        )

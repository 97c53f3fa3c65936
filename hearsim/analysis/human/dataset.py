"""People's results, in the columns that the model's views have."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray

from hearsim.analysis.human.columns import RESERVED
from hearsim.analysis.human.trials import HumanTask, thresholds_from
from hearsim.analysis.rule import ThresholdRule
from hearsim.base.errors import InputError
from hearsim.base.hashing import digest, digest_bytes
from hearsim.procedures.track import Direction

if TYPE_CHECKING:
    from pandas import DataFrame

Holds = Literal["thresholds", "accuracy", "trials"]


@dataclass(frozen=True, eq=False)
class Dataset:
    """Human thresholds, accuracies or trials as a table.

    `rows` has `listener`, which is NULL for a group's mean, the conditions and traits, and then

    - thresholds: `threshold`, `lower`, `upper`, `status`, `sd` and `listeners`;
    - accuracy: the variable, `trials`, `p_correct`, `sd` and `listeners`;
    - trials: the variable, `track`, `trial`, `target`, `response` and `correct`.

    Rows that were read from files end with `file`.
    """

    name: str
    holds: Holds
    variable: str | None
    """What was varied, and what a threshold is a value of. It ends in its unit."""
    conditions: list[str]
    rows: DataFrame
    task: HumanTask = field(default_factory=HumanTask)
    citation: str = ""
    caveat: str = ""
    left_out: tuple[str, ...] = ()
    """Which rows of the files that were just read are not in `rows`, and why."""

    @cached_property
    def rows_key(self) -> str:
        """A hash of the values, which does not depend on the file's format or location."""
        columns = sorted(set(self.rows.columns) - {"file"})
        return digest(self.variable, columns, digest_bytes(row_keys(self.rows).tobytes()))

    @property
    def content_key(self) -> str:
        return digest(self.name, self.task, self.citation, self.caveat, self.rows_key)

    @property
    def file(self) -> str:
        """The first of the files that it was read from."""
        return str(self.rows["file"].iloc[0]) if len(self.rows.get("file", ())) else self.name

    @property
    def cell_columns(self) -> list[str]:
        """The columns that, with `listener`, identify what a row measures."""
        varied = [self.variable] if self.variable and self.holds != "thresholds" else []
        return [*self.conditions, *varied]

    @property
    def traits(self) -> list[str]:
        """The columns that describe a listener, such as age, and so are no conditions."""
        known = {*RESERVED, *self.cell_columns}
        return [name for name in self.rows.columns if name not in known]

    def _with_traits(self, table: DataFrame) -> DataFrame:
        for place, name in enumerate(self.traits, start=1):
            by_listener = self.rows.groupby("listener")[name].first()
            table.insert(place, name, by_listener.reindex(table["listener"]).array)
        return table

    @property
    def has_counts(self) -> bool:
        """Whether threshold rules can work on it."""
        known = self.variable is not None and self.task.task is not None
        if self.holds == "accuracy":
            counted = self.rows["trials"].notna() | self.rows["p_correct"].isna()
            return known and self.task.task != "yes_no" and bool(counted.all())
        return known and self.holds == "trials"

    def as_accuracy(self) -> Dataset:
        if self.holds == "thresholds":
            raise InputError(f"{self.name} holds thresholds, and no proportions correct")
        if self.holds == "accuracy":
            return self
        rows, by_class = self.rows, ["class"] * (self.task.task == "yes_no")
        if by_class:
            rows = rows.assign(**{"class": rows["target"].map({0: "no", 1: "yes"})})
        answers = rows.groupby(["listener", *self.cell_columns, *by_class], dropna=False)["correct"]
        rows = self._with_traits(answers.agg(trials="size", p_correct="mean").reset_index())
        return replace(self, holds="accuracy", conditions=self.conditions + by_class, rows=rows)

    def thresholds(
        self, rule: ThresholdRule | None = None, easier: Direction | None = None
    ) -> DataFrame:
        """Return the thresholds in the data, or else estimate them with the rule."""
        if self.holds == "thresholds":
            return self.rows
        if not self.has_counts or rule is None:
            lacks = {"a `variable`": self.variable, "a `task`": self.task.task, "a rule": rule}
            needed = " and ".join(name for name, given in lacks.items() if given is None)
            raise InputError(
                f"{self.name} holds {self.holds}, and finding thresholds needs "
                f"{needed or 'single trials, or their numbers in forced choice'}; proportions "
                "correct are compared with `source: accuracy`"
            )
        trials = self.rows if self.holds == "trials" else _as_trials(self.rows)
        cell = ["listener", *self.conditions]
        found = thresholds_from(trials, cell, str(self.variable), self.task, rule, easier)
        return self._with_traits(found)

    def by_rules(
        self, rules: Mapping[str, ThresholdRule], easier: Direction | None = None
    ) -> Dataset:
        """Return a dataset of thresholds. If they are estimated from trials, `rule` becomes a
        condition."""
        import pandas as pd

        if self.holds == "thresholds" or not rules:
            return replace(self, rows=self.thresholds())
        tables = [self.thresholds(rule, easier) for rule in rules.values()]
        for table, name in zip(tables, rules, strict=True):
            table.insert(1 + len(self.traits) + len(self.conditions), "rule", name)
        rows = pd.concat(tables, ignore_index=True)
        return replace(self, holds="thresholds", conditions=[*self.conditions, "rule"], rows=rows)


def row_keys(rows: DataFrame) -> NDArray[np.uint64]:
    from pandas.util import hash_pandas_object

    values = rows[sorted(set(rows.columns) - {"file"})]
    return np.asarray(hash_pandas_object(values, index=False), np.uint64)


def _as_trials(counts: DataFrame) -> DataFrame:
    counts = counts.dropna(subset="p_correct").reset_index(drop=True)
    trials = counts.loc[counts.index.repeat(counts["trials"].astype(int))]
    right = (trials["p_correct"] * trials["trials"]).round()
    return trials.assign(correct=trials.groupby(level=0).cumcount() < right, track=None)

"""The values in a person's file, as the rows of a Dataset."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from hearsim.analysis.human.answers import scored
from hearsim.analysis.human.codes import likely_code
from hearsim.analysis.human.columns import RESERVED, SCORES, SPREAD, column_name, is_personal
from hearsim.analysis.human.dataset import Dataset, Holds
from hearsim.analysis.human.layout import TableLayout
from hearsim.analysis.human.tracks import numbered_tracks
from hearsim.analysis.human.trials import LIMIT_COLUMNS, HumanTask
from hearsim.base.component import split_unit
from hearsim.base.errors import InputError, ParameterError
from hearsim.base.tables.cells import folded, is_missing, is_number, normalised, read_id

if TYPE_CHECKING:
    from pandas import DataFrame

_USED: dict[Holds, set[str]] = {
    "thresholds": {"threshold", "value", *SPREAD, "status", "listeners", "trials", "p_correct"},
    "accuracy": {"value", "p_correct", "percent_correct", "correct", "trials", "sd", "listeners"},
    "trials": {"value", "target", "response", "correct"},
}
_MEAN = r"(grand |group )?(mean|average|avg|median|total)\W*"
_STATUSES = (
    *("ok", "below_range", "above_range", "no_fit", "at_bound", "not_converged", "max_trials"),
    "missing",
)


class Reader(TableLayout):
    """Turns the cells of a person's file into numbers and labels, and checks them."""

    def dataset(self, name: str) -> Dataset:
        import pandas as pd

        task = HumanTask(task=self.given.task, staircase=self.given.staircase)
        holds, measured = self._measured(task)
        self._refuse_notes()
        index = range(len(self.table.cells))
        rows = pd.DataFrame({"listener": self._listeners()}, index, dtype="string")
        others = self.other_columns()
        rows = rows.assign(**{name: self._condition(name, h) for name, h in others.items()})
        traits = [name for name in others if self._is_trait(rows, name, others[name])]
        conditions = [name for name in others if name not in traits]
        for each in traits:  # People often give an age in a person's first row only.
            rows[each] = rows.groupby("listener")[each].transform("first")
        for each in conditions:
            self._refuse_blanks(others[each], rows[[c for c in conditions if c != each]])
        rows = rows.assign(**measured)
        if holds == "trials":
            self._number_trials(rows, conditions)
        rows["file"] = pd.array([str(self.file.path)] * len(rows), "string")
        notes = self.given.citation, self.given.caveat, tuple(self.left_out)
        return Dataset(name, holds, self.variable, conditions, rows, task, *notes)

    def _listeners(self) -> Any:
        heading, given = self.roles.get("listener"), self.given.listener
        if heading and given is None:
            listeners = self.table.parsed(heading, read_id)
            self.table.refuse_two_spellings(heading)
            self._refuse_means(heading)
            return listeners
        if heading and len(set(self.table.texts(heading))) > 1:
            raise ParameterError(
                "listener", f"{self.table.source} has several listeners of its own"
            )
        if given:
            return normalised(given)
        return None if {"listeners", "sd"} & set(self.roles) else self.found.listener

    def _is_trait(self, rows: DataFrame, name: str, heading: str) -> bool:
        """Whether a column describes the listener. If it varies within a person or is a group's, it
        does not."""
        is_usual = is_personal(heading) and name not in self.mapped
        return bool(is_usual and rows.groupby("listener")[name].nunique().max() <= 1)

    def _refuse_blanks(self, heading: str, others: DataFrame) -> None:
        """Refuse empty cells in a condition, which may come from merged spreadsheet cells.

        They are read as "does not apply" only if the first row is empty too, which merging cannot
        cause, and another condition sets their rows apart, as `tone: pure` does rows without a
        carrier.
        """
        empty = np.array(self.table.texts(heading)) == ""
        explained = (not others[c][empty].isin(others[c][~empty]).any() for c in others.columns)
        if empty.any() and not (empty[0] and any(explained)):
            raise self.table.fault(
                self.table.cells.index[empty.argmax()],
                heading,
                "the condition is empty, as merged cells leave it; fill in every row, with NA "
                "where it does not apply, or `ignore` the column",
            )

    def _refuse_codes(self, heading: str, name: str, values: Any, threshold: bool = False) -> None:
        meant = [self.table.number(t) for t in self.given.values.values() if is_number(t)]
        values = np.asarray(values, dtype=float)
        if (code := likely_code(values, split_unit(name)[1], threshold, meant)) is not None:
            raise self.table.fault(
                self.table.cells.index[(values == code).argmax()],
                heading,
                f"{code:g} looks like a code for a missing value; if it is, list it in `missing`, "
                f"and if it is a true value, say so with `values`, as {code:g}={code:g}",
            )

    def _number_trials(self, rows: DataFrame, conditions: list[str]) -> None:
        self._check_repeats(rows, conditions)
        cell = ["listener", *conditions]
        if heading := self.roles.get("track"):
            self.table.parsed(heading, _required(str))
            cells = rows.groupby(cell, dropna=False).ngroup().to_numpy()
            values = rows[self.variable].to_numpy(float) if self.variable else None
            rows["track"] = numbered_tracks(self.table, heading, cells, values)
        rows["track"] = rows["track"].astype("Int32")
        rows["trial"] = rows.groupby([*cell, "track"], dropna=False).cumcount()

    def _refuse_means(self, heading: str) -> None:
        """Refuse a row such as "mean" among people's rows, which would count as another person."""
        ids = self.table.cells[heading]
        if (means := ids.str.fullmatch(_MEAN, case=False)).any() and not means.all():
            row = ids.index[means.to_numpy()][0]
            raise self.table.fault(row, heading, f"'{ids[row]}' sums up other rows; take it out")

    def _check_repeats(self, rows: DataFrame, conditions: list[str]) -> None:
        for name in conditions:
            if rows[name].nunique() > max(10, len(rows) / 2):
                raise ParameterError(
                    "ignore",
                    f"{self.table.source}: {name} changes with most trials, so it is no condition; "
                    "ignore it, or name it as the `variable`",
                )

    def _condition(self, name: str, heading: str) -> Any:
        import pandas as pd

        table = self.table
        texts = ["-inf" if text.lower() == "off" else text for text in table.texts(heading)]
        typed = table.with_cells(table.cells.assign(**{heading: texts})).typed(heading)
        if any(isinstance(v, float) for v in typed) or split_unit(column_name(heading))[1]:
            values = np.array(table.parsed(heading, self._level), dtype=float)
            self._refuse_codes(heading, name, values)
            return values
        table.refuse_two_spellings(heading)
        return pd.array([text or None for text in table.texts(heading)], dtype="string")

    def _level(self, text: str) -> float:
        return -math.inf if text.lower() == "off" else self.table.number(text)

    def _numbers(self, role: str, low: float = -math.inf, high: float = math.inf) -> Any:
        def read(text: str) -> float:
            number = self.table.number(text.removesuffix("%") if high == 100 else text)
            if number < low or number > high or math.isinf(number):
                raise ValueError(f"{text} is out of range for {role}")
            return number

        if role not in self.roles:
            return np.full(len(self.table.cells), np.nan)
        return np.array(self.table.parsed(self.roles[role], read))

    def _measured(self, task: HumanTask) -> tuple[Holds, dict[str, Any]]:
        roles, holds = self.roles, self._holds()
        unused = set(roles) - _USED[holds] - {"listener", "track"}
        if "threshold" in roles and "value" in roles:
            unused.add("value")
        for role in sorted(unused):
            raise self.mistake(
                f"seems to hold {holds}, which have no use for the column '{roles[role]}'; give it "
                "another name as a condition, or `ignore` it"
            )
        if holds == "trials":
            answers = scored(self.table, roles, task)
            # A catch trial has no signal, so its value is whatever the experimenter chose.
            played = np.asarray(answers["target"] == 1) if task.task == "yes_no" else True
            return holds, self._values(played) | {"track": None, "trial": 0} | answers
        spread = {"sd": self._numbers("sd", 0), "listeners": self._numbers("listeners", 1)}
        if holds == "thresholds":
            thresholds = self._thresholds()
            for role in (role for role in SPREAD if role in roles):
                self._refuse_codes(roles[role], str(self.variable), self._numbers(role))
            return holds, thresholds | spread
        if "percent_correct" in roles and "p_correct" not in roles:
            spread["sd"] = spread["sd"] / 100
        return holds, self._values() | self._accuracy() | spread

    def _holds(self) -> Holds:
        roles, scores = self.roles, SCORES & set(self.roles)
        # Trials whose answers were not found must not pass for thresholds.
        like_trials = self.given.task or self.table.find("trial", "target", "response", "correct")
        if "threshold" in roles or ("value" in roles and not scores and not like_trials):
            return "thresholds"
        if not scores:
            raise self.mistake(
                f"has {', '.join(self.table.columns)}; say which is the `threshold`, `p_correct`, "
                "`correct` or `response`"
                + (
                    ", or choose a `loop`"
                    if self.found.is_psychopy
                    else "; if each condition has its own column, name the condition with `across`"
                )
            )
        if scores == {"response"} and ("target" not in roles or "trials" in roles):
            raise self.mistake(
                "has responses; say which column is the `target`, or which says whether they were "
                "`correct`"
            )
        return "accuracy" if "trials" in roles or scores - {"correct", "response"} else "trials"

    def _values(self, played: Any = True) -> dict[str, Any]:
        if self.variable is None:
            if "value" in self.roles:
                raise ParameterError(
                    "variable", f"is required: say what '{self.roles['value']}' is, as in gap_ms"
                )
            return {}
        if self.variable.lower() in RESERVED:
            raise ParameterError("variable", f"cannot be {self.variable}, a column of the results")
        if "value" not in self.roles:
            self.table.column(self.variable)
            raise InputError(f"{self.table.source}: the column of {self.variable} has no values")
        self.check_unit(self.variable, self.roles["value"])
        values = np.array(self.table.parsed(self.roles["value"], _required(self._level)))
        self._refuse_codes(self.roles["value"], self.variable, np.where(played, values, np.nan))
        return {self.variable: values}

    def _thresholds(self) -> dict[str, Any]:
        heading = self.roles.get("threshold") or self.roles["value"]
        if self.variable is None:
            name = column_name(heading)
            quantity = re.sub(r"(_at)?_?thresholds?(?=_|$)", "", split_unit(name)[0]).strip("_")
            unit = split_unit(name)[1]
            self.variable = f"{quantity or 'threshold'}_{unit}" if unit else "threshold"
        for each in (heading, *(self.roles[role] for role in SPREAD if role in self.roles)):
            self.check_unit(self.variable, each)
        threshold, status = zip(*self.table.parsed(heading, self._threshold), strict=True)
        if "status" in self.roles:
            stated = self.table.parsed(self.roles["status"], _status)
            status = tuple(
                computed if it == "ok" else it for computed, it in zip(status, stated, strict=True)
            )
        numbers = {"threshold": threshold} | {end: self._numbers(end) for end in ("lower", "upper")}
        known = np.array(status) == "ok"
        numbers = {name: np.where(known, computed, np.nan) for name, computed in numbers.items()}
        self._refuse_codes(heading, self.variable, numbers["threshold"], threshold=True)
        limits = self.table.parsed(heading, self._limit)
        for side, end in LIMIT_COLUMNS.items():
            numbers[end] = np.where(np.array(status) == side, limits, numbers[end])
        return numbers | {"status": list(status)}

    def _limit(self, text: str) -> float:
        try:
            return self.table.number(text[1:].lstrip("= ")) if text[:1] in "<>≤≥" else math.nan
        except ValueError:  # The limit is not a number, as in ">max".
            return math.nan

    def _threshold(self, text: str) -> tuple[float, str]:
        """A limit, such as >32, says only that the threshold was out of range."""
        if text.startswith((">", "≥")) or folded(text) in ("nr", "no response"):
            return math.nan, "above_range"
        if text.startswith(("<", "≤")):
            return math.nan, "below_range"
        if math.isinf(number := self.table.number(text)):
            return math.nan, "above_range" if number > 0 else "below_range"
        return number, "missing" if math.isnan(number) else "ok"

    def _accuracy(self) -> dict[str, Any]:
        trials = self._numbers("trials", 1)
        if (partial := trials % 1 > 0).any():
            row = self.table.cells.index[partial.argmax()]
            raise self.table.fault(row, self.roles["trials"], "must be a whole number")
        if "p_correct" in self.roles:
            share = self._numbers("p_correct", 0, 1)
        elif "percent_correct" in self.roles:
            share = self._numbers("percent_correct", 0, 100) / 100
            # A spreadsheet shows 80 % and stores 0.8.
            if "percent_correct" not in self.mapped and 0 < np.nan_to_num(share).max() <= 0.01:
                raise self.mistake(
                    f"has nothing above 1 in '{self.roles['percent_correct']}'; say whether that "
                    "is `p_correct` or `percent_correct`"
                )
        else:
            share = (right := self._numbers("correct", 0)) / trials
            if "trials" not in self.mapped and right.max() <= 1 and len(set(trials)) > 2:
                raise self.mistake(
                    f"seems to number single trials in '{self.roles['trials']}'; `ignore` it or, "
                    "if it says how many there were, name it as `trials`"
                )
            if (over := (share > 1) | (right % 1 > 0)).any():
                row = self.table.cells.index[over.argmax()]
                raise self.table.fault(row, self.roles["correct"], "is no count of the trials")
        return {"trials": np.where(np.isnan(share), np.nan, trials), "p_correct": share}


def _required(read: Callable[[str], Any]) -> Callable[[str], Any]:
    def checked(text: str) -> Any:
        if not text or (isinstance(value := read(text), float) and math.isnan(value)):
            raise ValueError("is missing; fill it in, or take out the row")
        return value

    return checked


def _status(text: str) -> str:
    status = "ok" if is_missing(text) else column_name(text)
    if status not in (*_STATUSES, "incomplete", "failed"):
        raise ValueError(f"expected one of {', '.join(_STATUSES)}, not '{text}'")
    return status

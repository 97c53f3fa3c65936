"""A table as a complete factorial design: one score for each subject and cell."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from hearsim.analysis.columns import Names, as_names, cell_name, levels, listing, numbers, require
from hearsim.base.errors import InputError
from hearsim.base.units import FloatArray, IntArray

if TYPE_CHECKING:
    from pandas import DataFrame

NO_VARIANCE = (
    "no test: this effect is exactly the same in every subject, so there is no error variance. "
    "Check that the subjects differ and that the outcome is not at a floor or ceiling"
)


@dataclass(frozen=True, eq=False)
class FactorialTable:
    """Scores in a complete factorial design, with one score for each subject and cell."""

    within: list[str]
    between: list[str]
    levels: dict[str, list[Any]]
    scores: FloatArray
    """Subject x one axis for each within factor. Several rows for one score are averaged."""
    groups: dict[str, IntArray]
    """Each subject's level of each between factor."""

    @classmethod
    def of(
        cls, table: DataFrame, outcome: str, subject: Names, within: Names, between: Names
    ) -> FactorialTable:
        subject, within, between = as_names(subject), as_names(within), as_names(between)
        # A between factor may be part of a subject's name, if each group numbers its subjects from
        # the start.
        keys = [*(name for name in subject if name not in between), *between, *within]
        require(table, [outcome, *keys])
        if within and not subject:
            raise InputError("within-subject factors need a `subject` column")
        codes, values = {}, {}
        for name in keys:
            codes[name], values[name] = levels(table, name, keys)
        outcomes = numbers(table, outcome, keys)

        people = np.array([codes[name] for name in subject] or [np.arange(len(table))])
        _, first_row, person = np.unique(people, axis=1, return_index=True, return_inverse=True)
        person = person.ravel()

        def who(index: int) -> dict[str, Any]:
            return {name: values[name][codes[name][first_row[index]]] for name in subject}

        groups = {name: codes[name][first_row] for name in between}
        for name, group in groups.items():
            if len(strays := person[group[person] != codes[name]]):
                raise InputError(
                    f"{cell_name(who(strays[0]))} appears at more than one level of {name}. Make "
                    f"{name} a within factor or, if these are different subjects, give `subject` "
                    f"as [{', '.join([name, *subject])}]"
                )

        shape = (len(first_row), *(len(values[name]) for name in within))
        cell = np.ravel_multi_index((person, *(codes[name] for name in within)), shape)
        rows = np.bincount(cell, minlength=math.prod(shape)).reshape(shape)
        if len(empty := np.argwhere(rows == 0)):
            cells = (who(at[0]) | _cell(within, values, at[1:]) for at in empty)
            raise InputError(
                f"every subject needs {outcome} in every cell; missing:{listing(cells, len(empty))}"
            )
        scores = np.bincount(cell, outcomes).reshape(shape) / rows
        return cls(within, between, values, scores, groups)

    def check_testable(self) -> None:
        """Tests need levels to compare, and subjects to estimate the error from."""
        if not self.within and not self.between:
            raise InputError("name at least one factor in `within` or `between`")
        for name in (*self.within, *self.between):
            if len(self.levels[name]) < 2:
                only = cell_name({name: self.levels[name][0]})
                raise InputError(f"a factor needs two levels or more, but there is only {only}")
        if len(self.scores) < 2:
            raise InputError(
                "there is only one subject, and a test needs the variation between two or more"
            )
        if not self.between:
            return
        sizes = np.zeros([len(self.levels[name]) for name in self.between], dtype=int)
        np.add.at(sizes, tuple(self.groups.values()), 1)
        if len(empty := np.argwhere(sizes == 0)):
            cells = (_cell(self.between, self.levels, at) for at in empty)
            raise InputError(f"every group needs subjects; missing:{listing(cells, len(empty))}")
        if sizes.max() < 2:
            raise InputError(
                f"there is only one subject in each group of {', '.join(self.between)}, and a "
                "test needs the variation within groups"
            )

    def cells(self, factors: list[str]) -> Iterator[tuple[dict[str, Any], dict[str, int]]]:
        """Each combination of the factors' levels, as values and as places among the levels."""
        for at in np.ndindex(*(len(self.levels[name]) for name in factors)):
            yield _cell(factors, self.levels, at), dict(zip(factors, at, strict=True))

    def scores_at(self, at: dict[str, int]) -> FloatArray:
        """A score for each subject at these levels, averaged over the other within factors."""
        scores = self.scores[(slice(None), *(at.get(name, slice(None)) for name in self.within))]
        chosen = np.ones(len(scores), dtype=bool)
        for name in at.keys() & self.groups.keys():
            chosen &= self.groups[name] == at[name]
        return np.asarray(scores.reshape(len(scores), -1).mean(axis=1)[chosen])

    def is_rounding_error(self, deviation: float) -> bool:
        """Whether a standard deviation of the scores is zero but for floating point."""
        return bool(deviation <= 1e-12 * np.abs(self.scores).max())


def _cell(factors: list[str], values: dict[str, list[Any]], at: Iterable[int]) -> dict[str, Any]:
    return {name: values[name][index] for name, index in zip(factors, at, strict=True)}

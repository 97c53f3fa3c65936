"""Post-hoc tests of every pair of levels, corrected for their number."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from hearsim.analysis.analysis import Columns, FactorialAnalysis
from hearsim.analysis.columns import Names, as_names, keyed, label
from hearsim.analysis.statistics.factorial_table import FactorialTable
from hearsim.analysis.statistics.t_tests import t_test
from hearsim.base.errors import ParameterError, suggest
from hearsim.base.methods import Citation, MethodsContext, listed, quoted, sentences
from hearsim.base.units import FloatArray

if TYPE_CHECKING:
    from pandas import DataFrame

_HOLM = Citation(
    "Holm, S.",
    1979,
    "A simple sequentially rejective multiple test procedure",
    "Scandinavian Journal of Statistics 6, 65-70",
)


def post_hoc(
    table: DataFrame,
    *,
    outcome: str,
    subject: Names = "subject",
    within: Names = (),
    between: Names = (),
    by: Names = (),
) -> DataFrame:
    """Compares each pair of levels, `a` minus `b`, of each factor that is not in `by`.

    The test is paired for a within factor and Welch's for a between factor. It is made at each
    level of the factors in `by`, on scores averaged over the other within factors. All the tests of
    one factor are a family for `p_bonferroni` and `p_holm`; the 95 % intervals are uncorrected.
    """
    import pandas as pd

    design, by = FactorialTable.of(table, outcome, subject, within, between), as_names(by)
    design.check_testable()
    families = []
    for factor in _compared([*design.between, *design.within], by):
        family = pd.DataFrame(_pairs(design, factor, by)).astype({"note": "string"})
        p, note = family["p"].to_numpy(), family.pop("note")
        families.append(
            family.assign(p_bonferroni=np.minimum(p * len(p), 1), p_holm=_holm(p), note=note)
        )
    return pd.concat(families, ignore_index=True)


def _compared(factors: Sequence[str], by: Sequence[str]) -> list[str]:
    for name in by:
        if name not in factors:
            hint = suggest(name, factors)
            raise ParameterError("by", f"{name!r} is not in `within` or `between`; {hint}")
    if not (compared := [name for name in factors if name not in by]):
        raise ParameterError("by", "leaves no factor to compare")
    return compared


def _pairs(design: FactorialTable, factor: str, by: list[str]) -> Iterator[dict[str, Any]]:
    names = design.levels[factor]
    for cell, at in design.cells(by):
        for a, b in combinations(range(len(names)), 2):
            first, second = (design.scores_at(at | {factor: level}) for level in (a, b))
            pair = {"factor": factor, "a": label(names[a]), "b": label(names[b])}
            yield keyed(cell, pair | t_test(design, first, second, paired=factor in design.within))


def _holm(p: FloatArray) -> FloatArray:
    """Holm's step-down adjustment. A pair with no test sorts last and still counts."""
    order = np.argsort(p)
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)


class PostHoc(FactorialAnalysis):
    """t tests of every pair of levels of each factor, with Bonferroni's and Holm's corrections."""

    kind: Literal["post_hoc"] = "post_hoc"
    by: Columns = ()
    """Factors, among `within` and `between`, at each level of which the others are compared. The
    corrections count the tests at all of these levels together."""

    def check(self, columns: Mapping[str, Sequence[str]]) -> None:
        super().check(columns)
        _compared([*self.between, *self.within], self.by)

    def _analyse(self, table: DataFrame) -> DataFrame:
        return post_hoc(
            table,
            outcome=self.outcome,
            subject=self.subject,
            within=self.within,
            between=self.between,
            by=self.by,
        )

    def methods_title(self) -> str:
        return "post-hoc tests"

    def methods_text(self, context: MethodsContext) -> str:
        tests = [
            f"{test} {role} subjects"
            for test, role, names in (
                ("paired", "within", self.within),
                ("Welch's", "between", self.between),
            )
            if set(names) - set(self.by)
        ]
        return sentences(
            f"a set of pairwise t tests ({listed(tests)}) of {self.methods_design()}",
            f"It made the tests at each level of {listed(map(quoted, self.by))}" * bool(self.by),
            "Its p values were corrected over all tests of a factor, by Bonferroni's method and by "
            f"that of {context.cite_by_name(_HOLM)}",
        )

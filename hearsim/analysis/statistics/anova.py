"""Analysis of variance for within-subject, between-subject and mixed designs."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from hearsim.analysis.analysis import FactorialAnalysis
from hearsim.analysis.columns import Names
from hearsim.analysis.statistics.factorial_table import NO_VARIANCE, FactorialTable
from hearsim.base.methods import Citation, MethodsContext
from hearsim.base.units import FloatArray

if TYPE_CHECKING:
    from pandas import DataFrame

_GREENHOUSE = Citation(
    "Greenhouse, S. W.; Geisser, S.",
    1959,
    "On methods in the analysis of profile data",
    "Psychometrika 24, 95-112",
)

Effect = tuple[str, ...]


def anova(
    table: DataFrame,
    *,
    outcome: str,
    subject: Names = "subject",
    within: Names = (),
    between: Names = (),
) -> DataFrame:
    """A full factorial ANOVA, one row for each effect, named as "a" or "a:b".

    Sums of squares are of type III, so that unequal groups count equally. `p_corrected` has both
    degrees of freedom multiplied by Greenhouse and Geisser's `epsilon`. With `subject=None` each
    row is a subject. An effect with no error variance has a `note` in place of F and p.
    """
    import pandas as pd

    design = FactorialTable.of(table, outcome, subject, within, between)
    design.check_testable()
    rows = [row for effect in _effects(design.within) for row in _stratum(design, effect)]
    rows.sort(key=lambda row: row[0])
    return pd.DataFrame([row for _, row in rows]).astype({"note": "string"})


def _effects(factors: list[str]) -> list[Effect]:
    return [effect for order in range(len(factors) + 1) for effect in combinations(factors, order)]


def _contrasts(design: FactorialTable, factors: list[str], effect: Effect) -> FloatArray:
    """Orthonormal columns, over the cells of `factors`, that span `effect`."""
    from scipy.linalg import helmert

    contrasts: FloatArray = np.ones((1, 1))
    for name in factors:
        basis = helmert(len(design.levels[name]), full=True).T  # the mean, then the differences
        contrasts = np.kron(contrasts, basis[:, 1:] if name in effect else basis[:, :1])
    return contrasts


def _stratum(design: FactorialTable, within: Effect) -> Iterator[tuple[int, dict[str, Any]]]:
    """A within effect and its interactions with the groups, which share one error term.

    Each comes with its order. The method is the general linear hypothesis on group means of
    orthonormal contrast scores.
    """
    from scipy.special import fdtrc

    subjects = len(design.scores)
    centred = (design.scores - design.scores.mean()).reshape(subjects, -1)
    scores = centred @ _contrasts(design, design.within, within)
    group = np.zeros(subjects, dtype=int)
    for name in design.between:
        group = group * len(design.levels[name]) + design.groups[name]
    sizes = np.bincount(group)
    means = np.array([scores[group == index].mean(axis=0) for index in range(len(sizes))])
    residuals = scores - means[group]
    error = residuals.T @ residuals
    ss_error, df_within = float(np.trace(error)), scores.shape[1]
    df2 = df_within * (subjects - len(sizes))
    testable = not design.is_rounding_error(np.sqrt(ss_error / df2))
    epsilon = min(ss_error**2 / (df_within * np.sum(error**2)), 1.0) if testable else np.nan
    ss_total = float(np.sum(centred**2))
    varies = not design.is_rounding_error(centred.std())

    for between in _effects(design.between):
        if not (effect := between + within):
            continue
        contrast = _contrasts(design, design.between, between).T
        estimate = contrast @ means
        ss = float(np.sum(estimate * np.linalg.solve(contrast / sizes @ contrast.T, estimate)))
        df1 = df_within * len(contrast)
        f = ss / df1 / (ss_error / df2) if testable else np.nan
        row = {
            "effect": ":".join(map(str, effect)),
            "df1": df1,
            "df2": df2,
            "f": f,
            "p": fdtrc(df1, df2, f),
            "p_corrected": fdtrc(epsilon * df1, epsilon * df2, f),
            "epsilon": epsilon,
            "partial_eta_squared": ss / (ss + ss_error) if testable else np.nan,
            "eta_squared": ss / ss_total if varies else np.nan,
            "ss_effect": ss,
            "ss_error": ss_error if testable else 0.0,
            "subjects": subjects,
            "note": None if testable else NO_VARIANCE,
        }
        yield len(effect), row


class Anova(FactorialAnalysis):
    """Analysis of variance with the Greenhouse-Geisser correction and effect sizes."""

    kind: Literal["anova"] = "anova"

    def _analyse(self, table: DataFrame) -> DataFrame:
        return anova(
            table,
            outcome=self.outcome,
            subject=self.subject,
            within=self.within,
            between=self.between,
        )

    def methods_title(self) -> str:
        return "ANOVA"

    def methods_text(self, context: MethodsContext) -> str:
        text = (
            "a full factorial analysis of variance (type III sums of squares) of "
            f"{self.methods_design()}"
        )
        if self.within:
            text += f". Its corrected p values followed {context.cite_by_name(_GREENHOUSE)}"
        return text

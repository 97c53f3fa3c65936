"""Logistic regression of single trials."""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping, Sequence
from itertools import product
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from pydantic import Field

from hearsim.analysis.analysis import Analysis, Columns, Source, Value
from hearsim.analysis.columns import Names, as_names, label, levels, numbers, place, require
from hearsim.base.errors import InputError, ParameterError, suggest
from hearsim.base.methods import MethodsContext, listed, quoted, sentences, setting_text
from hearsim.base.units import FloatArray, IntArray

if TYPE_CHECKING:
    from pandas import DataFrame

_NO_INFORMATION = 1e-6
"""Information so small means a standard error of 1000 logits per standard deviation."""
_MAX_STEPS = 100
_PERSON_COLUMNS = ("subject", "participant", "person", "listener")
_MOST_FOR_JACKKNIFE = 50
"""With more people than this, the sandwich estimate is as good as the jackknife and much faster."""
_ONE_PERSON = (
    "no interval or test: some term rests on one person alone, so nothing shows how people differ "
    "in it. Test more people, or leave that term out"
)
_SEPARATION = (
    "no estimate: separation. The predictors mark out trials that are all correct or all wrong, so "
    "a coefficient is infinite. Leave those conditions out, or test at harder or easier values"
)


def logistic_regression(
    table: DataFrame,
    *,
    predictors: Names,
    outcome: str = "correct",
    interactions: Sequence[Sequence[str]] = (),
    categorical: Names = (),
    reference: Mapping[str, Any] | None = None,
    subject: Names | None = "auto",
) -> DataFrame:
    """Maximum likelihood estimates in log odds, with Wald tests and 95 % intervals.

    A numeric predictor gets a slope. Any other, or one in `categorical`, gets a term such as
    "listener=impaired" for each level but its `reference`, by default the first in sorted order.
    Under separation there is a `note` and no numbers.

    `subject` is the column, or the columns together, that name a person. Errors then allow for the
    differences between people. `auto` takes the first of the columns subject, participant, person
    and listener that has several values and is no predictor. With None, trials are independent.
    """
    import pandas as pd
    from scipy.special import stdtr, stdtrit

    predictors, categorical = as_names(predictors), as_names(categorical)
    reference = reference or {}
    _check_terms(predictors, interactions, categorical, list(reference))
    require(table, [outcome, *predictors])
    answers = numbers(table, outcome, predictors)
    if not np.isin(answers, (0, 1)).all():
        raise InputError(f"{outcome} must be true or false, or 1 or 0, in every trial")

    person = _people(table, subject, predictors)

    # A person's trials with the same predictors are one binomial count, with the same likelihood.
    keys = [*(table[name].to_numpy() for name in predictors), person]
    pattern = pd.Series(answers).groupby(keys, sort=False, dropna=False).ngroup().to_numpy()
    _, first_row, trials = np.unique(pattern, return_index=True, return_counts=True)
    coded = {}
    for name in predictors:
        if name in categorical or name in reference or not _is_numeric(table, name):
            codes, values = levels(table, name, predictors)
            base = place(reference[name], values, name) if name in reference else 0
            coded[name] = [
                (f"{name}={label(value)}", (codes[first_row] == code).astype(float))
                for code, value in enumerate(values)
                if code != base
            ]
        else:
            coded[name] = [(str(name), numbers(table, name, predictors)[first_row])]
        if not coded[name] or np.ptp(coded[name][0][1]) == 0:
            raise InputError(f"the predictor {name} has only one value")
    terms = [("intercept", np.ones(len(trials)))]
    for effect in [*([name] for name in predictors), *interactions]:
        for parts in product(*(coded[name] for name in effect)):
            labels, columns = zip(*parts, strict=True)
            terms.append((":".join(labels), np.prod(columns, axis=0)))

    names = [term[0] for term in terms]
    design = np.column_stack([term[1] for term in terms])
    correct = np.bincount(pattern, answers).astype(float)
    fit = _fit(design, trials.astype(float), correct, names)
    estimate, error = np.full((2, len(names)), np.nan) if fit is None else fit
    note, people = _SEPARATION if fit is None else None, int(person.max()) + 1
    df = people - 1 if people > 1 else math.inf
    if fit is not None and people > 1:
        counts = np.c_[correct, trials - correct]
        error = _error_over_people(design, counts, person[first_row], estimate)
        note = _ONE_PERSON if np.isnan(error).any() else None
    reach = stdtrit(df, 0.975) * error
    with np.errstate(over="ignore"):
        odds_ratio = np.exp(estimate)
    result = {
        "term": names,
        "estimate": estimate,
        "standard_error": error,
        "lower": estimate - reach,
        "upper": estimate + reach,
        "odds_ratio": odds_ratio,
        "z": estimate / error,
        "p": 2 * stdtr(df, -np.abs(estimate / error)),
        "trials": len(table),
        "subjects": people,
        "note": note,
    }
    return pd.DataFrame(result).astype({"note": "string"})


def _people(table: DataFrame, subject: Names | None, predictors: Sequence[str]) -> IntArray:
    """For each trial its person's number, from 0; all 0 if trials count as independent."""
    if subject == "auto":
        named = {str(name).lower(): name for name in table.columns if name not in predictors}
        found = [named[name] for name in _PERSON_COLUMNS if name in named]
        subject = [name for name in found if table[name].nunique() > 1][:1]
    if not (columns := list(as_names(subject or ()))):
        return np.zeros(len(table), dtype=int)
    require(table, columns)
    for name in columns:
        levels(table, name, predictors)  # refuses trials that have no person
    return np.asarray(table.groupby(columns, observed=True).ngroup())


def _error_over_people(
    design: FloatArray, counts: FloatArray, person: IntArray, estimate: FloatArray
) -> FloatArray:
    """Cluster-robust standard errors, which are NaN if a term cannot do without some person.

    With few people the usual sandwich estimate is too small, so each is left out in turn instead.
    """
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM
    from statsmodels.tools.sm_exceptions import PerfectSeparationWarning

    people, scale = int(person.max()) + 1, np.abs(design).max(axis=0)
    design, estimate = design / scale, estimate * scale
    # A row without which the design loses a dimension has a leverage of 1, and so has its person.
    basis = np.linalg.qr(design)[0]
    rows_by_person = np.split(basis[np.argsort(person)], np.cumsum(np.bincount(person))[:-1])
    if any(np.linalg.norm(rows, 2) > 1 - 1e-9 for rows in rows_by_person):
        return np.full(len(estimate), np.nan)
    if people > _MOST_FOR_JACKKNIFE:
        model = GLM(counts, design, Binomial())
        fit = model.fit(estimate, cov_type="cluster", cov_kwds={"groups": person})
        return np.asarray(fit.bse / scale)
    with warnings.catch_warnings():
        # A fit that is separated without one person gives a huge error, as it should. One with as
        # many terms as counts has no residual variance, which is not used.
        warnings.simplefilter("ignore", PerfectSeparationWarning)
        warnings.simplefilter("ignore", RuntimeWarning)
        moved = [
            GLM(counts[person != each], design[person != each], Binomial()).fit().params - estimate
            for each in range(people)
        ]
    return np.asarray(np.sqrt((people - 1) * np.mean(np.square(moved), axis=0)) / scale)


def _is_numeric(table: DataFrame, name: str) -> bool:
    return table[name].dtype.kind in "iuf"


def _check_terms(
    predictors: Sequence[str],
    interactions: Sequence[Sequence[str]],
    categorical: Sequence[str],
    reference: Sequence[str],
) -> None:
    if not predictors:
        raise ParameterError("predictors", "name at least one column")
    if any(isinstance(names, str) or len(set(names)) < 2 for names in interactions):
        raise ParameterError("interactions", "each is a list of two predictors or more: [[a, b]]")
    crossed = [name for names in interactions for name in names]
    named = {"interactions": crossed, "categorical": categorical, "reference": reference}
    for parameter, names in named.items():
        for name in names:
            if name not in predictors:
                hint = suggest(name, predictors)
                raise ParameterError(parameter, f"{name!r} is not among the predictors; {hint}")


def _fit(
    design: FloatArray, trials: FloatArray, correct: FloatArray, names: list[str]
) -> tuple[FloatArray, FloatArray] | None:
    """Estimates and standard errors by Newton's method, or None under separation."""
    from scipy.special import expit

    # In an orthonormal basis, neither convergence nor the test of separation depends on units.
    weighted = design * np.sqrt(trials / trials.sum())[:, None]
    triangle = np.asarray(np.linalg.qr(weighted, mode="r"))
    for index, length in enumerate(np.linalg.norm(weighted, axis=0)):
        if index >= len(triangle) or abs(triangle[index, index]) <= 1e-9 * length:
            raise InputError(
                f"the term {names[index]} cannot be told from those before it: predictors repeat "
                "one another, or a combination of levels has no trials"
            )
    to_terms = np.linalg.inv(triangle)
    basis = design @ to_terms

    def loss(weights: FloatArray) -> float:
        logit = basis @ weights
        return float(trials @ np.logaddexp(0, logit) - correct @ logit)

    weights: FloatArray = np.zeros(len(names))
    for _ in range(_MAX_STEPS):
        p = expit(basis @ weights)
        information = (basis.T * (trials * p * (1 - p))) @ basis
        if np.linalg.eigvalsh(information)[0] < _NO_INFORMATION:
            return None
        step = np.linalg.solve(information, basis.T @ (correct - trials * p))
        if np.abs(step).max() < 1e-9 * (1 + np.abs(weights).max()):
            covariance = to_terms @ np.linalg.inv(information) @ to_terms.T
            return to_terms @ (weights + step), np.sqrt(np.diag(covariance))
        allowed = loss(weights) + 1e-9 * trials.sum()
        while loss(weights + step) > allowed:
            step /= 2
        weights = weights + step
    return None


class LogisticRegression(Analysis):
    """Regresses the log odds of a correct answer on conditions.

    If it pools several subjects or listeners, its errors allow for the differences between them.
    """

    kind: Literal["logistic_regression"] = "logistic_regression"
    source: Source = "trials"
    """The view to read."""
    outcome: str = "correct"
    """A column that is true or false in each trial."""
    predictors: Columns
    """Numeric columns get a slope; others, and `subject`, a term for each level but one."""
    interactions: tuple[tuple[str, ...], ...] = ()
    """Lists of predictors whose products are terms too, as `[[listener, level_db_spl]]`."""
    categorical: Columns = ()
    """Numeric predictors to treat as levels."""
    reference: dict[str, Value] = Field(default_factory=dict)
    """For a predictor, the level with which the others are compared; by default the first in
    sorted order."""

    @property
    def replicates(self) -> Sequence[str]:
        names = (*self.pool, *self.predictors, "frame")
        return [name for name in names if isinstance(self.where.get(name, []), list)]

    def _columns(self) -> Mapping[str, Sequence[str]]:
        return {"outcome": [self.outcome], "predictors": self.predictors}

    def _factors(self, table: DataFrame) -> Sequence[str]:
        # Numeric predictors are left out, since a roved value would determine every other column.
        return [name for name in self.predictors if not _is_numeric(table, name)]

    def check(self, columns: Mapping[str, Sequence[str]]) -> None:
        super().check(columns)
        _check_terms(self.predictors, self.interactions, self.categorical, list(self.reference))

    def _analyse(self, table: DataFrame) -> DataFrame:
        return logistic_regression(
            table,
            outcome=self.outcome,
            predictors=self.predictors,
            interactions=self.interactions,
            categorical=[*self.categorical, *({"subject"} & set(self.predictors))],
            reference=self.reference,
        )

    def methods_text(self, context: MethodsContext) -> str:
        terms = [*map(quoted, self.predictors)]
        terms += [
            f"the interaction of {' with '.join(map(quoted, names))}" for names in self.interactions
        ]
        bases = listed(
            f"{setting_text(level)} for {quoted(name)}" for name, level in self.reference.items()
        )
        errors = "trials taken as independent"
        if pooled := [n for n in _PERSON_COLUMNS if n in self.pool and n not in self.predictors]:
            errors = (
                f"standard errors that were clustered by {pooled[0]} if there were several (from "
                f"the jackknife or, with more than {_MOST_FOR_JACKKNIFE}, the sandwich estimate)"
            )
        return sentences(
            f"a logistic regression of {self.methods_outcome(self.outcome)} on {listed(terms)}, by "
            f"maximum likelihood with Wald tests, and with {errors}",
            f"It treated {listed(map(quoted, self.categorical))} as categorical"
            * bool(self.categorical),
            f"Its reference level was {bases}" * bool(bases),
        )

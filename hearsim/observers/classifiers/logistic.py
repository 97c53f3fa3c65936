"""Logistic regression."""

import warnings
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from hearsim.base.errors import ParameterError
from hearsim.base.methods import MethodsContext, number
from hearsim.base.units import FloatArray, IntArray, Number
from hearsim.observers.classifiers.classifier import Classifier, Price, Rows
from hearsim.observers.observer import Memory

_MAX_STEPS = 10_000


class Logistic(Classifier):
    """Multinomial logistic regression with a ridge penalty. Scores are log probabilities.

    Every class weighs the same, however many inputs it has.
    """

    reads_internal_noise = False

    kind: Literal["logistic"] = "logistic"
    penalty: Annotated[Number, Field(ge=1e-6, le=1e9)] | None = None
    """The strength of the ridge penalty, which is scikit-learn's 1/C: this times half the squared
    weights is added to the summed log loss. By default it is the number of values in an input,
    which equals a C of 1 for inputs of length 1."""

    @property
    def draws_at_random(self) -> bool:
        return False

    def fit(self, rows: Rows, labels: IntArray, random_state: int) -> Memory:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression

        model = LogisticRegression(
            C=1 / (self.penalty or rows.shape[1]), max_iter=_MAX_STEPS, class_weight="balanced"
        )
        with warnings.catch_warnings(action="error", category=ConvergenceWarning):
            try:
                model.fit(rows.astype(float), labels)
            except ConvergenceWarning:
                raise ParameterError("penalty", "the fit did not converge; raise it") from None
        # With two classes there is one row of weights, the second class's against the first.
        absent = int(len(model.coef_) == 1)
        return {
            "weights": np.pad(model.coef_, ((absent, 0), (0, 0))),
            "biases": np.pad(model.intercept_, (absent, 0)),
        }

    def predict(self, rows: Rows, memory: Memory) -> FloatArray:
        odds = rows @ memory["weights"].T + memory["biases"]
        return np.asarray(odds - np.logaddexp.reduce(odds, axis=1, keepdims=True))

    def price(self, class_rows: FloatArray, values: int) -> Price:
        cells, classes = float(class_rows.sum()) * values, len(class_rows)
        # L-BFGS keeps ten pairs of vectors as long as the weights.
        return Price(0.01 + 1e-7 * cells * (4 + classes), 8 * cells + 240 * classes * values)

    def methods_text(self, context: MethodsContext) -> str:
        penalty = (
            f"of {number(self.penalty)}" if self.penalty else "equal to the number of input values"
        )
        return (
            "a logistic-regression classifier with equal class weights and a ridge (L2) penalty "
            f"{penalty}"
        )

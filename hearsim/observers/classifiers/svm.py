"""Support vector machines, one for each pair of classes."""

import warnings
from collections.abc import Iterator
from itertools import combinations
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from hearsim.base.errors import ParameterError
from hearsim.base.methods import MethodsContext, number
from hearsim.base.units import FloatArray, IntArray, Number
from hearsim.observers.classifiers.classifier import Classifier, Price, Rows
from hearsim.observers.observer import Memory

_DEGREES = {"quadratic": 2, "cubic": 3}
_TOLERANCE = 1e-3
"""libsvm's, on the same gradient."""
_LINEAR_TOLERANCE, _MAX_PASSES = 1e-2, 100_000
_BLOCK_ROWS = 256


class Svm(Classifier):
    """Support vector machines with the hinge loss, one for each pair of classes.

    A class scores its wins, plus less than a third of a win for its margins, which settles ties.
    With two classes, their scores differ by the decision value. Both classes of a pair weigh the
    same, however many inputs they have.
    """

    reads_internal_noise = False

    kind: Literal["svm"] = "svm"
    kernel: Literal["linear", "quadratic", "cubic"] = "linear"
    """The kernel: x·z, (1 + x·z)² or (1 + x·z)³, of standardised inputs divided by
    `kernel_scale`."""
    box_constraint: Annotated[Number, Field(ge=1e-6, le=1e6)] = 1.0
    """The price C of an input inside the margin. Larger values fit the training set closer."""
    kernel_scale: Annotated[Number, Field(ge=1e-3, le=1e6)] | None = None
    """The divisor of the inputs. By default it is the square root of the number of values, which
    gives inputs an RMS length of 1."""

    @property
    def draws_at_random(self) -> bool:
        return False

    def fit(self, rows: Rows, labels: IntArray, random_state: int) -> Memory:
        from sklearn.exceptions import ConvergenceWarning

        scale = self.kernel_scale or np.sqrt(rows.shape[1])
        with warnings.catch_warnings(action="error", category=ConvergenceWarning):
            try:
                if self.kernel == "linear":
                    model = self._fit_linear(rows, labels, scale, random_state)
                else:
                    model = self._fit_polynomial(rows, labels, scale)
            except ConvergenceWarning:
                raise ParameterError(
                    "box_constraint", "the fit did not converge; lower it, or raise `kernel_scale`"
                ) from None
        return {**model, "classes": np.array([labels.max() + 1]), "scale": np.array([scale], float)}

    def _fit_linear(self, rows: Rows, labels: IntArray, scale: float, random_state: int) -> Memory:
        from sklearn.svm import LinearSVC

        weights, biases = [], []
        for chosen, is_second in _pairs(labels):
            # liblinear penalises the bias, so the pair is centred to keep the bias small.
            inputs = rows[chosen].astype(float)
            inputs -= (centre := inputs.mean(axis=0))
            inputs /= scale
            machine = LinearSVC(
                C=self.box_constraint,
                class_weight="balanced",
                loss="hinge",
                dual=True,
                tol=_LINEAR_TOLERANCE,
                intercept_scaling=np.sqrt(rows.shape[1]) / scale,
                max_iter=_MAX_PASSES,
                random_state=random_state,
            ).fit(inputs, is_second)
            weights.append(machine.coef_[0] / scale)
            biases.append(machine.intercept_[0] - weights[-1] @ centre)
        return {"weights": np.array(weights), "biases": np.array(biases)}

    def _fit_polynomial(self, rows: Rows, labels: IntArray, scale: float) -> Memory:
        from sklearn.svm import SVC

        weights, biases = [], []
        for chosen, is_second in _pairs(labels):
            # One matrix product is many times faster than libsvm's kernel, row by row.
            inputs = rows[chosen].astype(float)
            machine = SVC(
                C=self.box_constraint,
                class_weight="balanced",
                kernel="precomputed",
                tol=_TOLERANCE,
                max_iter=max(10**7, 1000 * len(inputs)),
            ).fit(self._polynomial(inputs @ inputs.T, scale), is_second)
            weights.append(np.zeros(len(rows)))
            weights[-1][chosen[machine.support_]] = machine.dual_coef_[0]
            biases.append(machine.intercept_[0])
        used = np.any(weights, axis=0)
        return {
            "support": rows[used],
            "weights": np.array([each[used] for each in weights]),
            "biases": np.array(biases),
        }

    def _polynomial(self, products: FloatArray, scale: float) -> FloatArray:
        """Apply the polynomial in place and row by row, since a whole kernel matrix is large."""
        for first in range(0, len(products), _BLOCK_ROWS):
            block = products[first : first + _BLOCK_ROWS]
            block[:] = base = block / scale**2 + 1
            for _ in range(1, _DEGREES[self.kernel]):
                block *= base
        return products

    def margins(self, rows: Rows, memory: Memory) -> FloatArray:
        """Row x pair of classes, (0, 1), (0, 2) and so on: positive where the second wins."""
        blocks = []
        for first in range(0, len(rows), _BLOCK_ROWS):
            block: FloatArray = rows[first : first + _BLOCK_ROWS]
            if self.kernel != "linear":
                products = (block @ memory["support"].T).astype(float)
                block = self._polynomial(products, memory["scale"][0])
            blocks.append(block @ memory["weights"].T + memory["biases"])
        return np.concatenate(blocks)

    def predict(self, rows: Rows, memory: Memory) -> FloatArray:
        margins, classes = self.margins(rows, memory), int(memory["classes"][0])
        if classes == 2:
            return np.hstack([-margins, margins]) / 2
        first, second = np.eye(classes)[np.array(np.triu_indices(classes, 1))]
        wins = (margins <= 0) @ first + (margins > 0) @ second
        lead = margins @ (second - first)
        return np.asarray(wins + lead / (3 * (np.abs(lead) + 1)))

    def price(self, class_rows: FloatArray, values: int) -> Price:
        classes, rows = len(class_rows), class_rows.sum()
        pairs, largest = classes * (classes - 1) / 2, np.sort(class_rows)[-2:].sum()
        calls_s = 1e-3 * pairs
        if self.kernel == "linear":
            cpu_s = calls_s + 5e-8 * (classes - 1) * rows * (values + 20)
            return Price(cpu_s, 28 * largest * values + 16 * pairs * values)
        squares = (classes - 2) * np.square(class_rows).sum() + rows**2  # of all pairs' sizes
        cpu_s = calls_s + squares * (1.5e-8 + 1.5e-11 * values)
        return Price(cpu_s, 8 * largest * (largest + values) + 16 * pairs * rows)

    def methods_text(self, context: MethodsContext) -> str:
        scale = "the square root of the number of input values"
        if self.kernel_scale:
            scale = number(self.kernel_scale)
        return (
            "a support-vector classifier with one machine for each pair of classes, equal "
            "class weights, a "
            f"{self.kernel} kernel, a box constraint of {number(self.box_constraint)} and a "
            f"kernel scale of {scale}"
        )


def _pairs(labels: IntArray) -> Iterator[tuple[IntArray, NDArray[np.bool_]]]:
    """For each pair of classes its rows, and which of them belong to the second class."""
    for first, second in combinations(range(labels.max() + 1), 2):
        chosen = np.flatnonzero((labels == first) | (labels == second))
        yield chosen, labels[chosen] == second

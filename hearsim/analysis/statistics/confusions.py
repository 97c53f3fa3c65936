"""Confusion matrices, the distance between two, and the information that one transmits."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np

from hearsim.analysis.analysis import Analysis, Source, Value
from hearsim.analysis.columns import keyed, label, levels, place, require
from hearsim.base.errors import InputError
from hearsim.base.methods import MethodsContext, quoted, sentences, setting_text
from hearsim.base.units import FloatArray

if TYPE_CHECKING:
    from pandas import DataFrame


def confusion_matrix(
    table: DataFrame, *, target: str = "target", response: str = "response"
) -> DataFrame:
    """Counts of trials: a row for each target, a column for each target or other response."""
    import pandas as pd

    require(table, [target, response])
    row, targets = levels(table, target, [response])
    column, responses = levels(table, response, [target])
    counts = np.zeros((len(targets), len(responses)), dtype=int)
    np.add.at(counts, (row, column), 1)
    matrix = pd.DataFrame(counts, index=targets, columns=responses)
    columns = list(dict.fromkeys(targets + responses))
    return matrix.reindex(columns=columns, fill_value=0).rename_axis(index=target, columns=response)


def confusion_rmse(matrix: DataFrame, reference: DataFrame) -> float:
    """The root mean square difference, over all cells, with each row as proportions of its total.

    Rows and columns are matched by label. A response that one matrix lacks was never given.
    """
    if unmatched := set(matrix.index) ^ set(reference.index):
        names = ", ".join(sorted(map(label, unmatched)))
        raise InputError(f"the matrices must have the same targets, but only one has {names}")
    if set(matrix.columns).isdisjoint(reference.columns):
        raise InputError("the matrices have no response in common; label them alike")
    columns = list(dict.fromkeys([*matrix.columns, *reference.columns]))
    a, b = (
        _proportions(each.reindex(index=matrix.index, columns=columns, fill_value=0))
        for each in (matrix, reference)
    )
    return float(np.sqrt(np.mean((a - b) ** 2)))


def transmitted_information(matrix: DataFrame, *, relative: bool = False) -> float:
    """The mutual information of target and response in bits.

    `relative` divides it by the entropy of the targets. With few trials a cell it is biased upward.
    """
    joint = _counts(matrix) / _counts(matrix).sum()
    sent, received = _entropy(joint.sum(axis=1)), _entropy(joint.sum(axis=0))
    bits = max(sent + received - _entropy(joint), 0.0)
    if not relative:
        return bits
    if len(joint) < 2:
        raise InputError("relative transmitted information needs two targets or more")
    return bits / sent


def _counts(matrix: DataFrame) -> FloatArray:
    counts = np.asarray(matrix, dtype=float)
    if not (np.isfinite(counts) & (counts >= 0)).all() or not counts.sum(axis=1).all():
        raise InputError("a confusion matrix needs counts of 0 or more, and trials in every row")
    return counts


def _proportions(matrix: DataFrame) -> FloatArray:
    counts = _counts(matrix)
    return np.asarray(counts / counts.sum(axis=1, keepdims=True))


def _entropy(p: FloatArray) -> float:
    return float(-np.sum(p[p > 0] * np.log2(p[p > 0])))


class Confusions(Analysis):
    """The confusion matrix, a row for each target and response, and the information in it."""

    kind: Literal["confusions"] = "confusions"
    source: Source = "trials"
    """The view to read."""
    target: str = "target"
    """The column of what was presented."""
    response: str = "response"
    """The column of what was answered."""
    reference: Value | None = None
    """A listener, or other level of `compare`. Each matrix then gets its `rmse` from that one's."""
    compare: str = "listener"
    """The column in which `reference` is found."""

    def _columns(self) -> Mapping[str, Sequence[str]]:
        compare = [] if self.reference is None else [self.compare]
        return {"target": [self.target], "response": [self.response], "compare": compare}

    def _factors(self, table: DataFrame) -> Sequence[str]:
        return self._columns()["compare"]

    def _analyse(self, table: DataFrame) -> DataFrame:
        import pandas as pd

        if self.reference is None:
            return pd.DataFrame(_long(self._matrix(table)))
        codes, names = levels(table, self.compare, [])
        matrices = [self._matrix(table[codes == code]) for code in range(len(names))]
        base = matrices[place(self.reference, names, self.compare)]
        return pd.concat(
            pd.DataFrame(keyed({self.compare: name}, _long(matrix))).assign(
                rmse=confusion_rmse(matrix, base)
            )
            for name, matrix in zip(names, matrices, strict=True)
        ).reset_index(drop=True)

    def _matrix(self, table: DataFrame) -> DataFrame:
        return confusion_matrix(table, target=self.target, response=self.response)

    def methods_text(self, context: MethodsContext) -> str:
        return sentences(
            f"a confusion matrix of {quoted(self.target)} against {quoted(self.response)}, with "
            "the information that it transmitted",
            f"It gave each matrix's RMS difference from that for which {quoted(self.compare)} was "
            f"{setting_text(self.reference)}" * (self.reference is not None),
        )


def _long(matrix: DataFrame) -> dict[str, object]:
    return {
        "target": matrix.index.repeat(len(matrix.columns)),
        "response": list(matrix.columns) * len(matrix),
        "trials": matrix.to_numpy().ravel(),
        "proportion": _proportions(matrix).ravel(),
        "transmitted_bits": transmitted_information(matrix),
        "transmitted_relative": transmitted_information(matrix, relative=True),
    }

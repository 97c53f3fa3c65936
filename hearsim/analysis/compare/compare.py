"""The analysis `compare`, which compares a model with human data."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import BeforeValidator, Field, InstanceOf
from pydantic.json_schema import SkipJsonSchema

from hearsim.analysis.analysis import Analysis, Columns, Where, identifying_columns, selected
from hearsim.analysis.columns import keyed
from hearsim.analysis.compare.lookup import HUMAN_COLUMNS, looked_up
from hearsim.analysis.compare.pairing import Pairing, PairingOptions, check_variable
from hearsim.analysis.compare.scaling import scaling_factors
from hearsim.analysis.compare.summary import OUTCOMES, summary
from hearsim.analysis.human.dataset import Dataset
from hearsim.analysis.human.files import HumanFile, is_file_name
from hearsim.analysis.human.published import published
from hearsim.analysis.rule import ThresholdRule
from hearsim.analysis.statistics.shifts import Scale
from hearsim.base.errors import InputError, ParameterError, inside
from hearsim.base.methods import MethodsContext, listed, quoted, sentences
from hearsim.base.units import Flag
from hearsim.observers.cnn.networks import HARO
from hearsim.periphery.audiograms.files import Label
from hearsim.procedures.track import Direction

if TYPE_CHECKING:
    from pandas import DataFrame


def _file_or_name(value: Any) -> Any:
    """Decide whether the value is a file or a dataset's name, so that a mistake is reported only
    once."""
    if isinstance(value, PathLike) or (isinstance(value, str) and is_file_name(value)):
        value = {"file": value}
    return HumanFile.model_validate(value) if isinstance(value, Mapping) else value


class Compare(Analysis):
    """The model against people's thresholds or proportions correct, on the conditions they share.

    The view of the analysis's name has RMSE, bias, correlation and the share within the human
    spread, after averaging over subjects. The view NAME_points has each cell beside the human
    value. Human values are interpolated inside the measured range, and never extrapolated.
    """

    view_suffixes: ClassVar[tuple[str, ...]] = ("", "_points")

    kind: Literal["compare"] = "compare"
    human: Annotated[
        str | HumanFile | SkipJsonSchema[InstanceOf[Dataset]], BeforeValidator(_file_or_name)
    ]
    """The name of a bundled or imported dataset (see `hearsim human list`), the path of a file, or
    `{file, ...}` with the options of `hearsim human import` for reading it."""
    source: Literal["thresholds", "accuracy"] = "thresholds"
    """The view to read. Human trials are analysed with the protocol's threshold rules."""
    match: Annotated[str | None, BeforeValidator(lambda v: "listener" if v is True else v)] = None
    """The column with people's IDs, usually `listener`: each is compared with their own data. An ID
    on one side only is an error. Without it, the model is compared with the people's mean."""
    columns: dict[str, str] = Field(default_factory=dict)
    """Maps the model's name of a condition, `listener` or the variable to its name in the human
    data, if they differ. Units and level references must be the same."""
    human_where: Where = Field(default_factory=dict)
    """Like `where`, for the human data."""
    human_pool: Columns = ()
    """Conditions of the human data to average over."""
    scale: Scale = "difference"
    """`difference` is model minus human. With `ratio`, means are geometric, and RMSE and bias are
    factors; it suits variables that are not in dB."""
    interpolate: Flag = True
    """Whether a cell between two measured values is compared. The axis is logarithmic for positive
    values that are not in dB."""
    scale_to_human: Label | None = None
    """A listener, usually the normal one. Every listener's accuracy is multiplied by the ratio of
    two sigmoids, fitted to the people and to that listener (after Haro et al., 2020), and given as
    `scaled` in NAME_points. The summary stays unscaled."""

    def check(self, columns: Mapping[str, Sequence[str]]) -> None:
        super().check(columns)
        if self.scale_to_human is not None and (self.source != "accuracy" or self.match):
            raise ParameterError("scale_to_human", "needs `source: accuracy`, and no `match`")

    def bound(
        self,
        human: Dataset,
        variable: str | None,
        rules: Mapping[str, ThresholdRule],
        easier: Direction | None = None,
    ) -> Self:
        """Return a copy that holds the human data, so that its key changes when they do.

        `easier` says on which side a person is out of range whose answers are at chance.
        """
        if self.source == "thresholds":
            check_variable(str(variable), human, self.columns)
            wanted = self.where.get("rule", list(rules))
            names = wanted if isinstance(wanted, list) else [wanted]
            chosen = {name: rule for name, rule in rules.items() if name in names}
            human = human.by_rules(chosen, easier)
            columns = {
                model_name: human_name
                for model_name, human_name in self.columns.items()
                if model_name != variable
            }
        else:
            human, columns = human.as_accuracy(), self.columns
        return self.model_copy(update={"human": human, "columns": columns})

    @property
    def pairing_options(self) -> PairingOptions:
        return PairingOptions(
            self.where, self.match, self.columns, self.human_where, self.human_pool
        )

    def run(self, table: DataFrame, identifying: Sequence[str] | None = None) -> DataFrame:
        return self.views(table, identifying or identifying_columns(table))[0]

    def views(self, table: DataFrame, identifying: Sequence[str]) -> list[DataFrame]:
        import pandas as pd

        if not isinstance(human := self.human, Dataset):
            raise InputError("the human data have not been read; use compare_with_human")
        self.check({self.source: [str(name) for name in table.columns]})
        pairing = Pairing.of(self.pairing_options, human, table, identifying)
        cells = self._cells(selected(table, self.where), list(identifying), pairing)
        identifying = [name for name in identifying if name in cells]
        found = looked_up(cells, pairing, self.scale == "ratio", self.interpolate)
        measured = {"model": cells["_model"], "status": cells["_status"]}
        measured |= {name: found[name] for name in HUMAN_COLUMNS}
        points = pd.DataFrame(keyed({name: cells[name] for name in identifying}, measured))

        for name in set(self.pool) & set(pairing.shared):
            raise ParameterError("pool", f"the people have {name} too; name it in `human_pool`")
        averaged = {"subject", *self.pool} - set(pairing.shared)
        cell = [name for name in identifying if name not in averaged]
        added: dict[str, Any] = {"comparison": self._outcomes(points, cell)}
        if self.scale_to_human is not None:
            with inside("scale_to_human"):
                factors = scaling_factors(points, cell, pairing, self.scale_to_human)
            added |= {"scaling": factors, "scaled": np.minimum(points["model"] * factors, 1)}
        origin = {"dataset": human.name, "citation": human.citation}
        points = pd.DataFrame(
            keyed({name: points[name] for name in points.columns}, added | origin)
        )

        caveat = " ".join([human.caveat, *(f"Left out: {each}." for each in human.left_out)])
        about = origin | {"human_conditions": pairing.fixed, "caveat": caveat.strip()}
        apart = [name for name in cell if name not in pairing.shared or self._is_apart(name)]
        axes = [name for name in pairing.shared if name not in apart]
        # With the shared columns as factors, a column that merely describes one of them does not
        # split the rows.
        parts = self.model_copy(update={"pool": axes})._split(points, apart)
        rows = [keyed(key, summary(part, cell, self.scale) | about) for key, part in parts]
        result = pd.DataFrame(rows)
        first = [name for name in apart if name in result]
        return [result[first + [name for name in result if name not in first]], points]

    def _is_apart(self, name: str) -> bool:
        return name in ("listener", "observer", "rule") and name != self.match

    def _cells(self, table: DataFrame, identifying: list[str], pairing: Pairing) -> DataFrame:
        """The model's rows, with their values as `_model` and `_status`."""
        if self.source == "thresholds":
            values = table["threshold"].astype(float)
            status = table.get("status", "ok")
            cells = table.assign(_model=values, _status=status)
            cells["_status"] = cells["_status"].mask(values.isna() & (status == "ok"), "missing")
            cells["_model"] = values.where(cells["_status"] == "ok")
            return cells.reset_index(drop=True)
        if "class" in identifying and "class" not in pairing.shared:
            counts = table.assign(right=table["p_correct"] * table["trials"])
            cell = [name for name in identifying if name != "class"]
            table = counts.groupby(cell, dropna=False, sort=False)[["right", "trials"]].sum()
            table = table.assign(p_correct=table["right"] / table["trials"]).reset_index()
        values = table["p_correct"].astype(float)
        known = np.where(values.isna(), "missing", "ok")
        return table.assign(_model=values, _status=known).reset_index(drop=True)

    def _outcomes(self, points: DataFrame, cell: list[str]) -> Any:
        """Classify each point. If one subject lacks a value the whole cell is censored, to avoid
        bias."""
        lacks = (points["status"] != "ok") | (points["human_status"] != "ok")
        if cell:
            lacks = lacks.groupby([points[name] for name in cell], dropna=False).transform("any")
        unmeasured = points["human_status"] == "out_of_range"
        if unmeasured.all():
            raise InputError("no cell of the model lies in the range that was measured in people")
        if self.scale == "ratio" and (points["model"] <= 0).any():
            raise ParameterError("scale", "a ratio needs positive values, and the model has others")
        return np.select([unmeasured, lacks], [OUTCOMES[2], OUTCOMES[1]], OUTCOMES[0])

    def _columns(self) -> Mapping[str, Sequence[str]]:
        outcome = "threshold" if self.source == "thresholds" else "p_correct"
        return {"source": [outcome], "match": [self.match] if self.match else []}

    def _factors(self, table: DataFrame) -> Sequence[str]:
        return self.pool

    def _analyse(self, table: DataFrame) -> DataFrame:
        return self.run(table)

    def methods_title(self) -> str:
        return "comparison with people"

    def methods_text(self, context: MethodsContext) -> str:
        what = self.methods_outcome("threshold" if self.source == "thresholds" else "p_correct")
        whose = "each person's own" if self.match else "the mean of the people's"
        errors = "ratios" if self.scale == "ratio" else "differences"
        kept = self.methods_selection(self.human_where)
        texts = [
            f"a comparison of {what} with {whose}, by the RMS error and bias of their {errors} "
            "and by their correlation",
            f"It used only the human data for which {kept}" * bool(kept),
            f"It averaged the human data over {listed(map(quoted, self.human_pool))}"
            * bool(self.human_pool),
            "It interpolated any human value that lay between two measured ones" * self.interpolate,
        ]
        if self.scale_to_human is not None:
            texts.append(
                "It also scaled accuracy by the ratio of two sigmoids, fitted to the people and "
                f"to the listener {quoted(self.scale_to_human)}, after "
                f"{context.cite_by_name(HARO)}"
            )
        return sentences(*texts)


class Comparison(NamedTuple):
    """The result of `compare_with_human`: summary statistics, and each point beside its human
    value."""

    summary: DataFrame
    points: DataFrame


def compare_with_human(
    table: DataFrame,
    human: str | PathLike[str] | Mapping[str, Any] | Dataset,
    *,
    variable: str | None = None,
    rule: ThresholdRule | None = None,
    **options: Any,
) -> Comparison:
    """Compare a table like the view `thresholds` or `accuracy` with human data.

    `variable` names what the thresholds are values of, with its unit. `rule` estimates the human
    thresholds if the data are trials. The other options are those of the analysis `compare`.
    """
    source = "thresholds" if "threshold" in table.columns else "accuracy"
    analysis = Compare.model_validate({"human": human, "source": source} | options)
    if analysis.source == "thresholds" and variable is None:
        raise ParameterError("variable", "is required: say what the thresholds are, as in gap_ms")
    data = analysis.human
    if isinstance(data, HumanFile):
        data = data.read(Path(), likely_variable=variable)
    data = published(data) if isinstance(data, str) else data
    if rule is not None and data.holds != "thresholds" and analysis.source == "thresholds":
        data = replace(data, holds="thresholds", rows=data.thresholds(rule))
    return Comparison(*analysis.bound(data, variable, {}).views(table, identifying_columns(table)))

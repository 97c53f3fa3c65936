"""The base classes of analyses, which select rows and split them into separate analyses."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field

from hearsim.analysis.columns import cell_name, keyed, place, require
from hearsim.base.component import Component
from hearsim.base.errors import InputError, ParameterError, suggest
from hearsim.base.methods import MethodsContext, listed, quoted, setting_text
from hearsim.base.result_columns import OUTCOME_COLUMNS

if TYPE_CHECKING:
    from pandas import DataFrame

Source = Literal["thresholds", "accuracy", "trials"]
Value = str | bool | int | float
Where = dict[str, Value | list[Value | None] | None]
Columns = Annotated[
    tuple[str, ...], BeforeValidator(lambda names: [names] if isinstance(names, str) else names)
]

_ALWAYS_APART = ("listener", "observer", "rule")


class Analysis(Component, family="analysis"):
    """Turns one view of the results into a table of statistics.

    It runs once for each combination of the identifying columns that it does not use itself, such
    as observer, rule and other conditions, and reports them as columns.
    """

    view_suffixes: ClassVar[tuple[str, ...]] = ("",)
    """The suffixes that are appended to the analysis's name to name its views."""

    source: Source = "thresholds"
    """The view to read."""
    where: Where = Field(default_factory=dict)
    """Keeps only the rows that have this value, or one of these values, in each named column."""
    pool: Columns = ()
    """Columns to average or pool over, where each value would otherwise get its own analysis."""

    @property
    def replicates(self) -> Sequence[str]:
        """The columns across which it takes trials to be independent."""
        return ()

    @abstractmethod
    def _columns(self) -> Mapping[str, Sequence[str]]:
        """The columns that each parameter names."""

    @abstractmethod
    def _factors(self, table: DataFrame) -> Sequence[str]:
        """The columns whose levels the analysis tells apart."""

    @abstractmethod
    def _analyse(self, table: DataFrame) -> DataFrame: ...

    def check(self, columns: Mapping[str, Sequence[str]]) -> None:
        """Raise a ParameterError unless the views, given by their columns, have what is named."""
        if self.source not in columns:
            raise ParameterError(
                "source", f"there is no view {self.source!r}; {suggest(self.source, columns)}"
            )
        known = columns[self.source]
        named = {**self._columns(), "pool": self.pool, "where": list(self.where)}
        for parameter, names in named.items():
            for name in names:
                if name not in known:
                    raise ParameterError(
                        (parameter, name) if parameter == "where" else parameter,
                        f"{self.source} has no column {name!r}; {suggest(name, known)}",
                    )

    def views(self, table: DataFrame, identifying: Sequence[str]) -> list[DataFrame]:
        """One table for each of `view_suffixes`."""
        return [self.run(table, identifying)]

    def run(self, table: DataFrame, identifying: Sequence[str] | None = None) -> DataFrame:
        """Analyse a table, and return the statistics.

        `identifying` lists the columns that say which cell a row is from, `subject` included. By
        default these are all columns except those in which the views hold measurements.
        """
        import pandas as pd

        self.check({self.source: [str(name) for name in table.columns]})
        if identifying is None:
            identifying = identifying_columns(table)
        used = {*self.pool, *(name for names in self._columns().values() for name in names)}
        leftover = [name for name in identifying if name not in used]
        leftover.sort(key=lambda name: name not in _ALWAYS_APART)
        require(table, leftover)

        results = []
        for cell, rows in self._split(selected(table, self.where), leftover):
            try:
                result = self._analyse(rows)
            except InputError as error:
                raise InputError(f"for {cell_name(cell)}: {error}" if cell else error) from None
            results.append(
                pd.DataFrame(keyed(cell, {name: result[name] for name in result.columns}))
            )
        joined = pd.concat(results, ignore_index=True)
        first = [name for name in leftover if name in joined.columns]
        return joined[first + [name for name in joined.columns if name not in first]]

    def _split(
        self, table: DataFrame, columns: list[str]
    ) -> Iterator[tuple[dict[str, Any], DataFrame]]:
        if not columns:
            yield {}, table
            return
        name, *rest = columns
        codes, values = table[name].factorize(sort=True)
        null = codes < 0
        parts = [(value, codes == code) for code, value in enumerate(values)]
        factors = [] if name in _ALWAYS_APART else self._factors(table)
        if len(parts) + null.any() > 1 and _follows(table, codes, factors):
            # This column only describes a factor's levels, as a patient's group does, so dropping
            # it averages nothing.
            yield from self._split(table, rest)
            return
        if parts and null.any() and _follows(table, null, factors):
            # A level that does not use this condition, such as a normal listener, is included with
            # each of its values.
            parts = [(value, rows | null) for value, rows in parts]
        elif null.any():
            parts.append((float("nan"), null))
        for value, rows in parts:
            for cell, part in self._split(table if rows.all() else table[rows], rest):
                yield {name: value} | cell, part

    def methods_additions(self, context: MethodsContext) -> list[str]:
        kept = self.methods_selection(self.where)
        return [
            f"It used only the results for which {kept}" * bool(kept),
            f"It pooled over {listed(map(quoted, self.pool))}" * bool(self.pool),
        ]

    def methods_selection(self, where: Where) -> str:
        """Describe `where` in words that can follow "the results for which"."""
        wanted = {
            name: values if isinstance(values, list) else [values] for name, values in where.items()
        }
        return listed(
            f"{quoted(name)} was {listed(map(setting_text, values), 'or')}"
            for name, values in wanted.items()
        )

    def methods_outcome(self, column: str) -> str:
        """What the Methods call a column of the `source`."""
        usual = {
            "threshold": "the thresholds",
            "p_correct": "the proportions correct",
            "correct": "correct answers",
        }
        return usual.get(column, f"the column {quoted(column)} of the {self.source}")


def identifying_columns(table: DataFrame) -> list[str]:
    return [name for name in table.columns if name not in OUTCOME_COLUMNS]


def selected(table: DataFrame, where: Where) -> DataFrame:
    kept = table
    for name, wanted in where.items():
        present = table[name].dropna().unique().tolist()
        wanted = wanted if isinstance(wanted, list) else [wanted]
        values = [present[place(v, present, name)] for v in wanted if v is not None]
        kept = kept[kept[name].isin(values) | (kept[name].isna() & (None in wanted))]
    if kept.empty:
        raise InputError("no row meets all of `where`")
    return kept


def _follows(table: DataFrame, values: Any, factors: Sequence[str]) -> bool:
    """Whether one of the factors determines `values`."""
    import pandas as pd

    series = pd.Series(values)
    return any(series.groupby(table[name].factorize()[0]).nunique().max() == 1 for name in factors)


class FactorialAnalysis(Analysis):
    """An analysis of one score for each subject and cell."""

    outcome: str = "threshold"
    """The column to analyse. Several rows for one subject and cell are averaged."""
    subject: Columns = Field(default=("subject",), min_length=1)
    """The column, or the columns together, that name a subject: `listener` for patients."""
    within: Columns = ()
    """Factors at every level of which each subject was measured."""
    between: Columns = ()
    """Factors that divide the subjects into groups."""

    def _columns(self) -> Mapping[str, Sequence[str]]:
        roles = {"subject": self.subject, "within": self.within, "between": self.between}
        return {"outcome": [self.outcome], **roles}

    def _factors(self, table: DataFrame) -> Sequence[str]:
        return [*self.subject, *self.within, *self.between]

    def check(self, columns: Mapping[str, Sequence[str]]) -> None:
        super().check(columns)
        if not self.within and not self.between:
            raise ParameterError((), "name at least one factor in `within` or `between`")
        for index, name in enumerate(self.within):
            if name in (*self.within[:index], *self.between, *self.subject, self.outcome):
                raise ParameterError("within", f"column {name!r} is used twice")

    def methods_design(self) -> str:
        """The outcome and the factors, as they follow the name of a test."""
        roles = [
            f"{listed(map(quoted, names))} as {'a ' * (not names[1:])}{role}-subject "
            f"factor{'s' * bool(names[1:])}"
            for role, names in (("within", self.within), ("between", self.between))
            if names
        ]
        unit = f", and with each {listed(map(quoted, self.subject))} as a subject"
        return f"{self.methods_outcome(self.outcome)}, with {listed(roles)}" + unit * (
            self.subject != ("subject",)
        )

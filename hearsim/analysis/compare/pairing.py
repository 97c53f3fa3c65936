"""Matches the columns, labels and IDs of human data to the model's, and checks their units."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from hearsim.analysis.analysis import Where, selected
from hearsim.analysis.columns import cell_name, label
from hearsim.analysis.human.dataset import Dataset
from hearsim.base.component import split_unit
from hearsim.base.errors import InputError, ParameterError, suggest
from hearsim.base.tables.cells import is_missing, label_key, normalised

if TYPE_CHECKING:
    from pandas import DataFrame, Series

PERSON = "#person"
"""The column that names each row's person, since `listener` may stand for a group."""
_LISTED = 8


class PairingOptions(NamedTuple):
    """The parameters of a comparison that decide how the rows are paired."""

    where: Where
    match: str | None
    columns: Mapping[str, str]
    human_where: Where
    human_pool: Sequence[str]


@dataclass(frozen=True, eq=False)
class Pairing:
    """Human data whose conditions have been matched to those of a model's table."""

    rows: DataFrame
    """The human data. Shared columns have the model's names and labels."""
    shared: list[str]
    axes: list[str]
    """The shared columns that are numeric, and so can be interpolated."""
    variable: str | None
    """The model's name for what was varied, if that is a shared column."""
    fixed: str
    """The people's conditions that the model has no column for."""

    @classmethod
    def of(
        cls, given: PairingOptions, human: Dataset, table: DataFrame, identifying: Sequence[str]
    ) -> Pairing:
        human_columns = human.cell_columns
        for parameter in ("human_where", "human_pool"):
            for name in getattr(given, parameter):
                if name not in (known := ["listener", *human_columns, *human.traits]):
                    cause = f"{human.name} has no condition '{name}'; {suggest(name, known)}"
                    raise ParameterError(parameter, cause)
        rows = _chosen(human, given.human_where)
        model_names = _model_names(given, human, identifying)
        alone = [name for name in human_columns if name not in {*model_names, *given.human_pool}]
        for name in alone:
            if rows[name].nunique(dropna=False) > 1:
                values = _listed(rows[name].drop_duplicates().tolist())
                raise InputError(
                    f"{human.name} has the condition {name} ({values}), and the model has not; "
                    "choose one with `human_where`, say which is the model's with `columns`, or "
                    "average with `human_pool`"
                )
        fixed = cell_name({name: rows[name].iloc[0] for name in alone})
        for human_name, model_name in model_names.items():
            _refuse_unplaced(human, rows[human_name], table[model_name])
        shared = {
            model_name: _as_in(table[model_name], rows[human_name])
            for human_name, model_name in model_names.items()
        }
        if given.match:
            chosen = selected(table, given.where)[given.match]
            shared[given.match] = _matched(chosen, table[given.match], rows["listener"], human.name)
        rows = rows.assign(**{PERSON: rows["listener"]}).drop(
            columns=["listener", *human_columns, *human.traits]
        )
        axes = [n for n in shared if table[n].dtype.kind in "iuf" and n != given.match]
        variable = model_names.get(human.variable or "")
        return cls(rows.assign(**shared), list(shared), axes, variable, fixed)


def check_variable(variable: str, human: Dataset, columns: Mapping[str, str]) -> None:
    """The model's thresholds and the people's must be values of the same thing."""
    theirs = human.variable or "threshold"
    if columns.get(variable, theirs) != theirs:
        raise ParameterError(("columns", variable), f"the variable of {human.name} is {theirs}")
    _check_units(variable, theirs, human.name, declared_same=variable in columns)
    if theirs == "threshold" and variable not in columns:
        raise InputError(f"{human.name} does not say what its thresholds are; give its `variable`")
    same = split_unit(theirs.lower())[0] in ("threshold", split_unit(variable.lower())[0])
    if not same and variable not in columns:
        raise InputError(
            f"the model's thresholds are of {variable}, and those of {human.name} of {theirs}; if "
            f"these are the same, say so with `columns: {{{variable}: {theirs}}}`"
        )


def _check_units(model_name: str, human_name: str, dataset: str, declared_same: bool) -> None:
    units = [{"sec": "s"}.get(unit, unit) for _, unit in map(split_unit, (model_name, human_name))]
    if units[0] == units[1] or (declared_same and not all(units)):
        return
    if not all(units):
        raise InputError(
            f"the model has {model_name} and {dataset} has {human_name}, and one does not name "
            f"its unit; name it, or say that they are the same with "
            f"`columns: {{{model_name}: {human_name}}}`"
        )
    what = "level references" if all(unit.startswith("db") for unit in units) else "units"
    raise InputError(
        f"the model has {model_name} and {dataset} has {human_name}: the {what} differ, "
        "and are not converted"
    )


def _chosen(human: Dataset, where: Where) -> DataFrame:
    if (ids := where.get("listener")) is not None:  # YAML reads an ID such as 231 as a number
        where = where | {"listener": [label(i) for i in (ids if isinstance(ids, list) else [ids])]}
    try:
        return selected(human.rows, where)
    except InputError as error:
        raise ParameterError("human_where", f"in {human.name}, {error}") from None


def _model_names(
    given: PairingOptions, human: Dataset, identifying: Sequence[str]
) -> dict[str, str]:
    """The model's name for each column of the human data that it has too."""
    human_columns, names = [*human.cell_columns, *human.traits], {}
    for model_name, human_name in given.columns.items():
        for name, known, whose in (
            (model_name, identifying, "the model"),
            (human_name, human_columns, human.name),
        ):
            if name not in known:
                cause = f"{whose} has no condition '{name}'; {suggest(name, known)}"
                raise ParameterError(("columns", model_name), cause)
        if human_name in names or model_name == given.match:
            raise ParameterError(("columns", model_name), "pairs a column that is paired already")
        _check_units(model_name, human_name, human.name, declared_same=True)
        names[human_name] = model_name
    free = [name for name in identifying if name not in {*given.columns, given.match}]
    # A person who is matched by ID needs no matching by age.
    apart = {*names, *given.human_pool, *(human.traits if given.match else ())}
    for human_name in (name for name in human_columns if name not in apart):
        alike = [n for n in free if n.lower() == human_name.lower()] or [
            n for n in free if split_unit(n.lower())[0] == split_unit(human_name.lower())[0]
        ]
        # A file may give a level in two references, of which the model has one.
        if alike and (alike[0].lower() == human_name.lower() or alike[0] not in human_columns):
            _check_units(alike[0], human_name, human.name, declared_same=False)
            names[human_name] = alike[0]
    return names


def _refuse_unplaced(human: Dataset, human_values: Series[Any], model_values: Series[Any]) -> None:
    """Refuse human rows that lack a value of a shared condition, since they would match no cell."""
    labels = {label_key(label(value)) for value in model_values.unique()} | {"none"}
    blanks = [
        v
        for v in human_values.unique()
        if is_missing(label(v)) and label_key(label(v)) not in labels
    ]
    if (
        count := (human_values.isna() | human_values.isin(blanks)).sum()
    ) and not model_values.isna().any():
        raise InputError(
            f"{human.name} has {count} rows whose {human_values.name} is missing; fill it in, or "
            "choose the other rows with `human_where`"
        )


def _as_in(model_values: Series[Any], human_values: Series[Any]) -> Series[Any]:
    """People's values of a condition as the model writes them, whatever the letter case."""
    if model_values.dtype.kind in "iuf":
        if human_values.dtype.kind not in "iuf":
            raise InputError(
                f"the model's {model_values.name} holds numbers, "
                f"and the people's {human_values.name} text"
            )
        return human_values.astype(float)
    return _relabelled(model_values, human_values)


def _relabelled(model_values: Series[Any], human_values: Series[Any]) -> Series[Any]:
    values = model_values.dropna().unique().tolist()
    exact = {normalised(label(value)): value for value in values}
    loose = {label_key(label(value)): value for value in values}
    loose = loose if len(loose) == len(exact) else {}
    return human_values.astype(object).map(
        lambda value: exact.get(
            normalised(label(value)), loose.get(label_key(label(value)), value)
        ),
        na_action="ignore",
    )


def _matched(
    chosen: Series[Any], model_ids: Series[Any], ids: Series[Any], dataset: str
) -> Series[Any]:
    """Return the people's IDs as the model writes them, and refuse IDs that are on one side only.

    Models that `where` excludes need no human data, and it is no error if they have some.
    """
    if ids.isna().any():
        raise ParameterError("match", f"{dataset} holds the means of a group, and no IDs")
    ids = _relabelled(model_ids, ids)
    people, models = set(ids), set(model_ids)
    causes = []
    if lacking := [each for each in chosen.drop_duplicates() if each not in people]:
        causes.append(f"{dataset} has no data for {_listed(lacking)}")
    if extra := [each for each in ids.drop_duplicates() if each not in models]:
        causes.append(f"the model has no {model_ids.name} {_listed(extra)}")
    if causes:
        advice = "correct the IDs, or choose with `where` and `human_where`"
        raise ParameterError("match", f"{', and '.join(causes)}; {advice}")
    return ids


def _listed(values: Sequence[Any]) -> str:
    more = f" and {len(values) - _LISTED} more" * (len(values) > _LISTED)
    return ", ".join(map(label, values[:_LISTED])) + more

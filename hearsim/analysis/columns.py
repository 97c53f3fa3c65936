"""Reading the columns of a user's table, with errors that name the rows at fault."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from hearsim.base.errors import InputError, suggest
from hearsim.base.tables.cells import matching
from hearsim.base.units import FloatArray, IntArray

if TYPE_CHECKING:
    from pandas import DataFrame

Names = str | Sequence[str] | None
_LISTED = 12


def as_names(names: Names) -> list[str]:
    return [] if names is None else [names] if isinstance(names, str) else list(names)


def require(table: DataFrame, names: Sequence[str]) -> None:
    """Raise an error unless the table has rows and all these columns, and none is named twice."""
    for name in names:
        if name not in table.columns:
            raise InputError(f"no column {name!r}; {suggest(name, map(str, table.columns))}")
        if names.count(name) > 1:
            raise InputError(f"column {name!r} is used twice")
        if list(table.columns).count(name) > 1:
            raise InputError(f"the table has two columns called {name!r}")
    if table.empty:
        raise InputError("the table has no rows")


def label(value: Any) -> str:
    """A value as a protocol writes it."""
    if isinstance(value, float | np.floating):
        return "off" if value == -np.inf else "NULL" if np.isnan(value) else f"{value:.12g}"
    return "NULL" if value is None else str(value)


def cell_name(cell: Mapping[Any, Any]) -> str:
    return ", ".join(f"{name}={label(value)}" for name, value in cell.items())


def keyed(cell: dict[str, Any], result: dict[str, Any]) -> dict[str, Any]:
    """Put the columns that identify a cell in front of the columns of its result."""
    taken = {name.lower() for name in result}  # SQL ignores letter case
    if clashes := [name for name in cell if str(name).lower() in taken]:
        raise InputError(f"rename the column {clashes[0]!r}: the result has one of that name")
    return cell | result


def listing(cells: Iterable[Mapping[Any, Any]], count: int) -> str:
    lines = [cell_name(cell) for cell in islice(cells, _LISTED)]
    more = [f"and {count - _LISTED} more"] if count > _LISTED else []
    return "".join(f"\n  {line}" for line in lines + more)


def _rows(table: DataFrame, named_by: Sequence[str]) -> str:
    names = [name for name in dict.fromkeys([*named_by, "status"]) if name in table.columns]
    if not names:
        return listing(({"row": row} for row in table.index), len(table))
    cells = table[names].drop_duplicates()
    return listing(cells.head(_LISTED).to_dict("records"), len(cells))


def numbers(table: DataFrame, name: str, named_by: Sequence[str]) -> FloatArray:
    """A column that must be finite throughout. `named_by` identify its rows in the error."""
    try:
        values: FloatArray = table[name].to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError):
        raise InputError(f"column {name!r} must hold numbers") from None
    if (bad := ~np.isfinite(values)).any():
        raise InputError(
            f"{name} is NULL or infinite in {bad.sum()} of {len(bad)} rows, and dropping them "
            f"could bias the result. Measure them, or leave out the whole condition or subject:"
            f"{_rows(table[bad], named_by)}"
        )
    return values


def levels(table: DataFrame, name: str, named_by: Sequence[str]) -> tuple[IntArray, list[Any]]:
    """Return each row's index among the column's distinct values, sorted so that row order is
    irrelevant."""
    codes, values = table[name].factorize(sort=True)
    if (codes < 0).any():
        raise InputError(
            f"{name} is NULL in {np.sum(codes < 0)} of {len(codes)} rows; select the rows that "
            f"have it:{_rows(table[codes < 0], named_by)}"
        )
    return codes, values.tolist()


def place(value: Any, values: list[Any], column: str) -> int:
    """Return the index of a value that the user named among a column's values."""
    if value == "off" and value not in values:
        value = -np.inf
    if isinstance(value, str):
        value = matching(value, (each for each in values if isinstance(each, str))) or value
    if value not in values:
        hint = suggest(label(value), map(label, values))
        if label(value) in map(label, values):
            hint = "a number and its text in quotes differ"
        raise InputError(f"no row has {column}={label(value)}; {hint}")
    return values.index(value)

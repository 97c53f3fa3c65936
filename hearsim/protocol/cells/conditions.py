"""Conditions: their values, and the result columns that show them."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from hearsim.base.errors import ParameterError
from hearsim.base.hashing import digest
from hearsim.base.ranges import expand_range
from hearsim.base.units import OFF

Scalar = float | str | bool | None


class Level(NamedTuple):
    """One value of a condition."""

    value: Any
    """What `$name` stands for."""
    columns: Mapping[str, Scalar]
    """The result columns that show this value."""


def read_levels(name: str, given: Any, is_record: bool) -> list[Level]:
    """Read a condition's list, range, labelled values or single value.

    If the values are records, each of their fields becomes a column.
    """
    given = expand_range(given)
    labels = [str(label) for label in given] if isinstance(given, dict) else None
    if isinstance(given, dict):
        values = list(given.values())
    else:
        values = given if isinstance(given, list) else [given]
    if not values:
        raise ParameterError((), "has no values")
    places: Sequence[str | int] = labels or range(len(values))
    columns: dict[str, Sequence[Scalar]] = {}
    if labels or not is_record:
        columns[name] = labels or as_column(values)
    if is_record:
        for field in _fields(name, places, values):
            if field in columns:
                raise ParameterError((), f"has a field with the condition's own name, {field}")
            columns[field] = as_column([record[field] for record in values])
    levels = [
        Level(value, {column: shown[index] for column, shown in columns.items()})
        for index, value in enumerate(values)
    ]
    seen: set[str] = set()
    for place, level in zip(places, levels, strict=True):
        if (key := digest(level.columns)) in seen:
            raise ParameterError((place,), f"{level.value} is listed twice")
        seen.add(key)
    return levels


def _fields(name: str, places: Iterable[str | int], records: Sequence[Any]) -> list[str]:
    for place, record in zip(places, records, strict=True):
        if not isinstance(record, dict) or not all(isinstance(field, str) for field in record):
            raise ParameterError(
                (place,), f"${name} is used with a field, so each value must be a mapping of fields"
            )
        if set(record) != set(records[0]):
            raise ParameterError(
                (place,), f"has the fields {list(record)}, but the first has {list(records[0])}"
            )
    return list(records[0])


def as_column(values: Sequence[Any]) -> list[Scalar]:
    """Convert values to one type: numbers (`off` is minus infinity), booleans, or else text."""
    given = [value for value in values if value is not None]
    numbers = [value for value in given if type(value) in (int, float)]
    if any(math.isnan(number) for number in numbers):
        raise ParameterError((), "a value is not a number (nan)")
    if numbers and len(numbers) + sum(map(is_off, given)) == len(given):
        return [None if v is None else OFF if is_off(v) else float(v) for v in values]
    if all(isinstance(value, bool) for value in given):
        return list(values)
    return [None if v is None else str(v) if isinstance(v, str) else json.dumps(v) for v in values]


def is_off(value: Any) -> bool:
    return isinstance(value, str) and value.lower() == "off"

"""Collecting a protocol's mistakes, so that the user sees them all at once and in plain words."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from reprlib import repr as short_repr
from typing import Any

from pydantic import ValidationError

from hearsim.base.errors import InputError, KeyPath, Mistakes, ParameterError, suggest

# What pydantic adds to a location to say which member of a union it tried.
_UNION_MEMBER = re.compile(r"<.*>|.*\[.*\]|(constrained-)?(str|int|float|bool)")
_EXPECTED = {
    "dict_type": "a mapping",
    "model_type": "a mapping",
    "list_type": "a list",
    "tuple_type": "a list",
    "float_type": "a number",
    "float_parsing": "a number",
    "int_type": "a whole number",
    "int_parsing": "a whole number",
    "int_from_float": "a whole number",
    "bool_type": "true or false",
    "string_type": "text",
}


@contextmanager
def collecting(mistakes: Mistakes, *path: str | int) -> Iterator[None]:
    """Catch the block's input errors, and add them to `mistakes` under the key `path`."""
    try:
        yield
    except (InputError, ValidationError) as error:
        for mistake in mistakes_in(error):
            mistakes.add((*path, *mistake.path), mistake.reason)


@contextmanager
def checking(*path: str | int) -> Iterator[None]:
    """Like `collecting`, but raise the block's input errors at once, as Mistakes."""
    mistakes = Mistakes()
    with collecting(mistakes, *path):
        yield
    mistakes.raise_any()


def mistakes_in(error: Exception) -> list[ParameterError]:
    """The mistakes that an error of hearsim or of pydantic stands for, each with its key."""
    if isinstance(error, Mistakes):
        return error.found
    if isinstance(error, ParameterError):
        return [error]
    if not isinstance(error, ValidationError):
        return [ParameterError((), str(error))]
    found: dict[KeyPath, ParameterError] = {}
    for detail in error.errors(include_url=False):
        path = tuple(key for key in detail["loc"] if not _UNION_MEMBER.fullmatch(str(key)))
        cause = detail.get("ctx", {}).get("error")
        inner = mistakes_in(cause) if cause else [ParameterError((), _reason(detail))]
        for mistake in inner:
            place = (*path, *mistake.path)
            found.setdefault(place, ParameterError(place, mistake.reason))
    # Pydantic also calls a list too short when it rejects an item, so report only the inner error.
    parents = {place[:length] for place in found for length in range(len(place))}
    return [mistake for place, mistake in found.items() if place not in parents]


def _reason(detail: Any) -> str:
    kind, given = detail["type"], detail["input"]
    given = str(given) if isinstance(given, str) else given  # Inherited text would show its folder.
    shown = "nothing" if given is None else short_repr(given)
    if kind == "missing":
        return "is required"
    if kind == "literal_error":
        options = re.findall(r"'([^']*)'", detail["ctx"]["expected"])
        return f"{shown} is not an option; {suggest(given, options)}"
    if kind in _EXPECTED:
        has_unit = isinstance(given, str) and re.fullmatch(r"[-+\d. ]+[A-Za-z][A-Za-z ]*", given)
        hint = "; the unit is in the key, so give the number alone" if has_unit else ""
        return f"expected {_EXPECTED[kind]}, not {shown}{hint}"
    if kind in ("too_short", "too_long"):
        limit = detail["ctx"].get("min_length") or detail["ctx"]["max_length"]
        return f"needs {'at least' if kind == 'too_short' else 'at most'} {limit} of its items"
    return f"{detail['msg'].removeprefix('Input ')}, not {shown}"
